"""The custom resources that trialhook defines."""

from webhook.kube.kinds import Kind

PROFILES = Kind("trialhook.dev/v1alpha1", "TrialProfile", "trialprofiles")
RESULTS = Kind("trialhook.dev/v1alpha1", "TrialResult", "trialresults")
