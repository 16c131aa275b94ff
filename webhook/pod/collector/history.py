"""Tells the reports in a file that was written again from those that it held before.

It compares values and not bytes, since a logger may add a column to every row.
"""

from dataclasses import dataclass, field

from webhook.pod.collector.reports import Batch

_Report = tuple[float, int | None, float | None]  # a value, its step and its epoch


@dataclass(slots=True)
class History:
    known: int = 0  # reports that the file has held
    passed: int = 0  # reports read since it was last begun
    samples: dict[int, _Report] = field(default_factory=dict)  # each early report, and ever fewer of the later ones
    last: _Report | None = None

    def is_new(self, report: _Report) -> bool:
        index = self.passed
        self.passed += 1
        if index < self.known:
            before = self.last if self.passed == self.known else self.samples.get(index)
            if before is None or repr(before) == repr(report):  # as text, a NaN equals itself
                return False
            self.samples = {at: each for at, each in self.samples.items() if at < index}
        if not index % _stride_at(index):
            self.samples[index] = report
        self.known, self.last = self.passed, report
        return True

    def add_all(self, batch: Batch) -> None:
        """For reports that come after all that are known."""
        first, index = self.known, self.known + -self.known % _stride_at(self.known)
        self.known = self.passed = first + len(batch.values)
        while index < self.known:
            self.samples[index] = (batch.values[index - first], *batch.position_of(index - first))
            index += _stride_at(index)
        self.last = (batch.values[-1], *batch.position_of(-1))


def _stride_at(index: int) -> int:
    return 1 << max(index.bit_length() - 4, 0)
