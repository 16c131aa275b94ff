"""Volumes and where they are mounted."""

import posixpath

from webhook.kube import Json


def at(container: Json, path: str) -> Json | None:
    """The container's mount at exactly `path`, if any."""
    wanted = _clean(path)
    for mount in container.get("volumeMounts", ()):
        if _clean(mount["mountPath"]) == wanted:
            return mount  # type: ignore[no-any-return]
    return None


def holding(container: Json, path: str) -> tuple[Json, str] | None:
    """The innermost mount that `path` lies on, and the path from there."""
    wanted, found, longest = f"{_clean(path)}/", None, 0
    for mount in container.get("volumeMounts", ()):
        place = f"{_clean(mount['mountPath'])}/"
        if wanted.startswith(place) and len(place) >= longest:
            found, longest = mount, len(place)
    return (found, wanted[longest:].strip("/") or ".") if found else None


def _clean(path: str) -> str:
    is_clean = path[:1] == "/" and path[-1] != "/" and "//" not in path and "/." not in path
    return path if is_clean else posixpath.normpath("/" + path.strip("/"))


def add(spec: Json, container: Json, volume: Json, mount: Json) -> Json:
    """Mount a new volume, under another name if the pod already has one of its name. Returns the mount."""
    name, attempt = volume["name"], 1
    taken = {each["name"] for each in spec.get("volumes", ())}
    while name in taken:
        attempt += 1
        name = f"{volume['name']}-{attempt}"
    spec.setdefault("volumes", []).append(volume | {"name": name})
    mount = {"name": name} | mount
    container.setdefault("volumeMounts", []).append(mount)
    return mount
