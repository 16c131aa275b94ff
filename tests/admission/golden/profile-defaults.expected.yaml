apiVersion: batch/v1
kind: Job
metadata:
  labels:
    cost-center: vision
    submitter: preview
    team: vision
    trialhook.dev/trial: fit
  name: fit
spec:
  backoffLimit: 2
  template:
    metadata:
      annotations:
        trialhook.dev/original: '{"v":1,"pod":{"metadata":{"labels":{"trialhook.dev/trial":"-","cost-center":"-","submitter":"-"},"annotations":"-"},"spec":{"imagePullSecrets":"7a5041756caa","tolerations":"0ad4baa7f925","affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":"739698dd45e1"}}},"containers":{"train":{"env":"c2850f8a550a","resources":{"limits":{"memory":"-"},"requests":"-"},"volumeMounts":"-","workingDir":"-","securityContext":"-"}},"activeDeadlineSeconds":"-","volumes":"-"}},"job":{"metadata":{"labels":"-"},"spec":{"ttlSecondsAfterFinished":"-"}},"derived":"1309ac6df8 16301151fa 20cbce330f 3b715230ec 427657c014 42df8d05dd 4402c52478 48721cfafe 50b3ad03db 56562fb0da 6b63457ece 73c413cd74 74e9303f1f 7b3c84188e 82c92314a4 86a5f4054a 90f3fbf2e0 994005a537 9f0e51b931 =31cc8da205 =59843fcb2f a4b9028a3b aaa7a5b6c2 acd6a4d908 ada3bda072 b09801e2c5 bc1c0a64b6 bd1bf79e0f c2f3d3eddc c6da11ad05 d35aa64611 e0e449e633 e19b891fa1 ef182ec720 f2db4dbf3a
          f37ae9720c","containers":"train"}'
        trialhook.dev/user: preview
      labels:
        cost-center: vision
        submitter: preview
        team: vision
        trialhook.dev/trial: fit
    spec:
      activeDeadlineSeconds: 86400
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: spot
                operator: NotIn
                values:
                - 'true'
              matchFields:
              - key: metadata.name
                operator: NotIn
                values:
                - flaky
      containers:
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
        - name: TRIAL_CPUS
          value: '2'
        - name: TRIAL_GPUS
          value: '2'
        - name: TRIAL_MEMORY_BYTES
          value: '8589934592'
        - name: WANDB_PROJECT
          value: fit
        - name: WANDB_API_KEY
          valueFrom:
            secretKeyRef:
              key: password
              name: wandb
        - name: WANDB_RUN_GROUP
          value: fit
        - name: WANDB_RUN_ID
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
        - name: WANDB_RESUME
          value: allow
        - name: WANDB_NAME
          value: mine
        image: registry.invalid/fit:3
        name: train
        resources:
          limits:
            cpu: 1500m
            memory: 8Gi
            nvidia.com/mig-1g.5gb: 2
          requests:
            memory: 4Gi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /mnt/code
          name: trialhook-code
          subPath: fit
        - mountPath: /dev/shm
          name: trialhook-shm
        workingDir: /mnt/code
      imagePullSecrets:
      - name: mine
      - name: site
      restartPolicy: Never
      tolerations:
      - key: gpu
        operator: Exists
      - operator: Exists
      volumes:
      - name: trialhook-code
        persistentVolumeClaim:
          claimName: code
      - emptyDir:
          medium: Memory
          sizeLimit: 4Gi
        name: trialhook-shm
  ttlSecondsAfterFinished: 3600
