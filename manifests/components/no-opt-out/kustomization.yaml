# Ignores the label trialhook.dev/inject: "false".
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: MutatingWebhookConfiguration, name: trialhook}
  patch: |
    - {op: test, path: /webhooks/0/name, value: mutate.trials.trialhook.dev}
    - {op: test, path: /webhooks/0/matchConditions/0/name, value: not-opted-out}
    - {op: remove, path: /webhooks/0/matchConditions/0}
    - {op: test, path: /webhooks/1/name, value: trials.trialhook.dev}
    - {op: test, path: /webhooks/1/matchConditions/0/name, value: not-opted-out}
    - {op: remove, path: /webhooks/1/matchConditions/0}
    - {op: test, path: /webhooks/2/name, value: mutate.services.trialhook.dev}
    - {op: test, path: /webhooks/2/matchConditions/0/name, value: not-opted-out}
    - {op: remove, path: /webhooks/2/matchConditions/0}
    - {op: test, path: /webhooks/3/name, value: services.trialhook.dev}
    - {op: test, path: /webhooks/3/matchConditions/0/name, value: not-opted-out}
    - {op: remove, path: /webhooks/3/matchConditions/0}
    - {op: test, path: /webhooks/7/name, value: mutate.annotated.trialhook.dev}
    - {op: test, path: /webhooks/7/matchConditions/0/name, value: not-opted-out}
    - {op: remove, path: /webhooks/7/matchConditions/0}
    - {op: test, path: /webhooks/8/name, value: annotated.trialhook.dev}
    - {op: test, path: /webhooks/8/matchConditions/0/name, value: not-opted-out}
    - {op: remove, path: /webhooks/8/matchConditions/0}
    - {op: test, path: /webhooks/9/name, value: mutate.katib.trialhook.dev}
    - {op: test, path: /webhooks/9/matchConditions/0/name, value: not-opted-out}
    - {op: remove, path: /webhooks/9/matchConditions/0}
    - {op: test, path: /webhooks/10/name, value: katib.trialhook.dev}
    - {op: test, path: /webhooks/10/matchConditions/0/name, value: not-opted-out}
    - {op: remove, path: /webhooks/10/matchConditions/0}
- target: {kind: ValidatingAdmissionPolicy, name: trialhook-controller}
  patch: |
    - {op: test, path: /spec/validations/0/message, value: the controller may not change a Job that has opted out}
    - {op: remove, path: /spec/validations/0}
- target: {kind: Deployment, name: trialhook}
  patch: |
    - {op: test, path: /spec/template/spec/containers/0/name, value: trialhook}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --no-opt-out}
