"""Default volumes, and the code volume."""

import posixpath

from webhook.admission.mutations.notes import WRITTEN, Notes, changed, fill, left_out, left_out_loudly
from webhook.admission.trial import Trial
from webhook.contract.profile.model import Code
from webhook.contract.profile.settings import Setting
from webhook.kube import Json, mounts, names, pod_security
from webhook.kube.workloads import Workload

_CODE_VOLUME = "trialhook-code"
_CODE_PATH = "/mnt/code"


def mutate(workload: Workload, trial: Trial) -> Notes:
    wanted = trial.defaults
    if wanted.volumes:
        yield from _add_volumes(workload, trial)
    if wanted.volume_mounts:
        yield from _add_mounts(workload, trial)
    if wanted.code:
        yield from _mount_code(workload.spec, *workload.container(trial.container.value), wanted.code)


def _add_volumes(workload: Workload, trial: Trial) -> Notes:
    spec = workload.spec
    level = "restricted" if trial.security_level.value == "restricted" else trial.surroundings.pod_security
    volumes = {volume["name"]: volume for volume in spec.get("volumes", ())}
    for name, (volume, source) in trial.defaults.volumes.items():
        field = f"{workload.path}spec.volumes[{name}]"
        if name in volumes:
            if not _contains(volumes[name], volume):
                yield left_out(field, WRITTEN, source)
        elif not pod_security.allows_volume(level, volume):
            yield from left_out_loudly(field, f"Pod Security's {level} level forbids its kind of volume", source)
        else:
            spec.setdefault("volumes", []).append(volume if len(volume) > 1 else volume | {"emptyDir": {}})
            yield changed("a default volume", source)


def _add_mounts(workload: Workload, trial: Trial) -> Notes:
    volumes = {volume["name"] for volume in workload.spec.get("volumes", ())}
    path, container = workload.container(trial.container.value)
    mounted = {posixpath.normpath(mount["mountPath"]): mount for mount in container.get("volumeMounts", ())}
    devices = _devices(container)
    for place, (mount, source) in trial.defaults.volume_mounts.items():
        field = f"{path}.volumeMounts[{mount['mountPath']}]"
        if written := mounted.get(place):
            if written["name"] != mount["name"] or written.get("subPath", "") != mount.get("subPath", ""):
                yield left_out(field, WRITTEN, source)
        elif mount["name"] not in volumes:
            yield from left_out_loudly(field, f"the pod has no volume {mount['name']}", source)
        elif mount["name"] in devices or mount["mountPath"] in devices:
            yield left_out(field, "the workload has a block device of that name or path", source)
        else:
            container.setdefault("volumeMounts", []).append(mount)
            yield changed("a default mount", source)


def _contains(written: object, ours: object) -> bool:
    """Whether what is there is our own default, with whatever the API server has added to it."""
    if isinstance(written, dict) and isinstance(ours, dict):
        return all(_contains(written.get(key), value) for key, value in ours.items())
    return written == ours


def _devices(container: Json) -> set[str]:
    """The names and paths of its block devices."""
    return {each[key] for each in container.get("volumeDevices", ()) for key in ("name", "devicePath")}


def _mount_code(spec: Json, path: str, container: Json, code: Setting[Code]) -> Notes:
    # Found by its volume's name: its path may hold ${user}, which for a Job's Pod is the Job controller.
    mount = next((each for each in container.get("volumeMounts", ()) if each["name"].startswith(_CODE_VOLUME)), None)
    if mount is None:
        claim, sub_path = code.value.claim_name, code.value.sub_path or ""
        mount = {"mountPath": code.value.mount_path or _CODE_PATH} | ({"subPath": sub_path} if sub_path else {})
        field = f"{path}.volumeMounts[{mount['mountPath']}]"
        if (written := mounts.at(container, mount["mountPath"])) or mount["mountPath"] in _devices(container):
            if written and written == {"name": _volume_of_claim(spec, claim)} | mount:
                return  # ours, from an earlier pass
            yield left_out(field, WRITTEN, code.source)
            return
        if not names.is_name(claim) or sub_path.startswith("/") or ".." in sub_path.split("/"):
            fault = "subPath leads out of the volume" if names.is_name(claim) else "claimName is no claim's name"
            yield from left_out_loudly(field, f"with its macros filled in, {fault}", code.source)
            return
        if volume := _volume_of_claim(spec, claim):  # a pod with one claim twice may never start
            container.setdefault("volumeMounts", []).append({"name": volume} | mount)
        else:
            mounts.add(spec, container, {"name": _CODE_VOLUME, "persistentVolumeClaim": {"claimName": claim}}, mount)
        yield changed("the code volume", code.source)
    directory = Setting(mount["mountPath"], code.source)
    yield from fill(container, "workingDir", directory, f"{path}.workingDir", "starts in the code volume")


def _volume_of_claim(spec: Json, claim: str) -> str | None:
    volumes = spec.get("volumes", ())
    return next(
        (each["name"] for each in volumes if each.get("persistentVolumeClaim", {}).get("claimName") == claim), None
    )
