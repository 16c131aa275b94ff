apiVersion: v1
kind: Pod
metadata:
  annotations:
    trialhook.dev/original: '{"v":1,"pod":{"metadata":{"labels":{"team":"eb8bf0d80db3","trialhook.dev/trial":"-","katib.kubeflow.org/experiment":"-","katib.kubeflow.org/trial":"-","trialhook.dev/experiment":"-"},"annotations":"-"},"spec":{"volumes":"b092a810fff3","containers":{"main":{"volumeMounts":"43f6966870ed","env":"-","command":"-"},"metrics-logger-and-collector":"-"},"shareProcessNamespace":"-"}},"derived":"<21 fingerprints>","containers":"main metrics-logger-and-collector"}'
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
  - apiVersion: tekton.dev/v1
    controller: true
    kind: PipelineRun
    name: search-7
    uid: owner-uid
spec:
  containers:
  - command:
    - /bin/sh
    - -c
    - <wrapper.sh and katib.sh>
    - trialhook
    - dir=/out
    - grace=30
    - echo completed > /out
    - --
    - python
    - fit.py
    - --out=$$HOME/out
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
    - mountPath: /out/
      name: results
      subPathExpr: $(KATIB_TRIAL_NAME)
    - mountPath: /saved
      name: suggestion-volume
      subPath: search/search-7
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
    - /out/metrics.json
    - -format
    - JSON
    - -w
    - 'false'
    env:
    - name: KATIB_TRIAL_NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.labels['katib.kubeflow.org/trial']
    image: registry.invalid/file-collector:1
    imagePullPolicy: Always
    name: metrics-logger-and-collector
    resources:
      limits:
        cpu: 500m
        memory: 1Gi
      requests:
        cpu: 50m
        memory: 10Mi
    volumeMounts:
    - mountPath: /out/
      name: results
      subPathExpr: $(KATIB_TRIAL_NAME)
  restartPolicy: Never
  shareProcessNamespace: true
  volumes:
  - name: results
    persistentVolumeClaim:
      claimName: results
  - name: suggestion-volume
    persistentVolumeClaim:
      claimName: search-pbt
