"""Some loggers write their whole file again after each epoch. This keeps its old reports from counting twice.

It compares values and not bytes, since a logger may add a column to every row.
"""

from dataclasses import dataclass, field

_Report = tuple[float, int | None, float | None]  # a value, its step and its epoch


@dataclass(slots=True)
class RewriteFilter:
    known_count: int = 0  # how many reports the file has held
    read_count: int = 0  # how many were read since the file last started over
    samples: dict[int, _Report] = field(default_factory=dict)  # by index: all early reports, fewer later ones
    last: _Report | None = None

    def is_new(self, report: _Report) -> bool:
        """Takes the file's next report. False if it is the one that the file held at that index before."""
        index = self.read_count
        self.read_count += 1
        if index < self.known_count:
            before = self.last if self.read_count == self.known_count else self.samples.get(index)
            if before is None or repr(before) == repr(report):  # as text, a NaN equals itself
                return False
            self.samples = {at: each for at, each in self.samples.items() if at < index}
        if not index % _stride_at(index):
            self.samples[index] = report
        self.known_count, self.last = self.read_count, report
        return True


def _stride_at(index: int) -> int:
    """The distance between samples, which doubles whenever the index does."""
    return 1 << max(index.bit_length() - 4, 0)
