# warning: spec.containers[0].env: most shells drop my.setting from a wrapped command; use letters, digits and _
apiVersion: v1
kind: Pod
metadata:
  annotations:
    trialhook.dev/metrics: loss
    trialhook.dev/original: '{"v":1,"pod":{"metadata":{"labels":{"trialhook.dev/trial":"-"},"annotations":{"trialhook.dev/user":"-"}},"spec":{"containers":{"train":{"env":"91c8be7fa521","volumeMounts":"-","command":"-","securityContext":"-"}},"volumes":"-","initContainers":"-"}},"derived":"42df8d05dd 4d402f81ff 53dcd6e79a 73c413cd74 7d09e68631 82c92314a4 84e430e1e2 890bc54bf2 9f301955fe =59843fcb2f =82d43531e4 aaa7a5b6c2 b2eee683c0 b505bdaad6 bd1bf79e0f c6da11ad05 cde55dc2d4 ef182ec720 f37ae9720c","containers":"trialhook-collector train"}'
    trialhook.dev/user: preview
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
    - <stub.sh>
    - trialhook
    - dir=/var/log/trialhook
    - grace=30
    - log=/var/log/trialhook/output.log
    - threads=2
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
    - mountPath: /dev/shm
      name: trialhook-shm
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
    - /bin/busybox
    - sh
    - -c
    - umask 022; (cd /var/log/trialhook && . /opt/trialhook/lib/python3*/site-packages/webhook/contract/wrapper/inherited.sh); (cd /opt/trialhook/lib/python3*/site-packages/webhook/contract/wrapper && cat wrapper.sh collector.sh) >/var/log/trialhook/wrapper.sh.new && mv /var/log/trialhook/wrapper.sh.new /var/log/trialhook/wrapper.sh; exec "$$0" "$$@"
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
  - emptyDir:
      medium: Memory
      sizeLimit: 2Gi
    name: trialhook-shm
  - emptyDir: {}
    name: trialhook-metrics
