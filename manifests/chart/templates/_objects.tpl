{{/*
The objects that take more from the values than a switch. Each template reads the generated object from
"trialhook.base.NAME", changes it and prints it. In Helm, `set` and `merge` change a map in place, and `$_ :=` discards
what they return.
*/}}

{{- define "trialhook.webhook" -}}
  {{- $deployment := include "trialhook.base.webhook" . | fromYaml -}}
  {{- $pod := $deployment.spec.template.spec -}}
  {{- $container := first $pod.containers -}}
  {{- with .Values.collectorImage -}}
    {{- include "trialhook.append" (list $container "args" (print "--collector-image=" .)) -}}
  {{- end -}}
  {{- if ne .Values.katibNamespace "kubeflow" -}}
    {{- include "trialhook.append" (list $container "env" (dict "name" "KATIB_CORE_NAMESPACE" "value" .Values.katibNamespace)) -}}
  {{- end -}}

  {{- $folder := "/etc/trialhook/files" -}}
  {{- $files := dict -}}
  {{- range list
    (dict "file" "registries.yaml" "variable" "TRIALHOOK_REGISTRIES" "text" (and .Values.registries (toYaml .Values.registries)))
    (dict "file" "registry-ca.crt" "variable" "SSL_CERT_FILE" "text" .Values.registryCa)
    (dict "file" "client-ca.crt" "variable" "TRIALHOOK_CLIENT_CA" "text" .Values.clientCa)
  -}}
    {{- if .text -}}
      {{- $_ := set $files .file (print (trim .text) "\n") -}}
      {{- include "trialhook.append" (list $container "env" (dict "name" .variable "value" (print $folder "/" .file))) -}}
    {{- end -}}
  {{- end -}}
  {{- if $files -}}
    {{- /* The ConfigMap's name depends on its content, so that a change replaces the pods. */ -}}
    {{- $name := print "trialhook-files-" (toRawJson $files | sha256sum | trunc 10) -}}
    {{- include "trialhook.append" (list $pod "volumes" (dict "name" "files" "configMap" (dict "name" $name))) -}}
    {{- include "trialhook.append" (list $container "volumeMounts" (dict "name" "files" "mountPath" $folder "readOnly" true)) -}}
    {{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $deployment.metadata.labels -}}
    {{- toYaml (dict "apiVersion" "v1" "kind" "ConfigMap" "metadata" $metadata "data" $files) -}}
    {{- print "\n---\n" -}}
  {{- end -}}

  {{- include "trialhook.customize" (list . $deployment .Values.webhook) -}}
  {{- toYaml $deployment -}}
{{- end -}}

{{- define "trialhook.controller" -}}
  {{- $deployment := include "trialhook.base.controller" . | fromYaml -}}
  {{- $container := first $deployment.spec.template.spec.containers -}}
  {{- with .Values.keepFor }}{{ include "trialhook.append" (list $container "args" (print "--keep-for=" .)) }}{{ end -}}
  {{- with .Values.keepMost }}{{ include "trialhook.append" (list $container "args" (print "--keep-most=" (int .))) }}{{ end -}}
  {{- include "trialhook.customize" (list . $deployment .Values.controller) -}}
  {{- toYaml $deployment -}}
{{- end -}}

{{- define "trialhook.serviceMonitor" -}}
  {{- $monitor := include "trialhook.base.serviceMonitor" . | fromYaml -}}
  {{- $_ := merge $monitor.metadata.labels (.Values.monitoring.labels | default dict) -}}
  {{- toYaml $monitor -}}
{{- end -}}

{{- define "trialhook.podMonitor" -}}
  {{- $monitor := include "trialhook.base.podMonitor" . | fromYaml -}}
  {{- $_ := merge $monitor.metadata.labels (.Values.monitoring.labels | default dict) -}}
  {{- toYaml $monitor -}}
{{- end -}}

{{- define "trialhook.alerts" -}}
  {{- $rules := include "trialhook.base.alerts" . | fromYaml -}}
  {{- $_ := merge $rules.metadata.labels (.Values.monitoring.labels | default dict) -}}
  {{- toYaml $rules -}}
{{- end -}}
