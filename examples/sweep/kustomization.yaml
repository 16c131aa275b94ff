# kubectl apply -k examples/sweep && trialhook results --experiment sweep --watch
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [profile.yaml, jobs.yaml]
sortOptions: # a profile applies to what is created after it
  order: legacy
  legacySortOptions: {orderFirst: [TrialProfile, ConfigMap]}
configMapGenerator:
  - name: sweep-script
    files: [train.py]
    options: {disableNameSuffixHash: true}
