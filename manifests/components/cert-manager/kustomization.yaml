# cert-manager issues the certificate and writes the caBundle, so the webhook needs no Secret of its own.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- ../../../certs
patches:
- patch: |
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata:
      name: trialhook
      annotations: {cert-manager.io/inject-ca-from: trialhook/trialhook}
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: trialhook, namespace: trialhook}
    spec:
      template:
        spec:
          volumes:
          - {name: tls, secret: {secretName: trialhook-cert-manager}}
          containers:
          - name: trialhook
            env:
            - {name: TRIALHOOK_CERT_DIR, value: /etc/trialhook/tls}
            volumeMounts:
            - {name: tls, mountPath: /etc/trialhook/tls, readOnly: true}
- target: {group: rbac.authorization.k8s.io, name: trialhook-certificate}
  patch: |
    $patch: delete
    kind: any
    metadata: {name: any}
