"""What an unquoted YAML word means to kubectl, whose parser follows neither YAML 1.1 nor 1.2.

0644 is octal, yes is true and 1e-3 is a number, while 12:30 and 2024-01-01 are text.
"""

import base64
import math
import re
import struct
from decimal import Decimal
from typing import TypeAlias

from webhook.kube.documents.values import Unreadable

Scalar: TypeAlias = str | int | float | bool | None

TAG = "tag:yaml.org,2002:"

_MEANINGS: dict[str, Scalar] = {"y": True, "yes": True, "true": True, "on": True, "": None, "~": None, "null": None}
_MEANINGS |= {"n": False, "no": False, "false": False, "off": False}
_WORDS: dict[str, Scalar] = {
    **{spell(word): value for word, value in _MEANINGS.items() for spell in (str.lower, str.title, str.upper)},
    **{f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")},
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_INTEGER = re.compile(r"([-+]?)(?:(0[0-7]*)|0x[0-9a-f]+|0o[0-7]+|0b[01]+|[1-9][0-9]{0,19})", re.IGNORECASE)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_STRAY_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")
_TAGGED_TYPES = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}


def plain(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or (text[0] == "." and _STRAY_UNDERSCORE.search(text)):
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        sign, octal = integer.groups()
        whole = int(digits, 8 if octal else 0)
        if -(2**63) <= whole < 2 ** (63 if sign else 64):
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(real := float(digits)):
        return real
    return text


def tagged(tag: str, text: str) -> Scalar:
    """A value with a tag such as !!int. Under a tag that kubectl does not know, it is text."""
    name = tag.removeprefix(TAG)
    if name == "binary":
        try:
            return base64.b64decode(text.replace("\n", ""), validate=True).decode(errors="replace")
        except ValueError:
            raise Unreadable("this !!binary value is not base64; encode it, or remove the tag") from None
    if name not in _TAGGED_TYPES:
        return text
    value = plain(text)
    if type(value) not in _TAGGED_TYPES[name]:
        raise Unreadable(f"this value is no !!{name}; correct it, or remove the tag")
    return value


def key(value: object) -> str:
    """A key as the text that JSON needs, so that `on:` becomes "true" and `0x10:` becomes "16"."""
    match value:
        case str():
            return value
        case bool() | int():
            return str(value).lower()
        case float():
            return _float_key(value)
        case None:
            raise Unreadable("a key is empty or null; name it, or quote it")
        case _:
            raise Unreadable("a key is a map or a list; quote text that starts with { or [")


def _float_key(value: float) -> str:
    """As Go prints a 32-bit float: the fewest digits that tell it apart, with an exponent from a million up."""
    single = _single(value)
    if not math.isfinite(single):
        return {"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}[str(single)]
    shortest = next(text for digits in range(9) if _single(float(text := f"{single:.{digits}e}")) == single)
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest


def _single(value: float) -> float:
    try:
        return float(struct.unpack("=f", struct.pack("=f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)
