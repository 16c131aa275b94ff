# The main story: no command, one annotation, written on the Job itself.
apiVersion: batch/v1
kind: Job
metadata:
  name: fit
  annotations: {trialhook.dev/metrics: "accuracy, loss"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: train, image: "registry.invalid/fit:3"}
