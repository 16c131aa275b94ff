{{/* Generated from manifests/components/monitoring/alerts.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
{{- define "trialhook.base.alerts" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
spec:
  groups:
  - name: trialhook
    rules:
    - alert: TrialhookDown
      expr: absent(up{job="trialhook"} == 1)
      for: 2m
      labels:
        severity: critical
      annotations:
        summary: No replica of trialhook answers, so new trials are refused.
    - alert: TrialhookCallsFailing
      expr: sum(rate(apiserver_admission_webhook_rejection_count{ name=~".+[.]trialhook[.]dev", error_type="calling_webhook_error"}[5m])) > 0
      for: 10m
      labels:
        severity: critical
      annotations:
        summary: The API server fails to call trialhook.
    - alert: TrialhookCertificateExpiring
      expr: min(trialhook_certificate_expiry_timestamp_seconds > 0) - time() < 14 * 86400
      for: 10m
      labels:
        severity: critical
      annotations:
        summary: trialhook's certificate expires within two weeks, so its renewal is failing.
    - alert: TrialhookErrors
      expr: sum by (outcome) (rate(trialhook_admissions_total{outcome=~"error|shed"}[5m])) > 0
      for: 10m
      labels:
        severity: warning
      annotations:
        summary: Admissions keep ending as {{ "{{" }} $labels.outcome }}.
    - alert: TrialhookSlow
      expr: histogram_quantile(0.99, sum by (le) (rate(trialhook_admission_duration_seconds_bucket[5m]))) > 2
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: One admission in a hundred takes over 2 s; the API server gives up at 10 s.
    - alert: TrialhookWatchStale
      expr: max by (resource) (trialhook_watch_staleness_seconds) > 300
      labels:
        severity: warning
      annotations:
        summary: trialhook has not heard of changes to {{ "{{" }} $labels.resource }} for five minutes.
    - alert: TrialhookInvalidProfile
      expr: max(trialhook_invalid_profiles) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: A TrialProfile is invalid, and is being skipped.
    - alert: TrialhookControllerBehind
      expr: max(trialhook_controller_lag_seconds) > 60
      for: 10m
      labels:
        severity: warning
      annotations:
        summary: Trials wait over a minute for trialhook's controller, so results and stops come late.
    - alert: TrialhookControllerWritesFailing
      expr: sum(rate(trialhook_controller_failed_writes_total[10m])) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: trialhook's controller keeps failing to store a result.
{{- end }}
{{- if .Values.monitoring.enabled }}
---
{{ include "trialhook.alerts" . }}
{{- end }}
