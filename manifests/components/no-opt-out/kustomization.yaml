# Ignores the label trialhook.dev/inject: "false".
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: MutatingWebhookConfiguration, name: trialhook}
  patch: |
    - {op: remove, path: /webhooks/0/matchConditions/0}
    - {op: remove, path: /webhooks/1/matchConditions/0}
    - {op: remove, path: /webhooks/4/matchConditions/0}
- target: {kind: Deployment, name: trialhook}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --no-opt-out}
