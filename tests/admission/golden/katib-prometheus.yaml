# Nothing is wrapped or mounted.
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
  metricsCollector: {collector: {kind: PrometheusMetric}}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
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
  ownerReferences: [{apiVersion: kubeflow.org/v1, kind: PyTorchJob, name: search-7, uid: owner-uid, controller: true}]
spec:
  restartPolicy: Never
  containers:
    - {name: main, image: "registry.invalid/fit:3", command: [python, fit.py]}
