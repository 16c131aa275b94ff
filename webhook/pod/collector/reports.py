"""What every reader hands on: a value, where it came from, and how far training had got."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, Protocol

# Why a value may be one that was reported before.
REDRAWN = 1  # the line replaces the one before, so a value that it repeats is no new report
REDRAWN_WITHIN_EPOCH = 2  # the same, but a heading begins a new bar for each epoch
RECALLED = 3  # it follows the word "best", so the lowest or highest value so far is no new report


class Form(IntEnum):
    """How a value was written. A name's values in a lower form are passed over once it has some in a higher one."""

    SETTING = 0  # Namespace(loss=1)
    SUMMARY = 1  # best loss: 1
    OPENING = 2  # alone on a line that may belong to a list of settings; ASSIGNED once it has changed
    HEADED = 3  # part of the name stands at the head of the line or the row
    SPACED = 4  # loss 1
    COLUMN = 5
    ASSIGNED = 6  # loss=1


class Origin(NamedTuple):
    name: str  # as it was asked for
    full_name: str  # such as "Val Acc", for "Acc"
    variant: str  # the same for all full names that mean one series; empty if nothing qualifies the name
    form: Form

    @classmethod
    def exact(cls, name: str) -> "Origin":
        return cls(name, name, "", Form.ASSIGNED)


class Batch(NamedTuple):
    """Many values of one series, none of them redrawn."""

    origin: Origin
    values: list[float]
    position_of: Callable[[int], tuple[int | None, float | None]]  # the step and epoch of the value at an index


class Reports(Protocol):
    def add(self, origin: Origin, value: float, step: int | None, epoch: float | None, repeat: int) -> None:
        """`repeat` is 0, or one of the reasons above."""

    def add_all(self, batches: list[Batch]) -> bool:
        """The same as adding each value in turn, but faster. If their order could matter, adds none and is False."""
