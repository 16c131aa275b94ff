# Lets an overlay's `namespace:` reach the registration's selectors.
nameReference:
- kind: Namespace
  version: v1
  fieldSpecs:
  - kind: MutatingWebhookConfiguration
    path: webhooks/namespaceSelector/matchExpressions/values
