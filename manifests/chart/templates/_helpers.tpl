{{/* (list MAP KEY ITEM...): adds the items to the list under that key, which need not exist. */}}
{{- define "trialhook.append" -}}
  {{- $map := index . 0 -}}
  {{- $key := index . 1 -}}
  {{- $_ := set $map $key (concat (get $map $key | default list) (slice . 2)) -}}
{{- end -}}

{{/* (list $ DEPLOYMENT VALUES): gives the Deployment its image, and the values under `webhook` or `controller`. */}}
{{- define "trialhook.customize" -}}
  {{- $all := (index . 0).Values -}}
  {{- $deployment := index . 1 -}}
  {{- $own := index . 2 | default dict | deepCopy -}}
  {{- $template := $deployment.spec.template -}}
  {{- $container := first $template.spec.containers -}}

  {{- $_ := set $container "image" (required "image is not set; give trialhook's image, as in --set image=registry.example/trialhook:TAG" $all.image) -}}
  {{- with $all.imagePullPolicy }}{{ $_ := set $container "imagePullPolicy" . }}{{ end -}}
  {{- with $all.imagePullSecrets }}{{ $_ := set $template.spec "imagePullSecrets" . }}{{ end -}}

  {{- with $own.replicas }}{{ $_ := set $deployment.spec "replicas" . }}{{ end -}}
  {{- with $own.resources }}{{ $_ := set $container "resources" . }}{{ end -}}
  {{- range $own.env }}{{ include "trialhook.append" (list $container "env" .) }}{{ end -}}
  {{- with $own.podAnnotations }}{{ $_ := set $template.metadata "annotations" . }}{{ end -}}
  {{- with $own.podLabels }}{{ $_ := merge $template.metadata.labels . }}{{ end -}}
  {{- with $own.nodeSelector }}{{ $_ := mergeOverwrite $template.spec.nodeSelector . }}{{ end -}}
  {{- range $field, $value := pick $own "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" -}}
    {{- $_ := set $template.spec $field $value -}}
  {{- end -}}
{{- end -}}
