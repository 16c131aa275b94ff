"""The TrialProfile. Whatever it accepts is valid on a pod; the CRD is generated from the same model."""

from webhook.contract import schema
from webhook.contract.profile.model import Spec, TrialProfile
from webhook.kube import Json

GROUP, VERSION, KIND, PLURAL = "trialhook.dev", "v1alpha1", "TrialProfile", "trialprofiles"


def load(obj: Json, source: str = KIND) -> Spec:
    """A TrialProfile's `spec`, each value marked with `source`. Raises BadInput that names the field and the fix."""
    return schema.validate(TrialProfile, {key: obj[key] for key in obj if key != "status"}, source).spec
