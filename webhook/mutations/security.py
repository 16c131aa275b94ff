"""The security context of every container, ours included."""

from webhook.errors import Denial
from webhook.kube import Json, keys, pod_security
from webhook.kube.workloads import PROXIES, Workload
from webhook.mutations.guests import UNPRIVILEGED_USER
from webhook.mutations.notes import WRITTEN, Note, Notes, changed, left_out, left_out_loudly, warning
from webhook.trial import BUILT_IN, Setting, Trial

_OUR_CONTAINERS = (keys.COLLECTOR_CONTAINER, keys.SHELL_CONTAINER)
_USER_FIELDS = ("runAsUser", "runAsGroup", "fsGroup")


def mutate(workload: Workload, trial: Trial) -> Notes:
    level, settings = trial.security_level, trial.defaults.security
    if workload.is_windows:
        yield left_out(f"{workload.path}spec.securityContext", "Windows pods take none of it", level.source)
        return
    overrides = "override" in settings and settings["override"].value
    for key in _USER_FIELDS:
        if key in settings:
            yield from _set_user(workload, key, settings[key], overrides, trial)
    for path, container in workload.containers():
        if level.value != "none":
            is_overridden = overrides and container["name"] not in PROXIES
            yield from _harden(workload.spec, f"{path}.securityContext", container, level, is_overridden)
        if level.value == "restricted":
            yield from _forbid_root(workload.spec, path, container, overrides, trial)
        if _is_guest(container, trial):
            yield from _name_a_user(workload, container, trial)
    if level.value == "restricted":
        yield from _warn_of_host_access(workload, level)


def needs_user(spec: Json, container: Json, trial: Trial) -> bool:
    """Whether we are about to forbid root to a container whose user only its image knows."""
    if trial.security_level.value != "restricted" or "runAsUser" in trial.defaults.security:
        return False
    overrides = "override" in trial.defaults.security and trial.defaults.security["override"].value
    non_root = _effective(spec, container, "runAsNonRoot")
    is_ours_to_set = non_root is None or (overrides and not non_root)
    return bool(is_ours_to_set) and _effective(spec, container, "runAsUser") is None and not _is_guest(container, trial)


def _effective(spec: Json, container: Json, key: str) -> object:
    return container.get("securityContext", {}).get(key, spec.get("securityContext", {}).get(key))


def _is_guest(container: Json, trial: Trial) -> bool:
    katib = trial.katib and trial.katib.collector
    is_katibs = katib and not katib.is_custom and container["name"] == katib.container["name"]
    return bool(is_katibs) or container["name"] in _OUR_CONTAINERS


def _set_user(workload: Workload, key: str, setting: Setting, overrides: bool, trial: Trial) -> Notes:
    spec, field = workload.spec, f"{workload.path}spec.securityContext.{key}"
    if key == "runAsUser" and setting.value == 0:
        is_restricted = "restricted" in (trial.surroundings.pod_security, trial.security_level.value)
        if is_restricted or any(_effective(spec, each, "runAsNonRoot") for _, each in workload.containers()):
            yield from left_out_loudly(field, "the pod must not run as root", setting.source)
            return
    holders = [(field, spec.setdefault("securityContext", {}))]
    if overrides:  # a mesh tells its proxy's traffic by its user
        containers = ((path, each) for path, each in workload.containers() if each["name"] not in PROXIES)
        holders += (
            (f"{path}.securityContext.{key}", each["securityContext"])
            for path, each in containers
            if key in each.get("securityContext", ())
        )
    for field, context in holders:
        if context.get(key) == setting.value:
            continue
        if key in context and not overrides:
            yield left_out(field, WRITTEN, setting.source)
            continue
        if key in context:
            yield _overridden(field, setting)
        context[key] = setting.value
        yield changed("the user and groups that trials run as", setting.source)


