# Leaves Jobs as they were written; their Pods are still mutated. A sweep needs its Job changed, so it is refused.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: MutatingWebhookConfiguration, name: trialhook}
  patch: |
    - {op: test, path: /webhooks/0/name, value: mutate.trials.trialhook.dev}
    - {op: test, path: /webhooks/0/rules/1/resources, value: [jobs]}
    - {op: remove, path: /webhooks/0/rules/1}
    - {op: test, path: /webhooks/1/name, value: trials.trialhook.dev}
    - {op: test, path: /webhooks/1/rules/1/resources, value: [jobs]}
    - {op: remove, path: /webhooks/1/rules/1}
    - {op: test, path: /webhooks/7/name, value: mutate.annotated.trialhook.dev}
    - {op: test, path: /webhooks/7/rules/1/resources, value: [jobs]}
    - {op: remove, path: /webhooks/7/rules/1}
    - {op: test, path: /webhooks/8/name, value: annotated.trialhook.dev}
    - {op: test, path: /webhooks/8/rules/1/resources, value: [jobs]}
    - {op: remove, path: /webhooks/8/rules/1}
    - {op: test, path: /webhooks/9/name, value: mutate.katib.trialhook.dev}
    - {op: test, path: /webhooks/9/rules/1/resources, value: [jobs]}
    - {op: remove, path: /webhooks/9/rules/1}
    - {op: test, path: /webhooks/10/name, value: katib.trialhook.dev}
    - {op: test, path: /webhooks/10/rules/1/resources, value: [jobs]}
    - {op: remove, path: /webhooks/10/rules/1}
    - op: add
      path: /webhooks/-
      value:
        name: mutate.sweeps.trialhook.dev
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Ignore
        timeoutSeconds: 10
        clientConfig:
          service: {namespace: trialhook, name: trialhook}
        namespaceSelector:
          matchExpressions:
          - {key: trialhook.dev/injection, operator: In, values: [enabled, annotated]}
          - {key: kubernetes.io/metadata.name, operator: NotIn, values: [trialhook, kube-system, kube-public, kube-node-lease]}
        rules:
        - {operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
        matchConditions:
        - name: is-a-sweep
          expression: "[object, object.spec.template].exists(o, o.?metadata.?annotations['trialhook.dev/sweep'].hasValue())"
    - op: add
      path: /webhooks/-
      value:
        name: sweeps.trialhook.dev
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Fail
        timeoutSeconds: 10
        clientConfig:
          service: {namespace: trialhook, name: trialhook, path: /mutate}
        namespaceSelector:
          matchExpressions:
          - {key: trialhook.dev/injection, operator: In, values: [enabled, annotated]}
          - {key: kubernetes.io/metadata.name, operator: NotIn, values: [trialhook, kube-system, kube-public, kube-node-lease]}
        rules:
        - {operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
        matchConditions:
        - name: is-a-sweep
          expression: "[object, object.spec.template].exists(o, o.?metadata.?annotations['trialhook.dev/sweep'].hasValue())"
        - {name: unanswered, expression: "!has(object.metadata.uid)"}
- target: {kind: Deployment, name: trialhook}
  patch: |
    - {op: test, path: /spec/template/spec/containers/0/name, value: trialhook}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --no-jobs}
