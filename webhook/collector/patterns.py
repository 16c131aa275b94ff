"""A tenant's own regular expressions. One that is invalid or too slow is reported and set aside, never fatal."""

import re
import signal
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from webhook.collector import parse

# CPU time for each pattern on one read of at most 64 KiB, which a sound one gets through in milliseconds.
_BUDGET_SECONDS = 0.25
_STRIKES = 3


class Patterns:
    """For the main thread only, since it takes a signal to interrupt `re`."""

    def __init__(self, sources: Sequence[str], complain: Callable[[str], None]) -> None:
        self._complain = complain
        self._strikes: Counter[int] = Counter()
        self._usable: dict[int, re.Pattern[str]] = {}
        for index, source in enumerate(sources):
            try:
                self._usable[index] = _compile(source)
            except (re.error, ValueError, OverflowError, RecursionError) as error:
                complain(f"patterns[{index}] is ignored: {error}; correct it in the profile")
        signal.signal(signal.SIGVTALRM, _interrupt)

    def read(self, lines: bytes, names: Sequence[str]) -> parse.Values:
        if not self._usable:
            return parse.read_text(lines, names)
        values: parse.Values = {}
        any_name = re.compile("|".join(map(re.escape, names)))
        remaining = filter(any_name.search, parse.plain(lines).replace("\r", "\n").split("\n"))
        while (slow := self._match(remaining, names, values)) is not None:
            self._strikes[slow] += 1
            if self._strikes[slow] == _STRIKES:
                del self._usable[slow]
            fate = "is now ignored" if self._strikes[slow] == _STRIKES else "skipped a line"
            self._complain(f"patterns[{slow}] is too slow and {fate}; avoid nested repeats such as (a+)+")
        return values

    def _match(self, lines: Iterator[str], names: Sequence[str], values: parse.Values) -> int | None:
        """Add to `values` until the lines or the budget run out; then, which pattern was at work."""
        index = None
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, _BUDGET_SECONDS * len(self._usable))
            for line in lines:
                found: dict[int, tuple[str, float]] = {}  # by place, so that two patterns count one value once
                for index in self._usable:
                    found.update(_matches(self._usable[index], line, names))
                for _, (name, value) in sorted(found.items()):
                    values.setdefault(name, []).append(value)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except TimeoutError:
            return index
        return None


def _compile(source: str) -> re.Pattern[str]:
    pattern = re.compile(source)
    if pattern.groups < 2:
        raise ValueError("it needs two groups, the name and the value")
    return pattern


def _matches(pattern: re.Pattern[str], line: str, names: Sequence[str]) -> Iterator[tuple[int, tuple[str, float]]]:
    named = pattern.groupindex
    name_group = named.get("name", 2 if named.get("value") == 1 else 1)
    value_group = named.get("value", 1 if name_group == 2 else 2)
    for match in pattern.finditer(line):
        name = (match[name_group] or "").strip()
        if name in names and (value := parse.number(match[value_group])) is not None:
            yield match.start(value_group), (name, value)


def _interrupt(*_: object) -> NoReturn:
    raise TimeoutError
