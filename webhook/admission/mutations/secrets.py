"""Shows the collector the trainer's Secrets, so that it can take their values out of what it reports.

Each is an optional volume: one that is missing holds up only what it holds up bare, and one that comes late or
changes still reaches the collector.
"""

import hashlib
from collections.abc import Iterator

from webhook.contract.collector import SECRETS_DIRECTORY
from webhook.kube import Json

_VOLUME_KINDS = frozenset({"secret", "projected", "csi"})  # those that can hold a secret
_CSI_DRIVERS = ("secrets-store.csi.k8s.io", "secrets-store-gke.csi.k8s.io")


def share(spec: Json, trainer: Json, collector: Json) -> None:
    """Mounts in the collector each key of a Secret that the trainer has in a variable or a file, and no other."""
    volumes = [volume for volume in spec.get("volumes", ()) if not _VOLUME_KINDS.isdisjoint(volume)]
    if volumes:
        mounted = {mount["name"] for mount in trainer.get("volumeMounts", ())}
        volumes = [volume for volume in volumes if volume["name"] in mounted]
    keys_by_secret: dict[str, set[str | None]] = {}
    for secret, key in _secret_keys(trainer, volumes):
        if isinstance(secret, str) and secret and isinstance(key, str | None):
            keys_by_secret.setdefault(secret, set()).add(key)

    names = [volume["name"] for volume in volumes if _field(volume, "csi", "driver") in _CSI_DRIVERS]
    if keys_by_secret:
        names += _add_volumes(spec, keys_by_secret)
    if names:
        _mount(collector, names)


def _add_volumes(spec: Json, keys_by_secret: dict[str, set[str | None]]) -> list[str]:
    """Returns the name of a volume for each Secret, which is added if need be."""
    present = {volume["name"] for volume in spec.get("volumes", ())}
    names = []
    for secret, keys in keys_by_secret.items():
        chosen = [] if None in keys else sorted(filter(None, keys))
        names.append(name := f"trialhook-secret-{hashlib.sha256(str([secret, chosen]).encode()).hexdigest()[:10]}")
        if name not in present:
            items = {"items": [{"key": key, "path": key} for key in chosen]} if chosen else {}
            spec.setdefault("volumes", []).append(
                {"name": name, "secret": {"secretName": secret, "optional": True, **items}}
            )
    return names


def _mount(collector: Json, volumes: list[str]) -> None:
    present = {mount["mountPath"] for mount in collector.setdefault("volumeMounts", [])}
    for name in volumes:
        if (place := f"{SECRETS_DIRECTORY}/{name}") not in present:
            collector["volumeMounts"].append({"name": name, "mountPath": place, "readOnly": True})


def _secret_keys(trainer: Json, volumes: list[Json]) -> Iterator[tuple[object, object]]:
    """Each Secret's name, with a key that the trainer gets of it, or None if it gets them all."""
    for entry in trainer.get("env", ()):
        if "valueFrom" in entry and (reference := entry["valueFrom"].get("secretKeyRef")):
            yield _field(reference, "name"), _field(reference, "key")
    for source in trainer.get("envFrom", ()):
        yield _field(source, "secretRef", "name"), None
    for volume in volumes:
        for holder in (volume, *_list(_field(volume, "projected", "sources"))):
            if secret := _field(holder, "secret"):
                name = _field(secret, "secretName") or _field(secret, "name")
                yield from ((name, _field(item, "key")) for item in _list(_field(secret, "items")) or [None])


def _field(value: object, *path: str) -> object:
    """What lies at `path`, or None. Nothing has checked the types of these fields."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else []
