# Leaves every namespace with Katib's label to Katib's own injector. List it after no-jobs and no-opt-out.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: MutatingWebhookConfiguration, name: trialhook}
  patch: |
    - {op: test, path: /webhooks/0/name, value: mutate.trials.trialhook.dev}
    - op: add
      path: /webhooks/0/namespaceSelector/matchExpressions/-
      value: {key: katib.kubeflow.org/metrics-collector-injection, operator: NotIn, values: [enabled]}
    - {op: test, path: /webhooks/1/name, value: trials.trialhook.dev}
    - op: add
      path: /webhooks/1/namespaceSelector/matchExpressions/-
      value: {key: katib.kubeflow.org/metrics-collector-injection, operator: NotIn, values: [enabled]}
    - {op: test, path: /webhooks/2/name, value: mutate.services.trialhook.dev}
    - op: add
      path: /webhooks/2/namespaceSelector/matchExpressions/-
      value: {key: katib.kubeflow.org/metrics-collector-injection, operator: NotIn, values: [enabled]}
    - {op: test, path: /webhooks/3/name, value: services.trialhook.dev}
    - op: add
      path: /webhooks/3/namespaceSelector/matchExpressions/-
      value: {key: katib.kubeflow.org/metrics-collector-injection, operator: NotIn, values: [enabled]}
    - {op: test, path: /webhooks/7/name, value: mutate.annotated.trialhook.dev}
    - op: add
      path: /webhooks/7/namespaceSelector/matchExpressions/-
      value: {key: katib.kubeflow.org/metrics-collector-injection, operator: NotIn, values: [enabled]}
    - {op: test, path: /webhooks/8/name, value: annotated.trialhook.dev}
    - op: add
      path: /webhooks/8/namespaceSelector/matchExpressions/-
      value: {key: katib.kubeflow.org/metrics-collector-injection, operator: NotIn, values: [enabled]}
    - {op: test, path: /webhooks/10/name, value: katib.trialhook.dev}
    - {op: remove, path: /webhooks/10}
    - {op: test, path: /webhooks/9/name, value: mutate.katib.trialhook.dev}
    - {op: remove, path: /webhooks/9}
