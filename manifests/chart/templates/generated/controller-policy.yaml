{{/* Generated from manifests/controller-policy.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: trialhook-controller
  labels:
    app.kubernetes.io/name: trialhook
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - operations:
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods
      - pods/status
    - operations:
      - UPDATE
      apiGroups:
      - batch
      apiVersions:
      - v1
      resources:
      - jobs
  matchConditions:
  - name: by-the-controller
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:trialhook-controller$')
  variables:
  - name: new
    expression: dyn(object)
  - name: old
    expression: dyn(oldObject)
  - name: isJob
    expression: request.kind.kind == 'Job'
  - name: newAnnotations
    expression: variables.new.metadata.?annotations.orValue({})
  - name: oldAnnotations
    expression: variables.old.metadata.?annotations.orValue({})
  - name: inMetadata
    expression: variables.new.metadata.filter(k, !(k in variables.old.metadata) || variables.new.metadata[k] != variables.old.metadata[k]) + variables.old.metadata.filter(k, !(k in variables.new.metadata))
  - name: inAnnotations
    expression: variables.newAnnotations.filter(k, !(k in variables.oldAnnotations) || variables.newAnnotations[k] != variables.oldAnnotations[k]) + variables.oldAnnotations.filter(k, !(k in variables.newAnnotations))
  - name: inSpec
    expression: variables.new.spec.filter(k, !(k in variables.old.spec) || variables.new.spec[k] != variables.old.spec[k]) + variables.old.spec.filter(k, !(k in variables.new.spec))
  - name: inStatus
    expression: variables.new.status.filter(k, !(k in variables.old.status) || variables.new.status[k] != variables.old.status[k]) + variables.old.status.filter(k, !(k in variables.new.status))
  - name: interferes
    expression: size(variables.inAnnotations) + size(variables.inSpec) + size(variables.inStatus) > 0
  - name: removable
    expression: '[''trialhook.dev/result''] + (namespaceObject.status.phase == ''Terminating'' ? [''batch.kubernetes.io/job-tracking''] : [])'
  - name: newFinalizers
    expression: variables.new.metadata.?finalizers.orValue([])
  - name: template
    expression: variables.old.spec.template.?metadata.orValue({})
  validations:
  {{- if not .Values.noOptOut }}
  - message: the controller may not change a Job that has opted out
    reason: Forbidden
    expression: '!variables.isJob || variables.template.?labels[''trialhook.dev/inject''].orValue('''') != ''false'''
  {{- end }}
  - message: the controller may change only trials
    reason: Forbidden
    expression: '!variables.interferes || variables.old.metadata.?labels[''trialhook.dev/trial''].hasValue() || variables.isJob && (namespaceObject.metadata.labels[?''trialhook.dev/injection''].orValue('''') == ''enabled'' || variables.template.?labels.orValue({}).exists(key, key.startsWith(''trialhook.dev/'')) || variables.template.?annotations.orValue({}).exists(key, key.startsWith(''trialhook.dev/'')))'
  - message: outside the enabled namespaces, the controller may only remove its finalizer
    reason: Forbidden
    expression: '!variables.interferes || authorizer.group(''batch'').resource(''jobs'').namespace(request.namespace).check(''patch'').allowed()'
  - message: of the metadata, the controller may change only its own annotation, and remove its own finalizer
    reason: Forbidden
    expression: 'variables.inMetadata.all(k, k in [''annotations'', ''finalizers'', ''generation'', ''managedFields'']) && variables.inAnnotations.all(k, k == (variables.isJob ? ''trialhook.dev/ended'' : ''trialhook.dev/stop'')) && variables.newFinalizers == variables.old.metadata.?finalizers.orValue([]) .filter(each, each in variables.newFinalizers || !(each in variables.removable))'
  - message: of the spec, the controller may only set activeDeadlineSeconds
    reason: Forbidden
    expression: variables.inSpec.all(k, k == 'activeDeadlineSeconds' && k in variables.new.spec)
  - message: of the status, the controller may only set the condition trialhook.dev/Stuck and the phase Failed
    reason: Forbidden
    expression: variables.inStatus.all(k, k == 'conditions' || k == 'phase' && variables.new.status.phase == 'Failed') && variables.new.status.?conditions.orValue([]).filter(each, each.type != 'trialhook.dev/Stuck') == variables.old.status.?conditions.orValue([]).filter(each, each.type != 'trialhook.dev/Stuck')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: trialhook-controller
  labels:
    app.kubernetes.io/name: trialhook
spec:
  policyName: trialhook-controller
  validationActions:
  - Deny
