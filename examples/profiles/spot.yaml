# Trials keep off spot nodes, unless they are labelled `checkpoints: "true"` and so can afford to lose one.
# A workload can still choose for itself, with the annotation trialhook.dev/preemption.
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata:
  name: spot-nodes
spec:
  preemption:
    mode: prevent
    nodeLabels: # keep those of your cloud
      cloud.google.com/gke-spot: "true"
      eks.amazonaws.com/capacityType: SPOT
      karpenter.sh/capacity-type: spot
      kubernetes.azure.com/scalesetpriority: spot
    tolerations:
    - {key: cloud.google.com/gke-spot, operator: Exists, effect: NoSchedule}
    - {key: kubernetes.azure.com/scalesetpriority, operator: Exists, effect: NoSchedule}
---
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata:
  name: spot-for-checkpointers
spec:
  selector:
    matchLabels: {checkpoints: "true"}
  priority: 10
  preemption: {mode: constrain}
  job: {retryDisruptions: true} # a lost node is no failure
