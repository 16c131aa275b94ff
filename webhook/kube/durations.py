"""Durations as Go writes them: 90s, 1h30m, 1.5h."""

import re
from fractions import Fraction

_NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9}
_NANOSECONDS["h"] = 60 * _NANOSECONDS["m"]
_TERM = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_NANOSECONDS)})")
_DURATION = re.compile(rf"[+-]?(?:0|(?:{_TERM.pattern})+)")
MAX_LENGTH = 64


def seconds(text: str) -> float:
    """The seconds in a duration. Raises ValueError, with a message for the user, if it is not one."""
    if len(text) > MAX_LENGTH or not _DURATION.fullmatch(text):
        raise ValueError(f"{text[:MAX_LENGTH]!r} is not a duration; write one like 90s, 1h30m or 48h")
    total = sum(int(Fraction(number) * _NANOSECONDS[unit]) for number, unit in _TERM.findall(text))
    if total >= 2**63:
        raise ValueError(f"{text!r} is longer than the 292 years that a duration can hold; shorten it")
    return (-total if text[0] == "-" else total) / 10**9
