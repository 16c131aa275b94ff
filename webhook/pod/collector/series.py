"""One series of values, summed up in constant space."""

import math
from dataclasses import dataclass, field

from webhook.contract import curve
from webhook.contract.curve import Metric, Point
from webhook.pod.collector.reports import Notation
from webhook.pod.collector.rewrites import RewriteFilter

_THINNED_AT = 3 * curve.MOST_POINTS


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
    points: list[Point] = field(default_factory=list)  # of this attempt
    earlier: Metric | None = None  # the attempts before it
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
        self.count += 1
        self.last, self.epoch = value, epoch
        self.points.append(Point(self.count - self.earlier_count, value, epoch, self.step))
        if len(self.points) >= _THINNED_AT:
            self.points = curve.thin(self.points)

    def start_attempt(self) -> None:
        if self.points:
            self.earlier, self.earlier_count, self.points, self.step = self.summary(), self.count, [], None

    def summary(self) -> Metric:
        """The figures and the curve of all attempts, joined. There must have been a report."""
        if not self.earlier:
            return curve.metric_of(self.points)
        return curve.join(self.earlier, curve.metric_of(self.points)) if self.points else self.earlier
