"""Ties each note of a mutation to the fields that really changed, so that no explanation can drift."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from webhook.admission.mutations.notes import Notes
from webhook.contract.sweep import Sweep
from webhook.kube import Json
from webhook.kube.workloads import Workload, copy

# Fields whose entries are told apart by a key, where an index would say little.
_KEYED_MAPS = ("labels", "annotations", "nodeSelector", "requests", "limits")
_KEYED_LISTS = {"env": "name", "volumes": "name", "imagePullSecrets": "name", "volumeMounts": "mountPath"}
_LISTED_BY_FIELD = ("metadata", "resources", "securityContext", "affinity", *_KEYED_MAPS)


class Entry(NamedTuple):
    kind: str
    fields: list[str]
    why: str
    source: str


def recording(notes: Notes, workload: Workload, entries: list[Entry]) -> Notes:
    """Passes the notes through, and appends to `entries` each one's reason with the fields that it changed."""
    before = copy(workload.outermost)
    for note in notes:
        if note.kind == "left out":
            entries.append(Entry(note.kind, [note.field], note.text, note.source))
        elif note.points:
            entries.append(Entry(note.kind, list(_listed(note.points)), note.text, note.source))
        elif note.kind == "changed" and (fields := changed_fields(before, workload.outermost, workload.outermost_path)):
            entries.append(Entry(note.kind, fields, note.text, note.source))
            before = copy(workload.outermost)
        yield note


def _listed(points: Sweep) -> Iterator[str]:
    for index in range(points.size):
        yield f"{index}: " + " ".join(f"{name}={value}" for name, value in points.point(index).values.items())


def changed_fields(old: Json, new: Json, prefix: str) -> list[str]:
    """Returns the paths of the fields that differ. Their values are left out, since they could be secrets."""
    return [prefix + path.removeprefix(".") for path in _walk(old, new, "", "")]


def _walk(old: Any, new: Any, path: str, name: str) -> Iterator[str]:
    if old == new:
        return
    if isinstance(new, dict) and (isinstance(old, dict) or name in _LISTED_BY_FIELD):
        old = old or {}
        for key in {**new, **old}:
            is_keyed = name in _KEYED_MAPS
            yield from _walk(old.get(key), new.get(key), f"{path}[{key}]" if is_keyed else f"{path}.{key}", key)
    elif name in _KEYED_LISTS:
        old, new = ({item.get(_KEYED_LISTS[name]): item for item in items or ()} for items in (old, new))
        yield from (f"{path}[{key}]" for key in {**new, **old} if old.get(key) != new.get(key))
    elif name in ("containers", "initContainers"):
        known = {container["name"]: container for container in old or ()}
        for index, container in enumerate(new or ()):
            yield from _walk(known.get(container["name"]), container, f"{path}[{index}]", "")
    elif new not in ({}, []) or old is not None:
        yield path
