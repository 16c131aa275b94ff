apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: trialhook
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: trialhook}
  endpoints:
  - port: https
    scheme: https
    interval: 30s
    # Nothing secret is sent or read, and the expiry alert must still work once the certificate is bad.
    tlsConfig: {insecureSkipVerify: true}
