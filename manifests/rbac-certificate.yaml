# All that the webhook may write: its certificate's Secret and its registration, each by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trialhook-certificate
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
rules:
# With a name, `create` allows only a server-side apply, which is how a deleted Secret comes back.
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [trialhook-tls]
  verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trialhook-certificate
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trialhook-certificate}
subjects:
- {kind: ServiceAccount, name: trialhook, namespace: trialhook}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trialhook-registration
  labels: {app.kubernetes.io/name: trialhook}
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [trialhook]
  verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trialhook-registration
  labels: {app.kubernetes.io/name: trialhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trialhook-registration}
subjects:
- {kind: ServiceAccount, name: trialhook, namespace: trialhook}
