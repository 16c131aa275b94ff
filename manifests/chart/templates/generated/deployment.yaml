{{/* Generated from manifests/deployment.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: trialhook
{{- define "trialhook.base.webhook" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trialhook
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: trialhook
spec:
  replicas: 2
  revisionHistoryLimit: 3
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: trialhook
  template:
    metadata:
      labels:
        app.kubernetes.io/name: trialhook
        trialhook.dev/secret-path: 'true'
    spec:
      serviceAccountName: trialhook
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys:
        - pod-template-hash
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: trialhook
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
        - serve
        - --host=0.0.0.0
        {{- if not .Values.noController }}
        - --hold-pods
        {{- end }}
        {{- if .Values.noJobs }}
        - --no-jobs
        {{- end }}
        {{- if .Values.noOptOut }}
        - --no-opt-out
        {{- end }}
        env:
        {{- if .Values.certManager.enabled }}
        - name: TRIALHOOK_CERT_DIR
          value: /etc/trialhook/tls
        {{- end }}
        - name: TRIALHOOK_POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        ports:
        - name: https
          containerPort: 8443
        startupProbe:
          httpGet:
            scheme: HTTPS
            port: https
            path: /healthz
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 120
        readinessProbe:
          httpGet:
            scheme: HTTPS
            port: https
            path: /readyz
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet:
            scheme: HTTPS
            port: https
            path: /healthz
          periodSeconds: 10
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 100m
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
        {{- if .Values.certManager.enabled }}
        volumeMounts:
        - name: tls
          mountPath: /etc/trialhook/tls
          readOnly: true
        {{- end }}
      {{- if .Values.certManager.enabled }}
      volumes:
      - name: tls
        secret:
          secretName: trialhook-cert-manager
      {{- end }}
{{- end }}
---
{{ include "trialhook.webhook" . }}
