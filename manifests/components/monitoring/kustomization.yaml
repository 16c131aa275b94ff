# Scraping and alerts, for the Prometheus operator. docs/operations.md says what to do about each alert.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- service-monitor.yaml
- pod-monitor.yaml
- alerts.yaml
