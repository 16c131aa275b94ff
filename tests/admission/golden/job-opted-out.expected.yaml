apiVersion: batch/v1
kind: Job
metadata:
  labels:
    trialhook.dev/inject: 'false'
  name: backup
spec:
  template:
    metadata:
      annotations:
        trialhook.dev/original: '{"v":1,"pod":{"metadata":{"labels":"-"}},"job":{},"derived":"9678398c51 =4b81305f73 =7367c739ad","containers":"copy"}'
      labels:
        trialhook.dev/inject: 'false'
    spec:
      containers:
      - image: registry.invalid/fit:3
        name: copy
      restartPolicy: Never
