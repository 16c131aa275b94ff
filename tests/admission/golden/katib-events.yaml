# A directory of events, in a pod that has a volume of Katib's name already.
apiVersion: kubeflow.org/v1beta1
kind: Suggestion
metadata: {name: search}
spec:
  algorithm: {algorithmName: bayesianoptimization}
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
  primaryPodLabels: {role: master}
  metricsCollector:
    collector: {kind: TensorFlowEvent}
    source: {fileSystemPath: {kind: Directory, path: /events}}
---
apiVersion: kubeflow.org/v1
kind: TFJob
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
  ownerReferences: [{apiVersion: kubeflow.org/v1, kind: TFJob, name: search-7, uid: owner-uid, controller: true}]
spec:
  restartPolicy: Never
  volumes: [{name: metrics-volume, configMap: {name: other}}]
  containers:
    - {name: main, image: "registry.invalid/fit:3", command: [python, fit.py]}
