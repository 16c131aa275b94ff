{{/* Generated from manifests/registration.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: trialhook
  labels:
    app.kubernetes.io/name: trialhook
  {{- if .Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/trialhook
  {{- end }}
webhooks:
- name: mutate.trials.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
  namespaceSelector:
    matchExpressions:
    - key: trialhook.dev/injection
      operator: In
      values:
      - enabled
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
    {{- if .Values.noKatib }}
    - key: katib.kubeflow.org/metrics-collector-injection
      operator: NotIn
      values:
      - enabled
    {{- end }}
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
  {{- if not .Values.noJobs }}
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  {{- end }}
  matchConditions:
  {{- if not .Values.noOptOut }}
  - name: not-opted-out
    expression: '(request.kind.kind == ''Job'' ? object.spec.template : object) .?metadata.?labels[''trialhook.dev/inject''].orValue('''') != ''false'''
  {{- end }}
  - name: not-a-bystander
    expression: '!object.metadata.?ownerReferences.orValue([]).exists(r, r.kind in [''ReplicaSet'', ''StatefulSet'', ''DaemonSet'', ''ReplicationController'', ''Node''])'
- name: trials.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
      path: /mutate
  namespaceSelector:
    matchExpressions:
    - key: trialhook.dev/injection
      operator: In
      values:
      - enabled
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
    {{- if .Values.noKatib }}
    - key: katib.kubeflow.org/metrics-collector-injection
      operator: NotIn
      values:
      - enabled
    {{- end }}
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
  {{- if not .Values.noJobs }}
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  {{- end }}
  matchConditions:
  {{- if not .Values.noOptOut }}
  - name: not-opted-out
    expression: '(request.kind.kind == ''Job'' ? object.spec.template : object) .?metadata.?labels[''trialhook.dev/inject''].orValue('''') != ''false'''
  {{- end }}
  - name: not-a-bystander
    expression: '!object.metadata.?ownerReferences.orValue([]).exists(r, r.kind in [''ReplicaSet'', ''StatefulSet'', ''DaemonSet'', ''ReplicationController'', ''Node''])'
  - name: unanswered
    expression: '!has(object.metadata.uid)'
- name: mutate.services.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 3
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
  namespaceSelector:
    matchExpressions:
    - key: trialhook.dev/injection
      operator: In
      values:
      - enabled
      - annotated
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
    {{- if .Values.noKatib }}
    - key: katib.kubeflow.org/metrics-collector-injection
      operator: NotIn
      values:
      - enabled
    {{- end }}
  objectSelector:
    matchExpressions:
    - key: trialhook.dev/trial
      operator: Exists
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
  matchConditions:
  {{- if not .Values.noOptOut }}
  - name: not-opted-out
    expression: '(request.kind.kind == ''Job'' ? object.spec.template : object) .?metadata.?labels[''trialhook.dev/inject''].orValue('''') != ''false'''
  {{- end }}
  - name: long-running
    expression: object.metadata.?ownerReferences.orValue([]).exists(r, r.kind in ['ReplicaSet', 'StatefulSet', 'DaemonSet'])
- name: services.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 3
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
      path: /mutate
  namespaceSelector:
    matchExpressions:
    - key: trialhook.dev/injection
      operator: In
      values:
      - enabled
      - annotated
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
    {{- if .Values.noKatib }}
    - key: katib.kubeflow.org/metrics-collector-injection
      operator: NotIn
      values:
      - enabled
    {{- end }}
  objectSelector:
    matchExpressions:
    - key: trialhook.dev/trial
      operator: Exists
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
  matchConditions:
  {{- if not .Values.noOptOut }}
  - name: not-opted-out
    expression: '(request.kind.kind == ''Job'' ? object.spec.template : object) .?metadata.?labels[''trialhook.dev/inject''].orValue('''') != ''false'''
  {{- end }}
  - name: long-running
    expression: object.metadata.?ownerReferences.orValue([]).exists(r, r.kind in ['ReplicaSet', 'StatefulSet', 'DaemonSet'])
  - name: unanswered
    expression: '!has(object.metadata.uid)'
- name: reapply.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 3
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
      path: /mutate
  namespaceSelector:
    matchExpressions:
    - key: trialhook.dev/injection
      operator: In
      values:
      - enabled
      - annotated
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
  rules:
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
  - operations:
    - UPDATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  matchConditions:
  - name: ours-and-changed
    expression: 'request.kind.kind == ''Job'' ? oldObject.spec.template.?metadata.?annotations[''trialhook.dev/original''].hasValue() && (object.spec.template != oldObject.spec.template || ''trialhook.dev/sweep'' in oldObject.spec.template.metadata.annotations && object.spec.backoffLimit != oldObject.spec.backoffLimit || [''metrics'', ''metrics-options'', ''primary-container'', ''preemption'', ''argv'', ''shell'', ''security'', ''sweep'', ''sweep-options''] .exists(name, object.metadata.?annotations[''trialhook.dev/'' + name].orValue('''') != oldObject.metadata.?annotations[''trialhook.dev/'' + name].orValue(''''))) : oldObject.metadata.?annotations[''trialhook.dev/original''].hasValue() && (object.spec != oldObject.spec || !object.metadata.?annotations[''trialhook.dev/original''].hasValue()) || object.metadata.?annotations[''trialhook.dev/user''].orValue('''') != oldObject.metadata.?annotations[''trialhook.dev/user''].orValue('''')'
- name: mutate.check.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - {{ quote .Release.Namespace }}
  objectSelector:
    matchLabels:
      app.kubernetes.io/name: trialhook-check
  rules:
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  matchConditions:
  - name: dry-run
    expression: request.dryRun
- name: check.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
      path: /mutate
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values:
      - {{ quote .Release.Namespace }}
  objectSelector:
    matchLabels:
      app.kubernetes.io/name: trialhook-check
  rules:
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  matchConditions:
  - name: dry-run
    expression: request.dryRun
  - name: unanswered
    expression: '!has(object.metadata.uid)'
- name: mutate.annotated.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
  namespaceSelector:
    matchExpressions:
    - key: trialhook.dev/injection
      operator: In
      values:
      - annotated
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
    {{- if .Values.noKatib }}
    - key: katib.kubeflow.org/metrics-collector-injection
      operator: NotIn
      values:
      - enabled
    {{- end }}
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
  {{- if not .Values.noJobs }}
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  {{- end }}
  matchConditions:
  {{- if not .Values.noOptOut }}
  - name: not-opted-out
    expression: '(request.kind.kind == ''Job'' ? object.spec.template : object) .?metadata.?labels[''trialhook.dev/inject''].orValue('''') != ''false'''
  {{- end }}
  - name: not-a-bystander
    expression: '!object.metadata.?ownerReferences.orValue([]).exists(r, r.kind in [''ReplicaSet'', ''StatefulSet'', ''DaemonSet'', ''ReplicationController'', ''Node''])'
  - name: asks
    expression: '[object, request.kind.kind == ''Job'' ? object.spec.template : object].exists(o, o.?metadata.?labels.orValue({}).exists(key, key.startsWith(''trialhook.dev/'')) || o.?metadata.?annotations.orValue({}).exists(key, key.startsWith(''trialhook.dev/''))) || object.metadata.?ownerReferences.orValue([]).exists(r, r.kind == ''Trial'' && r.apiVersion.startsWith(''kubeflow.org/''))'
- name: annotated.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
      path: /mutate
  namespaceSelector:
    matchExpressions:
    - key: trialhook.dev/injection
      operator: In
      values:
      - annotated
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
    {{- if .Values.noKatib }}
    - key: katib.kubeflow.org/metrics-collector-injection
      operator: NotIn
      values:
      - enabled
    {{- end }}
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
  {{- if not .Values.noJobs }}
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  {{- end }}
  matchConditions:
  {{- if not .Values.noOptOut }}
  - name: not-opted-out
    expression: '(request.kind.kind == ''Job'' ? object.spec.template : object) .?metadata.?labels[''trialhook.dev/inject''].orValue('''') != ''false'''
  {{- end }}
  - name: not-a-bystander
    expression: '!object.metadata.?ownerReferences.orValue([]).exists(r, r.kind in [''ReplicaSet'', ''StatefulSet'', ''DaemonSet'', ''ReplicationController'', ''Node''])'
  - name: asks
    expression: '[object, request.kind.kind == ''Job'' ? object.spec.template : object].exists(o, o.?metadata.?labels.orValue({}).exists(key, key.startsWith(''trialhook.dev/'')) || o.?metadata.?annotations.orValue({}).exists(key, key.startsWith(''trialhook.dev/''))) || object.metadata.?ownerReferences.orValue([]).exists(r, r.kind == ''Trial'' && r.apiVersion.startsWith(''kubeflow.org/''))'
  - name: unanswered
    expression: '!has(object.metadata.uid)'
{{- if not .Values.noKatib }}
- name: mutate.katib.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
  namespaceSelector:
    matchExpressions:
    - key: katib.kubeflow.org/metrics-collector-injection
      operator: In
      values:
      - enabled
    - key: trialhook.dev/injection
      operator: NotIn
      values:
      - enabled
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
  {{- if not .Values.noJobs }}
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  {{- end }}
  matchConditions:
  {{- if not .Values.noOptOut }}
  - name: not-opted-out
    expression: '(request.kind.kind == ''Job'' ? object.spec.template : object) .?metadata.?labels[''trialhook.dev/inject''].orValue('''') != ''false'''
  {{- end }}
  - name: not-a-bystander
    expression: '!object.metadata.?ownerReferences.orValue([]).exists(r, r.kind in [''ReplicaSet'', ''StatefulSet'', ''DaemonSet'', ''ReplicationController'', ''Node''])'
  - name: owned
    expression: has(object.metadata.ownerReferences)
{{- end }}
{{- if not .Values.noKatib }}
- name: katib.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
      path: /mutate-pod
  namespaceSelector:
    matchExpressions:
    - key: katib.kubeflow.org/metrics-collector-injection
      operator: In
      values:
      - enabled
    - key: trialhook.dev/injection
      operator: NotIn
      values:
      - enabled
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
  {{- if not .Values.noJobs }}
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  {{- end }}
  matchConditions:
  {{- if not .Values.noOptOut }}
  - name: not-opted-out
    expression: '(request.kind.kind == ''Job'' ? object.spec.template : object) .?metadata.?labels[''trialhook.dev/inject''].orValue('''') != ''false'''
  {{- end }}
  - name: not-a-bystander
    expression: '!object.metadata.?ownerReferences.orValue([]).exists(r, r.kind in [''ReplicaSet'', ''StatefulSet'', ''DaemonSet'', ''ReplicationController'', ''Node''])'
  - name: owned
    expression: has(object.metadata.ownerReferences)
  - name: unanswered
    expression: '!has(object.metadata.uid)'
{{- end }}
{{- if .Values.noJobs }}
- name: mutate.sweeps.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
  namespaceSelector:
    matchExpressions:
    - key: trialhook.dev/injection
      operator: In
      values:
      - enabled
      - annotated
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
  rules:
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  matchConditions:
  - name: is-a-sweep
    expression: '[object, object.spec.template].exists(o, o.?metadata.?annotations[''trialhook.dev/sweep''].hasValue())'
{{- end }}
{{- if .Values.noJobs }}
- name: sweeps.trialhook.dev
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: trialhook
      path: /mutate
  namespaceSelector:
    matchExpressions:
    - key: trialhook.dev/injection
      operator: In
      values:
      - enabled
      - annotated
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - {{ quote .Release.Namespace }}
      - kube-system
      - kube-public
      - kube-node-lease
  rules:
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
  matchConditions:
  - name: is-a-sweep
    expression: '[object, object.spec.template].exists(o, o.?metadata.?annotations[''trialhook.dev/sweep''].hasValue())'
  - name: unanswered
    expression: '!has(object.metadata.uid)'
{{- end }}
