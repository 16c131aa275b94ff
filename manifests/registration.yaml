# An outage must block no Deployment, StatefulSet or DaemonSet, no system namespace, and not the webhook's own pods.
#
# Most entries come in pairs. `mutate.NAME` does the work, at a secret path. It ignores failures, since their message
# would show that path to the user. `NAME`, its guard, is called only if that got no answer, and decides what a failure
# means. docs/security.md has the whole story.
#
# There is no caBundle and no secret path here: the replicas write them, and applying this again leaves them alone.
# A patch in components/ tests what is at an index before it changes it, so moving an entry fails the build.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: trialhook
  labels: {app.kubernetes.io/name: trialhook}
webhooks:
- name: mutate.trials.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: trialhook, name: trialhook}
  namespaceSelector: &enabled-namespaces
    matchExpressions:
    - {key: trialhook.dev/injection, operator: In, values: [enabled]}
    - &not-system
      key: kubernetes.io/metadata.name
      operator: NotIn
      values: [trialhook, kube-system, kube-public, kube-node-lease]
  rules:
  - &new-pods {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  - &new-jobs {operations: [CREATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
  matchConditions:
  # A Job that has the label only on its own metadata still reaches us, and we copy it to the template.
  - &not-opted-out
    name: not-opted-out
    expression: >-
      (request.kind.kind == 'Job' ? object.spec.template : object)
      .?metadata.?labels['trialhook.dev/inject'].orValue('') != 'false'
  - &not-a-bystander
    name: not-a-bystander
    expression: >-
      !object.metadata.?ownerReferences.orValue([]).exists(r,
      r.kind in ['ReplicaSet', 'StatefulSet', 'DaemonSet', 'ReplicationController', 'Node'])
- name: trials.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: trialhook, name: trialhook, path: /mutate}
  namespaceSelector: *enabled-namespaces
  rules: [*new-pods, *new-jobs]
  matchConditions:
  - *not-opted-out
  - *not-a-bystander
  # Our answer gives the object a uid. No client can send one, and the API server replaces it before storing.
  - &unanswered {name: unanswered, expression: "!has(object.metadata.uid)"}

# Long-running pods that ask to be trials. Their guard fails open, so they start during an outage too.
- name: mutate.services.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 3
  clientConfig:
    service: {namespace: trialhook, name: trialhook}
  namespaceSelector: &all-our-namespaces
    matchExpressions:
    - {key: trialhook.dev/injection, operator: In, values: [enabled, annotated]}
    - *not-system
  objectSelector: &named-trials
    matchExpressions:
    - {key: trialhook.dev/trial, operator: Exists}
  rules: [*new-pods]
  matchConditions:
  - *not-opted-out
  - &long-running
    name: long-running
    expression: >-
      object.metadata.?ownerReferences.orValue([]).exists(r,
      r.kind in ['ReplicaSet', 'StatefulSet', 'DaemonSet'])
- name: services.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 3
  clientConfig:
    service: {namespace: trialhook, name: trialhook, path: /mutate}
  namespaceSelector: *all-our-namespaces
  objectSelector: *named-trials
  rules: [*new-pods]
  matchConditions: [*not-opted-out, *long-running, *unanswered]

# Lets a user apply the same file again over a workload that we changed. It reads nothing, so its path is public.
# It is called when the update changes the pod's spec, drops our record (as `annotations: null` does), or changes a
# sweep's backoffLimit or a Pod's creator. It is also called for an edit of one of our annotations on a Job, to warn
# that it comes too late.
# It is not called for finalizers, labels, suspend, parallelism or deletion.
- name: reapply.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 3
  clientConfig:
    service: {namespace: trialhook, name: trialhook, path: /mutate}
  namespaceSelector: *all-our-namespaces
  rules:
  - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  - {operations: [UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs]}
  matchConditions:
  - name: ours-and-changed
    expression: >-
      request.kind.kind == 'Job'
      ? oldObject.spec.template.?metadata.?annotations['trialhook.dev/original'].hasValue()
      && (object.spec.template != oldObject.spec.template
      || 'trialhook.dev/sweep' in oldObject.spec.template.metadata.annotations
      && object.spec.backoffLimit != oldObject.spec.backoffLimit
      || ['metrics', 'metrics-options', 'primary-container', 'preemption', 'argv', 'shell', 'security', 'sweep',
      'sweep-options']
      .exists(name, object.metadata.?annotations['trialhook.dev/' + name].orValue('')
      != oldObject.metadata.?annotations['trialhook.dev/' + name].orValue('')))
      : oldObject.metadata.?annotations['trialhook.dev/original'].hasValue()
      && (object.spec != oldObject.spec || !object.metadata.?annotations['trialhook.dev/original'].hasValue())
      || object.metadata.?annotations['trialhook.dev/user'].orValue('')
      != oldObject.metadata.?annotations['trialhook.dev/user'].orValue('')

# Only dry runs in our own namespace: `install` and `doctor` prove with them that the API server can reach us.
- name: mutate.check.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: trialhook, name: trialhook}
  namespaceSelector: &own-namespace
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: In, values: [trialhook]}
  objectSelector: &checks
    matchLabels: {app.kubernetes.io/name: trialhook-check}
  rules: [*new-jobs]
  matchConditions:
  - &dry-run {name: dry-run, expression: request.dryRun}
