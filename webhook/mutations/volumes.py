"""Default volumes, and the code volume."""

from webhook.kube import Json, mounts, pod_security
from webhook.kube.workloads import Workload, named
from webhook.mutations.notes import WRITTEN, Notes, changed, fill, left_out, left_out_loudly
from webhook.trial import Setting, Trial

_CODE_VOLUME = "trialhook-code"
_CODE_PATH = "/mnt/code"


def mutate(workload: Workload, trial: Trial) -> Notes:
    wanted, spec = trial.defaults, workload.spec
    code = wanted.single.get("code")
    if not (wanted.volumes or wanted.mounts or code):
        return
    level = "restricted" if trial.security_level.value == "restricted" else trial.surroundings.pod_security
    for name, (volume, source) in wanted.volumes.items():
        field = f"{workload.path}spec.volumes[{name}]"
        if written := named(spec.get("volumes"), name):
            if written.keys() != volume.keys():
                yield left_out(field, WRITTEN, source)
        elif not pod_security.allows_volume(level, volume):
            yield from left_out_loudly(field, f"Pod Security's {level} level forbids its kind of volume", source)
        else:
            spec.setdefault("volumes", []).append(volume)
            yield changed("a default volume", source)

    path, container = workload.container(trial.container.value)
    for mount, source in wanted.mounts.values():
        field = f"{path}.volumeMounts[{mount['mountPath']}]"
        if written := mounts.at(container, mount["mountPath"]):
            if written["name"] != mount["name"]:
                yield left_out(field, WRITTEN, source)
        elif not named(spec.get("volumes"), mount["name"]):
            yield from left_out_loudly(field, f"the pod has no volume {mount['name']}", source)
        elif _is_device(container, mount):
            yield left_out(field, "the workload has a block device of that name or path", source)
        else:
            container.setdefault("volumeMounts", []).append(mount)
            yield changed("a default mount", source)
    if code:
        yield from _mount_code(spec, path, container, code)


def _is_device(container: Json, mount: Json) -> bool:
    devices = container.get("volumeDevices", ())
    return any(each["name"] == mount.get("name") or each["devicePath"] == mount["mountPath"] for each in devices)


def _mount_code(spec: Json, path: str, container: Json, code: Setting) -> Notes:
    mount = {"mountPath": code.value.get("mountPath", _CODE_PATH)}
    if sub_path := code.value.get("subPath"):
        mount["subPath"] = sub_path
    field = f"{path}.volumeMounts[{mount['mountPath']}]"
    written = mounts.at(container, mount["mountPath"])
    if (written and not written["name"].startswith(_CODE_VOLUME)) or _is_device(container, mount):
        yield left_out(field, WRITTEN, code.source)
        return
    if not written:
        if sub_path and (sub_path.startswith("/") or ".." in sub_path.split("/")):
            yield from left_out_loudly(field, "with its macros filled in, subPath leads out of the volume", code.source)
            return
        volume = {"name": _CODE_VOLUME, "persistentVolumeClaim": {"claimName": code.value["claimName"]}}
        mounts.add(spec, container, volume, mount)
        yield changed("the code volume", code.source)
    directory = Setting(mount["mountPath"], code.source)
    yield from fill(container, "workingDir", directory, f"{path}.workingDir", "starts in the code volume")
