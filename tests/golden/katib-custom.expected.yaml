apiVersion: v1
kind: Pod
metadata:
  labels:
    katib.kubeflow.org/experiment: search
    katib.kubeflow.org/trial: search-7
    role: master
    team: vision
    trialhook.dev/experiment: search
    trialhook.dev/trial: search-7
  name: search-7-0
  ownerReferences:
  - apiVersion: batch.volcano.sh/v1alpha1
    controller: true
    kind: Job
    name: search-7
    uid: owner-uid
spec:
  containers:
  - command:
    - python
    - fit.py
    env:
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
          fieldPath: metadata.uid
    - name: KATIB_TRIAL_NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['katib.kubeflow.org/trial']
    image: registry.invalid/fit:3
    name: main
    volumeMounts:
    - mountPath: /logs
      name: metrics-volume
  - args:
    - /logs
    image: registry.invalid/scraper:1
    name: scraper
    volumeMounts:
    - mountPath: /logs
      name: metrics-volume
  restartPolicy: Never
  shareProcessNamespace: true
  volumes:
  - emptyDir: {}
    name: metrics-volume
