apiVersion: v1
kind: Namespace
metadata:
  name: trialhook
  labels:
    app.kubernetes.io/name: trialhook
    pod-security.kubernetes.io/enforce: restricted
