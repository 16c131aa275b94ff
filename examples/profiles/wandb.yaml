# wandb.init() needs no arguments: each trial is a run, named after it and grouped by its experiment.
#   kubectl create secret generic wandb --from-literal=password="$WANDB_API_KEY"
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata:
  name: wandb
spec:
  wandb:
    entity: my-team
    project: ${namespace}
    apiKeySecret: {name: wandb, key: password}
  env:
  - {name: WANDB_RESUME, value: allow} # the retries of a one-pod Job share a run id, and go on with one run
