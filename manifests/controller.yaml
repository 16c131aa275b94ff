# Its pods have a name label of their own, so that the webhook's Service, budget and policy do not select them.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trialhook-controller
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  replicas: 1
  revisionHistoryLimit: 3
  strategy:
    # Two may run at once, since every write can be repeated. With none, ended pods wait for it.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: trialhook-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: trialhook-controller}
    spec:
      serviceAccountName: trialhook-controller
      enableServiceLinks: false # or the webhook's Service would set TRIALHOOK_PORT, which is --port
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: trialhook
        image: trialhook:0.2.0
        command: [trialhook]
        args: [controller, --host=0.0.0.0]
        ports:
        - {name: probes, containerPort: 8081}
        startupProbe:
          httpGet: {port: probes, path: /healthz}
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 120
        readinessProbe:
          httpGet: {port: probes, path: /readyz}
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {port: probes, path: /healthz}
          periodSeconds: 20
          timeoutSeconds: 20 # on a busy node, even a probe waits its turn
          failureThreshold: 6
        resources: # docs/controller.md, "Figures", derives these
          requests: {cpu: 50m, memory: 128Mi}
          limits: {cpu: "1", memory: 512Mi}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
