"""Resource quantities such as 500m, 1G and 2Gi, as exact numbers."""

import functools
import math
import re
from fractions import Fraction
from typing import TypeAlias

Quantity: TypeAlias = str | int | float  # as written
Amount: TypeAlias = int | Fraction  # an int if it is whole

# The exponent is limited to two digits, which is more than Kubernetes can hold, so that 1e999999999 is never computed.
SYNTAX = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?[0-9]{1,2}))?"
MAX_LENGTH = 64

_QUANTITY = re.compile(f"([+-]?){SYNTAX}")
_NANO = 10**9
_SUFFIXES: dict[str | None, Fraction] = {
    None: Fraction(1),
    **{suffix: Fraction(1, 1000**power) for power, suffix in enumerate("mun", 1)},
    **{suffix: Fraction(1000**power) for power, suffix in enumerate("kMGTPE", 1)},
    **{f"{suffix}i": Fraction(1024**power) for power, suffix in enumerate("KMGTPE", 1)},
}


def parse(value: Quantity) -> Amount:
    """The amount, rounded away from zero to a billionth as Kubernetes does."""
    return _parse(str(value))


@functools.lru_cache(maxsize=1024)
def _parse(text: str) -> Amount:
    match = _QUANTITY.fullmatch(text.strip()) if len(text) <= MAX_LENGTH else None
    if not match:
        raise ValueError(f"{text[:MAX_LENGTH]!r} is not a quantity; write one like 2, 500m, 1G or 4Gi")
    sign, number, suffix, exponent = match.groups()
    amount = Fraction(number) * _SUFFIXES[suffix] * Fraction(10) ** int(exponent or 0)
    rounded = Fraction(math.ceil(amount * _NANO), _NANO) * (-1 if sign == "-" else 1)
    return int(rounded) if rounded.denominator == 1 else rounded
