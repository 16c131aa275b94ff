apiVersion: v1
kind: Service
metadata: {name: ddp}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {batch.kubernetes.io/job-name: ddp}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ddp
  annotations:
    trialhook.dev/metrics: loss
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  template:
    spec:
      subdomain: ddp # gives the first pod the name ddp-0.ddp
      restartPolicy: Never
      volumes: [{name: script, configMap: {name: ddp-script}}]
      containers:
      - name: train
        image: pytorch/pytorch
        command: [torchrun, --nnodes=2, --node-rank=$(JOB_COMPLETION_INDEX), --master-addr=ddp-0.ddp, /script/train.py]
        volumeMounts: [{name: script, mountPath: /script}]
