"""YAML as kubectl reads it. PyYAML finds the structure; values are built here, from its events.

Its own loaders would give words other meanings, take a duplicate key silently, and overflow the stack on deep nesting.
"""

import re
from typing import Any

import msgspec
import yaml

from webhook.kube import Json
from webhook.kube.documents import scalars
from webhook.kube.documents.values import MAX_DEPTH, TOO_DEEP, Unreadable, number

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_TEMPLATE = re.compile(r"""^[^"'#]*\{\{""")
_SAVE_AS_UTF8 = "save the file as UTF-8"


def read(text: str, damaged: bool, max_alias_bytes: int) -> list[tuple[int, Any]]:
    """Each document's first line and value. `damaged` text had bytes that could not be decoded."""
    if found := _UNPRINTABLE.search(text):
        message = f"the control character U+{ord(found[0]):04X} is not allowed; remove it, or {_SAVE_AS_UTF8}"
        raise Unreadable(message, text.count("\n", 0, found.start()) + 1)
    reader = _Reader(text, damaged, max_alias_bytes)
    try:
        return reader.documents()
    except Unreadable as error:
        raise _template(text, reader.line, reader.line) or Unreadable(str(error), reader.line) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(text, error) from None
    except UnicodeError:
        raise Unreadable("an escape near here is not UTF-8; correct it, or quote the text", reader.line) from None


class _Reader:
    def __init__(self, text: str, damaged: bool, max_alias_bytes: int) -> None:
        self._next = _Parser(text).get_event
        self._damaged = damaged
        self._anchors: dict[str, tuple[bytes, int]] = {}  # each one's value as JSON, and how deeply that nests
        self._alias_bytes, self._max_alias_bytes = 0, max_alias_bytes
        self._deepest = 0
        self._event: Any = None

    @property
    def line(self) -> int:
        return int(self._event.start_mark.line) + 1

    def documents(self) -> list[tuple[int, Any]]:
        found = []
        self._advance()
        while self._advance() is yaml.DocumentStartEvent:
            self._anchors.clear()
            self._advance()
            found.append((self.line, self._value(0)))
            self._advance()
        return found

    def _advance(self) -> type:
        self._event = self._next()
        return type(self._event)

    def _value(self, depth: int) -> Any:
        """The value that starts at the current event, inside `depth` maps and lists."""
        if type(self._event) is yaml.AliasEvent:
            return self._alias(depth)
        anchor = self._event.anchor
        if anchor is None:
            return self._node(depth)
        self._anchors.pop(anchor, None)  # so that an alias inside it is refused
        outer, self._deepest = self._deepest, depth
        value = self._node(depth)
        self._anchors[anchor] = msgspec.json.encode(value), self._deepest - depth
        self._deepest = max(outer, self._deepest)
        return value

    def _node(self, depth: int) -> Any:
        if type(self._event) is yaml.ScalarEvent:
            value = self._scalar()
            return number(value) if isinstance(value, int | float) else value
        self._reach(depth + 1)
        if type(self._event) is yaml.MappingStartEvent:
            return self._mapping(depth + 1)
        items = []
        while self._advance() is not yaml.SequenceEndEvent:
            items.append(self._value(depth + 1))
        return items

    def _scalar(self) -> scalars.Scalar:
        event = self._event
        text: str = event.value
        if self._damaged and "\ufffd" in text:  # in a comment it does no harm
            raise Unreadable(f"this text is not UTF-8; {_SAVE_AS_UTF8}")
        if event.tag:
            return scalars.tagged(event.tag, text)
        return text if event.style else scalars.plain(text)

    def _mapping(self, depth: int) -> Json:
        mapping: Json = {}
        lines: dict[str, int] = {}
        while (kind := self._advance()) is not yaml.MappingEndEvent:
            event = self._event
            word = kind is yaml.ScalarEvent and event.anchor is None
            if word and event.value == "<<" and (event.implicit[0] or event.tag == f"{scalars.TAG}merge"):
                self._advance()
                _merge(mapping, self._value(depth - 1))
                continue
            key = scalars.key(self._scalar() if word else self._value(depth))
            if key in lines:
                raise Unreadable(f"duplicate key {key[:80]!r}, first set on line {lines[key]}; remove or merge one")
            lines[key] = event.start_mark.line + 1
            self._advance()
            mapping[key] = self._value(depth)
        return mapping

    def _alias(self, depth: int) -> Any:
        if self._event.anchor not in self._anchors:
            raise Unreadable(
                "this alias has no finished anchor before it; define one, or quote text that starts with *"
            )
        encoded, height = self._anchors[self._event.anchor]
        self._reach(depth + height)
        self._alias_bytes += len(encoded)
        if self._alias_bytes > self._max_alias_bytes:
            raise Unreadable(f"aliases expand to more than the limit of {self._max_alias_bytes:,} bytes; use fewer")
        return msgspec.json.decode(encoded)

    def _reach(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(TOO_DEEP)
        self._deepest = max(self._deepest, depth)


def _merge(mapping: Json, merged: Any) -> None:
    """Against the YAML standard, kubectl lets `<<` replace the keys that are written above it."""
    for source in reversed(merged) if isinstance(merged, list) else [merged]:
        if not isinstance(source, dict):
            raise Unreadable("<< takes a map or a list of maps; point it at the anchor of one")
        mapping.update(source)


def _syntax_error(text: str, error: yaml.MarkedYAMLError) -> Unreadable:
    lines = text.split("\n")
    last = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines) - 1)
    first = min(error.context_mark.line + 1 if error.context_mark else last, last)
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and may meet its own limit before we meet ours
        return Unreadable(TOO_DEEP, last)
    if "\t" in lines[last - 1].removesuffix(lines[last - 1].lstrip(" \t-")):
        return Unreadable("a tab is used for indentation, which YAML forbids; indent with spaces", last)
    if lines[last - 1].startswith("```"):
        return Unreadable("``` is a Markdown fence; remove the lines that have one", last)
    for line in range(max(first - 1, 1), last + 1):
        if "\xa0" in lines[line - 1]:
            return Unreadable("a no-break space, as web pages have, is no space to YAML; type a plain one", line)
    begun = f" {error.context} from line {first}" if first < last else ""
    message = f"invalid YAML ({error.problem}{begun}); check the indentation, and quote text that holds a colon or #"
    return _template(text, first, last) or _template(text, last - 1, last) or Unreadable(message, last)


def _template(text: str, first: int, last: int) -> Unreadable | None:
    """The likelier cause of a fault on these lines, if they hold an unquoted {{."""
    for index, line in enumerate(text.split("\n", last)[:last], 1):
        if index >= first and _TEMPLATE.match(line):
            message = "{{ ... }} looks like an unrendered Helm template; render it first, with `helm template`"
            return Unreadable(message, index)
    return None
