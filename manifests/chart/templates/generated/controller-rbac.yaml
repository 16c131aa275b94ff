{{/* Generated from manifests/controller-rbac.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
{{- if not .Values.noController }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trialhook-controller
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-controller
  labels:
    app.kubernetes.io/name: trialhook
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  verbs:
  - get
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs
  - tfjobs
  - mpijobs
  - xgboostjobs
  - paddlejobs
  - jaxjobs
  - mxjobs
  - trials
  verbs:
  - get
- apiGroups:
  - argoproj.io
  resources:
  - workflows
  verbs:
  - get
- apiGroups:
  - tekton.dev
  resources:
  - taskruns
  - pipelineruns
  verbs:
  - get
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  - rayjobs
  verbs:
  - get
- apiGroups:
  - batch.volcano.sh
  resources:
  - jobs
  verbs:
  - get
- apiGroups:
  - trialhook.dev
  resources:
  - trialresults
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - trialhook.dev
  resources:
  - trialprofiles
  verbs:
  - list
  - watch
- apiGroups:
  - trialhook.dev
  resources:
  - trialprofiles/status
  verbs:
  - patch
{{- if not .Values.noController }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trialhook-controller
  labels:
    app.kubernetes.io/name: trialhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trialhook-controller
subjects:
- kind: ServiceAccount
  name: trialhook-controller
  namespace: {{ quote .Release.Namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-controller-release
  labels:
    app.kubernetes.io/name: trialhook
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - patch
- apiGroups:
  - apps
  resources:
  - deployments
  resourceNames:
  - trialhook-controller
  verbs:
  - get
{{- if not .Values.noController }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trialhook-controller-release
  labels:
    app.kubernetes.io/name: trialhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trialhook-controller-release
subjects:
- kind: ServiceAccount
  name: trialhook-controller
  namespace: {{ quote .Release.Namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-controller-trials
  labels:
    app.kubernetes.io/name: trialhook
rules:
- apiGroups:
  - ''
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - pods
  - pods/status
  verbs:
  - patch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-results-view
  labels:
    app.kubernetes.io/name: trialhook
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
  annotations:
    helm.sh/resource-policy: keep
rules:
- apiGroups:
  - trialhook.dev
  resources:
  - trialresults
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-results-edit
  labels:
    app.kubernetes.io/name: trialhook
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
  annotations:
    helm.sh/resource-policy: keep
rules:
- apiGroups:
  - trialhook.dev
  resources:
  - trialresults
  verbs:
  - delete
  - deletecollection
