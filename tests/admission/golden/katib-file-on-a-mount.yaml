# The collector shares the trainer's own mount, and the search algorithm its checkpoints.
apiVersion: kubeflow.org/v1beta1
kind: Suggestion
metadata: {name: search}
spec:
  algorithm: {algorithmName: pbt, algorithmSettings: [{name: suggestion_trial_dir, value: /saved}]}
---
apiVersion: kubeflow.org/v1beta1
kind: Trial
metadata:
  name: search-7
  uid: trial-uid
  labels: {katib.kubeflow.org/experiment: search, team: vision}
spec:
  primaryContainerName: main
  objective: {type: minimize, objectiveMetricName: loss, additionalMetricNames: [f1]}
  metricsCollector:
    collector: {kind: File}
    source: {fileSystemPath: {kind: File, path: /out/metrics.json, format: JSON}}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  name: search-7
  uid: owner-uid
  ownerReferences: [{apiVersion: kubeflow.org/v1beta1, kind: Trial, name: search-7, uid: trial-uid, controller: true}]
---
apiVersion: v1
kind: Pod
metadata:
  name: search-7-0
  labels: {team: unknown, role: master}
  ownerReferences: [{apiVersion: tekton.dev/v1, kind: PipelineRun, name: search-7, uid: owner-uid, controller: true}]
spec:
  restartPolicy: Never
  volumes: [{name: results, persistentVolumeClaim: {claimName: results}}]
  containers:
    - name: main
      image: registry.invalid/fit:3
      volumeMounts: [{name: results, mountPath: /out/, subPathExpr: $(KATIB_TRIAL_NAME)}]
