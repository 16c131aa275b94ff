apiVersion: v1
kind: Pod
metadata:
  annotations:
    trialhook.dev/original: '{"v":1,"pod":{"metadata":{"labels":{"team":"eb8bf0d80db3","trialhook.dev/trial":"-","katib.kubeflow.org/experiment":"-","katib.kubeflow.org/trial":"-","trialhook.dev/experiment":"-"},"annotations":"-"},"spec":{"containers":{"main":{"env":"-","volumeMounts":"-"},"scraper":"-"},"volumes":"-","shareProcessNamespace":"-"}},"derived":"04e181aeec 0c839ac3e7 1303679654 1862a4f8ed 296722ad52 2a2ec8a94f 2b21e1c907 4130dcf4c8 4a141257fe 50146e90e5 700f1705db 77678b5dd6 811119e240 =0527075fa9 =c14d9e7140 ad9809bf31 e79f9a5fab efa501afb1 fa23c4f7cf","containers":"main scraper"}'
    trialhook.dev/rank-id: owner-uid-7731e4029391
    trialhook.dev/run-id: owner-uid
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
          fieldPath: metadata.annotations['trialhook.dev/run-id']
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
