{{/* Generated from manifests/controller.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
{{- define "trialhook.base.controller" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trialhook-controller
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
spec:
  replicas: 1
  revisionHistoryLimit: 3
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: trialhook-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: trialhook-controller
    spec:
      serviceAccountName: trialhook-controller
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: trialhook
        image: trialhook:0.2.0
        command:
        - trialhook
        args:
        - controller
        - --host=0.0.0.0
        ports:
        - name: probes
          containerPort: 8081
        startupProbe:
          httpGet:
            port: probes
            path: /healthz
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 120
        readinessProbe:
          httpGet:
            port: probes
            path: /readyz
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet:
            port: probes
            path: /healthz
          periodSeconds: 20
          timeoutSeconds: 20
          failureThreshold: 6
        resources:
          requests:
            cpu: 50m
            memory: 128Mi
          limits:
            cpu: '1'
            memory: 512Mi
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
{{- end }}
{{- if not .Values.noController }}
---
{{ include "trialhook.controller" . }}
{{- end }}
