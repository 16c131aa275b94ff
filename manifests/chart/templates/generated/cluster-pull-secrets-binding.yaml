{{/* Generated from manifests/components/cluster-pull-secrets/binding.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
{{- if .Values.clusterPullSecrets }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trialhook-pull-secrets
  labels:
    app.kubernetes.io/name: trialhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trialhook-pull-secrets
subjects:
- kind: ServiceAccount
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
{{- end }}
