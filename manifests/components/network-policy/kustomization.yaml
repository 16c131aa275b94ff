# Keeps other pods from sending forged reviews. Set your cluster's pod range in policy.yaml first.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- policy.yaml
