# A profile overrides a Pod's security, and another only reports.
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata: {name: locked}
spec:
  security: {level: restricted, runAsUser: 1000, override: true}
  volumes: [{name: cache, hostPath: {path: /var/cache}}]
---
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata: {name: next}
spec:
  mode: report
  timeout: 1h
---
apiVersion: v1
kind: Pod
metadata:
  name: fit
  annotations: {trialhook.dev/metrics: loss}
spec:
  restartPolicy: Never
  hostIPC: true
  containers:
  - name: train
    image: registry.invalid/fit:3
    command: [python, fit.py]
    securityContext: {runAsUser: 0, privileged: true}
