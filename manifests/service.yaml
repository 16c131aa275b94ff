apiVersion: v1
kind: Service
metadata:
  name: trialhook
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  selector: {app.kubernetes.io/name: trialhook}
  ports:
  - {name: https, port: 443, targetPort: https}
