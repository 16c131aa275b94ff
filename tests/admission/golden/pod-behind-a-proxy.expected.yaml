apiVersion: v1
kind: Pod
metadata:
  annotations:
    trialhook.dev/metrics: loss
    trialhook.dev/original: '{"v":1,"pod":{"metadata":{"annotations":{"trialhook.dev/user":"-"},"labels":"-"},"spec":{"containers":{"istio-proxy":{"securityContext":"-"},"train":{"command":"aa4c9931813f","securityContext":{"allowPrivilegeEscalation":"-","capabilities":"-","seccompProfile":"-"},"env":"-","volumeMounts":"-"}},"volumes":"-","initContainers":"-"}},"derived":"05d11c0645 35dd2ad7d7 42df8d05dd 4d402f81ff 58b7b8de6d 61545eadda 695f520d15 73c413cd74 7d09e68631 82c92314a4 84e430e1e2 84e55c6b50 86a5f4054a 9f301955fe =59843fcb2f =726c9bd4e3 aaa7a5b6c2 b2eee683c0 bd1bf79e0f c6da11ad05 cde55dc2d4 ef182ec720 efa2e693ba f0664c02c4 f37ae9720c f6ec06e674","containers":"trialhook-collector trialhook-shell istio-proxy train"}'
    trialhook.dev/shell: injected
    trialhook.dev/user: preview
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
    - <stub.sh>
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
    - name: PYTHONUNBUFFERED
      value: '1'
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
    - mountPath: /dev/shm
      name: trialhook-shm
    - mountPath: /var/log/trialhook
      name: trialhook-metrics
    - mountPath: /var/lib/trialhook/shell
      name: trialhook-shell
      readOnly: true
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
      value: '2048'
    image: registry.invalid/trialhook:1
    name: trialhook-collector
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
  - emptyDir:
      medium: Memory
      sizeLimit: 2Gi
    name: trialhook-shm
  - emptyDir: {}
    name: trialhook-metrics
  - emptyDir: {}
    name: trialhook-shell
