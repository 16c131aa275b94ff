# For `trialhook serve`, `preview` and `install`: --registries examples/registries.yaml
# Every part is optional. docs/registries.md describes each field, and the credential providers for ECR, GAR and ACR.

registries:
  # Ask a pull-through cache first, as the nodes do, and Docker Hub only if that fails.
  docker.io:
    mirrors: [harbor.example.com/dockerhub]

  # A public registry that redirects to storage behind a private endpoint.
  123456789012.dkr.ecr.eu-west-1.amazonaws.com:
    allowAddresses: [10.20.0.0/16]

  # A registry inside the cluster, without TLS.
  registry.registry.svc:5000:
    plainHTTP: true

images:
  # Loaded straight onto the nodes, as by `kind load`, so no registry can describe it.
  trainer:dev:
    entrypoint: [python, /app/train.py]
    cmd: [--epochs=1]
    user: "1000"
