# warning: spec.volumes[cache]: the default from TrialProfile profile-override/locked was left out: Pod Security's restricted level forbids its kind of volume
# warning: spec.containers[0].securityContext.runAsUser: overridden by TrialProfile profile-override/locked
# warning: spec.containers[0].securityContext.privileged: overridden by TrialProfile profile-override/locked
# warning: spec.hostIPC: stays as written, and falls short of level restricted (TrialProfile profile-override/locked)
# warning: TrialProfile profile-override/next (mode: report) would change spec.activeDeadlineSeconds
apiVersion: v1
kind: Pod
metadata:
  annotations:
    trialhook.dev/metrics: loss
    trialhook.dev/original: '{"v":1,"pod":{"metadata":{"annotations":{"trialhook.dev/user":"-"},"labels":"-"},"spec":{"containers":{"train":{"command":"5b9bff56dde7","securityContext":{"runAsUser":"5feceb66ffc8","allowPrivilegeEscalation":"-","capabilities":"-","seccompProfile":"-","runAsNonRoot":"-","privileged":"b5bea41b6c62"},"env":"-","volumeMounts":"-"}},"volumes":"-","initContainers":"-","securityContext":"-"}},"derived":"3f4a49da74 40394363a3 42df8d05dd 4d402f81ff 63281008c8 73c413cd74 7ffd93a943 84e430e1e2 86a5f4054a 9f301955fe =59843fcb2f =97ebde0fdc aaa7a5b6c2 b2eee683c0 bd1bf79e0f c6da11ad05 cde55dc2d4 cfc42c8b1c ef182ec720 f37ae9720c","containers":"trialhook-collector train"}'
    trialhook.dev/user: preview
  labels:
    trialhook.dev/trial: fit
  name: fit
spec:
  containers:
  - command:
    - /bin/sh
    - -c
    - <stub.sh>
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
      runAsNonRoot: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
    volumeMounts:
    - mountPath: /var/log/trialhook
      name: trialhook-metrics
  hostIPC: true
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
    restartPolicy: Always
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
    volumeMounts:
    - mountPath: /var/log/trialhook
      name: trialhook-metrics
  restartPolicy: Never
  securityContext:
    runAsUser: 1000
  volumes:
  - emptyDir: {}
    name: trialhook-metrics
