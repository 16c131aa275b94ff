# The example sweep as a search: eight configurations drawn from ranges, each with three seeds, and pruned.
# kubectl apply -k examples/search && trialhook results --experiment sweep-search --wait --plot search.png
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../sweep]
nameSuffix: -search
patches:
  - patch: |
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: sweep
        annotations:
          trialhook.dev/metrics: loss
          trialhook.dev/sweep: |
            LR: {log: [1e-3, 0.5]}
            BATCH: {range: [10, 200], step: 10}
            SEED: [0, 1, 2]
          trialhook.dev/sweep-options: |
            trials: 8
            repeat: SEED
          trialhook.dev/metrics-options: |
            stopWhen: [{name: loss, median: {minTrials: 3}, startStep: 5}]
      spec:
        parallelism: 6
        template:
          spec:
            containers:
              - name: train
                args: ["--lr=$(LR)", "--batch=$(BATCH)", "--seed=$(SEED)"]
