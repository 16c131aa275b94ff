# kubectl apply -k examples/torchrun && trialhook results --experiment ddp --wait
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [job.yaml]
configMapGenerator:
  - name: ddp-script
    files: [train.py]
    options: {disableNameSuffixHash: true}
