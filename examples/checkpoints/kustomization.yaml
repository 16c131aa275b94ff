# It needs a ReadWriteMany claim named runs. Then: kubectl apply -k examples/checkpoints
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [job.yaml]
configMapGenerator:
  - name: resume-script
    files: [train.py]
    options: {disableNameSuffixHash: true}
