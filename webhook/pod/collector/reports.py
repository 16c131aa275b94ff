"""A report is what every reader hands on: a value, the statement that printed it, and how far training had got."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

# Words of a statement's wording that say which positions its own line has.
STEP, EPOCH, COUNTER, BATCH, BAR = "step", "epoch", "counter", "batch", "bar"
BRACKETED = "bracketed"  # in the wording of the 2 of `1 (2)`, if that may be a mean or a spread


class Repeat(IntEnum):
    """Why a value may be one that was reported before, in which case it is not counted again."""

    NO = 0
    REDRAWN = 1  # its line is drawn over the one before, as a progress bar is
    REDRAWN_WITHIN_EPOCH = 2  # the same, but each epoch has a new bar, whose first value always counts


class Notation(IntEnum):
    """How a value was written, from least to most like a metric."""

    SETTING = 0  # Namespace(loss=1)
    SUMMARY = 1  # best loss: 1
    MAYBE_SETTING = 2  # alone on a line that may belong to a list of settings; becomes ASSIGNED once it has changed
    UNDER_HEADING = 3  # part of the name stands at the head of the line or the row
    SPACED = 4  # loss 1
    COLUMN = 5  # in a table
    ASSIGNED = 6  # loss=1


class StatementKey(NamedTuple):
    """Identifies one of the print statements in which a wanted name was found."""

    name: str  # as it was asked for
    full_name: str  # such as "Val Acc", for "Acc"
    variant: str  # what qualifies the name, normalised: "val" for both "Val Acc" and "validation Acc"; or empty
    notation: Notation
    wording: str = ""  # the words that tell its lines from others, sorted; see readers/wording.py
    neighbours: str = ""  # the names of all values in its line
    is_running_mean: bool = False  # the value is the mean so far, of a pass whose batches the line counts
    counts_evaluation: bool = False  # the line counts something of an evaluation, as `Test: [3/78]` does

    @classmethod
    def exact(cls, name: str, wording: str = "") -> "StatementKey":
        return cls(name, name, "", Notation.ASSIGNED, wording)


@dataclass(slots=True)
class Position:
    """How far training had got at a line. The epoch and the fold may come from a line above."""

    step: int | None = None
    epoch: float | None = None
    counts: tuple[int, ...] = ()  # all that the line counts besides epochs, the step too, the coarsest first
    fraction: tuple[int, int] | None = None  # its last counter of the form 3/78
    fold: int | None = None
    repeat: Repeat = Repeat.NO
    is_rounded: bool = False  # its epoch has decimals, so the next report may well have the same
    leading_number: int | None = None  # the 2 of `2: loss=1`, on a line with no other position; see leading_numbers.py


class ReportSink(Protocol):
    def add(self, key: StatementKey, value: float, at: Position, /) -> None:
        """Takes one report."""

    def purge(self, key: StatementKey, step: int, /) -> None:
        """Withdraws the statement's reports from this step on."""


class Discard:
    """A sink for a reading whose values are of no interest."""

    def add(self, *_: object) -> None:
        pass

    def purge(self, *_: object) -> None:
        pass
