"""The sidecar that reads a trainer's metrics. It imports nothing else of ours, so that it starts small."""

DIRECTORY = "/var/log/trialhook"  # shared with the wrapper

# Put before the names in the trainer's `envFrom`, whose PATH or PYTHONHOME would otherwise keep us from starting.
TRAINER_PREFIX = "TRAINER_"
