apiVersion: v2
name: trialhook
description: A Kubernetes admission webhook that turns any training Pod or Job into a trial
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
