"""All that is kept of one metric, in constant space."""

import math
from dataclasses import dataclass, field

_MOST_SAMPLES = 31  # and the last value makes 32


@dataclass(slots=True)
class Series:
    count: int = 0
    last: float = math.nan
    lowest: float = math.inf
    highest: float = -math.inf
    stride: int = 1
    samples: list[float] = field(default_factory=list)  # the first value, and every `stride`th after it

    def extend(self, values: list[float]) -> None:
        # No comparison with NaN holds, so min and max pass over it as long as it does not come first.
        self.lowest = min([self.lowest, *values])
        self.highest = max([self.highest, *values])
        self.samples += values[-self.count % self.stride :: self.stride]
        while len(self.samples) > _MOST_SAMPLES:
            self.samples, self.stride = self.samples[::2], self.stride * 2
        self.count += len(values)
        self.last = values[-1]

    def bounds(self) -> tuple[float, float]:
        return (self.lowest, self.highest) if self.lowest <= self.highest else (math.nan, math.nan)

    def curve(self, most: int) -> list[float]:
        return spread(self.samples if (self.count - 1) % self.stride == 0 else [*self.samples, self.last], most)


def spread(values: list[float], most: int) -> list[float]:
    """At most `most` of the values, evenly spread from the first to the last; `most` is at least two."""
    if len(values) <= most:
        return values
    return [values[round(index * (len(values) - 1) / (most - 1))] for index in range(most)]
