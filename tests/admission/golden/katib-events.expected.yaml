apiVersion: v1
kind: Pod
metadata:
  annotations:
    trialhook.dev/original: '{"v":1,"pod":{"metadata":{"labels":{"team":"eb8bf0d80db3","trialhook.dev/trial":"-","katib.kubeflow.org/experiment":"-","katib.kubeflow.org/trial":"-","trialhook.dev/experiment":"-"},"annotations":"-"},"spec":{"volumes":"b7de22498ac5","containers":{"main":{"command":"5b9bff56dde7","env":"-","volumeMounts":"-"},"metrics-collector":"-"},"shareProcessNamespace":"-"}},"derived":"<20 fingerprints>","containers":"main metrics-collector"}'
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
  - apiVersion: kubeflow.org/v1
    controller: true
    kind: TFJob
    name: search-7
    uid: owner-uid
spec:
  containers:
  - command:
    - /bin/sh
    - -c
    - <wrapper.sh and katib.sh>
    - trialhook
    - dir=/events
    - grace=30
    - echo completed > /events
    - --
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
    - mountPath: /events
      name: metrics-volume-2
  - args:
    - -t
    - search-7
    - -m
    - loss;f1
    - -o-type
    - minimize
    - -s-db
    - katib-db-manager.kubeflow:6789
    - -path
    - /events
    image: registry.invalid/event-collector:1
    imagePullPolicy: IfNotPresent
    name: metrics-collector
    resources:
      limits:
        cpu: 500m
        ephemeral-storage: 5Gi
        memory: 100Mi
      requests:
        cpu: 50m
        ephemeral-storage: 500Mi
        memory: 10Mi
    volumeMounts:
    - mountPath: /events
      name: metrics-volume-2
  restartPolicy: Never
  shareProcessNamespace: true
  volumes:
  - configMap:
      name: other
    name: metrics-volume
  - emptyDir: {}
    name: metrics-volume-2
