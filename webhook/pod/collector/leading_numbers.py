"""The number that begins a line such as `2: loss=1`. It may count steps, or name a rank, as under `srun --label`.

A count rises steadily, and falls back only for a resume, an epoch or a fold. Ranks take turns, so theirs soon falls.
"""

from dataclasses import dataclass, field

from webhook.pod.collector.reports import Position
from webhook.pod.collector.series import Series

_MOST_SERIES = 16  # a rank past these gets one only if a name asks for it
_STEADY_RISES = 4  # ranks that print in any order seldom rise this often in a row
_MOST_RANKS_IN_ORDER = 64


@dataclass(slots=True)
class LeadingNumbers:
    """What one statement's leading numbers have shown so far."""

    are_ranks: bool | None = None  # None while undecided
    agree: bool = True  # every number has had the same values, as ranks have for a metric that they average
    last: int = -1
    rises: int = 0  # how often in a row the number has gone up
    period: tuple[float | None, int | None] = (None, None)  # the last line's epoch and fold
    series: list[Series] = field(default_factory=list)  # one for each number, while undecided

    def decide(self, number: int, value: float, at: Position) -> None:
        """Decides whether the numbers are ranks, and keeps the value while that is undecided."""
        if number < self.last and self.period == (at.epoch, at.fold):
            were_ranks_in_order = number == 0 and self.last == self.rises
            if self.rises < _STEADY_RISES or were_ranks_in_order:
                self.are_ranks = True
                return
        self.rises = self.rises + 1 if 0 <= self.last < number else 0
        self.last, self.period = number, (at.epoch, at.fold)
        if self.rises >= _MOST_RANKS_IN_ORDER:
            self.are_ranks, self.series = False, []
        elif series := self.series_for(self.series, number, value):
            series.add(value, at)

    def series_for(self, known: list[Series], rank: int, value: float, wanted_turn: int = 0) -> Series | None:
        """The series for the rank's next value, which is added to `known` if it is new. None if there are too many."""
        turn = rank + 1
        own = next((each for each in known if each.turn == turn), None)
        if own is None and (len(known) < _MOST_SERIES or turn == wanted_turn):
            known.append(own := Series(turn=turn))
        if own and self.agree:
            self.agree = all(_is_in_step(each, own.count, value) for each in known)
        return own

    def start_attempt(self) -> None:
        self.last = -1
        for each in self.series:
            each.start_attempt()


def _is_in_step(series: Series, count: int, value: float) -> bool:
    """Whether a series agrees with a rank that has had `count` values, and now prints this one."""
    return series.count == count or (series.count == count + 1 and series.last == value)
