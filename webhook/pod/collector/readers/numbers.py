"""The ways in which a number is written."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

_NUMBER = r"[-+]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?|(?ai:nan|inf(?:inity)?))"
_GROUPED = r"[-+]?[0-9]{1,3}(?>(?:,[0-9]{3})+)(?:\.[0-9]++)?"
_WHOLE = r"[0-9]++(?>(?:,[0-9]{3})*)"
# A quote, or the likes of `[`, `tensor(` and `array([`, if that holds a single value.
_OPENING = r"""(?:["']|(?:[A-Za-z][\w.]{0,30}+\(|\[(?=[^],\s]{1,40}+\])){1,2})??"""
# 1.2.3, 1,5, 12:30, 2031-01-05 and 7B only begin like numbers.
_ENDING = r"(?=(?:m?s)?(?!\w|[.,:][0-9]|-[0-9]++-))"

_VALUE = re.compile(rf"{_OPENING}({_GROUPED}{_ENDING}|{_NUMBER}{_ENDING})")
_FRACTION = re.compile(rf"{_WHOLE}(?:\.[0-9])? ?/ *+{_WHOLE}(?![\w/]|\.[0-9])")
_SECOND_PART = re.compile(r"%? ?/ *+[-+]?\.?[0-9]")
_PERCENTAGE = re.compile(rf" *+[(\[=] *+({_NUMBER}) ?%")
_BRACKETED = re.compile(rf"(%|m?s|) *+\( *+({_NUMBER})\1\)")
_ARROW = re.compile(rf"%? ?(?:-++>|→) ?(?=[-+]?[0-9]++[.e])({_NUMBER}){_ENDING}")
_MAYBE_DECIMAL = re.compile(r"[-+]?[0-9]{1,3},[0-9]{3}")
# The dots of 12.03.2031 and 10:00:01.123 are no decimal points.
_POINT = re.compile(r"(?<![0-9.])(?<![0-9]:)[0-9]++\.[0-9]++(?!\.[0-9])|[0-9],[0-9]{3},[0-9]")
_NUMERIC = re.compile(rf"{_OPENING}[-+]?\.?[0-9]")


class ValueSpan(NamedTuple):
    """Where a value is in a line. None of this depends on which digits are there."""

    span: slice
    convert: Callable[[str], float]  # of the text in the span; raises ValueError if that is no number after all
    end: int
    bracketed: slice | None = None  # the 73.14 of "43.75 (73.14)"


def value_at(line: str, start: int, *, is_count: bool = False, has_context: bool = True) -> ValueSpan | None:
    """The value that begins at `start`. With `is_count`, 3/10 is 3.

    1,234 is in thousands only if the line has a decimal point somewhere, or without `has_context`.
    """
    if not (found := _VALUE.match(line, start)):
        numeric = _NUMERIC.match(line, start)
        return numeric and ValueSpan(slice(start, start), unreadable, numeric.end())
    span, end = slice(*found.span(1)), found.end()
    convert = _ungrouped if "," in found[1] else float
    if is_count:
        return ValueSpan(span, convert, end)
    if has_context and _MAYBE_DECIMAL.fullmatch(found[1]) and not _POINT.search(line):
        convert = _in_doubt
    if fraction := _FRACTION.match(line, span.start):
        if percentage := _PERCENTAGE.match(line, fraction.end()):
            return ValueSpan(slice(*percentage.span(1)), float, percentage.end())
        return ValueSpan(slice(*fraction.span()), _quotient, fraction.end())
    if changed := _ARROW.match(line, end):  # from the old value to the new
        return ValueSpan(slice(*changed.span(1)), float, changed.end())
    if _SECOND_PART.match(line, end):  # 0.31/0.45 is two values
        return ValueSpan(span, unreadable, end)
    if (bracketed := _BRACKETED.match(line, end)) and not bracketed[2].lstrip("+-").isdigit():
        return ValueSpan(span, convert, bracketed.end(), slice(*bracketed.span(2)))
    return ValueSpan(span, convert, end)


def number(value: object) -> float | None:
    """The number that a JSON value or a piece of text stands for."""
    if type(value) is float:
        return value
    if type(value) is int:
        try:
            return float(value)
        except OverflowError:
            return math.inf if value > 0 else -math.inf
    if isinstance(value, str) and (found := value_at(text := value.lstrip(), 0, has_context=False)):
        try:
            return found.convert(text[found.span])
        except ValueError:
            return None
    return None


def unreadable(text: str) -> float:
    """The `convert` of something that only looks like a number."""
    raise ValueError(text)


def _in_doubt(text: str) -> float:
    """Unlike `unreadable`, this marks what is surely a value."""
    raise ValueError(text)


def _ungrouped(text: str) -> float:
    if text.lstrip("+-").startswith("0"):  # 0,125 has a decimal comma
        raise ValueError(text)
    return float(text.replace(",", ""))


def _quotient(text: str) -> float:
    part, whole = map(float, text.replace(",", "").split("/"))
    if not whole or part % 1:
        raise ValueError(text)
    return part / whole
