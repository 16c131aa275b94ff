# Leaves every namespace with Katib's label to Katib's own injector. List it after no-jobs and no-opt-out.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: MutatingWebhookConfiguration, name: trialhook}
  patch: |
    - {op: remove, path: /webhooks/4}
    - op: add
      path: /webhooks/0/namespaceSelector/matchExpressions/-
      value: {key: katib.kubeflow.org/metrics-collector-injection, operator: NotIn, values: [enabled]}
    - op: add
      path: /webhooks/1/namespaceSelector/matchExpressions/-
      value: {key: katib.kubeflow.org/metrics-collector-injection, operator: NotIn, values: [enabled]}
