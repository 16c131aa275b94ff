# A bare Pod becomes a trial too. The label groups it with others in `trialhook results --experiment`.
apiVersion: v1
kind: Pod
metadata:
  name: fit-once
  labels:
    trialhook.dev/experiment: baseline
  annotations:
    trialhook.dev/metrics: accuracy,loss
spec:
  restartPolicy: Never
  containers:
  - name: train
    image: busybox:1.37
    command: [echo, "$(TRIAL_NAME) of $(TRIAL_EXPERIMENT):", accuracy=0.93, loss=0.1]
