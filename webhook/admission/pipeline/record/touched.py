"""The fields that we changed, as a tree of their shape, with a hash of each one's original value at its leaves:

    {"pod": {"spec": {"containers": {"train": {"command": "5d0b1c9e3f2a", "env": "-"}}}}, "job": {...}}

"-" stands for a field that was absent or empty. A field that changed in several passes has a hash from each.
"""

import hashlib
from typing import Any

import msgspec

from webhook.kube import Json
from webhook.kube.workloads import Workload

_ABSENT = "-"
_EMPTY: tuple[object, ...] = (None, {}, [])
_BY_NAME = ("containers", "initContainers")  # other webhooks may shift their positions
_MAX_HASHES = 4


def trees(written: Workload, mutated: Workload, earlier: Json) -> Json:
    """The trees of the pod and of its Job, added to those of the `earlier` passes over the same object."""
    found = {"pod": _touched(written.pod, mutated.pod, earlier.get("pod"))}
    if written.job is not None and mutated.job is not None:
        found["job"] = _touched(_own_fields(written.job), _own_fields(mutated.job), earlier.get("job"))
    return found


def restore(update: Workload, stored: Workload, recorded: Json) -> None:
    """Gives `update` the stored value of each field in which it has that field's original."""
    _restore(update.pod, stored.pod, recorded.get("pod"))
    if update.job is not None and stored.job is not None:
        _restore(update.job, stored.job, recorded.get("job"))


def _own_fields(job: Json) -> Json:
    """The Job without its template, and without `suspend`: restoring that would undo its queue's admitting it."""
    return job | {"spec": job["spec"] | {"template": None, "suspend": None}}


def _touched(old: Json, new: Json, earlier: object) -> Json:
    """The tree for one map. `earlier` is its tree from previous passes; a field that is a leaf there stays one."""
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
    """Returns the update's containers, restored, with those that we added back in their stored places."""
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
