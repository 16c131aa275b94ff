# An ordinary Job, plus one annotation. See what it becomes: trialhook preview examples/job.yaml -o diff
apiVersion: batch/v1
kind: Job
metadata:
  name: fit
  annotations:
    trialhook.dev/metrics: accuracy,loss
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: train
        image: busybox:1.37
        # Leave `command` out, and trialhook reads the image's ENTRYPOINT and CMD from its registry.
        command: [sh, -c, 'for n in 1 2 3; do echo "epoch $n: accuracy=0.9$n loss=0.$((4 - n))"; done']
