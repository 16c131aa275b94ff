apiVersion: v1
kind: Pod
metadata:
  annotations:
    trialhook.dev/primary-container: train
    trialhook.dev/user: preview
  generateName: nightly-29110-
  labels:
    trialhook.dev/trial: nightly-29110
  ownerReferences:
  - apiVersion: batch/v1
    controller: true
    kind: Job
    name: nightly-29110
    uid: job-uid
spec:
  containers:
  - image: registry.invalid/fit:3
    name: upload
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      seccompProfile:
        type: RuntimeDefault
  - env:
    - name: TRIAL_NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['trialhook.dev/trial']
    - name: TRIAL_EXPERIMENT
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['trialhook.dev/experiment']
    - name: TRIAL_NAMESPACE
      valueFrom:
        fieldRef:
          fieldPath: metadata.namespace
    - name: TRIAL_RUN_ID
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
    image: registry.invalid/fit:3
    name: train
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      seccompProfile:
        type: RuntimeDefault
