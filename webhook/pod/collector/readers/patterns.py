"""A tenant's own regular expressions. One that is invalid or too slow is reported and set aside, never fatal."""

import functools
import re
import signal
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from webhook.pod.collector.diagnostics import Diagnostics
from webhook.pod.collector.readers import lines, wording
from webhook.pod.collector.readers.lines import ReaderContext
from webhook.pod.collector.readers.numbers import number
from webhook.pod.collector.reports import ReportSink, StatementKey

# CPU time for each pattern on one read of at most 64 KiB, which a normal pattern gets through in milliseconds.
_BUDGET_SECONDS = 0.25
_STRIKES = 3

Patterns = dict[int, re.Pattern[str]]  # by their place in the list
_Found = list[tuple[str, float]]


def compiled(sources: Sequence[str], add_problem: Callable[[str], None]) -> Patterns:
    """The patterns that are valid. Each of the others is reported as a problem."""
    usable = {}
    for index, source in enumerate(sources):
        try:
            usable[index] = _compile(source)
        except (re.error, ValueError, OverflowError, RecursionError) as error:
            add_problem(f"patterns[{index}] is ignored: {error}; correct it")
    return usable


class PatternReader:
    """Reads lines with the patterns. For the main thread only, since it takes a signal to interrupt `re`."""

    def __init__(
        self,
        names: Sequence[str],
        context: ReaderContext,
        sink: ReportSink,
        diagnostics: Diagnostics,
        patterns: Patterns,
        add_problem: Callable[[str], None],
    ) -> None:
        self._context, self._sink, self._diagnostics = context, sink, diagnostics
        self._patterns, self._add_problem = patterns, add_problem
        self._names = set(names)
        self._mention = lines.mentions(names)
        self._strikes: Counter[int] = Counter()
        self._position_spans = functools.lru_cache(maxsize=16)(lines.position_spans)

    def read(self, data: bytes) -> None:
        clean = lines.cleaned(data, self._context)
        texts = lines.split(clean)
        for line, shape, found in zip(texts, lines.shapes(clean), self.matches_in(texts), strict=True):
            if self._mention.search(line):
                spans = self._position_spans(shape)
                at = lines.position(line, spans, self._context)
                words = wording.joined(lines.words_of_position(line, spans))
                for name, value in found:
                    if name in self._names:
                        self._sink.add(StatementKey.exact(name, words), value, at)
            if self._diagnostics.should_inspect(line):
                self._diagnostics.note_line(line, [name for name, _ in found])
            self._context.after_values = bool(found)

    def matches_in(self, texts: list[str]) -> list[_Found]:
        """The names and values in each line. With no names asked for, every line is tried."""
        found: list[_Found] = [[] for _ in texts]
        remaining = (each for each in enumerate(texts) if not self._names or self._mention.search(each[1]))
        while self._patterns and (slow := self._match(remaining, found)) is not None:
            self._strikes[slow] += 1
            if self._strikes[slow] == _STRIKES:
                del self._patterns[slow]
            fate = "is now ignored" if self._strikes[slow] == _STRIKES else "skipped a line"
            self._add_problem(f"patterns[{slow}] is too slow and {fate}; avoid nested repeats such as (a+)+")
        return found

    def _match(self, remaining: Iterator[tuple[int, str]], found: list[_Found]) -> int | None:
        """Fills `found` from the remaining lines. If time runs out, returns the running pattern's index."""
        index = None
        signal.signal(signal.SIGVTALRM, _interrupt)
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, _BUDGET_SECONDS * len(self._patterns))
            for place, line in remaining:
                values: dict[int, tuple[str, float]] = {}  # by column, so that two patterns count one value once
                for index in self._patterns:
                    values.update(_matches(self._patterns[index], line.removeprefix("\r")))
                found[place] = [each for _, each in sorted(values.items())]
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except TimeoutError:
            return index
        return None


def _compile(source: str) -> re.Pattern[str]:
    pattern = re.compile(source)
    if pattern.groups < 2:
        raise ValueError("it needs two groups, the name and the value")
    return pattern


def _matches(pattern: re.Pattern[str], line: str) -> Iterator[tuple[int, tuple[str, float]]]:
    named = pattern.groupindex
    name_group = named.get("name", 2 if named.get("value") == 1 else 1)
    value_group = named.get("value", 1 if name_group == 2 else 2)
    for match in pattern.finditer(line):
        name = (match[name_group] or "").strip()
        if name and (value := number(match[value_group])) is not None:
            yield match.start(value_group), (name, value)


def _interrupt(*_: object) -> NoReturn:
    raise TimeoutError
