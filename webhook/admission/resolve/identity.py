"""Who a trial is: its name, its run, and the container that trains."""

import random
import zlib
from collections.abc import Iterator

from webhook.admission.resolve.owners import Owners
from webhook.admission.trial import Ids
from webhook.contract import keys, neighbours
from webhook.contract.neighbours import PROXIES
from webhook.contract.profile.settings import BUILT_IN, Setting
from webhook.errors import Denial
from webhook.kube import names
from webhook.kube.workloads import Workload, metadata, named

_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
_SUFFIX_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"  # the API server's own, which spells no words

_POD_UID = "metadata.uid"
_JOB_UID = "metadata.labels['batch.kubernetes.io/controller-uid']"
_RUN_ANNOTATION = f"metadata.annotations['{keys.RUN_ID}']"
_RANK_ANNOTATION = f"metadata.annotations['{keys.RANK_ID}']"
_FOR_EACH_POD = Setting("", BUILT_IN)


def trial_name(workload: Workload, owners: Owners) -> Setting[str]:
    """Returns the name of the workload's Katib Trial, else of its topmost owner, else its own."""
    top = owners.katib_trial or (owners.chain and owners.chain[-1])
    if top:
        return Setting(names.label_safe(top[0].name), str(top[0]))
    own = metadata(workload.root)
    if own.get("name"):
        return Setting(names.label_safe(own["name"]), "metadata.name")
    if own.get("generateName"):
        suffix = "".join(random.choices(_SUFFIX_ALPHABET, k=5))
        return Setting(names.label_safe(own["generateName"] + suffix), "metadata.generateName")
    raise Denial("malformed", "metadata.name: is missing, and so is metadata.generateName; add one of them")


def ids(workload: Workload, owners: Owners, name: str, *, is_sweep: bool, is_long_running: bool) -> Ids:
    """Returns where the pods of the trial `name` find the id of its run, and that of their own rank."""
    if is_sweep:
        return Ids(_RUN_ANNOTATION, _RUN_ANNOTATION)
    if is_long_running:
        return Ids(_POD_UID, _POD_UID)
    job, shared = owners.job, _run_id_from_owner(workload, owners, name)
    if job is None and shared is None:
        return Ids(_POD_UID, _POD_UID)

    spec = (job or {}).get("spec", {})
    annotations = {keys.RUN_ID: shared} if shared else {}
    if spec.get("manualSelector"):  # such a Job does not put its uid on its pods
        annotations.setdefault(keys.RUN_ID, _FOR_EACH_POD)
    run_field = _RUN_ANNOTATION if annotations else _JOB_UID
    has_several_pods = max(spec.get("parallelism", 1), spec.get("completions", 1)) > 1
    if not shared and not has_several_pods:
        return Ids(run_field, run_field, annotations)
    if job is not None:
        has_rank = not has_several_pods or spec.get("completionMode") == "Indexed"
    else:
        has_rank = not workload.is_pod or neighbours.rank_of(workload) is not None
    if not has_rank:
        return Ids(run_field, _POD_UID, annotations)
    return Ids(run_field, _RANK_ANNOTATION, annotations | {keys.RANK_ID: _FOR_EACH_POD})


def _run_id_from_owner(workload: Workload, owners: Owners, name: str) -> Setting[str] | None:
    """The run id that the topmost owner gives its Jobs and Pods; None if only a Job or a Katib Trial is above."""
    if workload.is_nested:
        return _FOR_EACH_POD if workload.root.get("kind") in neighbours.QUEUED_WHOLE else None
    above = [ref for ref, _ in owners.chain if ref.kind != "Trial"]
    if not (above[1:] if workload.owning_job else above):
        return None
    top = above[-1]
    # A workflow may label its steps as different trials, which must not share a folder.
    suffix = "" if name == names.label_safe(top.name) else f"-{zlib.crc32(name.encode()):08x}"
    return Setting(f"{top.uid or top.name}{suffix}", str(top))


def earlier_trainer(workload: Workload) -> Setting[str] | None:
    """The container that we chose as the primary before, although another webhook may have put its own first."""
    for container in workload.spec["containers"]:
        run_id = named(container.get("env"), keys.RUN_ID_VARIABLE) or {}
        if container["name"] not in PROXIES and "valueFrom" in run_id:
            return Setting(container["name"], BUILT_IN)
    return None


def primary_container(workload: Workload, asked_for: Setting[str] | None) -> Setting[int]:
    """The index of the container that was asked for if the pod has it, else of the likeliest."""
    present = [container["name"] for container in workload.spec["containers"]]
    for name in _spellings(workload, asked_for.value) if asked_for else ():
        if asked_for and name in present:
            return Setting(present.index(name), asked_for.source)
    default = metadata(workload.pod).get("annotations", {}).get(_DEFAULT_CONTAINER)
    if default in present:
        return Setting(present.index(default), _DEFAULT_CONTAINER)
    if len(present) > 1 and (earlier := earlier_trainer(workload)):
        return Setting(present.index(earlier.value), BUILT_IN)
    for index, name in enumerate(present):
        if name not in PROXIES:
            return Setting(index, BUILT_IN)
    return Setting(0, BUILT_IN)


def require_container(workload: Workload, asked_for: Setting[str] | None, found: Setting[int]) -> None:
    if asked_for and workload.spec["containers"][found.value]["name"] not in _spellings(workload, asked_for.value):
        present = ", ".join(container["name"] for container in workload.spec["containers"][:20])
        raise Denial(
            "no_primary_container",
            f"{workload.path}spec.containers: none is named {asked_for.value[:64]!r}, the primary container according"
            f" to {asked_for.source}; name one that the pod has there ({present}), or rename the container",
        )


def warn_if_guessed(workload: Workload, found: Setting[int]) -> Iterator[str]:
    """A warning if the primary container is only a guess among a Tekton task's steps."""
    if found.source != BUILT_IN or not neighbours.is_tektons(workload):
        return
    present = (each["name"] for each in workload.spec["containers"])
    steps = [name.removeprefix(neighbours.TEKTON_STEP) for name in present if name.startswith(neighbours.TEKTON_STEP)]
    if len(steps) > 1:
        yield (
            f"{workload.path}spec.containers: none of the steps ({', '.join(steps[:10])}) is named as the trainer, so"
            f" the first gets the trial's resources, variables and wrapper; name one in {keys.PRIMARY_CONTAINER}"
        )


def _spellings(workload: Workload, name: str) -> tuple[str, ...]:
    """Returns the names that the container `name` may have in the pod, since Tekton prefixes those of its steps."""
    return (name, (neighbours.TEKTON_STEP + name)[: names.MAX_LABEL]) if neighbours.is_tektons(workload) else (name,)
