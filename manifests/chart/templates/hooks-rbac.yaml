{{- /* These rights are wide, so they exist only while a hook runs. */ -}}
{{- define "trialhook.hookMetadata" -}}
name: trialhook-hook
labels: {app.kubernetes.io/name: trialhook-hook}
annotations:
  helm.sh/hook: pre-install,pre-upgrade,post-install,post-upgrade,post-rollback,pre-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "trialhook.hookMetadata" . | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "trialhook.hookMetadata" . | nindent 2 }}
rules:
# To enable and disable namespaces.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, patch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [list]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  resourceNames: [trialhook-pull-secrets, trialhook-controller-trials]
  verbs: [get, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [trialhook-pull-secrets, trialhook-controller-trials]
  verbs: [bind]
# To find the installation, wait for it, and say why it does not start.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  resourceNames: [trialhook]
  verbs: [get]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [trialhook, trialhook-controller]
  verbs: [get]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [trialhook]
  verbs: [get, delete]
# To release the Pods that wait for a controller, once there is none.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, patch]
# To take Katib's injector out and put it back.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [katib.kubeflow.org]
  verbs: [get, update]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [katib-config]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "trialhook.hookMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trialhook-hook}
subjects:
- {kind: ServiceAccount, name: trialhook-hook, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "trialhook.hookMetadata" . | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
rules:
# For the dry run.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [create]
# To stop the replicas, and then delete the certificate that they made.
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [trialhook, trialhook-controller]
  verbs: [delete]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [trialhook-tls]
  verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "trialhook.hookMetadata" . | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trialhook-hook}
subjects:
- {kind: ServiceAccount, name: trialhook-hook, namespace: {{ quote .Release.Namespace }}}
