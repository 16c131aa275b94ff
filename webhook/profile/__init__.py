"""The TrialProfile. Whatever it accepts is valid on a pod; the CRD is generated from the same model."""

from webhook.kube import Json

GROUP, VERSION, KIND, PLURAL = "trialhook.dev", "v1alpha1", "TrialProfile", "trialprofiles"


def validate(obj: Json) -> Json:
    """A TrialProfile's checked `spec`, with no defaults filled in, or BadInput that names the field and the fix."""
    from webhook.profile.checking import checked_spec  # pydantic is loaded only once there is a profile

    return checked_spec(obj)
