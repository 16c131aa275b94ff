"""Kubernetes objects in files: read as kubectl reads them, and written so that it reads them back the same."""

import codecs
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from webhook.errors import BadInput, suggest
from webhook.kube import Json
from webhook.kube.documents import json_reader, yaml_reader
from webhook.kube.documents.values import MAX_ALIAS_BYTES, MAX_INPUT_BYTES, Unreadable
from webhook.kube.documents.writer import write

__all__ = ["Document", "parse", "read", "without_nulls", "write"]

_SUFFIXES = (".json", ".yaml", ".yml")
_TOO_LARGE = f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB; pass fewer objects at a time"


@dataclass(frozen=True, slots=True)
class Document:
    origin: str  # for messages: "job.yaml:12"
    body: Json


def read(paths: Iterable[str]) -> list[Document]:
    """The objects in some files, folders or "-" (stdin), in order, without their null fields."""
    documents: list[Document] = []
    room = MAX_INPUT_BYTES
    for path in _files(paths):
        name = "stdin" if path == "-" else path
        data = _contents(path, room + 1)
        room -= len(data)
        if room < 0:
            raise BadInput(f"{name}: {_TOO_LARGE}")
        for line, value in _values(data, name, MAX_ALIAS_BYTES):
            documents += _objects(without_nulls(value), f"{name}:{line}")
    return documents


def parse(data: bytes, name: str, max_alias_bytes: int = MAX_ALIAS_BYTES) -> list[Any]:
    """The value of each YAML or JSON document that is not empty."""
    if len(data) > MAX_INPUT_BYTES:
        raise BadInput(f"{name}: {_TOO_LARGE}")
    return [value for _, value in _values(data, name, max_alias_bytes)]


def _files(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        try:
            if path in ("-", "") or not Path(path).is_dir():
                yield path
                continue
            files = sorted(str(each) for each in Path(path).iterdir() if each.suffix in _SUFFIXES and not each.is_dir())
        except OSError as error:
            raise _unopened(path, error) from None
        if not files:
            raise BadInput(f"{path}: this folder has no .yaml, .yml or .json file; name a file, or another folder")
        yield from files


def _contents(path: str, at_most: int) -> bytes:
    try:
        if path == "-":
            return sys.stdin.buffer.read(at_most) if sys.stdin else b""
        with Path(path).open("rb") as file:
            return file.read(at_most)
    except OSError as error:
        raise _unopened(path, error) from None


def _unopened(path: str, error: OSError) -> BadInput:
    return BadInput(f"{path or repr(path)}: cannot be read ({error.strerror}); check the path and its permissions")


def _values(data: bytes, name: str, max_alias_bytes: int) -> list[tuple[int, Any]]:
    """Each document's first line and value."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text, damaged = data.decode(encoding), False
    except UnicodeDecodeError:
        text, damaged = data.decode(encoding, "replace"), True
    # Files joined with `cat` have a byte-order mark each, and kubectl ends the last line if the file does not.
    text = text.replace("\n\ufeff", "\n").removesuffix("\n") + "\n"
    try:
        values = _json_or_yaml(text, damaged, max_alias_bytes)
    except Unreadable as error:
        raise BadInput(f"{name}: line {error.line}: {error}") from None
    return [(line, value) for line, value in values if value is not None]


def _json_or_yaml(text: str, damaged: bool, max_alias_bytes: int) -> list[tuple[int, Any]]:
    if damaged or not json_reader.START.match(text):
        return yaml_reader.read(text, damaged, max_alias_bytes)
    try:
        return json_reader.read(text)
    except json_reader.NotJson as not_json:
        try:
            return yaml_reader.read(text, damaged, max_alias_bytes)
        except Unreadable as not_yaml:
            raise max(not_json, not_yaml, key=lambda error: error.line) from None  # whichever got further


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [without_nulls(each) for each in value]
    return value


def _objects(value: Any, origin: str) -> Iterator[Document]:
    if not isinstance(value, dict):
        found = "a list" if isinstance(value, list) else "a lone value"
        raise BadInput(f"{origin}: this is {found}, not a Kubernetes object; give each object an apiVersion and a kind")
    for field in ("apiVersion", "kind"):
        if not value.get(field) or not isinstance(value[field], str):
            typo = next((key for key in list(value)[:20] if key != field and suggest(key, [field])), None)
            fix = f"is {typo!r} a misspelling of it?" if typo else "every Kubernetes object needs one, as text"
            raise BadInput(f"{origin}: {field} is missing; {fix}")
    kind = value["kind"]
    if kind != "List" and not (kind.endswith("List") and "items" in value):
        yield Document(origin, value)
        return
    items = value.get("items", [])
    if not isinstance(items, list):
        raise BadInput(f"{origin}: items must be a list; start each object with a dash")
    # The API server leaves the type out of the items of a JobList.
    implied = {"apiVersion": value["apiVersion"], "kind": kind.removesuffix("List")}
    for index, item in enumerate(items):
        if item is not None:
            untyped = isinstance(item, dict) and not implied.keys() & item.keys()
            yield from _objects(implied | item if untyped else item, f"{origin}: items[{index}]")
