apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: trialhook-controller
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: trialhook-controller}
  podMetricsEndpoints:
  - {port: probes, interval: 30s}
