"""Measures untrusted JSON text before it is parsed, so that a huge or deeply nested one costs little."""

import itertools
import re
from typing import Any

import msgspec

MAX_DEPTH = 254
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"

_FEW_VALUES = 2000  # below this, an overestimate passes every limit anyway
_MAX_QUOTES = 400_000  # bounds the memory of a split; even, so that the text after them counts as outside a string
_BRACKET_TO_DEPTH_CHANGE = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # +1 and -1, as signed bytes
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_ALL_BUT_OPENING_BRACKETS = bytes(set(range(256)) - set(b"[{"))
_ALL_BUT_VALUE_STARTS = bytes(set(range(256)) - set(b"[{,"))
_ALL_BUT_PUNCTUATION = bytes(set(range(256)) - set(b'[{]},"'))
_STRING_OR_BRACKET = re.compile(rb'"[^"]*+"?|(?P<opening>[\[{])|(?P<closing>[\]}])')


def count_values(text: bytes) -> int:
    """An upper bound on the values in a JSON text, found without parsing it. Above a few thousand, it is close."""
    if (rough_count := _count_value_starts(text)) < _FEW_VALUES:
        return rough_count
    return _count_value_starts(_punctuation_outside_strings(text))


def decode(text: bytes) -> Any:
    """Parses untrusted JSON. Raises ValueError if it is invalid or too deep."""
    require_shallow(text)
    return msgspec.json.decode(text)


def require_shallow(text: bytes) -> None:
    """Raises ValueError if the JSON is so deep that walking it could exhaust the stack."""
    # A text with few brackets cannot be deep. Empty maps do not count, since managedFields are full of them.
    brackets = len(text.translate(None, _ALL_BUT_OPENING_BRACKETS))
    if brackets >= MAX_DEPTH and brackets - text.count(b"{}") >= MAX_DEPTH:
        changes = _punctuation_outside_strings(text).translate(_BRACKET_TO_DEPTH_CHANGE, _ALL_BUT_BRACKETS)
        if max(itertools.accumulate(memoryview(changes).cast("b")), default=0) > MAX_DEPTH:
            raise msgspec.ValidationError(TOO_DEEP)


def without_deep_parts(text: bytes) -> bytes:
    """JSON text with null in place of each map or list that is nested too deep."""
    kept, start, depth = [], 0, 0
    unescaped = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")  # the same length, so offsets hold for `text`
    for found in _STRING_OR_BRACKET.finditer(unescaped):
        if found["opening"]:
            depth += 1
            if depth == MAX_DEPTH:
                kept.append(text[start : found.start()] + b"null")
        elif found["closing"]:
            if depth == MAX_DEPTH:
                start = found.end()
            depth -= 1
    return b"".join(kept) + (text[start:] if depth < MAX_DEPTH else b"")


def _count_value_starts(text: bytes) -> int:
    """Every value but the outermost follows a comma or an opening bracket."""
    return len(text.translate(None, _ALL_BUT_VALUE_STARTS)) + 1


def _punctuation_outside_strings(text: bytes) -> bytes:
    """The brackets and commas of a JSON text, less those within strings."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    punctuation = unescaped.translate(None, _ALL_BUT_PUNCTUATION).replace(b'""', b"")
    return b"".join(punctuation.split(b'"', _MAX_QUOTES)[::2])
