"""One series of values, summed up in constant space."""

import math
from dataclasses import dataclass, field

from webhook.contract import curve
from webhook.contract.curve import Metric, Point
from webhook.pod.collector.reports import Position

_THINNED_AT = 4 * curve.MOST_POINTS
_NEARLY = 0.8  # the share of a pass after which its running mean is shown


@dataclass(slots=True)
class Pass:
    """For a series that reports during each pass over the data: how far the current one has got."""

    batch: int
    is_certain: bool  # or else the counter may be one of epochs, and each report a result
    last_batch: int | None = None  # of the pass before
    is_open: bool = False  # its latest value is no result yet


@dataclass(slots=True)
class Series:
    run: int = 1  # goes up when its statement starts over, as for another fold
    turn: int = 1  # its place among those that report at the same position, as ranks do
    count: int = 0
    earlier_count: int = 0  # how many of them came from earlier attempts
    last: float = math.nan
    step: int | None = None
    epoch: float | None = None
    counts: tuple[int, ...] | None = None  # as in Position; None before an attempt's first report
    has_changed: bool = False
    kept: list[Point] = field(default_factory=list)  # of this attempt; see `points`
    # The lowest and highest value kept since the last multiple of `stretch` reports. Thinning drops those in between.
    stretch: int = 1
    low: float = math.inf
    high: float = -math.inf
    earlier: Metric | None = None  # the attempts before it
    current_pass: Pass | None = None

    @property
    def points(self) -> list[Point]:
        """What is kept of this attempt's reports, which includes the latest."""
        if self.kept and self.kept[-1].number < (number := self.count - self.earlier_count):
            self.kept.append(Point(number, self.last, self.epoch, self.step))
        return self.kept

    def add(self, value: float, at: Position) -> None:
        """Adds a report that `take_back` can undo."""
        self.kept, self.low, self.high = self.points, math.inf, -math.inf
        self.add_for_good(value, at)

    def add_for_good(self, value: float, at: Position) -> None:
        if not self.has_changed and value != self.last:
            self.has_changed = self.count > 0 or math.isnan(value)
        if at.step is not None:
            self.step = at.step
        before = self.count - self.earlier_count
        self.count += 1
        self.last, self.epoch, self.counts = value, at.epoch, at.counts
        if not before % self.stretch:
            self.low, self.high = math.inf, -math.inf
        elif self.low <= value <= self.high:
            return
        self.low, self.high = min(self.low, value), max(self.high, value)
        if len(self.kept) >= _THINNED_AT:
            self.kept, self.stretch = curve.thin(self.kept), 1 << (before // curve.MOST_POINTS).bit_length()
        self.kept.append(Point(before + 1, value, at.epoch, self.step))

    def take_back(self, reports: int) -> None:
        """Forgets the latest reports."""
        if reports:
            self.kept = [point for point in self.points if point.number <= self.count - self.earlier_count - reports]
            self.count -= reports
            self.last = self.kept[-1].value if self.kept else self.last

    def keep_only_last(self) -> None:
        """Makes the latest report the only one of this attempt."""
        self.kept, self.count, self.stretch = [self.points[-1]._replace(number=1)], self.earlier_count + 1, 1

    def start_attempt(self) -> None:
        if self.points:
            self.earlier, self.earlier_count = self.summary(), self.count
        self.kept, self.stretch, self.step, self.counts, self.current_pass = [], 1, None, None, None

    def purge(self, step: int) -> None:
        """Withdraws the reports from this step on. There must have been a report."""
        kept = [point for point in curve.points_of(self.summary()) if point.step is None or point.step < step]
        self.start_attempt()
        self.earlier = curve.metric_of(kept) if kept else None
        self.count = self.earlier_count = kept[-1].number if kept else 0

    def summary(self) -> Metric:
        """The figures and the curve of all attempts, joined. There must have been a report."""
        points, now = self.points, self.current_pass
        is_early_in_pass = now and now.is_open and (now.last_batch is None or now.batch < _NEARLY * now.last_batch)
        if is_early_in_pass and (len(points) > 1 or self.earlier):
            points = points[:-1]
        if not self.earlier:
            return curve.metric_of(points)
        return curve.join(self.earlier, curve.metric_of(points)) if points else self.earlier
