# Sets every field of a profile, and uses every kind of volume and of variable.
apiVersion: trialhook.dev/v1alpha1
kind: TrialProfile
metadata: {name: everything}
spec:
  selector:
    matchLabels: {team: vision}
    matchExpressions: [{key: trialhook.dev/trial, operator: Exists}]
  priority: 10
  mode: apply
  primary: {container: train, podLabels: {team: vision}}
  labels: {cost-center: ml, submitter: "${user}"}
  annotations: {example.com/image: "${image}"}
  env:
  - {name: RUN, value: "${namespace}/${experiment}/${trial}"}
  - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
  - {name: MEBIBYTES, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
  - {name: TOKEN, valueFrom: {secretKeyRef: {name: keys, key: token, optional: true}}}
  - {name: DATASET, valueFrom: {configMapKeyRef: {name: settings, key: dataset}}}
  envFrom: [{secretRef: {name: keys}}, {prefix: SITE_, configMapRef: {name: settings}}]
  resourceEnv: true
  wandb: {entity: lab, project: vision, baseUrl: "https://wandb.example", apiKeySecret: {name: wandb, key: password}}
  security: {level: restricted, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, override: true}
  serviceAccount: {default: trainer, allowed: [trainer]}
  image: {pullPolicy: Always, pullSecrets: [regcred], pinDigest: true}
  resources: {requests: {cpu: 500m}, limits: {cpu: 2, memory: 2Gi}}
  sharedMemory: 512Mi
  threads: false
  nodeSelector: {pool: training}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: gpus, operator: Gt, values: ["1"]}]
          matchFields: [{key: metadata.name, operator: NotIn, values: [flaky]}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 10, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}
    podAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 1
        podAffinityTerm: {topologyKey: zone, labelSelector: {}, matchLabelKeys: [trialhook.dev/trial]}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}, namespaces: [prod]}
  tolerations: [{key: gpu, operator: Exists}, {key: draining, value: soon, effect: NoExecute, tolerationSeconds: 60}]
  preemption: {mode: constrain, nodeLabels: {spot: "true"}, tolerations: [{key: spot, operator: Exists}]}
  priorityClass: {default: profiles-batch, allowed: [profiles-batch, urgent]}
  job: {backoffLimit: 0, ttlSecondsAfterFinished: 3600, restartPolicy: Never, retryDisruptions: true}
  timeout: 24h
  stuck: {unschedulable: 2h, imagePull: 10m, starting: 1h, silent: 30m}
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: datasets, readOnly: true}}
  - {name: memory, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
  - {name: settings, configMap: {name: settings, defaultMode: 0440, items: [{key: dataset, path: a/b}]}}
  - {name: keys, secret: {secretName: keys, optional: true}}
  - {name: facts, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}
  - {name: token, projected: {sources: [{serviceAccountToken: {path: token, audience: sts}}, {secret: {name: keys}}]}}
  - {name: bucket, csi: {driver: bucket.csi.example, volumeAttributes: {bucketName: datasets}}}
  - {name: home, nfs: {server: files.example, path: /home}}
  - {name: cache, hostPath: {path: /var/cache/models, type: DirectoryOrCreate}}
  - name: scratch
    ephemeral:
      volumeClaimTemplate:
        spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 10Gi}}}
  volumeMounts:
  - {name: data, mountPath: /data, readOnly: true, subPath: images}
  - {name: memory, mountPath: /memory}
  - {name: scratch, mountPath: /scratch, subPathExpr: $(TRIAL_RUN_ID)}
  - {name: cache, mountPath: /cache, mountPropagation: HostToContainer}
  code: {claimName: code, subPath: "${experiment}", mountPath: /mnt/code}
  s3: {secretName: s3-keys, endpoint: "https://s3.example", region: eu-west-1}
  command: {argv: exact, shell: injected, default: [python, train.py], defaultArgs: ["--run=${trial}"]}
  metrics:
    names: [accuracy, loss]
    path: /results/metrics.log
    format: text
    patterns: ['(\w+): (\S+)']
    stopWhen:
    - {name: loss, comparison: greater, value: 10, startStep: 5}
    - {name: loss, patience: 5, startEpoch: 2}
    - {name: accuracy, median: {minTrials: 3}, goal: maximize}
    objective: {name: loss, goal: minimize}
    resources: {requests: {cpu: 20m}, limits: {cpu: 100m, memory: 48Mi}}
    mlflow: {uri: "http://mlflow.tracking:5000", experiment: "${experiment}"}
