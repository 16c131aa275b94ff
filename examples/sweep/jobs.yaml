apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-a
  labels: {trialhook.dev/experiment: sweep}
  annotations: {trialhook.dev/metrics: "loss,accuracy"}
spec:
  template:
    spec:
      restartPolicy: Never
      volumes: [{name: script, configMap: {name: sweep-script}}]
      containers:
        - name: train
          image: python:3.13-slim
          command: [python3, /script/train.py, --epochs=40, --lr=0.005]
          volumeMounts: [{name: script, mountPath: /script}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-b
  labels: {trialhook.dev/experiment: sweep}
  annotations: {trialhook.dev/metrics: "loss,accuracy"}
spec:
  template:
    spec:
      restartPolicy: Never
      volumes: [{name: script, configMap: {name: sweep-script}}]
      containers:
        - name: train
          image: python:3.13-slim
          command: [python3, /script/train.py, --epochs=40, --lr=0.05]
          volumeMounts: [{name: script, mountPath: /script}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-c
  labels: {trialhook.dev/experiment: sweep}
  annotations: {trialhook.dev/metrics: "loss,accuracy"}
spec:
  template:
    spec:
      restartPolicy: Never
      volumes: [{name: script, configMap: {name: sweep-script}}]
      containers:
        - name: train
          image: python:3.13-slim
          command: [python3, /script/train.py, --epochs=40, --lr=0.5]
          volumeMounts: [{name: script, mountPath: /script}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-d
  labels: {trialhook.dev/experiment: sweep}
  annotations: {trialhook.dev/metrics: "loss,accuracy"}
spec:
  template:
    spec:
      restartPolicy: Never
      volumes: [{name: script, configMap: {name: sweep-script}}]
      containers:
        - name: train
          image: python:3.13-slim
          command: [python3, /script/train.py, --epochs=40, --lr=1.5]
          volumeMounts: [{name: script, mountPath: /script}]
