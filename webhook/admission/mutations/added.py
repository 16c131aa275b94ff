"""What the containers that we add have in common, and what they borrow from the trainer's."""

import msgspec

from webhook.admission.trial import Trial
from webhook.contract import keys, limits
from webhook.contract.collector import TRAINER_PREFIX
from webhook.kube import Json, mounts
from webhook.kube.expansion import references, rename
from webhook.kube.workloads import copy


def is_added(container: Json, trial: Trial) -> bool:
    """Whether we added the container, and not the workload's author."""
    katib = trial.katib and trial.katib.collector
    is_katibs = katib and not katib.is_custom and container["name"] == katib.container["name"]
    return bool(is_katibs) or container["name"] in keys.CONTAINERS


def restrictions(primary: Json) -> Json:
    """The primary container's user and what restricts it, without what privileges it."""
    if not (context := primary.get("securityContext")):
        return {}
    kept = {key: context[key] for key in ("runAsUser", "runAsGroup") if key in context}
    kept |= {key: True for key in ("runAsNonRoot", "readOnlyRootFilesystem") if context.get(key)}
    if context.get("allowPrivilegeEscalation") is False:
        kept["allowPrivilegeEscalation"] = False
    if dropped := context.get("capabilities", {}).get("drop"):
        kept["capabilities"] = {"drop": list(dropped)}
    for key in ("seccompProfile", "appArmorProfile"):
        if isinstance(context.get(key), dict) and context[key].get("type") != "Unconfined":
            kept[key] = copy(context[key])
    return kept


def own_container(name: str, trial: Trial, spec: Json, primary: Json, resources: Json) -> Json:
    """A container from our own image, which needs no privilege at all."""
    context = restrictions(primary) | {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": True,
    }
    if "seccompProfile" not in spec.get("securityContext", ()):
        context.setdefault("seccompProfile", {"type": "RuntimeDefault"})
    container = {"name": name, "image": trial.own_image, "securityContext": context}
    return container | {"resources": resources} if resources else container


def own_mount(spec: Json, trainer: Json, volume: Json, directory: str, **options: object) -> Json:
    """The trainer's mount of one of our volumes, which is added if need be.

    It goes to `directory`, or else to /VOLUME: within a mount of the user's, a mount point may be impossible to make,
    and would be left behind on their volume.
    """
    for mount in trainer.get("volumeMounts", ()):
        if mount["name"].rstrip("-0123456789") == volume["name"] and not mount.get("subPath"):
            return mount  # type: ignore[no-any-return]
    place = f"/{volume['name']}" if mounts.holding(trainer, directory) else directory
    return mounts.add(spec, trainer, volume, {"mountPath": place, **options})


def share_mount(mount: Json, trainer: Json, borrower: Json, **changes: object) -> None:
    """Give `borrower` the directory that `trainer` has at `mount`, with the variables that its subPathExpr needs."""
    shared: Json = {key: mount[key] for key in ("name", "mountPath", "subPath") if key in mount}
    if "subPathExpr" in mount:
        limits.require(len(mount["subPathExpr"]), limits.BORROWED_BYTES, "the length of a subPathExpr", "shorten it")
        lent_as = lend_env(trainer, borrower, references(mount["subPathExpr"]))
        shared["subPathExpr"] = rename(mount["subPathExpr"], lent_as)
    borrower.setdefault("volumeMounts", []).append(shared | changes)


def lend_env(trainer: Json, borrower: Json, wanted: set[str], *, with_sources: bool = False) -> dict[str, str]:
    """Copy the `wanted` variables, those that they refer to, and the trainer's `envFrom` if that could hold any.

    A PATH or PYTHONHOME could keep the borrower from starting, so names get a prefix. Returns the new names.
    """
    wanted, lent = set(wanted), []
    for entry in reversed(trainer.get("env", ())):
        if entry["name"] in wanted:
            wanted |= references(entry.get("value", "")[: limits.BORROWED_BYTES])
            lent.append(entry)
    size, fix = len(msgspec.json.encode(lent)), "set fewer, or shorten them"
    limits.require(size, limits.BORROWED_BYTES, "the bytes of the variables that the collector needs", fix)
    defined, sources = {entry["name"] for entry in lent}, trainer.get("envFrom", ())
    from_sources = {name for name in wanted - defined if sources and not _every_container_has(name)}
    lent_as = {name: TRAINER_PREFIX + name for name in from_sources | {*filter(_needs_prefix, defined)}}
    if sources and (from_sources or with_sources):
        prefixed = (source | {"prefix": TRAINER_PREFIX + source.get("prefix", "")} for source in sources)
        borrower.setdefault("envFrom", list(prefixed))
    present = {entry["name"] for entry in borrower.get("env", ())}
    for entry in reversed(lent):
        if (name := lent_as.get(entry["name"], entry["name"])) not in present:
            value = {"value": rename(entry["value"], lent_as)} if "value" in entry else {}
            borrower.setdefault("env", []).append(entry | {"name": name} | value)
    return lent_as


def lend_later(variables: list[Json], borrower: Json) -> None:
    """Copies to `borrower` each of the trainer's new `variables` that its env or its mounts refer to."""
    lent_as = {entry["name"]: TRAINER_PREFIX + entry["name"] for entry in variables}
    wanted = set[str]()
    for group, key in (("env", "value"), ("volumeMounts", "subPathExpr")):
        for entry in borrower.get(group, ()):
            if key in entry:
                entry[key] = rename(entry[key], lent_as)
                wanted |= references(entry[key])
    lent = [entry | {"name": name} for entry in variables if (name := lent_as[entry["name"]]) in wanted]
    borrower["env"] = lent + borrower.get("env", [])


def _every_container_has(name: str) -> bool:
    return "_SERVICE_" in name or name == "JOB_COMPLETION_INDEX"


def _needs_prefix(name: str) -> bool:
    return not name.startswith(("MLFLOW_", "TRIAL_", "KATIB_"))
