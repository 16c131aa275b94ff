# `kubectl apply -k` and `trialhook install` apply this, and the chart is generated from it. The options are in components/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- crd.yaml
- crd-results.yaml
- rbac.yaml
- rbac-certificate.yaml
- rbac-users.yaml
- service.yaml
- deployment.yaml
- controller-rbac.yaml
- controller.yaml
- registration.yaml
configurations:
- namespace-references.yaml
