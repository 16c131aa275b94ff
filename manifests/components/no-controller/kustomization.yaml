# Leaves the controller out. The CRD and its viewers' roles stay, so that stored results can still be read.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: Deployment, name: trialhook-controller}
  patch: "{$patch: delete, apiVersion: apps/v1, kind: Deployment, metadata: {name: trialhook-controller}}"
- target: {kind: ServiceAccount, name: trialhook-controller}
  patch: "{$patch: delete, apiVersion: v1, kind: ServiceAccount, metadata: {name: trialhook-controller}}"
- target: {kind: ClusterRoleBinding, name: "trialhook-controller(-release)?"}
  patch: |
    {$patch: delete, apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: trialhook-controller}}
- target: {kind: Deployment, name: trialhook}
  patch: |
    - {op: test, path: /spec/template/spec/containers/0/name, value: trialhook}
    - {op: test, path: /spec/template/spec/containers/0/args/2, value: --hold-pods}
    - {op: remove, path: /spec/template/spec/containers/0/args/2}