def _harden(spec: Json, field: str, container: Json, level: Setting, overrides: bool) -> Notes:
    context = container.get("securityContext", {})
    capabilities = context.get("capabilities", {})
    is_restricted = level.value == "restricted"
    if is_restricted and overrides:
        yield from _take_privileges(field, container, level)
    added = {name.upper().removeprefix("CAP_") for name in capabilities.get("add", ())}
    if context.get("privileged") or "SYS_ADMIN" in added or "ALL" in added:
        yield left_out(field, "the container is privileged", level.source)
        if is_restricted:
            yield _not_restricted(field, level)
        return

    seccomp = context.get("seccompProfile") or spec.get("securityContext", {}).get("seccompProfile")
    dropped = capabilities.get("drop", [])
    weaker = [
        key
        for key, is_weaker in (
            ("allowPrivilegeEscalation", context.get("allowPrivilegeEscalation")),
            ("capabilities.drop", dropped and "ALL" not in dropped and not is_restricted),
            ("seccompProfile", seccomp and seccomp.get("type") == "Unconfined"),
        )
        if is_weaker
    ]
    wanted: Json = {}
    if "allowPrivilegeEscalation" not in context or (overrides and "allowPrivilegeEscalation" in weaker):
        wanted["allowPrivilegeEscalation"] = False
    if "ALL" not in dropped and (overrides or "capabilities.drop" not in weaker):
        wanted["capabilities"] = capabilities | {"drop": [*dropped, "ALL"]}
    if not seccomp or (overrides and "seccompProfile" in weaker):
        wanted["seccompProfile"] = {"type": "RuntimeDefault"}
    if wanted:
        container["securityContext"] = context | wanted
        yield changed(f"security level {level.value}", level.source)
    for key in weaker:
        if overrides:
            yield _overridden(f"{field}.{key}", level)
        else:
            yield left_out(f"{field}.{key}", WRITTEN, level.source)
    if is_restricted and ((weaker and not overrides) or added - {"NET_BIND_SERVICE"}):
        yield _not_restricted(field, level)


def _take_privileges(field: str, container: Json, level: Setting) -> Notes:
    context = container.get("securityContext", {})
    if any(mount.get("mountPropagation") == "Bidirectional" for mount in container.get("volumeMounts", ())):
        return  # valid only in a privileged container
    if context.get("privileged"):
        context["privileged"] = False
        yield _overridden(f"{field}.privileged", level)
    added = context.get("capabilities", {}).get("add", [])
    if (kept := [name for name in added if name == "NET_BIND_SERVICE"]) != added:
        context["capabilities"]["add"] = kept
        yield _overridden(f"{field}.capabilities.add", level)
    yield changed(f"security level {level.value}", level.source)


def _forbid_root(spec: Json, path: str, container: Json, overrides: bool, trial: Trial) -> Notes:
    level, field = trial.security_level, f"{path}.securityContext.runAsNonRoot"
    non_root, user = _effective(spec, container, "runAsNonRoot"), _effective(spec, container, "runAsUser")
    if user == 0 or (non_root is False and not overrides):
        yield left_out(field, "the workload asks for root", level.source)
        yield _not_restricted(f"{path}.securityContext", level)
    elif not non_root:
        if user is None and (image := trial.images.get(container["name"])):
            _require_numeric_user(path, image.user, level)
        if non_root is False:
            yield _overridden(field, level)
        container.setdefault("securityContext", {})["runAsNonRoot"] = True
        yield changed(f"security level {level.value}", level.source)


def _require_numeric_user(path: str, image_user: str, level: Setting) -> None:
    user = image_user.partition(":")[0]
    if not (user.isascii() and user.isdigit() and user.strip("0")):
        who = "root" if user.strip("0") in ("", "root") else f"{user[:32]!r}, a name that could be root's"
        raise Denial(
            "root_user",
            f"{path}.image: it runs as {who}, so it cannot start under security level restricted ({level.source});"
            " set securityContext.runAsUser, or security.runAsUser in the profile",
        )


def _name_a_user(workload: Workload, container: Json, trial: Trial) -> Notes:
    """Katib's images run as root, which the kubelet refuses under runAsNonRoot."""
    spec = workload.spec
    if _effective(spec, container, "runAsNonRoot") and _effective(spec, container, "runAsUser") is None:
        image = trial.images.get(spec["containers"][trial.container.value]["name"])
        user = image.user.partition(":")[0] if image else ""
        is_known = user.isascii() and user.isdigit() and len(user) < 10 and int(user) > 0
        container.setdefault("securityContext", {})["runAsUser"] = int(user) if is_known else UNPRIVILEGED_USER
        yield changed("the pod forbids root", BUILT_IN)
        if not is_known and "-stop-rule" in container.get("args", ()):
            yield warning(
                "Katib's collector can stop a trainer early only as the same user; set securityContext.runAsUser"
            )


def _warn_of_host_access(workload: Workload, level: Setting) -> Notes:
    spec = workload.spec
    fields = [f"{workload.path}spec.{key}" for key in ("hostNetwork", "hostPID", "hostIPC") if spec.get(key)]
    fields += (
        f"{workload.path}spec.volumes[{volume['name']}]"
        for volume in spec.get("volumes", ())
        if not pod_security.allows_volume("restricted", volume)
    )
    fields += (
        f"{path}.ports"
        for path, each in workload.containers()
        if any(port.get("hostPort") for port in each.get("ports", ()))
    )
    for field in fields:
        yield _not_restricted(field, level)


def _overridden(field: str, setting: Setting) -> Note:
    return warning(f"{field}: overridden by {setting.source}")


def _not_restricted(field: str, level: Setting) -> Note:
    return warning(f"{field}: what the workload sets here stays, and falls short of level restricted ({level.source})")
