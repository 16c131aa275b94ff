"""The names that Katib gives its objects and labels."""

API_VERSION = "kubeflow.org/v1beta1"
CONFIG_MAP = "katib-config"
CONFIG_KEY = "katib-config.yaml"
DATABASE_FLAG = "-s-db"  # each of Katib's own collectors has it
INJECTION_LABEL = "katib.kubeflow.org/metrics-collector-injection"  # on a namespace
TRIAL_LABEL = "katib.kubeflow.org/trial"
EXPERIMENT_LABEL = "katib.kubeflow.org/experiment"
