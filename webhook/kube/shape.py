"""Checks on JSON that others wrote: the types of the fields that we read, and how large and deep a text is."""

import itertools
import re
from typing import Any, TypeAlias

import msgspec

from webhook.errors import Denial

# A shape says what a value must be. It is one of:
#   a type, such as str           a tuple of types, for any of them
#   [SHAPE], for a list           Fields, for a map: the shape of each field that we read
Fields: TypeAlias = dict[str, Any]

REQUIRED = "!"  # in Fields, the key for the names of the fields that must be there and not be empty
ANY_KEY = "*"  # in Fields, the key for the shape of every field that is not named

STRINGS = [str]
STRING_MAP: Fields = {ANY_KEY: str}
QUANTITIES: Fields = {ANY_KEY: (str, int, float)}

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

_TYPE_NAMES = {
    dict: "a map",
    list: "a list",
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    type(None): "null",
}


class _Mismatch(Exception):
    """A value that is not of its shape. Each map and list that it passes on its way up adds to `path`."""

    def __init__(self, problem: str, path: str = "") -> None:
        self.problem = problem
        self.path = path


def check(obj: dict[str, Any], shape: Fields, prefix: str = "") -> None:
    """Raises a Denial, which names the field after `prefix`, unless `obj` has this shape.

    Fields that the shape does not name are ignored. Named ones that are null are removed from `obj`, since Kubernetes
    reads them as absent.
    """
    try:
        _check_map(obj, shape)
    except _Mismatch as mismatch:
        raise Denial("malformed", f"{prefix}{mismatch.path.lstrip('.')}: {mismatch.problem}") from None


def _check_value(value: Any, shape: Any) -> None:
    found = type(value)
    if found is dict and type(shape) is dict:
        _check_map(value, shape)
    elif found is list and type(shape) is list:
        _check_list(value, shape[0])
    elif found is not shape and not (type(shape) is tuple and found in shape):
        raise _Mismatch(_wrong_type(found, shape))


def _check_map(obj: dict[str, Any], fields: Fields) -> None:
    unnamed_shape = fields.get(ANY_KEY)
    nulls = []
    for key, value in obj.items():
        shape = fields.get(key, unnamed_shape)
        if shape is None or shape is type(value) or (key == REQUIRED and REQUIRED in fields):
            continue
        if value is None:
            nulls.append(key)
            continue
        try:
            _check_value(value, shape)
        except _Mismatch as mismatch:
            raise _Mismatch(mismatch.problem, f".{key}{mismatch.path}") from None
    for key in nulls:
        del obj[key]
    for key in fields.get(REQUIRED, ()):
        if not obj.get(key) and obj.get(key, "") in ("", []):
            raise _Mismatch("is missing or empty; add it", f".{key}")


def _check_list(items: list[Any], shape: Any) -> None:
    for index, item in enumerate(items):
        try:
            _check_value(item, shape)
        except _Mismatch as mismatch:
            raise _Mismatch(mismatch.problem, f"[{index}]{mismatch.path}") from None


def _wrong_type(found: type, shape: Any) -> str:
    if isinstance(shape, tuple):
        shape = shape[0]
    wanted = shape if isinstance(shape, type) else type(shape)
    fix = "put it in quotes" if wanted is str and found in (int, float, bool) else "correct it"
    return f"must be {_TYPE_NAMES[wanted]}, not {_TYPE_NAMES[found]}; {fix}"


def count_values(text: bytes) -> int:
    """An upper bound on the values in a JSON text, found without parsing it. Above a few thousand, it is close."""
    if (rough_count := _count_value_starts(text)) < _FEW_VALUES:
        return rough_count
    return _count_value_starts(_punctuation_outside_strings(text))


def decode(text: bytes) -> Any:
    """Parses untrusted JSON. Raises ValueError if it is invalid, or so deep that walking it could exhaust the stack."""
    # A text with few brackets cannot be deep. Empty maps do not count, since managedFields are full of them.
    if len(text.translate(None, _ALL_BUT_OPENING_BRACKETS)) - text.count(b"{}") >= MAX_DEPTH:
        changes = _punctuation_outside_strings(text).translate(_BRACKET_TO_DEPTH_CHANGE, _ALL_BUT_BRACKETS)
        if max(itertools.accumulate(memoryview(changes).cast("b")), default=0) > MAX_DEPTH:
            raise msgspec.ValidationError(TOO_DEEP)
    return msgspec.json.decode(text)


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
