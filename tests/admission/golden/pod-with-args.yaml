# Args replace the image's CMD, and fields newer than this code pass through.
apiVersion: v1
kind: Pod
metadata:
  name: fit
  labels: {trialhook.dev/experiment: sweep}
  annotations: {trialhook.dev/metrics: loss}
spec:
  restartPolicy: Never
  futureField: {kept: [1, true]}
  containers:
    - name: train
      image: registry.invalid/fit:3
      args: [--run=$(TRIAL_NAME)]
      env: [{name: my.setting, value: "1"}, {name: TRIAL_NAMESPACE, value: mine}]
      resources: {limits: {cpu: "2", memory: 4Gi}}
      anotherFutureField: 1
