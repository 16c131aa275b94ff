# Trials labelled `accelerator: gpu` run on the GPU pool, with one GPU unless they ask for more.
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata:
  name: gpu-pool
spec:
  selector:
    matchLabels: {accelerator: gpu}
  nodeSelector: {nvidia.com/gpu.present: "true"} # set by NVIDIA's GPU Operator; or use your pool's own label
  tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  resources:
    requests: {cpu: "4", memory: 16Gi}
    limits: {memory: 16Gi, nvidia.com/gpu: 1}
  resourceEnv: true
  timeout: 72h # a forgotten run gives its GPU back
  job: {backoffLimit: 0, ttlSecondsAfterFinished: 604800}
