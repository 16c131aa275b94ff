# Leaves Jobs as they were written; their Pods are still mutated.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: MutatingWebhookConfiguration, name: trialhook}
  patch: |
    - {op: remove, path: /webhooks/0/rules/1}
    - {op: remove, path: /webhooks/4/rules/1}
