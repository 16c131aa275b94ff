"""What an unquoted YAML word means to kubectl, whose parser follows neither YAML 1.1 nor 1.2.

0644 is octal, yes is true and 1e-3 is a number, while 12:30 and 2024-01-01 are text.
"""

import math
import re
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
_TAGGED_TYPES = {f"{TAG}int": (int,), f"{TAG}float": (int, float), f"{TAG}bool": (bool,)}


def plain(text: str) -> Scalar:
    """The value of a word with no quotes and no tag."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or text.startswith("._"):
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
    """The value of a word after !!str, !!int, !!float or !!bool. Any other tag is refused."""
    if tag == f"{TAG}str":
        return text
    if tag not in _TAGGED_TYPES:
        raise Unreadable("this value starts with a tag that is not supported; remove the tag, or quote the text")
    value = plain(text)
    if type(value) not in _TAGGED_TYPES[tag]:
        raise Unreadable(f"this value is no !!{tag.removeprefix(TAG)}; correct it, or remove the tag")
    return value


def key(value: Scalar) -> str:
    """A key as the text that JSON needs: `8080:` becomes "8080" and, as in kubectl, `on:` becomes "true"."""
    if value is None:
        raise Unreadable("a key is empty or null; name it, or quote it")
    if isinstance(value, float):
        raise Unreadable("a key is a decimal number, whose digits kubectl would change; quote it")
    return value if isinstance(value, str) else str(value).lower()
