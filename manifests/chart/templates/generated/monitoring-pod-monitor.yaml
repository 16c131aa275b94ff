{{/* Generated from manifests/components/monitoring/pod-monitor.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
{{- define "trialhook.base.podMonitor" }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: trialhook-controller
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: trialhook-controller
  podMetricsEndpoints:
  - port: probes
    interval: 30s
{{- end }}
{{- if .Values.monitoring.enabled }}
---
{{ include "trialhook.podMonitor" . }}
{{- end }}
