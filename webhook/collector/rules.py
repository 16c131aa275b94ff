"""The rules that stop a trainer early."""

import itertools
import json
import math
import operator
from dataclasses import dataclass
from typing import Any, Self

_COMPARISONS = {"greater": operator.gt, "less": operator.lt, "equal": operator.eq}


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    comparison: str
    bound: float
    start_step: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """A rule from the JSON of one `stopWhen` entry; ValueError if it is none."""
        try:
            entry = json.loads(text)
            rule = cls(entry["name"], entry["comparison"], float(entry["value"]), int(entry.get("startStep", 0)))
            if isinstance(rule.name, str) and rule.comparison in _COMPARISONS:
                return rule
        except (ValueError, KeyError, TypeError, OverflowError):
            pass
        example = '{"name": "loss", "comparison": "greater", "value": 10, "startStep": 5}'
        raise ValueError(f"{text!r} is not a rule such as {example}; the comparisons are {', '.join(_COMPARISONS)}")

    def first_breach(self, values: list[float], reported: int) -> dict[str, Any] | None:
        """The rule and the first of `values` that breaks it; the metric had `reported` values before these."""
        beyond = _COMPARISONS[self.comparison]
        if not math.isnan(sum(values)) and not any(map(beyond, values, itertools.repeat(self.bound))):
            return None  # the usual case, at a third of the loop's cost
        exempt = max(self.start_step - 1 - reported, 0)
        for step, value in enumerate(values[exempt:], reported + exempt + 1):
            if beyond(value, self.bound) or math.isnan(value):
                rule = {"name": self.name, "comparison": self.comparison, "value": self.bound}
                return rule | {"step": step, "observed": value}
        return None
