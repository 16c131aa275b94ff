# What the controller may do, and who may read its results.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trialhook-controller
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-controller
  labels: {app.kubernetes.io/name: trialhook}
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
# To see that a namespace is being deleted.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
# The owners that say when a trial has ended.
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs]
  verbs: [get]
- apiGroups: [kubeflow.org]
  resources: [pytorchjobs, tfjobs, mpijobs, xgboostjobs, paddlejobs, jaxjobs, mxjobs, trials]
  verbs: [get]
- apiGroups: [argoproj.io]
  resources: [workflows]
  verbs: [get]
- apiGroups: [tekton.dev]
  resources: [taskruns, pipelineruns]
  verbs: [get]
- apiGroups: [ray.io]
  resources: [rayclusters, rayjobs]
  verbs: [get]
- apiGroups: [batch.volcano.sh]
  resources: [jobs]
  verbs: [get]
- apiGroups: [trialhook.dev]
  resources: [trialresults]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [trialhook.dev]
  resources: [trialprofiles]
  verbs: [list, watch]
- apiGroups: [trialhook.dev]
  resources: [trialprofiles/status]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trialhook-controller
  labels: {app.kubernetes.io/name: trialhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trialhook-controller}
subjects:
- {kind: ServiceAccount, name: trialhook-controller, namespace: trialhook}
---
# To remove its finalizer in every namespace, and from every Pod when its own Deployment is deleted.
# controller-policy.yaml lets this right change nothing else.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-controller-release
  labels: {app.kubernetes.io/name: trialhook}
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, patch]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [trialhook-controller]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trialhook-controller-release
  labels: {app.kubernetes.io/name: trialhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trialhook-controller-release}
subjects:
- {kind: ServiceAccount, name: trialhook-controller, namespace: trialhook}
---
# Bound to nobody here: `trialhook enable` binds it in one namespace at a time.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-controller-trials
  labels: {app.kubernetes.io/name: trialhook}
rules:
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [pods, pods/status]
  verbs: [patch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-results-view
  labels:
    app.kubernetes.io/name: trialhook
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [trialhook.dev]
  resources: [trialresults]
  verbs: [get, list, watch]
---
# Whoever may delete a namespace's Jobs may delete its results. Only the controller writes them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-results-edit
  labels:
    app.kubernetes.io/name: trialhook
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [trialhook.dev]
  resources: [trialresults]
  verbs: [delete, deletecollection]
