# `kubectl apply -k` and `trialhook install` apply this, and the chart is generated from it. The options are in components/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- crd.yaml
- crd-results.yaml
- keep-policy.yaml
- rbac.yaml
- rbac-certificate.yaml
- rbac-users.yaml
- service.yaml
- deployment.yaml
- controller-policy.yaml
- controller-rbac.yaml
- controller.yaml
- registration.yaml
configurations:
- namespace-references.yaml
# These keep objects through `kubectl delete -k`, Argo CD and Flux. The chart has none of them, since Helm has its own way.
patches:
- target: {kind: (Namespace|CustomResourceDefinition)}
  patch: &keep |
    - op: add
      path: /metadata/annotations
      value:
        trialhook.dev/keep: "true"
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
        kustomize.toolkit.fluxcd.io/prune: disabled
- target: {kind: ClusterRole, name: trialhook-results-.*}
  patch: *keep
# The controller needs these while it ends, to release the Pods that it holds.
- target: {kind: ServiceAccount, name: trialhook-controller}
  patch: *keep
- target: {name: trialhook-controller-release}
  patch: *keep
- target: {kind: ValidatingAdmissionPolicy.*}
  patch: *keep
# No policy can protect a policy, so a finalizer keeps these in force for a second `kubectl delete -k`.
- target: {kind: ValidatingAdmissionPolicy.*}
  patch: |
    - {op: add, path: /metadata/finalizers, value: [trialhook.dev/keep]}
