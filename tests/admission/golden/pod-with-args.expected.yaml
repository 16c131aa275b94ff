# warning: spec.containers[0].env: most shells drop my.setting from a wrapped command; use letters, digits and _
apiVersion: v1
kind: Pod
metadata:
  annotations:
    trialhook.dev/metrics: loss
    trialhook.dev/original: '{"v":1,"pod":{"metadata":{"labels":{"trialhook.dev/trial":"-"}},"spec":{"containers":{"train":{"env":"91c8be7fa521","volumeMounts":"-","command":"-","securityContext":"-"}},"volumes":"-","initContainers":"-"}},"derived":"42df8d05dd 4d402f81ff 73c413cd74 84e430e1e2 890bc54bf2 8db445b7d8 9f301955fe =0a48c7ae1c =59843fcb2f aaa7a5b6c2 b2eee683c0 c6da11ad05 cde55dc2d4 ef182ec720 f1d6fb6070 f37ae9720c","containers":"trialhook-collector train"}'
  labels:
    trialhook.dev/experiment: sweep
    trialhook.dev/trial: fit
  name: fit
spec:
  containers:
  - anotherFutureField: 1
    args:
    - --run=$(TRIAL_NAME)
    command:
    - /bin/sh
    - -c
    - <wrapper.sh>
    - trialhook
    - dir=/var/log/trialhook
    - grace=30
    - log=/var/log/trialhook/output.log
    - --
    - python
    - fit.py
    env:
    - name: TRIAL_NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['trialhook.dev/trial']
    - name: TRIAL_EXPERIMENT
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['trialhook.dev/experiment']
    - name: TRIAL_RUN_ID
      valueFrom:
        fieldRef:
          fieldPath: metadata.uid
    - name: PYTHONUNBUFFERED
      value: '1'
    - name: my.setting
      value: '1'
    - name: TRIAL_NAMESPACE
      value: mine
    image: registry.invalid/fit:3
    name: train
    resources:
      limits:
        cpu: '2'
        memory: 4Gi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      seccompProfile:
        type: RuntimeDefault
    volumeMounts:
    - mountPath: /var/log/trialhook
      name: trialhook-metrics
  futureField:
    kept:
    - 1
    - true
  initContainers:
  - args:
    - --metrics=loss
    command:
    - trialhook
    - collect
    env:
    - name: TRIAL_NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['trialhook.dev/trial']
    - name: TRIAL_EXPERIMENT
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['trialhook.dev/experiment']
    - name: TRIAL_NAMESPACE
      valueFrom:
        fieldRef:
          fieldPath: metadata.namespace
    - name: TRIAL_RUN_ID
      valueFrom:
        fieldRef:
          fieldPath: metadata.uid
    - name: TRIALHOOK_RESULT_BYTES
      value: '3072'
    image: registry.invalid/trialhook:1
    name: trialhook-collector
    resources:
      limits:
        cpu: 500m
        memory: 64Mi
      requests:
        cpu: 500m
        memory: 64Mi
    restartPolicy: Always
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      seccompProfile:
        type: RuntimeDefault
    volumeMounts:
    - mountPath: /var/log/trialhook
      name: trialhook-metrics
  restartPolicy: Never
  volumes:
  - emptyDir: {}
    name: trialhook-metrics
