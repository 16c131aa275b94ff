{{/* Generated from manifests/rbac.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook
  labels:
    app.kubernetes.io/name: trialhook
rules:
- apiGroups:
  - ''
  resources:
  - limitranges
  - namespaces
  - resourcequotas
  - serviceaccounts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - configmaps
  resourceNames:
  - katib-config
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kubeflow.org
  resources:
  - trials
  - suggestions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - trialhook.dev
  resources:
  - trialprofiles
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trialhook
  labels:
    app.kubernetes.io/name: trialhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trialhook
subjects:
- kind: ServiceAccount
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-owners
  labels:
    app.kubernetes.io/name: trialhook
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      trialhook.dev/aggregate-to-owners: 'true'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trialhook-owners
  labels:
    app.kubernetes.io/name: trialhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trialhook-owners
subjects:
- kind: ServiceAccount
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-known-owners
  labels:
    app.kubernetes.io/name: trialhook
    trialhook.dev/aggregate-to-owners: 'true'
rules:
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  - replicasets
  - statefulsets
  verbs:
  - get
- apiGroups:
  - batch
  resources:
  - cronjobs
  verbs:
  - get
- apiGroups:
  - kubeflow.org
  resources:
  - experiments
  - jaxjobs
  - mpijobs
  - mxjobs
  - paddlejobs
  - pytorchjobs
  - tfjobs
  - xgboostjobs
  verbs:
  - get
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  verbs:
  - get
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
- apiGroups:
  - argoproj.io
  resources:
  - cronworkflows
  - workflows
  verbs:
  - get
- apiGroups:
  - tekton.dev
  resources:
  - pipelineruns
  - taskruns
  verbs:
  - get
- apiGroups:
  - batch.volcano.sh
  resources:
  - cronjobs
  - jobs
  verbs:
  - get
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  - rayjobs
  - rayservices
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-pull-secrets
  labels:
    app.kubernetes.io/name: trialhook
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: trialhook
subjects:
- kind: ServiceAccount
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
