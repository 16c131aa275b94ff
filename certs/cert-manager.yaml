# A long-lived CA that keeps its key, so that renewing the serving certificate never changes the caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: trialhook-self-signed
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: trialhook-ca
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  isCA: true
  commonName: trialhook CA
  secretName: trialhook-cert-manager-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: trialhook-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: trialhook
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  ca: {secretName: trialhook-cert-manager-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: trialhook
  namespace: trialhook
  labels: {app.kubernetes.io/name: trialhook}
spec:
  dnsNames: [trialhook.trialhook.svc]
  usages: [digital signature, server auth]
  secretName: trialhook-cert-manager
  duration: 2160h
  renewBefore: 720h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: trialhook}
