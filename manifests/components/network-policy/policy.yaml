apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: trialhook
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: trialhook}
  policyTypes: [Ingress]
  ingress:
  - ports:
    - {protocol: TCP, port: 8443}
    from:
    # The API server has no selector, so this admits whatever is not a pod. Its own addresses would be tighter.
    - ipBlock:
        cidr: 0.0.0.0/0
        except: [10.244.0.0/16]
    # A managed control plane may call through an agent in kube-system; Prometheus scrapes from monitoring.
    - namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: [kube-system, monitoring]}
