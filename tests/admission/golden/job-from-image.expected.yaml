apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    trialhook.dev/metrics: accuracy, loss
  labels:
    trialhook.dev/trial: fit
  name: fit
spec:
  template:
    metadata:
      annotations:
        trialhook.dev/metrics: accuracy, loss
        trialhook.dev/original: '{"v":1,"pod":{"spec":{"containers":{"train":{"env":"-","volumeMounts":"-","command":"-","securityContext":"-"}},"volumes":"-","initContainers":"-"},"metadata":{"labels":"-","annotations":"-"}},"job":{"metadata":{"labels":"-"}},"derived":"0d9af66e89 42df8d05dd 4d402f81ff 73c413cd74 7d09e68631 7ffd93a943 82c92314a4 84e430e1e2 86a5f4054a 90f3fbf2e0 9921f1a371 9ce3d38bd5 9f301955fe =59843fcb2f =817d9c1b14 aaa7a5b6c2 b2eee683c0 bd1bf79e0f c6da11ad05 ef182ec720 f2db4dbf3a f37ae9720c","containers":"trialhook-collector train"}'
        trialhook.dev/user: preview
      labels:
        trialhook.dev/trial: fit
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
        - --out=$$HOME/out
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
              fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
        - name: PYTHONUNBUFFERED
          value: '1'
        image: registry.invalid/fit:3
        name: train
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
      initContainers:
      - args:
        - --metrics=accuracy,loss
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
              fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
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
