# warning: spec.template.metadata.annotations[trialhook.dev/metric] is ignored: trialhook has no such key (did you mean trialhook.dev/metrics?)
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    trialhook.dev/trial: a-job-with-a-name-that-is-longer-than-any-label-valu-7f94926c12
  name: a-job-with-a-name-that-is-longer-than-any-label-value-may-ever-be
spec:
  completions: 4
  template:
    metadata:
      annotations:
        trialhook.dev/metric: loss
        trialhook.dev/original: '{"v":1,"pod":{"metadata":{"annotations":{"trialhook.dev/user":"-"},"labels":"-"},"spec":{"initContainers":{"fetch":{"volumeMounts":"-"}},"containers":{"train":{"securityContext":{"allowPrivilegeEscalation":"-","seccompProfile":"-"},"env":"-","volumeMounts":"-"}},"volumes":"-"}},"job":{"metadata":{"labels":"-"}},"derived":"4bbae85095 769b3ff933 7d09e68631 82c92314a4 86a5f4054a =09bf9ea46e =e38ce4b027 aaa7a5b6c2 b7c98cdef3 bd1bf79e0f c6da11ad05 ef182ec720 f2db4dbf3a f37ae9720c","containers":"fetch train"}'
        trialhook.dev/user: preview
      labels:
        trialhook.dev/trial: a-job-with-a-name-that-is-longer-than-any-label-valu-7f94926c12
    spec:
      containers:
      - env:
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
        image: registry.invalid/absent:1
        name: train
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - NET_RAW
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /dev/shm
          name: trialhook-shm
      initContainers:
      - image: registry.invalid/absent:1
        name: fetch
        securityContext:
          privileged: true
        volumeMounts:
        - mountPath: /dev/shm
          name: trialhook-shm
      restartPolicy: OnFailure
      volumes:
      - emptyDir:
          medium: Memory
          sizeLimit: 2Gi
        name: trialhook-shm
