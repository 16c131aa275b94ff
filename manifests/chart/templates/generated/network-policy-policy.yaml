{{/* Generated from manifests/components/network-policy/policy.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
{{- define "trialhook.base.networkPolicy" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: trialhook
  policyTypes:
  - Ingress
  ingress:
  - ports:
    - protocol: TCP
      port: 8443
    from:
    - ipBlock:
        cidr: 0.0.0.0/0
        except:
        - 10.244.0.0/16
    - namespaceSelector:
        matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: In
          values:
          - kube-system
          - monitoring
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
{{ include "trialhook.networkPolicy" . }}
{{- end }}
