# The collector is as restricted as the trainer, a proxy would hold it up, and a shell reads the words.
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
  metricsCollector:
    collector: {kind: StdOut}
    source: {filter: {metricsFormat: ['(\w+): (\S+)']}}
  earlyStoppingRules: [{name: loss, value: '2.5', comparison: greater, startStep: 3}]
---
apiVersion: argoproj.io/v1alpha1
kind: Workflow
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
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: search-7, uid: owner-uid, controller: true}]
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: registry.invalid/fit:3
      command: [python, fit.py, --lr 0.1]
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
        seccompProfile: {type: RuntimeDefault}
    - {name: linkerd-proxy, image: "registry.invalid/proxy:1"}
