# Nothing is wrapped, so the image, which does not exist, is never looked up. Each of its pods is a run.
apiVersion: batch/v1
kind: Job
metadata: {name: a-job-with-a-name-that-is-longer-than-any-label-value-may-ever-be}
spec:
  completions: 4
  template:
    metadata:
      annotations: {trialhook.dev/metric: loss}
    spec:
      restartPolicy: OnFailure
      initContainers:
        - {name: fetch, image: "registry.invalid/absent:1", securityContext: {privileged: true}}
      containers:
        - {name: train, image: "registry.invalid/absent:1", securityContext: {capabilities: {drop: [NET_RAW]}}}
