apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trialhook
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: trialhook}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trialhook
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  replicas: 2
  revisionHistoryLimit: 3
  strategy:
    # A replica leaves only once its successor is ready, so a bad upgrade takes nothing down.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: trialhook}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: trialhook
        trialhook.dev/secret-path: "true" # tells these replicas from those of a release that has no such path
    spec:
      serviceAccountName: trialhook
      enableServiceLinks: false # or the Service would set TRIALHOOK_PORT, which is --port
      nodeSelector: {kubernetes.io/os: linux}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: trialhook}
      securityContext:
        runAsNonRoot: true # the image names the user, or OpenShift does
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: trialhook
        image: trialhook:0.2.0
        command: [trialhook]
        args: [serve, --host=0.0.0.0, --hold-pods]
        env:
        # Unless TRIALHOOK_IMAGE is set, the collector's image is read from this Pod, however it got there.
        - name: TRIALHOOK_POD_NAME
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        ports:
        - {name: https, containerPort: 8443}
        startupProbe:
          httpGet: {scheme: HTTPS, port: https, path: /healthz}
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 120
        readinessProbe:
          httpGet: {scheme: HTTPS, port: https, path: /readyz}
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {scheme: HTTPS, port: https, path: /healthz}
          periodSeconds: 10
          timeoutSeconds: 5
        resources: # docs/operations.md, "Sizing", derives these
          requests: {cpu: 100m, memory: 128Mi}
          limits: {cpu: "1", memory: 512Mi}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
