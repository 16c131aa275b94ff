apiVersion: batch/v1
kind: Job
metadata:
  name: backup
  labels: {trialhook.dev/inject: "false"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: copy, image: "registry.invalid/fit:3"}
