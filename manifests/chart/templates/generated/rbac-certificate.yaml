{{/* Generated from manifests/rbac-certificate.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
{{- if not .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trialhook-certificate
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  resourceNames:
  - trialhook-tls
  verbs:
  - get
  - create
  - patch
{{- end }}
{{- if not .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trialhook-certificate
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: trialhook-certificate
subjects:
- kind: ServiceAccount
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-registration
  labels:
    app.kubernetes.io/name: trialhook
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  resourceNames:
  - trialhook
  verbs:
  - get
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trialhook-registration
  labels:
    app.kubernetes.io/name: trialhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trialhook-registration
subjects:
- kind: ServiceAccount
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
