"""How `preview` shows what would change."""

import os
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import click
import jsonpatch
import msgspec

from webhook.admission.pipeline.explain import Entry
from webhook.contract.wrapper import KATIB_SCRIPT, SCRIPT
from webhook.errors import printable
from webhook.kube import Json, documents

Changes: TypeAlias = list[tuple[Json, list[Json]]]  # each object as written, with its patch

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def wants_colour() -> bool | None:
    """The `color` argument for click: False under NO_COLOR, else None, which means colour on a terminal."""
    return False if os.environ.get("NO_COLOR") else None


def title(obj: Json) -> str:
    metadata = obj["metadata"] if isinstance(obj.get("metadata"), dict) else {}
    return printable(f"{obj['kind']}/{metadata.get('name') or metadata.get('generateName', '')}")


def _patched(changes: Changes) -> Iterator[Json]:
    return (jsonpatch.apply_patch(obj, patch) if patch else obj for obj, patch in changes)


def _json_text(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


def _yaml(changes: Changes) -> str:
    return documents.write(_patched(changes))


def _json(changes: Changes) -> str:
    return _json_text({"apiVersion": "v1", "kind": "List", "items": list(_patched(changes))})


def _patch(changes: Changes) -> str:
    """One JSON patch for each object that changes; an empty one if none does."""
    return "".join(_json_text(patch) for _, patch in changes if patch) or "[]\n"


def _diff(changes: Changes) -> str:
    import difflib

    lines: list[str] = []
    for (obj, patch), patched in zip(changes, _patched(changes), strict=True):
        if patch:
            old, new = (documents.write([each]).split("\n")[:-1] for each in map(_abridged, (obj, patched)))
            lines += difflib.unified_diff(old, new, title(obj), f"{title(obj)} as a trial", lineterm="")
    return "".join(f"{_coloured(line)}\n" for line in lines)


def _abridged(value: Any) -> Any:
    """The wrapper's script is always the same, and would bury the rest of a diff."""
    if isinstance(value, dict):
        return {key: _abridged(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_abridged(item) for item in value]
    return "<the wrapper's script, which -o yaml prints>" if value in (SCRIPT, KATIB_SCRIPT) else value


def _coloured(line: str) -> str:
    colour = _DIFF_COLOURS.get(line[:1])
    return click.style(line, fg=colour) if colour else line


OUTPUTS: dict[str, Callable[[Changes], str]] = {"yaml": _yaml, "json": _json, "diff": _diff, "patch": _patch}


def explanation(heading: str, entries: list[Entry]) -> str:
    """The text of --explain: each reason with its source, and under it the fields that it changed."""
    grouped: dict[tuple[str, str, str], list[str]] = {}
    for entry in entries:
        grouped.setdefault((entry.kind, entry.why, entry.source), []).extend(entry.fields)
    lines = [heading]
    for (kind, why, source), fields in grouped.items():
        lines.append(f"  {kind}: {why}" + (f" (from {source})" if source else ""))
        lines += (f"    {field}" for field in fields)
    if not grouped:
        lines.append("  unchanged: it is a trial already")
    return "\n".join(map(printable, lines))
