apiVersion: batch/v1
kind: Job
metadata:
  name: resume
  annotations:
    trialhook.dev/metrics: val_loss
    trialhook.dev/sweep: "LR: [1e-4, 1e-3, 1e-2]"
spec:
  parallelism: 3
  backoffLimit: 0
  template:
    metadata:
      labels: {checkpoints: "true"} # for examples/profiles/spot.yaml
    spec:
      restartPolicy: Never
      volumes:
      - {name: runs, persistentVolumeClaim: {claimName: runs}}
      - {name: script, configMap: {name: resume-script}}
      containers:
      - name: train
        image: pytorch/pytorch
        command: [python3, /script/train.py]
        args: ["--lr=$(LR)", "--checkpoint=/runs/$(TRIAL_RUN_ID)/model.pt"]
        volumeMounts:
        - {name: runs, mountPath: /runs}
        - {name: script, mountPath: /script}
