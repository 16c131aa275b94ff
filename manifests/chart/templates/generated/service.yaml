{{/* Generated from manifests/service.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
---
apiVersion: v1
kind: Service
metadata:
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
spec:
  selector:
    app.kubernetes.io/name: trialhook
  ports:
  - name: https
    port: 443
    targetPort: https
