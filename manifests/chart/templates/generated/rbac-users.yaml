{{/* Generated from manifests/rbac-users.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-profiles-admin
  labels:
    app.kubernetes.io/name: trialhook
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
- apiGroups:
  - trialhook.dev
  resources:
  - trialprofiles
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-profiles-view
  labels:
    app.kubernetes.io/name: trialhook
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - trialhook.dev
  resources:
  - trialprofiles
  verbs:
  - get
  - list
  - watch