- name: check.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: trialhook, name: trialhook, path: /mutate}
  namespaceSelector: *own-namespace
  objectSelector: *checks
  rules: [*new-jobs]
  matchConditions: [*dry-run, *unanswered]

# Shared namespaces. Only a workload that asks reaches us, so an outage blocks no other.
- name: mutate.annotated.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: trialhook, name: trialhook}
  namespaceSelector: &annotated-namespaces
    matchExpressions:
    - {key: trialhook.dev/injection, operator: In, values: [annotated]}
    - *not-system
  rules: [*new-pods, *new-jobs]
  matchConditions:
  - *not-opted-out
  - *not-a-bystander
  - &asks
    name: asks
    expression: >-
      [object, request.kind.kind == 'Job' ? object.spec.template : object].exists(o,
      o.?metadata.?labels.orValue({}).exists(key, key.startsWith('trialhook.dev/'))
      || o.?metadata.?annotations.orValue({}).exists(key, key.startsWith('trialhook.dev/')))
      || object.metadata.?ownerReferences.orValue([]).exists(r, r.kind == 'Trial' && r.apiVersion.startsWith('kubeflow.org/'))
- name: annotated.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: trialhook, name: trialhook, path: /mutate}
  namespaceSelector: *annotated-namespaces
  rules: [*new-pods, *new-jobs]
  matchConditions: [*not-opted-out, *not-a-bystander, *asks, *unanswered]

# An enabled namespace with Katib's label too gets one call, to /mutate. `kubeflow` is not excluded: experiments run there.
# This pair is last, since /mutate-pod does less than /mutate, and its answer must not satisfy another guard.
- name: mutate.katib.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: trialhook, name: trialhook}
  namespaceSelector: &katibs-namespaces
    matchExpressions:
    - {key: katib.kubeflow.org/metrics-collector-injection, operator: In, values: [enabled]}
    - {key: trialhook.dev/injection, operator: NotIn, values: [enabled]}
    - *not-system
  rules: [*new-pods, *new-jobs]
  matchConditions:
  - *not-opted-out
  - *not-a-bystander
  - &owned {name: owned, expression: has(object.metadata.ownerReferences)}
- name: katib.trialhook.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 10
  clientConfig:
    service: {namespace: trialhook, name: trialhook, path: /mutate-pod}
  namespaceSelector: *katibs-namespaces
  rules: [*new-pods, *new-jobs]
  matchConditions: [*not-opted-out, *not-a-bystander, *owned, *unanswered]
