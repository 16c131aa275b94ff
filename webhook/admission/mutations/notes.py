"""How a mutation accounts for itself: it edits the workload, then yields a note that says why."""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from webhook.contract.profile.settings import Setting
from webhook.contract.sweep import Sweep
from webhook.kube import Json

WRITTEN = "the workload sets it"


class Note(Struct, frozen=True, gc=False):
    kind: Literal["changed", "left out", "warning", "points"]
    text: str
    source: str = ""
    field: str = ""  # of what was left out; the fields that changed are found by comparing
    points: Sweep | None = None


Notes: TypeAlias = Iterator[Note]


def changed(why: str, source: str) -> Note:
    """Explains every edit since the previous note of this kind."""
    return Note("changed", why, source)


def left_out(field: str, why: str, source: str) -> Note:
    return Note("left out", why, source, field)


def warning(text: str) -> Note:
    return Note("warning", text)


def left_out_loudly(field: str, why: str, source: str) -> Notes:
    """Yields a `left_out` note and a warning, for a default that was dropped without the user choosing so."""
    yield left_out(field, why, source)
    yield warning(f"{field}: the default from {source} was left out: {why}")


def fill(holder: Json, key: str, setting: Setting[Any] | None, field: str, why: str, unset: object = None) -> Notes:
    """Set a default, if there is one, unless the user wrote something else. `unset` is the API server's own default."""
    written = holder.get(key)
    if setting is None or written == setting.value:
        return
    if written is None or written == "" or written == unset:
        holder[key] = setting.value
        yield changed(why, setting.source)
    else:
        yield left_out(field, WRITTEN, setting.source)
