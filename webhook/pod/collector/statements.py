"""A print statement's reports, sorted into series whose position only moves forward.

A position that comes again with another value is another process's turn. One that goes back to the start begins another
run, as of a second fold. One that goes back less far is a resume from a checkpoint, and the series goes on.
"""

import math
from dataclasses import dataclass, field

from webhook.contract import curve
from webhook.pod.collector import passes
from webhook.pod.collector.leading_numbers import LeadingNumbers
from webhook.pod.collector.reports import BAR, BATCH, COUNTER, EPOCH, STEP, Notation, Position, Repeat, StatementKey
from webhook.pod.collector.rewrites import RewriteFilter
from webhook.pod.collector.series import Series

MOST_TURNS = 8  # the GPUs of a node
_MOST_SERIES = 16
_POINTS_OF_PAST_RUN = 16

_Order = tuple[float, tuple[int, ...]]


@dataclass(slots=True)
class Statement:
    full_name: str = ""
    variant: str = ""
    notation: Notation = Notation.ASSIGNED
    wording: str = ""
    series: list[Series] = field(default_factory=lambda: [Series()])  # those of the current run come last
    start: _Order | None = None  # where the current run began
    fold: int | None = None
    outline: tuple[str, int] = ("", 0)  # of the run's first line: its other names, and the 78 of 3/78
    is_coarse: bool = False  # it prints many values at each position, such as one for each batch of an epoch
    held: tuple[float, Position] | None = None  # an old report that came again: a recap, unless more follow
    is_copy: bool = True  # each of its values so far repeated one of another statement
    lent: int = 0  # how many of its reports went to another statement's series; see recaps.host_of
    borrowed: int = 0  # how many of the latest reports in its series came that way
    rewrites: RewriteFilter = field(default_factory=RewriteFilter)  # used only for a metrics file
    numbers: LeadingNumbers = field(default_factory=LeadingNumbers)

    @property
    def count(self) -> int:
        return sum(each.count for each in self.series)

    @property
    def earlier_count(self) -> int:
        return sum(each.earlier_count for each in self.series)

    @property
    def distinct_series(self) -> list[Series]:
        """Its series, of which one stands for all where they are those of ranks that agree."""
        return self.series[:1] if self.numbers.are_ranks and self.numbers.agree else self.series

    @property
    def has_changed(self) -> bool:
        return len(self.series) > 1 or self.series[0].has_changed

    @property
    def is_metric(self) -> bool:
        """Whether it is known to print no setting."""
        return self.notation > Notation.MAYBE_SETTING or self.has_changed

    @property
    def is_of_epochs(self) -> bool:
        """Whether it prints one value for each epoch."""
        return self._has(EPOCH) and not self._has(STEP, COUNTER, BATCH, BAR) and not self.is_coarse

    def start_attempt(self) -> None:
        self.held, self.borrowed = None, 0
        self.numbers.start_attempt()
        for each in self.series:
            each.start_attempt()

    def has_printed(self, value: float) -> bool:
        """Whether one of the values that are still kept is this one, perhaps with more or fewer digits."""
        return any(is_same_number(value, point.value) for each in self.series for point in reversed(each.points))

    def simply_goes_on(self, value: float, at: Position) -> bool:
        """A quick test for nearly every report: that it is the next of the latest series. See `series_for`."""
        series = self.series[-1]
        if at.epoch != series.epoch or at.fold != self.fold or series.turn > 1 or series.current_pass or self.held:
            return False
        if at.leading_number is not None and self.numbers.are_ranks is not False:
            return False
        if at.repeat:
            return value < series.last or value > series.last
        return at.counts > (series.counts or ()) if at.counts else self.is_coarse or EPOCH not in self.wording

    def goes_back(self, at: Position) -> bool:
        return all(each.counts is not None and _order(at) < _order_of(each) for each in self._turns())

    def series_for(self, key: StatementKey, value: float, at: Position, kept_run: int, kept_turn: int) -> Series | None:
        """The series that the report belongs to; None if it is no new report.

        `kept_run` and `kept_turn` are those that the name asks for, or 0. That series is kept whole.
        """
        if at.leading_number is not None and self._is_rank(at.leading_number, value, at, kept_turn):
            return self.numbers.series_for(self.series, at.leading_number, value, kept_turn)
        turns, held, self.held = self._turns(), self.held, None
        first, fold_before, self.fold = turns[0], self.fold, at.fold
        if first.counts is None or self.start is None:
            if self.start is None:
                self.start, self.outline = _order(at), _outline(key, at)
            return first
        if self.start == (-1, ()):
            self.start = _order(at)
        if fold_before not in (None, at.fold):
            return self._start_run(key, at, kept_run)
        if at.repeat and _is_redrawn(first, value, at):
            return None
        if ahead := next((each for each in turns if self._moves_on(each, key, at)), None):
            return ahead
        if any(_order(at) == _order_of(each) for each in turns):
            return self._next_turn(turns, value, at)
        if not held and any(_is_at(point, at) and point.value == value for point in first.points):
            self.held = value, at
            return None
        since = held[1] if held else at
        series = self._start_run(key, since, kept_run) if self._starts_over(first, key, since) else first
        if held:
            series.add(*held)
        return series

    def _is_rank(self, leading_number: int, value: float, at: Position, kept_turn: int) -> bool:
        """Whether the number names a rank. Once that is known, each rank's series takes the place of the joint one."""
        if (numbers := self.numbers).are_ranks is None:
            if kept_turn:
                numbers.are_ranks, numbers.agree = True, False
            else:
                numbers.decide(leading_number, value, at)
            if numbers.are_ranks:
                self.series, numbers.series = numbers.series, []
        return bool(numbers.are_ranks)

    def _turns(self) -> list[Series]:
        return self.series[-self.series[-1].turn :]

    def _has(self, *words: str) -> bool:
        return not set(words).isdisjoint(self.wording.split())

    def _moves_on(self, series: Series, key: StatementKey, at: Position) -> bool:
        if series.counts is None or _order(at) > _order_of(series) or passes.starts_pass(series, key, at):
            return True
        if _order(at) == _order_of(series):
            is_exact = at.counts or (self._has(EPOCH) and not at.is_rounded)
            return self.is_coarse or bool(at.repeat) or self._has(BAR) or not is_exact
        if self._has(EPOCH):
            return bool(at.repeat) and at.epoch == series.epoch
        # An epoch from a line above may be no more than a remark, and batches start over in every epoch.
        if at.epoch != series.epoch:
            return at.counts > series.counts
        return bool(at.repeat) or (self._has(BATCH) and at.counts < series.counts)

    def _starts_over(self, series: Series, key: StatementKey, at: Position) -> bool:
        assert self.start
        if _outline(key, at) != self.outline:  # a resumed run would print what it did before
            return True
        if at.epoch == series.epoch and not self._has(EPOCH):
            return at.counts <= self.start[1]
        return _order(at) <= self.start or (_order(at)[0] <= self.start[0] and at.epoch != series.epoch)

    def _next_turn(self, turns: list[Series], value: float, at: Position) -> Series | None:
        first, *others = turns
        if not others and _repeats_last(first, value):
            return None
        if len(turns) < MOST_TURNS:
            self.series.append(Series(first.run, len(turns) + 1))
            return self.series[-1]
        if self._has(STEP, COUNTER) or any(each.count > 1 for each in others):
            return None
        self.is_coarse = True
        del self.series[-len(others) :]
        for each in others:
            first.add(each.last, at)
        return first

    def _start_run(self, key: StatementKey, at: Position, kept_run: int) -> Series:
        run = self.series[-1].run
        if run != kept_run and len(self.series) >= _MOST_SERIES:
            self.series = [each for each in self.series if each.run != run]
        for each in self.series:
            if each.run == run != kept_run and each.points:
                each.kept = curve.thin(each.points, _POINTS_OF_PAST_RUN)
        self.start, self.outline = _order(at), _outline(key, at)
        self.series.append(Series(run + 1))
        return self.series[-1]


def is_same_number(one: float, other: float) -> bool:
    """Whether two values are equal, or one is the other rounded to three digits or more."""
    if one == other or not math.isclose(one, other, rel_tol=0.005):
        return one == other
    return any(float(f"{a:.{digits}g}") == b for a, b in ((one, other), (other, one)) for digits in range(3, 10))


def _repeats_last(series: Series, value: float) -> bool:
    return value == series.last or (math.isnan(value) and math.isnan(series.last))


def _is_redrawn(series: Series, value: float, at: Position) -> bool:
    return _repeats_last(series, value) and (at.repeat == Repeat.REDRAWN or at.epoch == series.epoch)


def _outline(key: StatementKey, at: Position) -> tuple[str, int]:
    return key.neighbours, at.fraction[1] if at.fraction else 0


def _order(at: Position) -> _Order:
    return -1 if at.epoch is None else at.epoch, at.counts


def _order_of(series: Series) -> _Order:
    return -1 if series.epoch is None else series.epoch, series.counts or ()


def _is_at(point: curve.Point, at: Position) -> bool:
    return point.epoch == at.epoch if at.step is None else point.step == at.step
