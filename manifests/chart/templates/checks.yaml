{{- /* Mistakes that values.schema.json cannot see, or cannot explain. This prints nothing. */ -}}

{{- if semverCompare "<3.19.0-0" .Capabilities.HelmVersion.Version -}}
  {{- fail (printf "Helm %s would leave the hooks' wide rights behind if one failed; use Helm 3.19 or later" .Capabilities.HelmVersion.Version) -}}
{{- end -}}

{{- if and .Values.replaceKatib .Values.noKatib -}}
  {{- fail "replaceKatib and noKatib contradict each other; set one" -}}
{{- end -}}
{{- if and .Values.replaceKatib (eq .Values.katibNamespace .Release.Namespace) -}}
  {{- fail (printf "replaceKatib: no trial is made in trialhook's own namespace, so Katib's experiments in %s would get no collector; choose another --namespace" .Release.Namespace) -}}
{{- end -}}

{{- range concat .Values.namespaces.enabled .Values.namespaces.annotated -}}
  {{- if has . (list $.Release.Namespace "kube-system" "kube-public" "kube-node-lease") -}}
    {{- fail (printf "namespaces: the webhook never covers %s, so that an outage cannot block it; take it off the list" .) -}}
  {{- end -}}
  {{- if and (has . $.Values.namespaces.enabled) (has . $.Values.namespaces.annotated) -}}
    {{- fail (printf "namespaces: %s is both enabled and annotated; take it off one list" .) -}}
  {{- end -}}
{{- end -}}

{{- if and .Values.keepFor (not (regexMatch "[1-9]" .Values.keepFor)) -}}
  {{- fail "keepFor: it must be above zero, such as 720h" -}}
{{- end -}}
{{- if (.Values.networkPolicy | default dict).enabled -}}
  {{- fail "networkPolicy: the chart has none, since the webhook checks its callers itself; take it out of the values" -}}
{{- end -}}

{{- $registries := .Values.registries | default dict -}}
{{- if $registries.credentialProviders -}}
  {{- fail "registries.credentialProviders: the chart cannot put their programs into the pod; add them and the file to an image of your own, and set TRIALHOOK_REGISTRIES in webhook.env" -}}
{{- end -}}
{{- $authorities := pick .Values "registryCa" "clientCa" -}}
{{- range $host, $entry := $registries.registries -}}
  {{- $_ := set $authorities (printf "registries.registries[%s].ca" $host) $entry.ca -}}
{{- end -}}
{{- range $field, $pem := $authorities -}}
  {{- if and $pem (not (contains "-----BEGIN CERTIFICATE-----" (toString $pem))) -}}
    {{- fail (printf "%s holds no PEM certificate; give the CA's text and not a path, as --set-file does" $field) -}}
  {{- end -}}
  {{- if contains "PRIVATE KEY-----" (toString $pem) -}}
    {{- fail (printf "%s holds a private key, which would end up in a ConfigMap; give only the certificate" $field) -}}
  {{- end -}}
{{- end -}}
