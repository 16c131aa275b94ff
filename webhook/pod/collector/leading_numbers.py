"""The number that begins a line such as `2: loss=1`. It may count steps, or name a rank, as under `srun --label`.

Steps go up, and start over only with a new epoch. Ranks take turns, so their numbers soon go down.
"""

from dataclasses import dataclass, field

from webhook.pod.collector.reports import Position
from webhook.pod.collector.series import Series

_MOST_RANKS = 16  # that get a series without being asked for
_RANKS_OF_A_NODE = 8  # more of them would not print in order for a whole epoch


@dataclass(slots=True)
class LineNumbers:
    """What one statement's numbers have shown so far."""

    are_ranks: bool | None = None  # None while they may be either
    last: int = 0
    epoch: float | None = None
    series: list[Series] = field(default_factory=list)  # one for each number, in case they prove to be ranks

    def note(self, number: int, value: float, at: Position) -> None:
        """Takes a report, while the numbers may be either. If it shows them to be ranks, it is not in `series`."""
        if number < self.last:
            self.are_ranks = at.epoch == self.epoch or self.last < _RANKS_OF_A_NODE
        elif series := series_of_rank(self.series, number):
            series.add(value, at)
        else:
            self.are_ranks = False
        self.last, self.epoch = number, at.epoch

    def start_attempt(self) -> None:
        self.last = 0
        for each in self.series:
            each.start_attempt()


def series_of_rank(known: list[Series], rank: int, wanted_turn: int = 0) -> Series | None:
    """The rank's series, which is added to `known` if it is new. None if there are too many."""
    turn = rank + 1
    for series in known:
        if series.turn == turn:
            return series
    if len(known) >= _MOST_RANKS and turn != wanted_turn:
        return None
    known.append(Series(turn=turn))
    return known[-1]
