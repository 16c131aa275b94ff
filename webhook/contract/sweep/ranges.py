"""The values that a variable can take: those of a list, or evenly spaced round numbers within a range.

The arithmetic is decimal, since a float's logarithm differs between platforms in its last digit.
"""

import itertools
from decimal import Context, Decimal, localcontext
from typing import NamedTuple, TypeAlias

_EXACT = Context(prec=120)  # enough for any sum or product of the numbers that a range may be given
_ROUNDED = Context(prec=34)


class Listed(NamedTuple):
    values: tuple[str, ...]  # exactly as they were typed

    @property
    def size(self) -> int:
        return len(self.values)

    def value(self, level: int) -> str:
        return self.values[level]


class Stepped(NamedTuple):
    low: Decimal
    step: Decimal
    size: int

    def value(self, level: int) -> str:
        return f"{_EXACT.normalize(_EXACT.fma(level, self.step, self.low)):f}"


class Logarithmic(NamedTuple):
    low: Decimal
    high: Decimal
    step: Decimal  # of the natural logarithm
    digits: int
    size: int

    def value(self, level: int) -> str:
        with localcontext(_ROUNDED):
            exact = self.low * (level * self.step).exp()
            number = min(max(Context(self.digits).plus(exact), self.low), self.high).normalize()
        return f"{number:e}" if number.adjusted() < -4 else f"{number:f}"


Axis: TypeAlias = Listed | Stepped | Logarithmic


def stepped(low: Decimal, high: Decimal, step: Decimal) -> Stepped:
    with localcontext(_EXACT):
        return Stepped(low, step, int((high - low) // step) + 1)


def plain(low: Decimal, high: Decimal, least: int) -> Stepped:
    """The range in steps of the largest power of ten that gives more than `least` values."""
    with localcontext(_EXACT):
        step = Decimal(1).scaleb(((high - low) / (least + 1)).adjusted())
        return stepped((low / step).to_integral_value("ROUND_CEILING") * step, high, step)


def logarithmic(low: Decimal, high: Decimal, least: int) -> Logarithmic:
    """The range with the fewest digits, from three up, that tell more than `least` evenly spaced values apart."""
    with localcontext(_ROUNDED):
        span = (high / low).ln()
        # Numbers with this many digits lie at most this far apart, relative to their size.
        gaps = ((digits, Decimal("1.01").scaleb(1 - digits)) for digits in itertools.count(3))
        digits, steps = next((digits, int(span / gap)) for digits, gap in gaps if span / gap >= least)
        return Logarithmic(low, high, span / steps, digits, steps + 1)
