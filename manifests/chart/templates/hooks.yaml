{{- /* What `trialhook install` does besides applying objects. webhook/operations/helm.py holds the three steps. */ -}}
{{- $steps := dict "check" "pre-install,pre-upgrade" "finish" "post-install,post-upgrade,post-rollback" "remove" "pre-delete" -}}
{{- $settings := pick .Values "namespaces" "replaceKatib" "noKatib" "katibNamespace" "noController" "timeout" -}}

{{- /* They run where the webhook may, and are as confined as the controller. */ -}}
{{- $model := include "trialhook.text" (list . "controller.yaml") | fromYaml -}}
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
    helm.sh/hook-weight: "1" # after its rights
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  {{- /* Ends a pod that cannot pull its image. `finish` waits for two Deployments, and must give its own verdict. */}}
  activeDeadlineSeconds: {{ eq $step "finish" | ternary (add (mul 2 $.Values.timeout) 120) (int $.Values.timeout) }}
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
        command: [python3, -m, webhook.operations.helm]
        args: [{{ $step }}, {{ toJson $settings | quote }}]
        {{- pick (first $pod.containers) "image" "imagePullPolicy" "resources" "securityContext" "terminationMessagePolicy" | toYaml | nindent 8 }}
{{- end }}
