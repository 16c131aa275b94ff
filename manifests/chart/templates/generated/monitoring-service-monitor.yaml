{{/* Generated from manifests/components/monitoring/service-monitor.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
{{- define "trialhook.base.serviceMonitor" }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: trialhook
  endpoints:
  - port: https
    scheme: https
    interval: 30s
    tlsConfig:
      insecureSkipVerify: true
{{- end }}
{{- if .Values.monitoring.enabled }}
---
{{ include "trialhook.serviceMonitor" . }}
{{- end }}
