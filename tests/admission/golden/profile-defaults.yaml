# Two profiles fill the gaps in a Job that has made choices of its own.
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata: {name: site}
spec:
  labels: {cost-center: shared, submitter: "${user}"}
  resources: {requests: {cpu: "2", memory: 4Gi}, limits: {memory: 8Gi}}
  preemption: {mode: prevent, nodeLabels: {spot: "true"}}
  job: {backoffLimit: 0, ttlSecondsAfterFinished: 3600}
  image: {pullSecrets: [site]}
---
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata: {name: vision}
spec:
  selector: {matchLabels: {team: vision}}
  priority: 10
  labels: {cost-center: vision}
  resourceEnv: true
  wandb: {project: "${experiment}", apiKeySecret: {name: wandb}}
  tolerations: [{key: gpu, operator: Exists}]
  code: {claimName: code, subPath: "${trial}"}
  timeout: 24h
---
apiVersion: batch/v1
kind: Job
metadata: {name: fit}
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {team: vision}
    spec:
      restartPolicy: Never
      imagePullSecrets: [{name: mine}]
      tolerations: [{operator: Exists}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields: [{key: metadata.name, operator: NotIn, values: [flaky]}]
      containers:
      - name: train
        image: registry.invalid/fit:3
        env: [{name: WANDB_NAME, value: mine}]
        resources: {limits: {cpu: 1500m, nvidia.com/mig-1g.5gb: 2}}
