# The proxy is not the trainer, and the image has no shell.
apiVersion: v1
kind: Pod
metadata:
  name: fit
  annotations: {trialhook.dev/metrics: loss, trialhook.dev/shell: injected}
spec:
  restartPolicy: Never
  containers:
    - {name: istio-proxy, image: "registry.invalid/proxy:1"}
    - {name: train, image: "registry.invalid/fit:3", command: [/fit], securityContext: {runAsUser: 1000}}
