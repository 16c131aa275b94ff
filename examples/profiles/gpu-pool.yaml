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
  env:
  - {name: OMP_NUM_THREADS, value: $(TRIAL_CPUS)} # libraries would otherwise count the whole node's cores
  # PyTorch's data loaders pass batches through /dev/shm, of which a container gets only 64 MiB.
  volumes:
  - name: shm
    emptyDir: {medium: Memory, sizeLimit: 8Gi}
  volumeMounts:
  - {name: shm, mountPath: /dev/shm}
  timeout: 72h # a forgotten run gives its GPU back
  job: {backoffLimit: 0, ttlSecondsAfterFinished: 604800}
