"""Lets the same manifest be applied twice, although templates and Pods are immutable.

The annotation holds a tree shaped like the fields that we touched, with a hash of each one's original at its leaves:

    {"v":1,"pod":{"spec":{"containers":{"train":{"command":"5d0b1c9e3f2a","env":"-"}}}},"job":{...}}

"-" is a field that was absent or empty. One that was touched in several passes has a hash from each, space-separated.
Beside the tree, "derived" holds the fingerprints of derived.py, and "containers" the names of the pod's containers.
"""

import hashlib
from typing import Any, NamedTuple

import msgspec

from webhook.admission.mutations.notes import Notes, changed
from webhook.admission.pipeline import derived
from webhook.admission.pipeline.diff import diff
from webhook.contract import keys
from webhook.contract.profile.settings import BUILT_IN
from webhook.kube import Json, shape, workloads
from webhook.kube.workloads import Workload

_VERSION = 1
_ABSENT = "-"
_EMPTY: tuple[object, ...] = (None, {}, [])
_BY_NAME = ("containers", "initContainers")  # other webhooks may shift their positions
_MAX_HASHES = 4
_MAX_ANNOTATION_BYTES = 256 * 1024  # the API server's limit for all of an object's annotations


class Record(NamedTuple):
    touched: Json  # the trees, under "pod" and "job"
    derived: set[str] | None = None  # 0.1.0 wrote neither this nor the containers
    containers: list[str] | None = None


def read(workload: Workload) -> Record | None:
    """Anyone can write the annotation, so anything that is not ours counts as nothing."""
    text = workloads.metadata(workload.pod).get("annotations", {}).get(keys.ORIGINAL)
    try:
        found = text and shape.decode(text.encode())
    except ValueError:
        return None
    if not isinstance(found, dict) or found.get("v") != _VERSION:
        return None
    touched = {part: found[part] for part in ("pod", "job") if isinstance(found.get(part), dict)}
    fingerprints, containers = found.get("derived"), found.get("containers")
    if isinstance(fingerprints, str) and isinstance(containers, str):
        return Record(touched, set(fingerprints.split()), containers.split())
    return Record(touched)


def record(before: Workload, after: Workload, earlier: Json, fingerprints: set[str]) -> Notes:
    """`earlier` is what previous passes over the same object touched, and `fingerprints` all that we derived."""
    annotations = after.pod["metadata"].get("annotations", {})
    found: Json = {"v": _VERSION, "pod": _touched(before.pod, after.pod, earlier.get("pod"))}
    if before.job is not None and after.job is not None:
        found["job"] = _touched(_without_template(before.job), _without_template(after.job), earlier.get("job"))
    containers = [container["name"] for _, container in after.containers()]
    if after.root is after.outermost:
        fingerprints = fingerprints | {derived.identity(after), derived.inputs(after, containers)}
    else:  # a template within another kind: what its controller makes of it is no copy
        fingerprints = set()
    found |= {"derived": " ".join(sorted(fingerprints)), "containers": " ".join(containers)}
    text = msgspec.json.encode(found).decode()
    others = sum(len(key) + len(value.encode()) for key, value in annotations.items() if key != keys.ORIGINAL)
    if others + len(keys.ORIGINAL) + len(text) <= _MAX_ANNOTATION_BYTES:
        after.pod["metadata"]["annotations"] = annotations | {keys.ORIGINAL: text}
        yield changed("lets the same manifest be applied again", BUILT_IN)


def reapply(obj: Json, old: Json, kind: str) -> list[Json]:
    """The patch for an UPDATE: a field that is being set back to its original keeps its stored value."""
    [stored], [written] = workloads.find(old, kind), workloads.find(obj, kind)
    annotations = workloads.metadata(stored.pod).get("annotations", {})
    if not (found := read(stored)) or not (touched := found.touched):
        return []
    grids = [workloads.metadata(each).get("annotations", {}).get(keys.SWEEP) for each in (obj, old)]
    if None not in grids and grids[0] != grids[1]:  # a real edit, which the stored template would ignore
        return []
    update = written.copy()
    _restore(update.pod, stored.pod, touched.get("pod"))
    if update.job is not None and stored.job is not None:
        _restore(update.job, stored.job, touched.get("job"))
    update.pod.setdefault("metadata", {}).setdefault("annotations", {})[keys.ORIGINAL] = annotations[keys.ORIGINAL]
    return diff(obj, update.root)


def warn_of_edits(obj: Json, old: Json) -> list[str]:
    """For the edits of a Job that the API server accepts, but that cannot do what they seem to."""
    again = "delete the Job and create it again"
    now, before = (workloads.metadata(each).get("annotations", {}) for each in (obj, old))
    warnings = [
        f"metadata.annotations[{key}]: it is read when a Job is created, so this edit changes nothing; {again}"
        for key in keys.ANNOTATIONS
        if now.get(key) != before.get(key)
    ]
    spec, stored = obj["spec"], old["spec"]
    is_sweep = keys.SWEEP in workloads.metadata(stored["template"]).get("annotations", {})
    if is_sweep and spec.get("backoffLimit") not in (stored.get("backoffLimit"), stored.get("backoffLimitPerIndex")):
        warnings.append(
            f"spec.backoffLimit: this edit limits the failures of the whole sweep, not of each point; {again}"
        )
    return warnings


def _without_template(job: Json) -> Json:
    return job | {"spec": job["spec"] | {"template": None}}


def _touched(old: Json, new: Json, earlier: object) -> Json:
    """`earlier` is what previous passes recorded here. A field that they hashed whole stays a leaf."""
    tree = dict(earlier) if isinstance(earlier, dict) else {}
    for key in new if old.keys() <= new.keys() else {**new, **old}:
        was, now = old.get(key), new.get(key)
        if was == now:
            continue
        if isinstance(known := tree.get(key), str):
            tree[key] = " ".join(dict.fromkeys([*known.split()[: _MAX_HASHES - 1], _hash(was)]))
        elif type(now) is dict and (type(was) is dict or key == "metadata"):
            tree[key] = _touched(was or {}, now, known)
        elif key in _BY_NAME and was and now:
            tree[key] = _touched(_by_name(was), _by_name(now), known)
        else:
            tree[key] = _hash(was)
    return tree


def _restore(update: Json, stored: Json, tree: object) -> None:
    for key, node in tree.items() if isinstance(tree, dict) else ():
        new, old = update.get(key), stored.get(key)
        if new == old:
            continue
        if isinstance(node, str):
            if _hash(new) not in node.split():
                continue
            if old is None:
                del update[key]
            else:
                update[key] = old
        elif key in _BY_NAME and _are_containers(old) and (new is None or _are_containers(new)):
            update[key] = _restore_containers(new or [], old, node)
        elif isinstance(old, dict) and (new is None or isinstance(new, dict)):
            _restore(child := new or {}, old, node)
            if child:
                update[key] = child


def _restore_containers(update: list[Json], stored: Any, tree: object) -> list[Json]:
    written = _by_name(update)
    restored = dict(written)
    _restore(restored, _by_name(stored), tree)
    containers = [restored[name] for name in written if name in restored]
    for position, container in enumerate(stored):
        if container["name"] in restored and container["name"] not in written:
            containers.insert(position, container)
    return containers


def _are_containers(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(item, dict) and isinstance(item.get("name"), str) for item in value
    )


def _by_name(containers: list[Json]) -> Json:
    return {container["name"]: container for container in containers}


def _hash(value: object) -> str:
    if not value and value in _EMPTY:
        return _ABSENT
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]
