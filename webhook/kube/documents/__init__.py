"""Kubernetes objects in files: read as kubectl reads them, and written so that it reads them back the same."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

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
    bytes_left = MAX_INPUT_BYTES
    for path in _files(paths):
        name = "stdin" if path == "-" else path
        data = _contents(path, bytes_left + 1)
        bytes_left -= len(data)
        if bytes_left < 0:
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
    """`paths`, with each folder replaced by its YAML and JSON files."""
    for path in paths:
        try:
            if path in ("-", "") or not Path(path).is_dir():
                yield path
                continue
            files = sorted(str(each) for each in Path(path).iterdir() if each.suffix in _SUFFIXES and not each.is_dir())
        except OSError as error:
            raise _cannot_read(path, error) from None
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
        raise _cannot_read(path, error) from None


def _cannot_read(path: str, error: OSError) -> BadInput:
    return BadInput(f"{path or repr(path)}: cannot be read ({error.strerror}); check the path and its permissions")


def _values(data: bytes, name: str, max_alias_bytes: int) -> list[tuple[int, Any]]:
    """Each document's first line and value."""
    try:
        values = _json_or_yaml(_text(data), max_alias_bytes)
    except Unreadable as error:
        raise BadInput(f"{name}: line {error.line}: {error}") from None
    return [(line, value) for line, value in values if value is not None]


def _text(data: bytes) -> str:
    """`data` decoded as YAML specifies: UTF-8, or UTF-16 after a byte-order mark."""
    try:
        text: str = yaml.reader.Reader(data).prefix(len(data))
    except yaml.reader.ReaderError as error:
        raise _not_text(data, error) from None
    text = text.removesuffix("\0")  # PyYAML's mark for the end
    # Files joined with `cat` have a byte-order mark each, and kubectl ends the last line if the file does not.
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n").removesuffix("\n") + "\n"


def _not_text(data: bytes, error: yaml.reader.ReaderError) -> Unreadable:
    if error.encoding == "unicode":  # it was decoded, but holds a character that YAML forbids
        cause = f"the control character U+{error.character:04X} is not allowed; remove it, or save the file as UTF-8"
        offset = data.find(chr(error.character).encode())
    else:
        cause, offset = "this text is not UTF-8; save the file as UTF-8", error.position
    return Unreadable(cause, data.count(b"\n", 0, offset) + 1)


def _json_or_yaml(text: str, max_alias_bytes: int) -> list[tuple[int, Any]]:
    """Text that starts like JSON may still be YAML. If it is neither, the error is that of the one that got further."""
    if not json_reader.START.match(text):
        return yaml_reader.read(text, max_alias_bytes)
    try:
        return json_reader.read(text)
    except json_reader.NotJson as not_json:
        try:
            return yaml_reader.read(text, max_alias_bytes)
        except Unreadable as not_yaml:
            raise max(not_json, not_yaml, key=lambda error: error.line) from None


def without_nulls(value: Any) -> Any:
    """A copy of `value` without the map fields that are null, at any depth."""
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [without_nulls(each) for each in value]
    return value


def _check_is_object(value: Any, origin: str) -> None:
    if not isinstance(value, dict):
        found = "a list" if isinstance(value, list) else "a lone value"
        raise BadInput(f"{origin}: this is {found}, not a Kubernetes object; give each object an apiVersion and a kind")
    for field in ("apiVersion", "kind"):
        if not value.get(field) or not isinstance(value[field], str):
            typo = next((key for key in list(value)[:20] if key != field and suggest(key, [field])), None)
            fix = f"is {typo!r} a misspelling of it?" if typo else "every Kubernetes object needs one, as text"
            raise BadInput(f"{origin}: {field} is missing; {fix}")


def _objects(value: Any, origin: str) -> Iterator[Document]:
    """The object that a document holds, or the items of a List."""
    _check_is_object(value, origin)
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
