# warning: Katib's collector waits for every container, and linkerd-proxy never ends; set waitAllProcesses: false in katib-config, or run the proxy as a native sidecar
# warning: spec.containers[0].command: the command's words are joined with spaces and read by a shell, as Katib does; annotate trialhook.dev/argv: exact to pass them as they are
apiVersion: v1
kind: Pod
metadata:
  annotations:
    trialhook.dev/original: '{"v":1,"pod":{"metadata":{"labels":{"team":"eb8bf0d80db3","trialhook.dev/trial":"-","katib.kubeflow.org/experiment":"-","katib.kubeflow.org/trial":"-","trialhook.dev/experiment":"-"},"annotations":"-"},"spec":{"containers":{"main":{"command":"c16eaf044deb","env":"-","volumeMounts":"-"},"metrics-logger-and-collector":"-"},"volumes":"-","shareProcessNamespace":"-"}},"derived":"<20 fingerprints>","containers":"main linkerd-proxy metrics-logger-and-collector"}'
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
  - apiVersion: argoproj.io/v1alpha1
    controller: true
    kind: Workflow
    name: search-7
    uid: owner-uid
spec:
  containers:
  - command:
    - /bin/sh
    - -c
    - <wrapper.sh and katib.sh>
    - trialhook
    - dir=/var/log/katib
    - grace=30
    - log=/var/log/katib/metrics.log
    - join=2
    - echo completed > /var/log/katib
    - --
    - /bin/sh
    - -c
    - exec
    - python
    - fit.py
    - --lr 0.1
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
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        add:
        - NET_BIND_SERVICE
        drop:
        - ALL
      runAsNonRoot: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
    volumeMounts:
    - mountPath: /var/log/katib
      name: metrics-volume
  - image: registry.invalid/proxy:1
    name: linkerd-proxy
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
    - /var/log/katib/metrics.log
    - -f
    - '(\w+): (\S+)'
    - -format
    - TEXT
    - -stop-rule
    - loss;2.5;greater;3
    - -s-earlystop
    - search-bayesianoptimization.katib-stdout-restricted:6788
    image: registry.invalid/file-collector:1
    imagePullPolicy: IfNotPresent
    name: metrics-logger-and-collector
    resources:
      limits:
        cpu: 500m
        ephemeral-storage: 5Gi
        memory: 100Mi
      requests:
        cpu: 50m
        ephemeral-storage: 500Mi
        memory: 10Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      runAsNonRoot: true
      runAsUser: 1000
      seccompProfile:
        type: RuntimeDefault
    volumeMounts:
    - mountPath: /var/log/katib
      name: metrics-volume
  restartPolicy: Never
  shareProcessNamespace: true
  volumes:
  - emptyDir: {}
    name: metrics-volume
