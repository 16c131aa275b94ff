{{- /* These Jobs run the same steps as `trialhook install` and `uninstall`; see webhook/operations/install/helm.py. */ -}}
{{- $steps := dict "check" "pre-install,pre-upgrade" "finish" "post-install,post-upgrade,post-rollback" "remove" "pre-delete" -}}
{{- $waits := dict "check" 0 "finish" (add .Values.timeout 120) "remove" 80 -}}
{{- $settings := pick .Values "namespaces" "replaceKatib" "noKatib" "katibNamespace" "noController" "timeout" -}}

{{- /* Their pods take the webhook's placement, and the controller's security context and resources. */ -}}
{{- $model := include "trialhook.base.controller" . | fromYaml -}}
{{- include "trialhook.customize" (list . $model (pick .Values.webhook "nodeSelector" "tolerations" "priorityClassName")) -}}
{{- $pod := $model.spec.template.spec -}}
{{- with (.Values.webhook.affinity | default dict).nodeAffinity }}{{ $_ := set $pod "affinity" (dict "nodeAffinity" .) }}{{ end -}}

{{- range $step, $events := $steps }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: trialhook-hook-{{ $step }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {app.kubernetes.io/name: trialhook-hook}
  annotations:
    helm.sh/hook: {{ $events }}
    helm.sh/hook-weight: "1" # after the objects in hooks-rbac.yaml
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  {{- /* This ends a pod that cannot pull its image. It leaves each step the time to finish its own waiting first. */}}
  activeDeadlineSeconds: {{ add $.Values.timeout (get $waits $step) }}
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {app.kubernetes.io/name: trialhook-hook}
    spec:
      serviceAccountName: trialhook-hook
      restartPolicy: Never
      {{- omit $pod "serviceAccountName" "containers" | toYaml | nindent 6 }}
      containers:
      - name: {{ $step }}
        command: [python3, -m, webhook.operations.install.helm]
        args: [{{ $step }}, {{ toJson $settings | quote }}]
        {{- pick (first $pod.containers) "image" "imagePullPolicy" "resources" "securityContext" "terminationMessagePolicy" | toYaml | nindent 8 }}
{{- end }}
