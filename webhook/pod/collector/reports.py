"""A report is what every reader hands on: a value, the series it belongs to, and how far training had got."""

from enum import IntEnum
from typing import NamedTuple, Protocol


class Repeat(IntEnum):
    """Why a value may be one that was reported before, in which case it is not counted again."""

    NO = 0
    REDRAWN = 1  # its line is drawn over the one before, as a progress bar is
    REDRAWN_WITHIN_EPOCH = 2  # the same, but each epoch has a new bar, whose first value always counts
    BEST_SO_FAR = 3  # it follows the word "best", so it may be the lowest or highest value again


class Notation(IntEnum):
    """How a value was written, from least to most like a metric. A name means its series with the highest of these."""

    SETTING = 0  # Namespace(loss=1)
    SUMMARY = 1  # best loss: 1
    MAYBE_SETTING = 2  # alone on a line that may belong to a list of settings; becomes ASSIGNED once it has changed
    UNDER_HEADING = 3  # part of the name stands at the head of the line or the row
    SPACED = 4  # loss 1
    COLUMN = 5  # in a table
    ASSIGNED = 6  # loss=1


class SeriesKey(NamedTuple):
    """Identifies one of the series in which a wanted name was found."""

    name: str  # as it was asked for
    full_name: str  # such as "Val Acc", for "Acc"
    variant: str  # what qualifies the name, normalised: "val" for both "Val Acc" and "validation Acc"; or empty
    notation: Notation

    @classmethod
    def exact(cls, name: str) -> "SeriesKey":
        return cls(name, name, "", Notation.ASSIGNED)


class ReportSink(Protocol):
    def add(self, key: SeriesKey, value: float, step: int | None, epoch: float | None, repeat: Repeat, /) -> None:
        """Takes one report."""


class Discard:
    """A sink for a reading whose values are of no interest."""

    def add(self, *_: object) -> None:
        pass
