"""The custom resources that trialhook defines, and those of Katib's that it reads."""

from webhook.contract import katib
from webhook.kube.kinds import Kind

PROFILES = Kind("trialhook.dev/v1alpha1", "TrialProfile", "trialprofiles")
RESULTS = Kind("trialhook.dev/v1alpha1", "TrialResult", "trialresults")

KATIB_TRIALS = Kind(katib.API_VERSION, "Trial", "trials")
KATIB_EXPERIMENTS = Kind(katib.API_VERSION, "Experiment", "experiments")
KATIB_SUGGESTIONS = Kind(katib.API_VERSION, "Suggestion", "suggestions")
