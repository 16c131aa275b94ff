"""A shell for an image that has none: an init container copies busybox to a volume."""

from webhook.admission.mutations import added, fitting
from webhook.admission.trial import Trial
from webhook.contract import keys, wrapper
from webhook.kube import Json
from webhook.kube.workloads import named

_DIRECTORY = "/var/lib/trialhook/shell"
_LIMITS = {"cpu": "100m", "memory": "32Mi"}
_REQUESTS = {"cpu": "10m", "memory": "16Mi"}


def inject(spec: Json, trainer: Json, trial: Trial) -> Json:
    """Returns the trainer's mount of the volume with busybox. It and the init container are added if need be."""
    mount = added.own_mount(spec, trainer, {"name": keys.SHELL_CONTAINER, "emptyDir": {}}, _DIRECTORY, readOnly=True)
    if not named(spec.get("initContainers"), keys.SHELL_CONTAINER):
        resources = fitting.usual_resources(spec, trial, _REQUESTS, _LIMITS)
        copier = added.own_container(keys.SHELL_CONTAINER, trial, spec, trainer, resources)
        copier["command"] = wrapper.copier_command(_DIRECTORY, with_script=trial.is_wrapper_optional)
        added.share_mount(mount, trainer, copier, mountPath=_DIRECTORY)
        spec.setdefault("initContainers", []).append(copier)
    return mount
