"""JSON as kubectl reads it: one object, or several in a row as `jq` prints them."""

import json
import re
from typing import Any

from webhook.kube.documents.values import MAX_DEPTH, TOO_DEEP, Unreadable, number

START = re.compile(r'\s*\{\s*["}]')

_SPACE = re.compile(r"[ \t\r\n]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
# An object is decoded as a tuple of pairs, which keeps duplicate keys. `int` would raise on thousands of digits.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=lambda digits: int(digits) if len(digits) <= 20 else float(digits)
)


class NotJson(Unreadable):
    """The text may still be YAML."""


def read(text: str) -> list[tuple[int, Any]]:
    """Each value's first line, and the value."""
    found = []
    line, start, end = 1, 0, 0
    while (following := _skip_space(text, end)) < len(text):
        line, start = line + text.count("\n", start, following), following
        try:
            value, end = _DECODER.raw_decode(text, start)
            found.append((line, _checked(value, ())))
        except json.JSONDecodeError as error:
            message = f"invalid JSON ({error.msg.removesuffix(' at')}); check the commas, quotes and brackets"
            raise NotJson(message, min(error.lineno, text.count("\n"))) from None
        except RecursionError:
            raise Unreadable(TOO_DEEP, line) from None
        except Unreadable as error:
            raise Unreadable(str(error), line) from None
    return found


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _checked(value: Any, path: tuple[str | int, ...]) -> Any:
    """Turns decoded pairs into maps, and refuses duplicate keys and deep nesting. `path` leads to `value`."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if not isinstance(value, list | tuple):
        return value if value is None else number(value)
    if len(path) >= MAX_DEPTH:
        raise Unreadable(TOO_DEEP)
    if isinstance(value, list):
        return [_checked(each, (*path, index)) for index, each in enumerate(value)]
    mapping = {}
    for written, each in value:
        key = _checked(written, path)
        if key in mapping:
            where = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in (*path, key))
            raise Unreadable(f"duplicate key {where.lstrip('.')!r} in the object that starts here; remove or merge one")
        mapping[key] = _checked(each, (*path, key))
    return mapping
