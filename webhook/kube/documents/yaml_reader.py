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
_TEMPLATE = re.compile(r"""^[^"'#]*\{\{""")


def read(text: str, max_alias_bytes: int) -> list[tuple[int, Any]]:
    """Each document's first line and value. Raises Unreadable."""
    builder = _ValueBuilder(text, max_alias_bytes)
    try:
        return builder.documents()
    except Unreadable as error:
        raise _helm_error(text, builder.line, builder.line) or Unreadable(str(error), builder.line) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(text, error) from None
    except UnicodeError:
        raise Unreadable("an escape near here is not UTF-8; correct it, or quote the text", builder.line) from None


class _ValueBuilder:
    """Builds JSON values from the parser's events, one event at a time."""

    def __init__(self, text: str, max_alias_bytes: int) -> None:
        self._parser = _Parser(text)
        self._event: Any = None
        self._anchors: dict[str, Any] = {}
        self._alias_bytes = 0
        self._max_alias_bytes = max_alias_bytes

    @property
    def line(self) -> int:
        return int(self._event.start_mark.line) + 1

    def documents(self) -> list[tuple[int, Any]]:
        found = []
        self._advance()  # the start of the stream
        while self._advance() is yaml.DocumentStartEvent:
            self._anchors.clear()
            self._advance()
            found.append((self.line, self._value(0)))
            self._advance()  # the end of the document
        return found

    def _advance(self) -> type:
        """Moves to the next event, and returns its type."""
        self._event = self._parser.get_event()
        return type(self._event)

    def _value(self, depth: int) -> Any:
        """The value that starts at the current event, inside `depth` maps and lists."""
        event = self._event
        value: Any
        if isinstance(event, yaml.AliasEvent):
            return self._alias(depth)
        self._anchors.pop(event.anchor, None)  # so that an alias inside its own anchor is refused
        if isinstance(event, yaml.ScalarEvent):
            scalar = self._scalar()
            value = number(scalar) if isinstance(scalar, int | float) else scalar
        elif depth >= MAX_DEPTH:
            raise Unreadable(TOO_DEEP)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(depth + 1)
        else:
            value = self._sequence(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self) -> scalars.Scalar:
        text: str = self._event.value
        if self._event.tag:
            return scalars.tagged(self._event.tag, text)
        is_quoted = bool(self._event.style)
        return text if is_quoted else scalars.plain(text)

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while self._advance() is not yaml.SequenceEndEvent:
            items.append(self._value(depth))
        return items

    def _mapping(self, depth: int) -> Json:
        mapping: Json = {}
        key_lines: dict[str, int] = {}
        while (event_type := self._advance()) is not yaml.MappingEndEvent:
            if event_type is not yaml.ScalarEvent or self._event.anchor:
                raise Unreadable("a key is no plain text; write it out, and quote text that starts with {, [, & or *")
            if self._event.value == "<<" and not self._event.style:
                self._advance()
                _merge(mapping, self._value(depth))
                continue
            key = scalars.key(self._scalar())
            if key in key_lines:
                raise Unreadable(f"duplicate key {key[:80]!r}, first set on line {key_lines[key]}; remove or merge one")
            key_lines[key] = self.line
            self._advance()
            mapping[key] = self._value(depth)
        return mapping

    def _alias(self, depth: int) -> Any:
        """A copy of the anchor's value. Copies count toward a limit, since nested aliases grow exponentially."""
        if self._event.anchor not in self._anchors:
            raise Unreadable(
                "this alias has no finished anchor before it; define one, or quote text that starts with *"
            )
        value = self._anchors[self._event.anchor]
        encoded = msgspec.json.encode(value)
        self._alias_bytes += len(encoded)
        if self._alias_bytes > self._max_alias_bytes:
            raise Unreadable(f"aliases expand to more than the limit of {self._max_alias_bytes:,} bytes; use fewer")
        if depth + _depth_of(value) > MAX_DEPTH:
            raise Unreadable(TOO_DEEP)
        return msgspec.json.decode(encoded)


def _depth_of(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth_of, value.values() if isinstance(value, dict) else value), default=0)


def _merge(mapping: Json, merged: Any) -> None:
    """Against the YAML standard, kubectl lets `<<` replace the keys that are written above it."""
    for source in reversed(merged) if isinstance(merged, list) else [merged]:
        if not isinstance(source, dict):
            raise Unreadable("<< takes a map or a list of maps; point it at the anchor of one")
        mapping.update(source)


def _syntax_error(text: str, error: yaml.MarkedYAMLError) -> Unreadable:
    """The parser's error or, if the lines that it names show a common mistake, that mistake."""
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
    return _helm_error(text, first, last) or _helm_error(text, last - 1, last) or Unreadable(message, last)


def _helm_error(text: str, first: int, last: int) -> Unreadable | None:
    """An error about an unrendered template, if one of the lines from `first` to `last` has an unquoted {{."""
    for index, line in enumerate(text.split("\n", last)[:last], 1):
        if index >= first and _TEMPLATE.match(line):
            message = "{{ ... }} looks like an unrendered Helm template; render it first, with `helm template`"
            return Unreadable(message, index)
    return None
