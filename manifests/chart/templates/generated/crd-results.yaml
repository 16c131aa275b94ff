{{/* Generated from manifests/crd-results.yaml. Edit that file, and refresh as CONTRIBUTING.md says. */}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: trialresults.trialhook.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: trialhook.dev
  scope: Namespaced
  names:
    kind: TrialResult
    listKind: TrialResultList
    plural: trialresults
    singular: trialresult
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Experiment
      type: string
      jsonPath: .metadata.labels.trialhook\.dev/experiment
    - name: State
      type: string
      jsonPath: .status.state
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: Metric
      type: string
      jsonPath: .status.summary.metric
    - name: Last
      type: string
      jsonPath: .status.summary.last
    - name: Best
      type: string
      jsonPath: .status.summary.best
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Attempts
      type: integer
      jsonPath: .status.attempts
      priority: 1
    - name: Image
      type: string
      jsonPath: .status.image
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: What became of one trial. trialhook's controller writes it, and it outlives the trial's Job.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            description: The trial, as it was last seen. A number that JSON cannot spell is "NaN", "Infinity" or "-Infinity".
            type: object
            required:
            - state
            properties:
              state:
                description: Pending, Suspended, Running, Retrying, Succeeded, EarlyStopped, Failed or Unknown.
                type: string
              reason:
                type: string
                description: Why it waits or has failed, such as Unschedulable or OutOfMemory.
              message:
                type: string
                description: The reason in words.
              fix:
                type: string
                description: What to do about it.
              exitCode:
                type: integer
                description: The trainer's own, in its last attempt.
              attempts:
                type: integer
                description: How often the trainer was started.
              ending:
                type: string
                description: 'How its last attempt ended: finished, stopped, interrupted or crashed.'
              runId:
                type: string
                description: Its TRIAL_RUN_ID.
              creationTime:
                type: string
                format: date-time
                description: When its Job or Pod was created.
              startTime:
                type: string
                format: date-time
                description: When its first pod started.
              completionTime:
                type: string
                format: date-time
                description: When it ended.
              image:
                type: string
                description: The trainer's image.
              pod:
                type: string
                description: The pod whose metrics and parameters these are.
              failedStep:
                type: string
                description: The step of an Argo or Tekton workflow that failed.
              parameters:
                description: The trainer's literal variables and its arguments, with secrets masked.
                type: array
                items:
                  type: object
                  required:
                  - name
                  - value
                  properties:
                    name:
                      type: string
                      description: 'A variable, an option such as --lr, or a place such as #2.'
                    value:
                      type: string
                      description: Its value as it was typed.
                    written:
                      type: string
                      description: Name and value as they were typed, unless that is NAME=VALUE.
              metricNames:
                description: The metrics that were asked for, in order.
                type: array
                items:
                  type: string
              metrics:
                description: Each metric by its name.
                type: object
                additionalProperties:
                  description: Its last, min, max and count, and its curve with the steps. Its attempts are joined by position.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              objective:
                description: The metric that ranks the trial.
                type: object
                properties:
                  name:
                    type: string
                    description: The metric.
                  goal:
                    type: string
                    description: minimize or maximize.
              summary:
                description: The objective, or the first metric, as text for kubectl's columns.
                type: object
                additionalProperties:
                  type: string
              stoppedBy:
                description: The rule that stopped it, as name, comparison and value, with the step and the value observed.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              ruleFired:
                description: The same of a rule that fired in a run of several pods, whether or not that stopped it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              missing:
                description: A hint for each metric that never appeared.
                type: object
                additionalProperties:
                  type: string
              problems:
                description: What went wrong in collecting the metrics.
                type: array
                items:
                  type: string
              partial:
                type: boolean
                description: Whether the metrics were shortened to fit.
              user:
                type: string
                description: Who created it.
              requests:
                description: What the trainer requested, by resource.
                type: object
                additionalProperties:
                  type: string
              limits:
                description: The trainer's limits, by resource.
                type: object
                additionalProperties:
                  type: string
              usage:
                description: What its trainers used, where that could be read.
                type: object
                properties:
                  peakMemoryBytes:
                    type: integer
                    format: int64
                    description: The highest of any of its pods.
                  cpuSeconds:
                    type: number
                    description: Of all its pods together.
                  cachedBytes:
                    type: integer
                    format: int64
                    description: Cached files at that pod's end, which the peak counts too.
              lastLines:
                description: What the latest attempt that crashed printed last, with secrets masked.
                type: array
                items:
                  type: string
              rankedBy:
                type: string
                description: 'For a Katib trial, the value that counts: last, min or max.'
              incomplete:
                type: boolean
                description: Whether some earlier reports may be missing from the metrics.
              member:
                type: string
                description: The rank or step that speaks for the trial.
              history:
                description: That member's attempts, the oldest first, each with its pod and how it ended.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              sweep:
                description: Its place in a sweep.
                type: object
                properties:
                  index:
                    type: integer
                    description: The index of its point.
                  points:
                    type: integer
                    description: How many points the sweep has.
                  standsAlone:
                    type: boolean
                    description: Whether its experiment is only named after its Job.
                  variables:
                    type: array
                    items:
                      type: string
                    description: The parameters that the sweep sets.
                  logarithmic:
                    type: array
                    items:
                      type: string
                    description: Those from a logarithmic range.
                  repeat:
                    description: Its configuration, which is the points that differ only in one variable.
                    type: object
                    properties:
                      variable:
                        type: string
                        description: The repeated variable.
                      configuration:
                        type: integer
                        description: The configuration's number within the sweep.
                      points:
                        type: integer
                        description: How many points the configuration has.
              owner:
                description: The object above its Pods and Jobs that says when it has ended, such as a JobSet.
                type: object
                additionalProperties:
                  type: string
              version:
                type: integer
                description: Of the collector's result.
              owners:
                description: The uids that tell this trial's Jobs and Pods from those of a later one with its name.
                type: array
                items:
                  type: string
