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
        trialhook.dev/original: '{"v":1,"pod":{"metadata":{"labels":"-"},"spec":{"containers":{"train":{"securityContext":{"allowPrivilegeEscalation":"-","seccompProfile":"-"},"env":"-"}}}},"job":{"metadata":{"labels":"-"}},"derived":"4bbae85095 86a5f4054a =a97db10782 =e38ce4b027 aaa7a5b6c2 b7c98cdef3 c6da11ad05 ef182ec720 f2db4dbf3a f37ae9720c","containers":"fetch train"}'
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
      initContainers:
      - image: registry.invalid/absent:1
        name: fetch
        securityContext:
          privileged: true
      restartPolicy: OnFailure
