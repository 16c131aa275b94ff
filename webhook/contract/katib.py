"""The names that Katib gives its objects and labels."""

API_VERSION = "kubeflow.org/v1beta1"
CONFIG_MAP = "katib-config"
INJECTION_LABEL = "katib.kubeflow.org/metrics-collector-injection"  # on a namespace
TRIAL_LABEL = "katib.kubeflow.org/trial"
EXPERIMENT_LABEL = "katib.kubeflow.org/experiment"
