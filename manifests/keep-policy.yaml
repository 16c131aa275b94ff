# `kubectl delete -k` deletes all that it finds here, and with the CRDs and the namespace would go every profile and
# result. This refuses to delete the objects that kustomization.yaml annotates.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: trialhook-keep
  labels: {app.kubernetes.io/name: trialhook}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [namespaces, serviceaccounts]}
    - {operations: [DELETE], apiGroups: [apiextensions.k8s.io], apiVersions: [v1], resources: [customresourcedefinitions]}
    - {operations: [DELETE], apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [clusterroles, clusterrolebindings]}
  matchConditions:
  - name: kept
    expression: oldObject.metadata.?annotations['trialhook.dev/keep'].hasValue()
  validations:
  # Nothing may hold up the deletion of a namespace that has been allowed.
  - expression: request.kind.kind == 'ServiceAccount' && has(namespaceObject.metadata.deletionTimestamp)
    reason: Forbidden
    message: >-
      kept on purpose, so that no profile or result is lost and no Pod stays held.
      To delete it, remove its annotation trialhook.dev/keep,
      or run `trialhook uninstall --delete-profiles --delete-results`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: trialhook-keep
  labels: {app.kubernetes.io/name: trialhook}
spec:
  policyName: trialhook-keep
  validationActions: [Deny]
