"""Who the containers run as."""

from webhook.admission.mutations import overrides
from webhook.admission.mutations.added import is_added
from webhook.admission.mutations.notes import Notes, changed, fill, left_out, left_out_loudly, warning
from webhook.admission.trial import Trial
from webhook.contract import keys, neighbours
from webhook.contract.profile.settings import BUILT_IN
from webhook.errors import Denial
from webhook.kube import Json, pod_security
from webhook.kube.workloads import Workload

_UNPRIVILEGED_USER = 65532  # any user will do for reading a log
_WHY = "the user and groups that trials run as"


def set_defaults(workload: Workload, trial: Trial) -> Notes:
    wanted = trial.defaults.security
    for key, setting in (
        ("runAsUser", wanted.run_as_user),
        ("runAsGroup", wanted.run_as_group),
        ("fsGroup", wanted.fs_group),
    ):
        if not setting:
            continue
        field = f"{workload.path}spec.securityContext.{key}"
        if key == "runAsUser" and setting.value == 0 and _forbids_root(workload, trial):
            yield from left_out_loudly(field, "the pod must not run as root", setting.source)
            continue
        for path, target in overrides.overridable(workload, trial):
            if target["securityContext"].get(key, setting.value) != setting.value:
                target["securityContext"][key] = setting.value
                yield changed(_WHY, setting.source)
                if target is workload.spec or not is_added(target, trial):  # ours only copied the trainer's
                    yield overrides.overridden(f"{path}.{key}", setting.source)
        yield from fill(workload.spec.setdefault("securityContext", {}), key, setting, field, _WHY)


def keep_root_for_meshes(workload: Workload, container: Json, trial: Trial) -> Notes:
    """Keeps an init container that sets up the network running as root, in spite of the profile's pod-wide user."""
    user, context = trial.pod_user, container.get("securityContext", {})
    if not user or not user.value or "runAsUser" in context or _effective(workload.spec, container, "runAsNonRoot"):
        return
    changes_network = "NET_ADMIN" in context.get("capabilities", {}).get("add", ()) or context.get("privileged")
    is_named = container["name"] in neighbours.MESH_SETUP
    needs_root = is_named or (changes_network and not overrides.are_on(trial))
    if (
        needs_root
        and trial.surroundings.pod_security != "restricted"
        and _effective(workload.spec, container, "runAsUser") == user.value
    ):
        container["securityContext"] = context | {"runAsUser": 0}
        yield changed("it sets up the pod's network, which needs root", user.source)


def _forbids_root(workload: Workload, trial: Trial) -> bool:
    if "restricted" in (trial.surroundings.pod_security, trial.security_level.value):
        return True
    return any(_effective(workload.spec, each, "runAsNonRoot") for _, each in workload.containers())


def needs_user(spec: Json, container: Json, trial: Trial) -> bool:
    """Whether we are about to forbid root to a container whose user only its image knows."""
    default = trial.defaults.security.run_as_user
    if (default and default.value) or is_added(container, trial):
        return False
    for target, is_overridden in ((spec, overrides.are_on(trial)), (container, overrides.apply_to(container, trial))):
        context = target.get("securityContext", {})
        decided = [context[key] for key in ("runAsUser", "runAsNonRoot") if key in context]
        if any(decided) or (not is_overridden and (decided or pod_security.is_privileged(context))):
            return False
    return True


def forbids_root_itself(spec: Json, container: Json, trial: Trial) -> bool:
    """Whether the workload forbids root to a container whose user only its image knows."""
    default = trial.defaults.security.run_as_user  # which is left out if it is root
    has_user = (default and default.value) or _effective(spec, container, "runAsUser") is not None
    return bool(_effective(spec, container, "runAsNonRoot")) and not has_user and not is_added(container, trial)


def forbid_root(spec: Json, path: str, container: Json, trial: Trial) -> Notes:
    source = trial.security_level.source
    non_root, user = _effective(spec, container, "runAsNonRoot"), _effective(spec, container, "runAsUser")
    if user == 0 or non_root is False:
        yield left_out(f"{path}.securityContext.runAsNonRoot", "the workload asks for root", source)
        return
    if user is None and (image := trial.images.get(container["name"])) and not _numeric_uid(image.user):
        name = image.user.partition(":")[0]
        who = "root" if name.strip("0") in ("", "root") else f"{name[:32]!r}, a name that could be root's"
        raise Denial(
            "root_user",
            f"{path}.image: it runs as {who}, so it cannot start under security level restricted ({source});"
            " set securityContext.runAsUser, or security.runAsUser in the profile",
        )
    if not non_root:
        container.setdefault("securityContext", {})["runAsNonRoot"] = True
        yield changed("security level restricted", source)


def give_non_root_user(spec: Json, container: Json, trial: Trial) -> Notes:
    """Gives Katib's collector a user if the pod forbids root, since Katib's images run as root."""
    if (
        container["name"] not in keys.CONTAINERS
        and _effective(spec, container, "runAsNonRoot")
        and _effective(spec, container, "runAsUser") is None
    ):
        image = trial.images.get(spec["containers"][trial.container.value]["name"])
        trainers = _numeric_uid(image.user) if image else 0
        container.setdefault("securityContext", {})["runAsUser"] = trainers or _UNPRIVILEGED_USER
        yield changed("the pod forbids root", BUILT_IN)
        if not trainers and "-stop-rule" in container.get("args", ()):
            yield warning(
                "Katib's collector can stop a trainer early only as the same user; set securityContext.runAsUser"
            )


def _numeric_uid(image_user: str) -> int:
    """The uid in an image's USER; 0 for root, and for a name, which the kubelet must take for root."""
    user = image_user.partition(":")[0]
    return int(user) if user.isascii() and user.isdigit() and len(user) <= 10 and int(user) < 2**31 else 0


def _effective(spec: Json, container: Json, key: str) -> object:
    return container.get("securityContext", {}).get(key, spec.get("securityContext", {}).get(key))
