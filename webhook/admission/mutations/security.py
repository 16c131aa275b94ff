"""The security context of every container, ours included: what is set by default, and what is said of the rest."""

from collections.abc import Iterator

from webhook.admission.mutations import overrides, users
from webhook.admission.mutations.added import is_added
from webhook.admission.mutations.notes import WRITTEN, Notes, changed, left_out, warning
from webhook.admission.trial import Trial
from webhook.kube import Json, pod_security
from webhook.kube.workloads import Workload

_RARELY_NEEDED = ("NET_RAW", "MKNOD")
_SECCOMP_ANNOTATION = "container.seccomp.security.alpha.kubernetes.io/"


def mutate(workload: Workload, trial: Trial) -> Notes:
    level = trial.security_level
    if workload.is_windows:
        yield left_out(f"{workload.path}spec.securityContext", "Windows pods take none of it", level.source)
        return
    if trial.defaults.security:
        yield from users.set_defaults(workload, trial)
        yield from overrides.clear_weaker_settings(workload, trial)
    for path, container in workload.containers():
        if container["name"] in trial.hardened_already:
            continue
        field = f"{path}.securityContext"
        if ".initContainers[" in f".{path}":
            yield from users.keep_root_for_meshes(workload, container, trial)
        if level.value != "none" and pod_security.is_privileged(container.get("securityContext", {})):
            yield left_out(field, "the container is privileged", level.source)
        elif level.value != "none":
            yield from _harden(workload, field, container, trial)
            if level.value == "restricted":
                yield from users.forbid_root(workload.spec, path, container, trial)
        if is_added(container, trial):
            yield from users.give_non_root_user(workload.spec, container, trial)
    if level.value == "restricted" and not trial.hardened_already:
        for field in _short_of_restricted(workload, trial):
            yield warning(f"{field}: stays as written, and falls short of level restricted ({level.source})")


def _harden(workload: Workload, field: str, container: Json, trial: Trial) -> Notes:
    (level, source), context = trial.security_level, container.get("securityContext", {})
    wanted: Json = {}
    if level != "compatible" and "allowPrivilegeEscalation" not in context:
        wanted["allowPrivilegeEscalation"] = False
    elif level != "compatible" and context["allowPrivilegeEscalation"]:
        yield left_out(f"{field}.allowPrivilegeEscalation", WRITTEN, source)

    capabilities = context.get("capabilities", {})
    dropped = capabilities.get("drop", ())
    if level == "compatible":
        kept = {name.upper().removeprefix("CAP_") for name in capabilities.get("add", ())}  # a drop would beat an add
        if not dropped and (drop := [name for name in _RARELY_NEEDED if name not in kept]):
            wanted["capabilities"] = capabilities | {"drop": drop}
    elif "ALL" not in dropped:
        if not dropped or level == "restricted" or overrides.apply_to(container, trial):
            wanted["capabilities"] = capabilities | {"drop": [*dropped, "ALL"]}
        else:
            yield left_out(f"{field}.capabilities.drop", WRITTEN, source)
        if dropped and wanted.get("capabilities") and level != "restricted":
            yield overrides.overridden(f"{field}.capabilities.drop", source)

    if (seccomp := _seccomp(workload, container)) is None:
        wanted["seccompProfile"] = {"type": "RuntimeDefault"}
    elif seccomp != "RuntimeDefault":
        yield left_out(f"{field}.seccompProfile", WRITTEN, source)

    if wanted:
        container["securityContext"] = context | wanted
        yield changed(f"security level {level}", source)


def _seccomp(workload: Workload, container: Json) -> str | None:
    """Returns the seccomp profile that the workload chose, by field or by the older annotation, or None."""
    for target in (container, workload.spec):
        if profile := target.get("securityContext", {}).get("seccompProfile"):
            return str(profile.get("type"))
    annotated = workload.pod["metadata"].get("annotations", {}).get(_SECCOMP_ANNOTATION + container["name"])
    return None if annotated in (None, "runtime/default", "docker/default") else str(annotated)


def _short_of_restricted(workload: Workload, trial: Trial) -> Iterator[str]:
    spec, path = workload.spec, f"{workload.path}spec"
    yield from (f"{path}.{key}" for key in ("hostNetwork", "hostPID", "hostIPC") if spec.get(key))
    for volume in spec.get("volumes", ()):
        if not pod_security.allows_volume("restricted", volume):
            yield f"{path}.volumes[{volume['name']}]"
    for field, target in ((path, spec), *workload.containers()):
        if target is spec or not is_added(target, trial):
            context = target.get("securityContext", {})
            for key in (*pod_security.loosened(context), *pod_security.node_settings(context)):
                yield f"{field}.securityContext.{key}"
        if target is not spec and any(port.get("hostPort") for port in target.get("ports", ())):
            yield f"{field}.ports"
        yield from (f"{field}.{key}" for key in pod_security.probes_with_a_host(target))
    for key in pod_security.unconfining_annotations(workload.pod["metadata"].get("annotations", {})):
        yield f"{workload.path}metadata.annotations[{key}]"
