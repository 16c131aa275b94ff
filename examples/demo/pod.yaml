apiVersion: v1
kind: Pod
metadata:
  name: fit-fast
  annotations:
    trialhook.dev/metrics: accuracy,loss
spec:
  restartPolicy: Never
  containers:
  - name: train
    image: registry.example/train:3
    args: [--lr=2, "--note=$(TRIAL_NAME) isn't \"slow\"; $HOME && *"]
