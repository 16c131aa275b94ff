"""The JSON patch between two objects. jsonpatch's own takes several times as long as the rest of an admission."""

from typing import Any

from webhook.kube import Json


def diff(old: Json, new: Json) -> list[Json]:
    """Returns the add, replace and remove operations that turn `old` into `new`. As in Python, 1 equals true."""
    patch: list[Json] = []
    _diff_maps(old, new, "", patch)
    return patch


def _diff(old: Any, new: Any, path: str, patch: list[Json]) -> None:
    if type(old) is dict is type(new):
        _diff_maps(old, new, path, patch)
    elif type(old) is list is type(new) and old and type(old[0]) is dict:
        _diff_lists(old, new, path, patch)
    else:
        patch.append({"op": "replace", "path": path, "value": new})


def _diff_maps(old: Json, new: Json, path: str, patch: list[Json]) -> None:
    for key, value in new.items():
        if key not in old:
            patch.append({"op": "add", "path": _pointer(path, key), "value": value})
        elif old[key] != value:
            _diff(old[key], value, _pointer(path, key), patch)
    if not old.keys() <= new.keys():
        patch += [{"op": "remove", "path": _pointer(path, key)} for key in old if key not in new]


def _diff_lists(old: list[Any], new: list[Any], path: str, patch: list[Json]) -> None:
    """Appends operations for the items that differ, skipping the start and the end that both lists share."""
    grown = len(new) - len(old)
    if grown > 0 and new[grown:] == old:
        patch += [{"op": "add", "path": f"{path}/{index}", "value": new[index]} for index in range(grown)]
        return
    start, old_end, new_end = 0, len(old), len(new)
    while start < old_end and start < new_end and old[start] == new[start]:
        start += 1
    while start < old_end and start < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    paired = min(old_end, new_end)
    for index in range(start, paired):
        if old[index] != new[index]:
            _diff(old[index], new[index], f"{path}/{index}", patch)
    for index in range(paired, new_end):
        patch.append({"op": "add", "path": f"{path}/{index}", "value": new[index]})
    for _ in range(paired, old_end):
        patch.append({"op": "remove", "path": f"{path}/{paired}"})


def _pointer(parent: str, key: str) -> str:
    return f"{parent}/{key.replace('~', '~0').replace('/', '~1')}"
