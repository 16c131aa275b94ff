# docs/helm.md says how to use the chart. An option of `trialhook install` is the value of the same name, in camel case.

# Required: the image of the webhook, the controller and the hooks, such as registry.example/trialhook:TAG.
image: ""
# The image that each trial's node pulls; by default `image`.
collectorImage: ""
# Always, IfNotPresent or Never; by default Kubernetes chooses.
imagePullPolicy: ""
# Secrets in the release's namespace, as [{name: regcred}]. Trials' pods do not get them.
imagePullSecrets: []

# They must exist. A hook labels them, so Helm never owns one.
namespaces:
  # Every new Job and Pod becomes a trial.
  enabled: []
  # Only those that ask do.
  annotated: []

# Mutate only Pods, never the Jobs that make them.
noJobs: false
# Ignore the label trialhook.dev/inject: "false".
noOptOut: false
# Let the webhook get Secrets in every namespace.
clusterPullSecrets: false

# Beside Katib's injector, set one of these two: take its place, or leave its namespaces to it.
replaceKatib: false
noKatib: false
# Where Katib runs.
katibNamespace: kubeflow

# Leave the controller out; results then go with their Pods.
noController: false
# Delete a finished experiment after this long, such as 720h, or above this many results in its namespace.
# Unset, nothing is deleted.
keepFor: ""
keepMost: null

# What a --registries file holds, with each `ca` as PEM text. Credential providers need an image of your own.
registries: {}
# PEM text: more CAs to trust in registries.
registryCa: ""
# PEM text: take reviews only from a client that this CA vouches for.
clientCa: ""

# Seconds that a hook waits for the replicas. Keep Helm's own --timeout a minute above it.
timeout: 180

# Each also takes resources, nodeSelector, tolerations, affinity, topologySpreadConstraints, priorityClassName,
# podLabels, podAnnotations and env. resources and topologySpreadConstraints replace the defaults whole, while
# nodeSelector, podLabels and env are added to trialhook's own. The hooks take the webhook's node selector, node
# affinity, tolerations and priority class. The controller needs no more than its one replica.
webhook:
  replicas: 2
controller: {}

certManager:
  enabled: false
monitoring:
  enabled: false
  # For the two monitors and the PrometheusRule, if your Prometheus selects them by label.
  labels: {}
