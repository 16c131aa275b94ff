"""`security.override`: what is weaker than the level is taken out, so that the defaults then fill the gap."""

from collections.abc import Iterator

from webhook.admission.mutations.notes import Note, Notes, changed, warning
from webhook.admission.trial import Trial
from webhook.contract.neighbours import MESH
from webhook.kube import Json, pod_security
from webhook.kube.workloads import Workload

_COMPATIBLE = ("seccompProfile",)
_HARDENED = ("allowPrivilegeEscalation", "seccompProfile")


def are_on(trial: Trial) -> bool:
    setting = trial.defaults.security.override
    return bool(setting and setting.value)


def apply_to(container: Json, trial: Trial) -> bool:
    return are_on(trial) and container["name"] not in MESH


def overridden(field: str, source: str) -> Note:
    return warning(f"{field}: overridden by {source}")


def overridable(workload: Workload, trial: Trial) -> Iterator[tuple[str, Json]]:
    """The pod's spec and each container whose security context may be overridden, with the path of that context."""
    if are_on(trial):
        for path, target in ((f"{workload.path}spec", workload.spec), *workload.containers()):
            if "securityContext" in target and (target is workload.spec or apply_to(target, trial)):
                yield f"{path}.securityContext", target


def clear_weaker_settings(workload: Workload, trial: Trial) -> Notes:
    if not trial.defaults.security.override:
        return
    for field, target in overridable(workload, trial):
        context, source = target["securityContext"], trial.defaults.security.override.source
        for key in _weaker(target, trial.security_level.value):
            if key == "capabilities.add":
                capabilities = context["capabilities"]
                capabilities["add"] = [name for name in capabilities["add"] if name == pod_security.ALLOWED_CAPABILITY]
            else:
                del context[key]
            yield changed(f"weaker than security level {trial.security_level.value}", source)
            yield overridden(f"{field}.{key}", source)


def _weaker(target: Json, level: str) -> list[str]:
    context = target["securityContext"]
    if level == "restricted":
        # Such a mount is valid only in a privileged container.
        mounts = target.get("volumeMounts", ()) if "name" in target else ()
        stays = any(mount.get("mountPropagation") == "Bidirectional" for mount in mounts)
        return [] if stays else list(pod_security.loosened(context))
    if level == "none" or pod_security.is_privileged(context):
        return []
    return [key for key in pod_security.loosened(context) if key in (_HARDENED if level == "hardened" else _COMPATIBLE)]
