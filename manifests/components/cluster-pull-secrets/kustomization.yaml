# Lets the webhook get Secrets in every namespace, so that a label alone enables one.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- binding.yaml
