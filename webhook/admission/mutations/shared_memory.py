"""A /dev/shm that is large enough for data loaders, which pass their batches through it."""

from webhook.admission.mutations.notes import WRITTEN, Notes, changed, left_out
from webhook.admission.trial import Trial
from webhook.contract import keys, neighbours
from webhook.contract.profile.settings import BUILT_IN, Setting
from webhook.kube import Json, budgets, mounts
from webhook.kube.workloads import Workload, named

_VOLUME = "trialhook-shm"
_PATH = "/dev/shm"
_MIB = 1024 * 1024
_BARE_MIB = 64  # what the runtime gives a pod
_SIZE_WITHOUT_LIMIT = "2Gi"


def mutate(workload: Workload, trial: Trial) -> Notes:
    path, trainer = workload.container(trial.container.value)
    present = mounts.at(trainer, _PATH)
    if not present or not present["name"].startswith(_VOLUME):
        if not (size := trial.defaults.shared_memory or _default_size(workload, trial)):
            return
        if obstacle := _obstacle(workload, trainer, size.value):
            yield left_out(f"{path}.volumeMounts[{_PATH}]", obstacle, size.source)
            return
        present = _mount(workload.spec, trainer, size.value)
        yield changed(f"data loaders need more shared memory than the runtime's {_BARE_MIB}Mi", size.source)
    for _, container in workload.containers():
        if container is not trainer and _shares_with_trainer(container):
            container.setdefault("volumeMounts", []).append(dict(present))
            yield changed(f"the pod's containers go on sharing one {_PATH}", BUILT_IN)


def _mount(spec: Json, trainer: Json, size: str) -> Json:
    """A copy still has our volume if its author has edited that, and it is then used as it is."""
    if named(spec.get("volumes"), _VOLUME):
        trainer.setdefault("volumeMounts", []).append(mount := {"name": _VOLUME, "mountPath": _PATH})
        return mount
    volume = {"name": _VOLUME, "emptyDir": {"medium": "Memory", "sizeLimit": size}}
    return mounts.add(spec, trainer, volume, {"mountPath": _PATH})


def _default_size(workload: Workload, trial: Trial) -> Setting[str] | None:
    """Half of the trainer's memory limit; None where the runtime's own is to stay."""
    if trial.katib or trial.is_settled_by_job:
        return None
    _, trainer = workload.container(trial.container.value)
    if (limit := budgets.limit_of(workload.spec, trainer, "memory", trial.surroundings.budget)) is None:
        return Setting(_SIZE_WITHOUT_LIMIT, BUILT_IN)
    # Whole pages, since the kubelet would evict a pod whose volume was rounded up and then filled.
    mebibytes = limit // (2 * _MIB)
    if mebibytes <= _BARE_MIB:
        return None
    return Setting(f"{mebibytes}Mi" if mebibytes % 1024 else f"{mebibytes // 1024}Gi", BUILT_IN)


def _obstacle(workload: Workload, trainer: Json, size: str) -> str | None:
    if size == "none":
        return "sharedMemory is none"
    if _has_its_own(trainer):
        return WRITTEN
    if workload.spec.get("hostIPC"):
        return "with hostIPC the pod uses its node's"
    return "Windows has none" if workload.is_windows else None


def _shares_with_trainer(container: Json) -> bool:
    """Whether a container has the /dev/shm that the runtime gives the whole pod, and may have a use for it."""
    name = container["name"]
    return name not in keys.CONTAINERS and name not in neighbours.MESH and not _has_its_own(container)


def _has_its_own(container: Json) -> bool:
    devices = (each["devicePath"] for each in container.get("volumeDevices", ()))
    return mounts.holding(container, _PATH) is not None or _PATH in devices
