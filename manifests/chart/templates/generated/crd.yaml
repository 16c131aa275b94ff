{{/* Generated from manifests/crd.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: trialprofiles.trialhook.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: trialhook.dev
  scope: Namespaced
  names:
    kind: TrialProfile
    listKind: TrialProfileList
    plural: trialprofiles
    singular: trialprofile
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Mode
      type: string
      jsonPath: .spec.mode
    - name: Priority
      type: integer
      jsonPath: .spec.priority
    - name: Valid
      type: string
      jsonPath: .status.conditions[?(@.type=="Valid")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Fault
      type: string
      jsonPath: .status.conditions[?(@.type=="Valid")].message
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: |-
          Defaults and guard rails for the trials of a namespace or, in trialhook's own namespace, of the whole cluster.

          What a workload says wins. The macros are ${trial}, ${experiment}, ${namespace}, ${image} and ${user}.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the profile applies to, and what it sets. Every field is optional.
            type: object
            properties:
              selector:
                description: The trials to apply to, by their pods' labels; by default all.
                type: object
                properties:
                  matchLabels:
                    description: Labels that must all have these values.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                      rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    additionalProperties:
                      maxLength: 63
                      pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                      type: string
                  matchExpressions:
                    description: Requirements that must all hold.
                    maxItems: 32
                    type: array
                    items:
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: Exists and DoesNotExist take no values, and the other operators need some
                        rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                      properties:
                        key:
                          description: The label.
                          maxLength: 253
                          pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                          type: string
                        operator:
                          description: How the label relates to the values.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: The values, for In and NotIn.
                          type: array
                          items:
                            maxLength: 63
                            pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                            type: string
              priority:
                description: Among profiles of one namespace, the higher wins.
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              mode:
                description: report changes nothing, and warns of what apply would change.
                enum:
                - apply
                - report
                type: string
              primary:
                description: Which container and which pods train.
                type: object
                properties:
                  container:
                    description: The container that trains, unless the workload names one.
                    maxLength: 63
                    pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)$
                    type: string
                  podLabels:
                    description: Only pods with all of these labels are primary, and have metrics collected.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                      rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    additionalProperties:
                      maxLength: 63
                      pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                      type: string
              labels:
                description: Labels for the pod and its Job. Macros are expanded, then made label-safe.
                maxProperties: 256
                type: object
                x-kubernetes-validations:
                - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                  rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                - message: of the trialhook.dev/ labels, a profile may set only trialhook.dev/experiment
                  rule: self.all(key, !key.matches(r'^(?:trialhook\.dev/.*)$') || key == 'trialhook.dev/experiment')
                - message: job-name, controller-uid and job-completion-index are set by Kubernetes; choose another key
                  rule: self.all(key, !key.matches(r'^(?:(?:batch\.kubernetes\.io/)?(?:job-name|controller-uid|job-completion-index))$'))
                additionalProperties:
                  maxLength: 1024
                  pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?|[\s\S]*\$\{[\s\S]*)$
                  type: string
              annotations:
                description: Annotations for the pod. Macros are expanded.
                maxProperties: 256
                type: object
                x-kubernetes-validations:
                - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                  rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                - message: trialhook.dev/ annotations belong on workloads; use the profile's own fields
                  rule: self.all(key, !key.matches(r'^(?:trialhook\.dev/.*)$'))
                - message: kubectl.kubernetes.io/default-container would choose the primary container; use primary.container
                  rule: self.all(key, !key.matches(r'^(?:kubectl\.kubernetes\.io/default-container)$'))
                - message: an annotation that Kubernetes itself checks, such as AppArmor's or seccomp's, could make a pod invalid; put it on the workload
                  rule: self.all(key, !key.matches(r'^(?:(?:container\.)?(?:apparmor|seccomp)\.security\.(?:alpha|beta)\.kubernetes\.io/.*|kubernetes\.io/config\.mirror|scheduler\.alpha\.kubernetes\.io/tolerations|controller\.kubernetes\.io/pod-deletion-cost|kubectl\.kubernetes\.io/last-applied-configuration)$'))
                additionalProperties:
                  type: string
              env:
                description: Variables for the primary container.
                maxItems: 4096
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                items:
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set value or valueFrom, not both
                    rule: '!has(self.valueFrom) || !has(self.value) || self.value == '''''
                  properties:
                    name:
                      description: The variable's name.
                      maxLength: 253
                      pattern: ^(?:(?:[-_a-zA-Z]|\.[-_a-zA-Z0-9])[-._a-zA-Z0-9]*)$
                      type: string
                    value:
                      description: Its value. Macros and $(OTHER_VARIABLE) are expanded.
                      type: string
                    valueFrom:
                      description: Where the kubelet finds its value.
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of fieldRef, resourceFieldRef, configMapKeyRef, secretKeyRef
                        rule: '(has(self.fieldRef) ? 1 : 0) + (has(self.resourceFieldRef) ? 1 : 0) + (has(self.configMapKeyRef) ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                      properties:
                        fieldRef:
                          description: A field of the pod.
                          required:
                          - fieldPath
                          type: object
                          properties:
                            apiVersion:
                              description: The version of the pod's schema.
                              enum:
                              - v1
                              type: string
                            fieldPath:
                              description: The field, such as spec.nodeName or metadata.labels['team'].
                              maxLength: 253
                              pattern: ^(?:metadata\.(?:name|namespace|uid|(?:labels|annotations)\['(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?'\])|spec\.(?:nodeName|serviceAccountName)|status\.(?:hostIP|podIP)s?)$
                              type: string
                        resourceFieldRef:
                          description: A request or limit of a container.
                          required:
                          - resource
                          type: object
                          properties:
                            containerName:
                              description: The container to read; by default the one that gets the variable.
                              maxLength: 63
                              pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)$
                              type: string
                            resource:
                              description: The request or limit, such as limits.memory.
                              maxLength: 63
                              pattern: ^(?:(?:limits|requests)\.(?:cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i))$
                              type: string
                            divisor:
                              description: The unit of the result, such as 1m or 1Mi; by default 1.
                              x-kubernetes-int-or-string: true
                        configMapKeyRef:
                          description: A key of a ConfigMap.
                          required:
                          - name
                          - key
                          type: object
                          properties:
                            name:
                              description: Its name, in the trial's namespace.
                              maxLength: 253
                              pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                              type: string
                            optional:
                              description: Whether the pod may start without it.
                              type: boolean
                            key:
                              description: The key that holds the value.
                              maxLength: 253
                              pattern: ^(?:\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*)$
                              type: string
                        secretKeyRef:
                          description: A key of a Secret.
                          required:
                          - name
                          - key
                          type: object
                          properties:
                            name:
                              description: Its name, in the trial's namespace.
                              maxLength: 253
                              pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                              type: string
                            optional:
                              description: Whether the pod may start without it.
                              type: boolean
                            key:
                              description: The key that holds the value.
                              maxLength: 253
                              pattern: ^(?:\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*)$
                              type: string
              envFrom:
                description: Sources of variables, put before the container's own.
                maxItems: 256
                type: array
                items:
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of configMapRef, secretRef
                    rule: '(has(self.configMapRef) ? 1 : 0) + (has(self.secretRef) ? 1 : 0) == 1'
                  properties:
                    prefix:
                      description: Text to put in front of each variable's name.
                      maxLength: 253
                      pattern: ^(?:(?:[-_a-zA-Z]|\.[-_a-zA-Z0-9])[-._a-zA-Z0-9]*)$
                      type: string
                    configMapRef:
                      description: A ConfigMap, each key of which becomes a variable.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: Its name, in the trial's namespace.
                          maxLength: 253
                          pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                          type: string
                        optional:
                          description: Whether the pod may start without it.
                          type: boolean
                    secretRef:
                      description: A Secret, each key of which becomes a variable.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: Its name, in the trial's namespace.
                          maxLength: 253
                          pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                          type: string
                        optional:
                          description: Whether the pod may start without it.
                          type: boolean
              resourceEnv:
                description: Set TRIAL_CPUS, TRIAL_GPUS and TRIAL_MEMORY_BYTES from the container's resources.
                type: boolean
              wandb:
                description: Set the WANDB_* variables for Weights & Biases. Macros are expanded.
                type: object
                properties:
                  entity:
                    description: 'WANDB_ENTITY: the team or user.'
                    minLength: 1
                    type: string
                  project:
                    description: WANDB_PROJECT.
                    minLength: 1
                    type: string
                  baseUrl:
                    description: 'WANDB_BASE_URL: a server of your own.'
                    maxLength: 2048
                    pattern: ^(?:https?://[^\x00-\x20/][^\x00-\x20]*)$
                    type: string
                  apiKeySecret:
                    description: Where WANDB_API_KEY comes from. The webhook never reads it.
                    required:
                    - name
                    type: object
                    properties:
                      name:
                        description: The Secret, in the trial's namespace.
                        maxLength: 253
                        pattern: ^(?:(?:[a-z0-9]|\$\{(?:trial|experiment|namespace|image|user)\})+(?:-+(?:[a-z0-9]|\$\{(?:trial|experiment|namespace|image|user)\})+)*(?:\.(?:[a-z0-9]|\$\{(?:trial|experiment|namespace|image|user)\})+(?:-+(?:[a-z0-9]|\$\{(?:trial|experiment|namespace|image|user)\})+)*)*)$
                        type: string
                      key:
                        description: Its key; by default password.
                        maxLength: 253
                        pattern: ^(?:\.?(?:[-_a-zA-Z0-9]|\$\{(?:trial|experiment|namespace|image|user)\})(?:[-._a-zA-Z0-9]|\$\{(?:trial|experiment|namespace|image|user)\})*)$
                        type: string
              security:
                description: The security context of the pod and of every container.
                type: object
                x-kubernetes-validations:
                - message: the level restricted forbids root; choose another runAsUser
                  rule: '!has(self.level) || self.level != ''restricted'' || !has(self.runAsUser) || self.runAsUser != 0'
                properties:
                  level:
                    description: compatible sets the runtime's seccomp profile and drops NET_RAW and MKNOD. hardened drops all capabilities and forbids privilege escalation as well. restricted is all that Pod Security's level of that name asks. Each fills only what is unset. The strictest level of all matching profiles applies.
                    enum:
                    - none
                    - compatible
                    - hardened
                    - restricted
                    type: string
                  runAsUser:
                    description: The pod's user.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  runAsGroup:
                    description: The pod's primary group.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  fsGroup:
                    description: The group that owns the pod's volumes.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  override:
                    description: Replace the workload's own security settings where they differ, with a warning.
                    type: boolean
              serviceAccount:
                description: The pod's service account.
                type: object
                x-kubernetes-validations:
                - message: the default is not among those allowed; add it
                  rule: '!has(self.default) || !has(self.allowed) || self.default in self.allowed'
                properties:
                  default:
                    description: For a workload that names none.
                    maxLength: 253
                    pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                    type: string
                  allowed:
                    description: A workload that names any other is denied. The lists of all matching profiles must allow it.
                    maxItems: 256
                    type: array
                    items:
                      maxLength: 253
                      pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                      type: string
              image:
                description: How the image is pulled.
                type: object
                properties:
                  pullPolicy:
                    description: The primary container's pull policy.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  pullSecrets:
                    description: Secrets to add to the pod's own imagePullSecrets.
                    type: array
                    items:
                      maxLength: 253
                      pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                      type: string
                  pinDigest:
                    description: Add the digest that the tag has now, so that every retry runs the same image. Not on a Pod with no owner.
                    type: boolean
              resources:
                description: Default resources for the primary container.
                type: object
                properties:
                  requests:
                    description: Default requests. None is added where the container has its own request or limit, and none exceeds the limit.
                    type: object
                    additionalProperties:
                      minimum: 0
                      pattern: ^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?$
                      x-kubernetes-preserve-unknown-fields: true
                  limits:
                    description: Default limits. None is added below the container's own request.
                    type: object
                    additionalProperties:
                      minimum: 0
                      pattern: ^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?$
                      x-kubernetes-preserve-unknown-fields: true
              sharedMemory:
                description: The size of /dev/shm, or none for the runtime's own. By default half of the memory limit, or else 2Gi.
                minimum: 1048576
                pattern: ^(?:none|\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?)$
                x-kubernetes-preserve-unknown-fields: true
              threads:
                description: Whether OMP_NUM_THREADS and its like follow the CPU limit. By default they do where the command is wrapped.
                type: boolean
              nodeSelector:
                description: Node labels to add to the pod's own selector.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                  rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                additionalProperties:
                  maxLength: 63
                  pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                  type: string
              affinity:
                description: Each of its three parts fills one that the pod lacks.
                type: object
                properties:
                  nodeAffinity:
                    description: The nodes to run on.
                    type: object
                    properties:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: The only nodes to run on.
                        required:
                        - nodeSelectorTerms
                        type: object
                        properties:
                          nodeSelectorTerms:
                            description: A node must meet one of these.
                            maxItems: 32
                            minItems: 1
                            type: array
                            items:
                              type: object
                              properties:
                                matchExpressions:
                                  description: Requirements on the node's labels; all must hold.
                                  maxItems: 32
                                  type: array
                                  items:
                                    required:
                                    - key
                                    - operator
                                    type: object
                                    x-kubernetes-validations:
                                    - message: Exists and DoesNotExist take no values, and the other operators need some
                                      rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                                    - message: Gt and Lt take one value, a whole number in quotes
                                      rule: '!(self.operator in [''Gt'', ''Lt'']) || has(self.values) && size(self.values) == 1 && self.values[0].matches(''^[0-9]+$'')'
                                    properties:
                                      key:
                                        description: The node's label.
                                        maxLength: 253
                                        pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                        type: string
                                      operator:
                                        description: How it relates to the values.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        - Gt
                                        - Lt
                                        type: string
                                      values:
                                        description: 'The values: one whole number for Gt and Lt.'
                                        type: array
                                        items:
                                          maxLength: 63
                                          pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                          type: string
                                matchFields:
                                  description: Requirements on the node's name; all must hold.
                                  maxItems: 32
                                  type: array
                                  items:
                                    required:
                                    - key
                                    - operator
                                    - values
                                    type: object
                                    properties:
                                      key:
                                        description: The node's field.
                                        enum:
                                        - metadata.name
                                        type: string
                                      operator:
                                        description: How it relates to the value.
                                        enum:
                                        - In
                                        - NotIn
                                        type: string
                                      values:
                                        description: One node's name.
                                        maxItems: 1
                                        minItems: 1
                                        type: array
                                        items:
                                          maxLength: 253
                                          pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                                          type: string
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: Nodes to prefer.
                        maxItems: 32
                        type: array
                        items:
                          required:
                          - weight
                          - preference
                          type: object
                          properties:
                            weight:
                              description: How much the preference counts, from 1 to 100.
                              maximum: 100
                              minimum: 1
                              type: integer
                            preference:
                              description: The nodes to prefer.
                              type: object
                              properties:
                                matchExpressions:
                                  description: Requirements on the node's labels; all must hold.
                                  maxItems: 32
                                  type: array
                                  items:
                                    required:
                                    - key
                                    - operator
                                    type: object
                                    x-kubernetes-validations:
                                    - message: Exists and DoesNotExist take no values, and the other operators need some
                                      rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                                    - message: Gt and Lt take one value, a whole number in quotes
                                      rule: '!(self.operator in [''Gt'', ''Lt'']) || has(self.values) && size(self.values) == 1 && self.values[0].matches(''^[0-9]+$'')'
                                    properties:
                                      key:
                                        description: The node's label.
                                        maxLength: 253
                                        pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                        type: string
                                      operator:
                                        description: How it relates to the values.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        - Gt
                                        - Lt
                                        type: string
                                      values:
                                        description: 'The values: one whole number for Gt and Lt.'
                                        type: array
                                        items:
                                          maxLength: 63
                                          pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                          type: string
                                matchFields:
                                  description: Requirements on the node's name; all must hold.
                                  maxItems: 32
                                  type: array
                                  items:
                                    required:
                                    - key
                                    - operator
                                    - values
                                    type: object
                                    properties:
                                      key:
                                        description: The node's field.
                                        enum:
                                        - metadata.name
                                        type: string
                                      operator:
                                        description: How it relates to the value.
                                        enum:
                                        - In
                                        - NotIn
                                        type: string
                                      values:
                                        description: One node's name.
                                        maxItems: 1
                                        minItems: 1
                                        type: array
                                        items:
                                          maxLength: 253
                                          pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                                          type: string
                  podAffinity:
                    description: The pods to run near.
                    type: object
                    properties:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: Terms that must all hold.
                        maxItems: 32
                        type: array
                        items:
                          required:
                          - topologyKey
                          type: object
                          x-kubernetes-validations:
                          - message: matchLabelKeys and mismatchLabelKeys need a labelSelector, which may be {}
                            rule: has(self.labelSelector) || !has(self.matchLabelKeys) && !has(self.mismatchLabelKeys)
                          properties:
                            topologyKey:
                              description: The node label whose value makes a place, such as kubernetes.io/hostname.
                              maxLength: 253
                              pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                              type: string
                            labelSelector:
                              description: The other pods.
                              type: object
                              properties:
                                matchLabels:
                                  description: Labels that must all have these values.
                                  maxProperties: 64
                                  type: object
                                  x-kubernetes-validations:
                                  - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                                    rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                  additionalProperties:
                                    maxLength: 63
                                    pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                    type: string
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  maxItems: 32
                                  type: array
                                  items:
                                    required:
                                    - key
                                    - operator
                                    type: object
                                    x-kubernetes-validations:
                                    - message: Exists and DoesNotExist take no values, and the other operators need some
                                      rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                                    properties:
                                      key:
                                        description: The label.
                                        maxLength: 253
                                        pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                        type: string
                                      operator:
                                        description: How the label relates to the values.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: The values, for In and NotIn.
                                        type: array
                                        items:
                                          maxLength: 63
                                          pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                          type: string
                            matchLabelKeys:
                              description: Labels that they must share with this pod.
                              type: array
                              items:
                                maxLength: 253
                                pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                type: string
                            mismatchLabelKeys:
                              description: Labels that they must not share with this pod.
                              type: array
                              items:
                                maxLength: 253
                                pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                type: string
                            namespaces:
                              description: Their namespaces; by default this pod's.
                              type: array
                              items:
                                maxLength: 63
                                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)$
                                type: string
                            namespaceSelector:
                              description: Further namespaces, by label.
                              type: object
                              properties:
                                matchLabels:
                                  description: Labels that must all have these values.
                                  maxProperties: 64
                                  type: object
                                  x-kubernetes-validations:
                                  - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                                    rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                  additionalProperties:
                                    maxLength: 63
                                    pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                    type: string
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  maxItems: 32
                                  type: array
                                  items:
                                    required:
                                    - key
                                    - operator
                                    type: object
                                    x-kubernetes-validations:
                                    - message: Exists and DoesNotExist take no values, and the other operators need some
                                      rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                                    properties:
                                      key:
                                        description: The label.
                                        maxLength: 253
                                        pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                        type: string
                                      operator:
                                        description: How the label relates to the values.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: The values, for In and NotIn.
                                        type: array
                                        items:
                                          maxLength: 63
                                          pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                          type: string
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: Terms to prefer.
                        maxItems: 32
                        type: array
                        items:
                          required:
                          - weight
                          - podAffinityTerm
                          type: object
                          properties:
                            weight:
                              description: How much the preference counts, from 1 to 100.
                              maximum: 100
                              minimum: 1
                              type: integer
                            podAffinityTerm:
                              description: The pods, and what counts as the same place.
                              required:
                              - topologyKey
                              type: object
                              x-kubernetes-validations:
                              - message: matchLabelKeys and mismatchLabelKeys need a labelSelector, which may be {}
                                rule: has(self.labelSelector) || !has(self.matchLabelKeys) && !has(self.mismatchLabelKeys)
                              properties:
                                topologyKey:
                                  description: The node label whose value makes a place, such as kubernetes.io/hostname.
                                  maxLength: 253
                                  pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                  type: string
                                labelSelector:
                                  description: The other pods.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all have these values.
                                      maxProperties: 64
                                      type: object
                                      x-kubernetes-validations:
                                      - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                                        rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                      additionalProperties:
                                        maxLength: 63
                                        pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                        type: string
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      maxItems: 32
                                      type: array
                                      items:
                                        required:
                                        - key
                                        - operator
                                        type: object
                                        x-kubernetes-validations:
                                        - message: Exists and DoesNotExist take no values, and the other operators need some
                                          rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                                        properties:
                                          key:
                                            description: The label.
                                            maxLength: 253
                                            pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                            type: string
                                          operator:
                                            description: How the label relates to the values.
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            type: string
                                          values:
                                            description: The values, for In and NotIn.
                                            type: array
                                            items:
                                              maxLength: 63
                                              pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                              type: string
                                matchLabelKeys:
                                  description: Labels that they must share with this pod.
                                  type: array
                                  items:
                                    maxLength: 253
                                    pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                    type: string
                                mismatchLabelKeys:
                                  description: Labels that they must not share with this pod.
                                  type: array
                                  items:
                                    maxLength: 253
                                    pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                    type: string
                                namespaces:
                                  description: Their namespaces; by default this pod's.
                                  type: array
                                  items:
                                    maxLength: 63
                                    pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)$
                                    type: string
                                namespaceSelector:
                                  description: Further namespaces, by label.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all have these values.
                                      maxProperties: 64
                                      type: object
                                      x-kubernetes-validations:
                                      - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                                        rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                      additionalProperties:
                                        maxLength: 63
                                        pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                        type: string
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      maxItems: 32
                                      type: array
                                      items:
                                        required:
                                        - key
                                        - operator
                                        type: object
                                        x-kubernetes-validations:
                                        - message: Exists and DoesNotExist take no values, and the other operators need some
                                          rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                                        properties:
                                          key:
                                            description: The label.
                                            maxLength: 253
                                            pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                            type: string
                                          operator:
                                            description: How the label relates to the values.
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            type: string
                                          values:
                                            description: The values, for In and NotIn.
                                            type: array
                                            items:
                                              maxLength: 63
                                              pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                              type: string
                  podAntiAffinity:
                    description: The pods to keep away from.
                    type: object
                    properties:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: Terms that must all hold.
                        maxItems: 32
                        type: array
                        items:
                          required:
                          - topologyKey
                          type: object
                          x-kubernetes-validations:
                          - message: matchLabelKeys and mismatchLabelKeys need a labelSelector, which may be {}
                            rule: has(self.labelSelector) || !has(self.matchLabelKeys) && !has(self.mismatchLabelKeys)
                          properties:
                            topologyKey:
                              description: The node label whose value makes a place, such as kubernetes.io/hostname.
                              maxLength: 253
                              pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                              type: string
                            labelSelector:
                              description: The other pods.
                              type: object
                              properties:
                                matchLabels:
                                  description: Labels that must all have these values.
                                  maxProperties: 64
                                  type: object
                                  x-kubernetes-validations:
                                  - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                                    rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                  additionalProperties:
                                    maxLength: 63
                                    pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                    type: string
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  maxItems: 32
                                  type: array
                                  items:
                                    required:
                                    - key
                                    - operator
                                    type: object
                                    x-kubernetes-validations:
                                    - message: Exists and DoesNotExist take no values, and the other operators need some
                                      rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                                    properties:
                                      key:
                                        description: The label.
                                        maxLength: 253
                                        pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                        type: string
                                      operator:
                                        description: How the label relates to the values.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: The values, for In and NotIn.
                                        type: array
                                        items:
                                          maxLength: 63
                                          pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                          type: string
                            matchLabelKeys:
                              description: Labels that they must share with this pod.
                              type: array
                              items:
                                maxLength: 253
                                pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                type: string
                            mismatchLabelKeys:
                              description: Labels that they must not share with this pod.
                              type: array
                              items:
                                maxLength: 253
                                pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                type: string
                            namespaces:
                              description: Their namespaces; by default this pod's.
                              type: array
                              items:
                                maxLength: 63
                                pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)$
                                type: string
                            namespaceSelector:
                              description: Further namespaces, by label.
                              type: object
                              properties:
                                matchLabels:
                                  description: Labels that must all have these values.
                                  maxProperties: 64
                                  type: object
                                  x-kubernetes-validations:
                                  - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                                    rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                  additionalProperties:
                                    maxLength: 63
                                    pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                    type: string
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  maxItems: 32
                                  type: array
                                  items:
                                    required:
                                    - key
                                    - operator
                                    type: object
                                    x-kubernetes-validations:
                                    - message: Exists and DoesNotExist take no values, and the other operators need some
                                      rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                                    properties:
                                      key:
                                        description: The label.
                                        maxLength: 253
                                        pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                        type: string
                                      operator:
                                        description: How the label relates to the values.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: The values, for In and NotIn.
                                        type: array
                                        items:
                                          maxLength: 63
                                          pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                          type: string
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: Terms to prefer.
                        maxItems: 32
                        type: array
                        items:
                          required:
                          - weight
                          - podAffinityTerm
                          type: object
                          properties:
                            weight:
                              description: How much the preference counts, from 1 to 100.
                              maximum: 100
                              minimum: 1
                              type: integer
                            podAffinityTerm:
                              description: The pods, and what counts as the same place.
                              required:
                              - topologyKey
                              type: object
                              x-kubernetes-validations:
                              - message: matchLabelKeys and mismatchLabelKeys need a labelSelector, which may be {}
                                rule: has(self.labelSelector) || !has(self.matchLabelKeys) && !has(self.mismatchLabelKeys)
                              properties:
                                topologyKey:
                                  description: The node label whose value makes a place, such as kubernetes.io/hostname.
                                  maxLength: 253
                                  pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                  type: string
                                labelSelector:
                                  description: The other pods.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all have these values.
                                      maxProperties: 64
                                      type: object
                                      x-kubernetes-validations:
                                      - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                                        rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                      additionalProperties:
                                        maxLength: 63
                                        pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                        type: string
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      maxItems: 32
                                      type: array
                                      items:
                                        required:
                                        - key
                                        - operator
                                        type: object
                                        x-kubernetes-validations:
                                        - message: Exists and DoesNotExist take no values, and the other operators need some
                                          rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                                        properties:
                                          key:
                                            description: The label.
                                            maxLength: 253
                                            pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                            type: string
                                          operator:
                                            description: How the label relates to the values.
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            type: string
                                          values:
                                            description: The values, for In and NotIn.
                                            type: array
                                            items:
                                              maxLength: 63
                                              pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                              type: string
                                matchLabelKeys:
                                  description: Labels that they must share with this pod.
                                  type: array
                                  items:
                                    maxLength: 253
                                    pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                    type: string
                                mismatchLabelKeys:
                                  description: Labels that they must not share with this pod.
                                  type: array
                                  items:
                                    maxLength: 253
                                    pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                    type: string
                                namespaces:
                                  description: Their namespaces; by default this pod's.
                                  type: array
                                  items:
                                    maxLength: 63
                                    pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)$
                                    type: string
                                namespaceSelector:
                                  description: Further namespaces, by label.
                                  type: object
                                  properties:
                                    matchLabels:
                                      description: Labels that must all have these values.
                                      maxProperties: 64
                                      type: object
                                      x-kubernetes-validations:
                                      - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                                        rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                      additionalProperties:
                                        maxLength: 63
                                        pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                        type: string
                                    matchExpressions:
                                      description: Requirements that must all hold.
                                      maxItems: 32
                                      type: array
                                      items:
                                        required:
                                        - key
                                        - operator
                                        type: object
                                        x-kubernetes-validations:
                                        - message: Exists and DoesNotExist take no values, and the other operators need some
                                          rule: (self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)
                                        properties:
                                          key:
                                            description: The label.
                                            maxLength: 253
                                            pattern: ^(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)$
                                            type: string
                                          operator:
                                            description: How the label relates to the values.
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            type: string
                                          values:
                                            description: The values, for In and NotIn.
                                            type: array
                                            items:
                                              maxLength: 63
                                              pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                              type: string
              tolerations:
                description: Tolerations to add to the pod's own.
                maxItems: 256
                type: array
                items:
                  type: object
                  x-kubernetes-validations:
                  - message: without a key the operator must be Exists
                    rule: has(self.key) && self.key != '' || has(self.operator) && self.operator == 'Exists'
                  - message: the operator Exists takes no value; remove it, or use Equal
                    rule: '!has(self.operator) || self.operator != ''Exists'' || !has(self.value) || self.value == '''''
                  - message: tolerationSeconds needs the effect NoExecute
                    rule: '!has(self.tolerationSeconds) || has(self.effect) && self.effect == ''NoExecute'''
                  properties:
                    key:
                      description: The taint's key; without one, every taint is tolerated.
                      maxLength: 253
                      pattern: ^(?:(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                      type: string
                    operator:
                      description: Equal, the default, compares the value; Exists takes any.
                      enum:
                      - Equal
                      - Exists
                      type: string
                    value:
                      description: The taint's value.
                      maxLength: 63
                      pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                      type: string
                    effect:
                      description: By default, every effect.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      - ''
                      type: string
                    tolerationSeconds:
                      description: How long to stay on a node with the taint.
                      maximum: 9007199254740992
                      minimum: -9007199254740992
                      type: integer
              preemption:
                description: Whether trials run on preemptible (spot) nodes.
                type: object
                properties:
                  mode:
                    description: allow adds the tolerations; constrain also requires one of the node labels; prevent excludes them all; none does nothing. A workload can choose its own with the annotation trialhook.dev/preemption.
                    enum:
                    - none
                    - allow
                    - constrain
                    - prevent
                    type: string
                  nodeLabels:
                    description: A node with any one of these labels is preemptible.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                      rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    additionalProperties:
                      maxLength: 63
                      pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                      type: string
                  tolerations:
                    description: What a pod needs to run on preemptible nodes.
                    maxItems: 256
                    type: array
                    items:
                      type: object
                      x-kubernetes-validations:
                      - message: without a key the operator must be Exists
                        rule: has(self.key) && self.key != '' || has(self.operator) && self.operator == 'Exists'
                      - message: the operator Exists takes no value; remove it, or use Equal
                        rule: '!has(self.operator) || self.operator != ''Exists'' || !has(self.value) || self.value == '''''
                      - message: tolerationSeconds needs the effect NoExecute
                        rule: '!has(self.tolerationSeconds) || has(self.effect) && self.effect == ''NoExecute'''
                      properties:
                        key:
                          description: The taint's key; without one, every taint is tolerated.
                          maxLength: 253
                          pattern: ^(?:(?:(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                          type: string
                        operator:
                          description: Equal, the default, compares the value; Exists takes any.
                          enum:
                          - Equal
                          - Exists
                          type: string
                        value:
                          description: The taint's value.
                          maxLength: 63
                          pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                          type: string
                        effect:
                          description: By default, every effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - ''
                          type: string
                        tolerationSeconds:
                          description: How long to stay on a node with the taint.
                          maximum: 9007199254740992
                          minimum: -9007199254740992
                          type: integer
              priorityClass:
                description: The pod's priority class.
                type: object
                x-kubernetes-validations:
                - message: the default is not among those allowed; add it
                  rule: '!has(self.default) || !has(self.allowed) || self.default in self.allowed'
                properties:
                  default:
                    description: For a workload that names none.
                    maxLength: 253
                    pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                    type: string
                  allowed:
                    description: A workload that names any other is denied. The lists of all matching profiles must allow it.
                    maxItems: 256
                    type: array
                    items:
                      maxLength: 253
                      pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                      type: string
              job:
                description: Defaults for Jobs.
                type: object
                properties:
                  backoffLimit:
                    description: How many retries a Job gets.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  ttlSecondsAfterFinished:
                    description: How long a finished Job is kept.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  restartPolicy:
                    description: Whether a failed container restarts in its pod.
                    enum:
                    - Never
                    - OnFailure
                    type: string
                  retryDisruptions:
                    description: An eviction or a preemption does not count toward backoffLimit. It is always so in a sweep.
                    type: boolean
              timeout:
                description: 'How long a pod may run, such as 24h: its activeDeadlineSeconds.'
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a duration from 1s to 500000h, such as 90m or 24h
                  rule: duration(self) >= duration('1s') && duration(self) <= duration('500000h')
              stuck:
                description: When the controller ends a trial that is stuck, as Failed. Each is off unless set.
                type: object
                properties:
                  unschedulable:
                    description: How long a pod may wait for a node, such as 2h.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 500000h, such as 90m or 24h
                      rule: duration(self) >= duration('1s') && duration(self) <= duration('500000h')
                  imagePull:
                    description: How long pulling an image may keep failing.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 500000h, such as 90m or 24h
                      rule: duration(self) >= duration('1s') && duration(self) <= duration('500000h')
                  starting:
                    description: How long a pod may take to start its trainer, for any other reason.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 500000h, such as 90m or 24h
                      rule: duration(self) >= duration('1s') && duration(self) <= duration('500000h')
                  silent:
                    description: How long a running trainer may print nothing.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 500000h, such as 90m or 24h
                      rule: duration(self) >= duration('1s') && duration(self) <= duration('500000h')
              volumes:
                description: Volumes to add to the pod.
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                items:
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set at most one of persistentVolumeClaim, ephemeral, emptyDir, configMap, secret, downwardAPI, projected, csi, nfs, hostPath
                    rule: '(has(self.persistentVolumeClaim) ? 1 : 0) + (has(self.ephemeral) ? 1 : 0) + (has(self.emptyDir) ? 1 : 0) + (has(self.configMap) ? 1 : 0) + (has(self.secret) ? 1 : 0) + (has(self.downwardAPI) ? 1 : 0) + (has(self.projected) ? 1 : 0) + (has(self.csi) ? 1 : 0) + (has(self.nfs) ? 1 : 0) + (has(self.hostPath) ? 1 : 0) <= 1'
                  - message: names that start with trialhook- are ours; choose another
                    rule: '!self.name.startsWith(''trialhook-'')'
                  properties:
                    name:
                      description: The name that mounts refer to.
                      maxLength: 63
                      pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)$
                      type: string
                    persistentVolumeClaim:
                      description: An existing PersistentVolumeClaim.
                      required:
                      - claimName
                      type: object
                      properties:
                        claimName:
                          description: Its name, in the trial's namespace.
                          maxLength: 253
                          pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                          type: string
                        readOnly:
                          description: Whether every mount of it is read-only.
                          type: boolean
                    ephemeral:
                      description: A claim that is made and deleted with the pod.
                      required:
                      - volumeClaimTemplate
                      type: object
                      properties:
                        volumeClaimTemplate:
                          description: The claim to make for each pod.
                          required:
                          - spec
                          type: object
                          properties:
                            metadata:
                              description: The claim's metadata.
                              type: object
                              properties:
                                labels:
                                  description: The claim's labels.
                                  maxProperties: 64
                                  type: object
                                  x-kubernetes-validations:
                                  - message: each key must be a label key such as team or example.com/team, with at most 63 letters, digits, '-', '_' or '.' in its name
                                    rule: self.all(key, key.matches(r'^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                                  additionalProperties:
                                    maxLength: 63
                                    pattern: ^(?:(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)$
                                    type: string
                                annotations:
                                  description: The claim's annotations.
                                  type: object
                                  additionalProperties:
                                    type: string
                            spec:
                              description: What to claim.
                              required:
                              - accessModes
                              - resources
                              type: object
                              properties:
                                accessModes:
                                  description: 'How it may be mounted: one mode, since one pod uses it.'
                                  maxItems: 1
                                  minItems: 1
                                  type: array
                                  items:
                                    enum:
                                    - ReadWriteOnce
                                    - ReadOnlyMany
                                    - ReadWriteMany
                                    - ReadWriteOncePod
                                    type: string
                                resources:
                                  description: Its size.
                                  required:
                                  - requests
                                  type: object
                                  properties:
                                    requests:
                                      description: The least that the volume must have.
                                      required:
                                      - storage
                                      type: object
                                      properties:
                                        storage:
                                          description: The size.
                                          minimum: 0
                                          pattern: ^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?$
                                          x-kubernetes-preserve-unknown-fields: true
                                storageClassName:
                                  description: Its class; by default the cluster's.
                                  maxLength: 253
                                  pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                                  type: string
                                volumeMode:
                                  description: Only a file system can be mounted.
                                  enum:
                                  - Filesystem
                                  type: string
                    emptyDir:
                      description: Scratch space that lasts as long as the pod.
                      type: object
                      properties:
                        medium:
                          description: Memory for a tmpfs; by default the node's disk.
                          enum:
                          - ''
                          - Memory
                          type: string
                        sizeLimit:
                          description: The most that it may hold.
                          minimum: 0
                          pattern: ^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?$
                          x-kubernetes-preserve-unknown-fields: true
                    configMap:
                      description: A ConfigMap's keys, as files.
                      required:
                      - name
                      type: object
                      properties:
                        name:
                          description: Its name, in the trial's namespace.
                          maxLength: 253
                          pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                          type: string
                        optional:
                          description: Whether the pod may start without it.
                          type: boolean
                        items:
                          description: The keys to show; by default each, under its own name.
                          type: array
                          items:
                            required:
                            - path
                            - key
                            type: object
                            properties:
                              path:
                                description: The file's path in the volume.
                                maxLength: 4096
                                pattern: ^(?:(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)$
                                type: string
                              mode:
                                description: Its permissions, such as 0440.
                                maximum: 511
                                minimum: 0
                                type: integer
                              key:
                                description: The key that fills it.
                                maxLength: 253
                                pattern: ^(?:\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*)$
                                type: string
                        defaultMode:
                          description: The files' permissions; by default 0644.
                          maximum: 511
                          minimum: 0
                          type: integer
                    secret:
                      description: A Secret's keys, as files.
                      required:
                      - secretName
                      type: object
                      properties:
                        secretName:
                          description: Its name, in the trial's namespace.
                          maxLength: 253
                          pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                          type: string
                        items:
                          description: The keys to show; by default each, under its own name.
                          type: array
                          items:
                            required:
                            - path
                            - key
                            type: object
                            properties:
                              path:
                                description: The file's path in the volume.
                                maxLength: 4096
                                pattern: ^(?:(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)$
                                type: string
                              mode:
                                description: Its permissions, such as 0440.
                                maximum: 511
                                minimum: 0
                                type: integer
                              key:
                                description: The key that fills it.
                                maxLength: 253
                                pattern: ^(?:\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*)$
                                type: string
                        defaultMode:
                          description: The files' permissions; by default 0644.
                          maximum: 511
                          minimum: 0
                          type: integer
                        optional:
                          description: Whether the pod may start without it.
                          type: boolean
                    downwardAPI:
                      description: Facts about the pod, as files.
                      type: object
                      properties:
                        items:
                          description: The files.
                          maxItems: 32
                          type: array
                          items:
                            required:
                            - path
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of fieldRef, resourceFieldRef
                              rule: '(has(self.fieldRef) ? 1 : 0) + (has(self.resourceFieldRef) ? 1 : 0) == 1'
                            properties:
                              path:
                                description: The file's path in the volume.
                                maxLength: 4096
                                pattern: ^(?:(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)$
                                type: string
                              mode:
                                description: Its permissions, such as 0440.
                                maximum: 511
                                minimum: 0
                                type: integer
                              fieldRef:
                                description: A field of the pod.
                                required:
                                - fieldPath
                                type: object
                                properties:
                                  apiVersion:
                                    description: The version of the pod's schema.
                                    enum:
                                    - v1
                                    type: string
                                  fieldPath:
                                    description: The field, such as metadata.labels.
                                    maxLength: 253
                                    pattern: ^(?:metadata\.(?:name|namespace|uid|(?:labels|annotations)\['(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?'\])|metadata\.(?:labels|annotations))$
                                    type: string
                              resourceFieldRef:
                                description: A request or limit of a container.
                                required:
                                - containerName
                                - resource
                                type: object
                                properties:
                                  containerName:
                                    description: The container to read.
                                    maxLength: 63
                                    pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)$
                                    type: string
                                  resource:
                                    description: The request or limit, such as limits.memory.
                                    maxLength: 63
                                    pattern: ^(?:(?:limits|requests)\.(?:cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i))$
                                    type: string
                                  divisor:
                                    description: The unit of the result, such as 1m or 1Mi; by default 1.
                                    x-kubernetes-int-or-string: true
                        defaultMode:
                          description: The files' permissions; by default 0644.
                          maximum: 511
                          minimum: 0
                          type: integer
                    projected:
                      description: Several sources of files in one directory.
                      required:
                      - sources
                      type: object
                      properties:
                        sources:
                          description: What to show.
                          maxItems: 32
                          type: array
                          items:
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of configMap, secret, downwardAPI, serviceAccountToken
                              rule: '(has(self.configMap) ? 1 : 0) + (has(self.secret) ? 1 : 0) + (has(self.downwardAPI) ? 1 : 0) + (has(self.serviceAccountToken) ? 1 : 0) == 1'
                            properties:
                              configMap:
                                description: A ConfigMap's keys.
                                required:
                                - name
                                type: object
                                properties:
                                  name:
                                    description: Its name, in the trial's namespace.
                                    maxLength: 253
                                    pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                                    type: string
                                  optional:
                                    description: Whether the pod may start without it.
                                    type: boolean
                                  items:
                                    description: The keys to show; by default each, under its own name.
                                    type: array
                                    items:
                                      required:
                                      - path
                                      - key
                                      type: object
                                      properties:
                                        path:
                                          description: The file's path in the volume.
                                          maxLength: 4096
                                          pattern: ^(?:(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)$
                                          type: string
                                        mode:
                                          description: Its permissions, such as 0440.
                                          maximum: 511
                                          minimum: 0
                                          type: integer
                                        key:
                                          description: The key that fills it.
                                          maxLength: 253
                                          pattern: ^(?:\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*)$
                                          type: string
                              secret:
                                description: A Secret's keys.
                                required:
                                - name
                                type: object
                                properties:
                                  name:
                                    description: Its name, in the trial's namespace.
                                    maxLength: 253
                                    pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                                    type: string
                                  optional:
                                    description: Whether the pod may start without it.
                                    type: boolean
                                  items:
                                    description: The keys to show; by default each, under its own name.
                                    type: array
                                    items:
                                      required:
                                      - path
                                      - key
                                      type: object
                                      properties:
                                        path:
                                          description: The file's path in the volume.
                                          maxLength: 4096
                                          pattern: ^(?:(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)$
                                          type: string
                                        mode:
                                          description: Its permissions, such as 0440.
                                          maximum: 511
                                          minimum: 0
                                          type: integer
                                        key:
                                          description: The key that fills it.
                                          maxLength: 253
                                          pattern: ^(?:\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*)$
                                          type: string
                              downwardAPI:
                                description: Facts about the pod.
                                type: object
                                properties:
                                  items:
                                    description: The files.
                                    maxItems: 32
                                    type: array
                                    items:
                                      required:
                                      - path
                                      type: object
                                      x-kubernetes-validations:
                                      - message: set exactly one of fieldRef, resourceFieldRef
                                        rule: '(has(self.fieldRef) ? 1 : 0) + (has(self.resourceFieldRef) ? 1 : 0) == 1'
                                      properties:
                                        path:
                                          description: The file's path in the volume.
                                          maxLength: 4096
                                          pattern: ^(?:(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)$
                                          type: string
                                        mode:
                                          description: Its permissions, such as 0440.
                                          maximum: 511
                                          minimum: 0
                                          type: integer
                                        fieldRef:
                                          description: A field of the pod.
                                          required:
                                          - fieldPath
                                          type: object
                                          properties:
                                            apiVersion:
                                              description: The version of the pod's schema.
                                              enum:
                                              - v1
                                              type: string
                                            fieldPath:
                                              description: The field, such as metadata.labels.
                                              maxLength: 253
                                              pattern: ^(?:metadata\.(?:name|namespace|uid|(?:labels|annotations)\['(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?'\])|metadata\.(?:labels|annotations))$
                                              type: string
                                        resourceFieldRef:
                                          description: A request or limit of a container.
                                          required:
                                          - containerName
                                          - resource
                                          type: object
                                          properties:
                                            containerName:
                                              description: The container to read.
                                              maxLength: 63
                                              pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)$
                                              type: string
                                            resource:
                                              description: The request or limit, such as limits.memory.
                                              maxLength: 63
                                              pattern: ^(?:(?:limits|requests)\.(?:cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i))$
                                              type: string
                                            divisor:
                                              description: The unit of the result, such as 1m or 1Mi; by default 1.
                                              x-kubernetes-int-or-string: true
                              serviceAccountToken:
                                description: A token of the pod's service account.
                                required:
                                - path
                                type: object
                                properties:
                                  path:
                                    description: The file's path in the volume.
                                    maxLength: 4096
                                    pattern: ^(?:(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)$
                                    type: string
                                  audience:
                                    description: Who the token is for; by default the API server.
                                    type: string
                                  expirationSeconds:
                                    description: How long each token lasts; by default an hour.
                                    maximum: 4294967296
                                    minimum: 600
                                    type: integer
                        defaultMode:
                          description: The files' permissions; by default 0644.
                          maximum: 511
                          minimum: 0
                          type: integer
                    csi:
                      description: A volume from a CSI driver, such as a bucket.
                      required:
                      - driver
                      type: object
                      properties:
                        driver:
                          description: The driver.
                          maxLength: 63
                          pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                          type: string
                        fsType:
                          description: The file system.
                          type: string
                        readOnly:
                          description: Whether every mount of it is read-only.
                          type: boolean
                        volumeAttributes:
                          description: The driver's own settings.
                          type: object
                          additionalProperties:
                            type: string
                        nodePublishSecretRef:
                          description: A Secret to pass to the driver.
                          required:
                          - name
                          type: object
                          properties:
                            name:
                              description: The Secret's name, in the trial's namespace.
                              maxLength: 253
                              pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                              type: string
                    nfs:
                      description: An NFS export. Pod Security's restricted level forbids it.
                      required:
                      - server
                      - path
                      type: object
                      properties:
                        server:
                          description: The server's name or address.
                          minLength: 1
                          type: string
                        path:
                          description: The exported path.
                          maxLength: 4096
                          pattern: ^(?:(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)+)$
                          type: string
                        readOnly:
                          description: Whether every mount of it is read-only.
                          type: boolean
                    hostPath:
                      description: A path on the node. Pod Security's baseline level forbids it.
                      required:
                      - path
                      type: object
                      properties:
                        path:
                          description: The path on the node.
                          maxLength: 4096
                          pattern: ^(?:(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)+)$
                          type: string
                        type:
                          description: What must be there.
                          enum:
                          - ''
                          - DirectoryOrCreate
                          - Directory
                          - FileOrCreate
                          - File
                          - Socket
                          - CharDevice
                          - BlockDevice
                          type: string
              volumeMounts:
                description: Mounts for the primary container.
                type: array
                x-kubernetes-list-map-keys:
                - mountPath
                x-kubernetes-list-type: map
                items:
                  required:
                  - name
                  - mountPath
                  type: object
                  x-kubernetes-validations:
                  - message: set subPath or subPathExpr, not both
                    rule: '!has(self.subPath) || !has(self.subPathExpr)'
                  properties:
                    name:
                      description: The volume, from a profile or from the pod itself.
                      maxLength: 63
                      pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)$
                      type: string
                    mountPath:
                      description: Where it appears in the container.
                      maxLength: 4096
                      pattern: ^(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)$
                      type: string
                    readOnly:
                      description: Whether the container may only read it.
                      type: boolean
                    subPath:
                      description: The part of the volume to mount; by default all.
                      maxLength: 4096
                      pattern: ^(?:(?:(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)?)$
                      type: string
                    subPathExpr:
                      description: Like subPath, with $(VARIABLE) expanded.
                      maxLength: 4096
                      pattern: ^(?:(?:(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)?)$
                      type: string
                    mountPropagation:
                      description: Whether the node's later mounts show in it. Bidirectional is left out, as only a privileged container may.
                      enum:
                      - None
                      - HostToContainer
                      type: string
              code:
                description: Mount the code from a claim, and work there. Macros are expanded.
                required:
                - claimName
                type: object
                properties:
                  claimName:
                    description: The PersistentVolumeClaim that holds the code.
                    maxLength: 253
                    pattern: ^(?:(?:[a-z0-9]|\$\{(?:trial|experiment|namespace|image|user)\})+(?:-+(?:[a-z0-9]|\$\{(?:trial|experiment|namespace|image|user)\})+)*(?:\.(?:[a-z0-9]|\$\{(?:trial|experiment|namespace|image|user)\})+(?:-+(?:[a-z0-9]|\$\{(?:trial|experiment|namespace|image|user)\})+)*)*)$
                    type: string
                  subPath:
                    description: The part of it to mount; by default all.
                    maxLength: 4096
                    pattern: ^(?:(?:(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)?)$
                    type: string
                  mountPath:
                    description: Where to mount it, and the default workingDir; by default /mnt/code.
                    maxLength: 4096
                    pattern: ^(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)$
                    type: string
              s3:
                description: Set the AWS_* variables for S3 or a store like it.
                type: object
                properties:
                  secretName:
                    description: A Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
                    maxLength: 253
                    pattern: ^(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*)$
                    type: string
                  endpoint:
                    description: 'AWS_ENDPOINT_URL_S3 and S3_ENDPOINT_URL: a store other than Amazon''s.'
                    maxLength: 2048
                    pattern: ^(?:https?://[^\x00-\x20/][^\x00-\x20]*)$
                    type: string
                  region:
                    description: AWS_REGION and AWS_DEFAULT_REGION.
                    minLength: 1
                    type: string
              command:
                description: How the trainer is started. Macros are expanded.
                type: object
                properties:
                  argv:
                    description: exact passes each word as written. katib, the default for Katib's trials, lets a shell read them.
                    enum:
                    - exact
                    - katib
                    type: string
                  shell:
                    description: injected brings a shell for an image that has none. none leaves the command unwrapped, and needs metrics.path.
                    enum:
                    - image
                    - injected
                    - none
                    type: string
                  default:
                    description: The command of a primary container that has none.
                    minItems: 1
                    type: array
                    items:
                      type: string
                  defaultArgs:
                    description: The args of a primary container that has neither command nor args.
                    type: array
                    items:
                      type: string
              metrics:
                description: Collect metrics from primary pods. A Katib Trial's collector replaces this.
                type: object
                x-kubernetes-validations:
                - message: the path must be a file in a directory below /, such as /results/metrics.log, as that gets a volume
                  rule: '!has(self.path) || self.path.matches(''^/[^/]+/.*[^/]$'') || has(self.format) && self.format == ''tensorboard'''
                - message: patterns read text; remove them, or the format
                  rule: '!has(self.patterns) || size(self.patterns) == 0 || !has(self.format) || self.format == ''text'''
                properties:
                  path:
                    description: The file that the trainer writes them to; by default stdout and stderr are read.
                    maxLength: 4096
                    pattern: ^(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)(?:/(?:[^/.][^/]*|\.(?:[^/.][^/]*)?)?)*)$
                    type: string
                  format:
                    description: text, the default, is name=value, tables and their like; json is one object a line; tensorboard is event files, whose directory is then the path.
                    enum:
                    - text
                    - json
                    - tensorboard
                    type: string
                  patterns:
                    description: 'Regular expressions to read text with, in place of name=value. Each has two groups: name and value.'
                    maxItems: 32
                    type: array
                    items:
                      maxLength: 1024
                      type: string
                  stopWhen:
                    description: Stop the trial early as soon as one of these fires.
                    maxItems: 32
                    type: array
                    items:
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of comparison, patience, median
                        rule: '(has(self.comparison) ? 1 : 0) + (has(self.patience) ? 1 : 0) + (has(self.median) ? 1 : 0) == 1'
                      - message: a comparison needs a value, and the other rules take none
                        rule: has(self.comparison) == has(self.value)
                      - message: a comparison says its own direction; remove the goal
                        rule: '!has(self.comparison) || !has(self.goal)'
                      properties:
                        name:
                          description: The metric.
                          maxLength: 128
                          pattern: ^(?:[^\x00-\x1f\x7f-\xa0,=]+)$
                          type: string
                        comparison:
                          description: How a report must relate to the value to fire the rule.
                          enum:
                          - greater
                          - less
                          - equal
                          type: string
                        value:
                          description: The threshold, for a comparison.
                          type: number
                        patience:
                          description: Fire when this many reports in a row bring no new best value.
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                        median:
                          description: Fire when the best value so far is worse than the median of the experiment's other trials at the same point.
                          required:
                          - minTrials
                          type: object
                          properties:
                            minTrials:
                              description: How many other trials must have come as far.
                              maximum: 2147483647
                              minimum: 1
                              type: integer
                        goal:
                          description: What a patience or a median takes for better. By default the objective's goal, or what the name implies.
                          enum:
                          - minimize
                          - maximize
                          type: string
                        startStep:
                          description: The rule starts at this report of the metric; by default the first.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        startEpoch:
                          description: The rule starts at this epoch, as the trainer numbers them.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                  objective:
                    description: The metric to rank by, and whether lower is better.
                    required:
                    - name
                    - goal
                    type: object
                    properties:
                      name:
                        description: The metric that trials are ranked by.
                        maxLength: 128
                        pattern: ^(?:[^\x00-\x1f\x7f-\xa0,=]+)$
                        type: string
                      goal:
                        description: Whether its lowest or its highest value is best.
                        enum:
                        - minimize
                        - maximize
                        type: string
                  resources:
                    description: The collector's; {} for none at all.
                    type: object
                    properties:
                      requests:
                        description: What the collector is sure to get.
                        type: object
                        properties:
                          cpu:
                            description: Such as 100m.
                            minimum: 0
                            pattern: ^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?$
                            x-kubernetes-preserve-unknown-fields: true
                          memory:
                            description: Such as 64Mi; the collector needs up to 32Mi.
                            minimum: 0
                            pattern: ^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?$
                            x-kubernetes-preserve-unknown-fields: true
                          ephemeral-storage:
                            description: For its own log.
                            minimum: 0
                            pattern: ^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?$
                            x-kubernetes-preserve-unknown-fields: true
                      limits:
                        description: The most that it may use.
                        type: object
                        properties:
                          cpu:
                            description: Such as 100m.
                            minimum: 0
                            pattern: ^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?$
                            x-kubernetes-preserve-unknown-fields: true
                          memory:
                            description: Such as 64Mi; the collector needs up to 32Mi.
                            minimum: 0
                            pattern: ^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?$
                            x-kubernetes-preserve-unknown-fields: true
                          ephemeral-storage:
                            description: For its own log.
                            minimum: 0
                            pattern: ^\+?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?$
                            x-kubernetes-preserve-unknown-fields: true
                  names:
                    description: The metrics to collect. The annotation trialhook.dev/metrics replaces them.
                    maxItems: 32
                    type: array
                    items:
                      maxLength: 128
                      pattern: ^(?:[^\x00-\x1f\x7f-\xa0,=]+)$
                      type: string
                  mlflow:
                    description: Send the metrics to MLflow as well.
                    type: object
                    properties:
                      uri:
                        description: The tracking server; nothing is sent until a profile names one. Macros are expanded.
                        maxLength: 2048
                        pattern: ^(?:https?://[^\x00-\x20/][^\x00-\x20]*)$
                        type: string
                      experiment:
                        description: The MLflow experiment; by default the trial's. Macros are expanded.
                        minLength: 1
                        type: string
          status:
            description: Written by the controller.
            type: object
            properties:
              conditions:
                description: '`Valid` is False, with the fault as its message, if admission skips the profile.'
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                    lastTransitionTime:
                      type: string
                      format: date-time
