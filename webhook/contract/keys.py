"""The labels, annotations and names that trialhook puts on objects."""

PREFIX = "trialhook.dev/"

INJECTION = "trialhook.dev/injection"  # on a namespace, with one of these two values
ENABLED = "enabled"  # every Job and Pod is a trial
ANNOTATED = "annotated"  # only the workloads that carry one of our keys are trials
TRIAL = "trialhook.dev/trial"
EXPERIMENT = "trialhook.dev/experiment"
INJECT = "trialhook.dev/inject"
LABELS = (TRIAL, EXPERIMENT, INJECT)

METRICS = "trialhook.dev/metrics"
PRIMARY_CONTAINER = "trialhook.dev/primary-container"
PREEMPTION = "trialhook.dev/preemption"
ARGV = "trialhook.dev/argv"
SHELL = "trialhook.dev/shell"
SECURITY = "trialhook.dev/security"
METRICS_OPTIONS = "trialhook.dev/metrics-options"
SWEEP = "trialhook.dev/sweep"
SWEEP_OPTIONS = "trialhook.dev/sweep-options"
ANNOTATIONS = (METRICS, METRICS_OPTIONS, PRIMARY_CONTAINER, PREEMPTION, ARGV, SHELL, SECURITY, SWEEP, SWEEP_OPTIONS)

# Annotations that we write.
ORIGINAL = "trialhook.dev/original"
RUN_ID = "trialhook.dev/run-id"  # where the uid of neither the Pod nor its Job tells the trial's run
RANK_ID = "trialhook.dev/rank-id"  # in a run of several pods: one of them, with its retries
POINT = "trialhook.dev/point"  # on a sweep's pod, in place of the whole sweep: its own values, as JSON
STUCK = "trialhook.dev/stuck"  # the profiles' thresholds, as JSON in seconds
STOP = "trialhook.dev/stop"  # set by the controller, to the JSON of the Breach that stops the pod
ENDED = "trialhook.dev/ended"  # set by the controller on what it ends as stuck, to the JSON of the reason
USER = "trialhook.dev/user"  # who created the trial
WRITTEN_BY_US = (USER, ORIGINAL, RUN_ID, RANK_ID, POINT, STUCK, STOP, ENDED)

RESULT_FINALIZER = "trialhook.dev/result"  # holds a pod until the controller has stored its result
STUCK_CONDITION = "trialhook.dev/Stuck"  # on a pod that the controller ends; a sweep does not retry its index

# What the trainer and the collector are told of their trial.
NAME_VARIABLE = "TRIAL_NAME"
EXPERIMENT_VARIABLE = "TRIAL_EXPERIMENT"
NAMESPACE_VARIABLE = "TRIAL_NAMESPACE"
RUN_ID_VARIABLE = "TRIAL_RUN_ID"

# What a profile's Secrets are expected to hold.
S3_SECRET = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
WANDB_SECRET = "password"

COLLECTOR_CONTAINER = "trialhook-collector"
SHELL_CONTAINER = "trialhook-shell"
SEED_CONTAINER = "trialhook-seed"  # runs the trainer's image, to copy its files to the volume under metrics.path
CONTAINERS = (COLLECTOR_CONTAINER, SHELL_CONTAINER, SEED_CONTAINER)
CONTROLLER = "trialhook-controller"  # its Deployment
