apiVersion: v1
kind: Pod
metadata:
  annotations:
    trialhook.dev/metrics: loss
    trialhook.dev/original: '{"v":1,"pod":{"metadata":{"labels":"-"},"spec":{"containers":{"istio-proxy":{"securityContext":"-"},"train":{"command":"aa4c9931813f","securityContext":{"allowPrivilegeEscalation":"-","capabilities":"-","seccompProfile":"-"},"env":"-","volumeMounts":"-"}},"volumes":"-","initContainers":"-"}}}'
    trialhook.dev/shell: injected
  labels:
    trialhook.dev/trial: fit
  name: fit
spec:
  containers:
  - image: registry.invalid/proxy:1
    name: istio-proxy
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      seccompProfile:
        type: RuntimeDefault
  - command:
    - /var/lib/trialhook/shell/busybox
    - sh
    - -c
    - <wrapper.sh>
    - trialhook
    - dir=/var/log/trialhook
    - grace=30
    - log=/var/log/trialhook/output.log
    - busybox=/var/lib/trialhook/shell/busybox
    - --
    - /fit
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
    image: registry.invalid/fit:3
    name: train
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
    volumeMounts:
    - mountPath: /var/log/trialhook
      name: trialhook-metrics
    - mountPath: /var/lib/trialhook/shell
      name: trialhook-shell
      readOnly: true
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
      value: '2048'
    image: registry.invalid/trialhook:1
    name: trialhook-collector
    resources:
      limits:
        cpu: 500m
        memory: 64Mi
      requests:
        cpu: 10m
        memory: 32Mi
    restartPolicy: Always
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
    volumeMounts:
    - mountPath: /var/log/trialhook
      name: trialhook-metrics
  - command:
    - /bin/busybox
    - cp
    - /bin/busybox
    - /var/lib/trialhook/shell/busybox
    image: registry.invalid/trialhook:1
    name: trialhook-shell
    resources:
      limits:
        cpu: 100m
        memory: 32Mi
      requests:
        cpu: 10m
        memory: 16Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
    volumeMounts:
    - mountPath: /var/lib/trialhook/shell
      name: trialhook-shell
  restartPolicy: Never
  volumes:
  - emptyDir: {}
    name: trialhook-metrics
  - emptyDir: {}
    name: trialhook-shell
