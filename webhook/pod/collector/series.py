"""One series of values, summed up in constant space."""

import math
from dataclasses import dataclass, field

from webhook.contract.curve import Metric
from webhook.pod.collector.reports import Notation
from webhook.pod.collector.rewrites import RewriteFilter

_MOST_SAMPLES = 31  # and the last value makes 32
_MOST_BESTS = 64


@dataclass(slots=True)
class Series:
    full_name: str = ""
    variant: str = ""
    notation: Notation = Notation.ASSIGNED
    count: int = 0
    earlier_count: int = 0  # how many of them came from earlier attempts
    last: float = math.nan
    step: int | None = None
    epoch: float | None = None
    lowest: float = math.inf
    highest: float = -math.inf
    stride: int = 1
    # The first value and every `stride`th after it, each with its step and epoch.
    samples: list[tuple[float, int | None, float | None]] = field(default_factory=list)
    bests: list[tuple[int, float]] = field(default_factory=list)  # the number and value of each new best report
    rewrites: RewriteFilter = field(default_factory=RewriteFilter)  # used only for a metrics file

    @property
    def has_changed(self) -> bool:
        return self.lowest != self.highest or self.last != self.lowest

    def add(self, value: float, step: int | None, epoch: float | None) -> None:
        # No comparison with NaN holds, so it is neither lowest nor highest.
        if value < self.lowest:
            self.lowest = value
        if value > self.highest:
            self.highest = value
        if step is not None:
            self.step = step
        if not self.count % self.stride:
            self.samples.append((value, self.step, epoch))
            if len(self.samples) > _MOST_SAMPLES:
                self.samples, self.stride = self.samples[::2], self.stride * 2
        self.count += 1
        self.last, self.epoch = value, epoch

    def note_best(self, *, lower_is_better: bool) -> None:
        """Records the last report in `bests`, if it is a new best.

        When the list is full, it drops the entry whose two neighbours have the closest report numbers, as a ratio.
        So early reports keep more detail than late ones.
        """
        best = self.lowest if lower_is_better else self.highest
        if self.last == best and (not self.bests or best != self.bests[-1][1]):
            self.bests.append((self.count, best))
            if len(self.bests) > _MOST_BESTS:
                numbers = [number for number, _ in self.bests]
                del self.bests[min(range(1, _MOST_BESTS), key=lambda at: numbers[at + 1] / numbers[at - 1])]

    def summary(self) -> Metric:
        """The figures, and a curve from the first value to the last, rounded to five digits."""
        lowest, highest = (self.lowest, self.highest) if self.lowest <= self.highest else (math.nan, math.nan)
        points, numbers = list(self.samples), list(range(1, self.count + 1, self.stride))
        if numbers[-1] != self.count:
            points.append((self.last, self.step, self.epoch))
            numbers.append(self.count)
        curve = [float(f"{value:.5g}") for value, _, _ in points]
        steps = _as_axis([step for _, step, _ in points]) or _as_axis([epoch for _, _, epoch in points])
        return Metric(self.last, lowest, highest, self.count, curve, steps or list(numbers))


def _as_axis(positions: list[float | None]) -> list[float]:
    """The positions if every point has one and they rise; otherwise empty.

    The last may go back, since a trainer may end by evaluating its best checkpoint.
    """
    known = [each if each % 1 else int(each) for each in positions if each is not None]
    rises = known[:-1] == sorted(known[:-1]) and (len(set(known)) > 1 or len(known) == 1)
    return known if rises and len(known) == len(positions) else []
