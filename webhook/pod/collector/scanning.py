"""For `trialhook scan`: finds every series in a saved log. It reads once for the names, then as a collector would."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from webhook.contract.collector import Arguments, is_metric_name
from webhook.contract.curve import Metric
from webhook.contract.result import Result
from webhook.pod.collector.aggregator import Aggregator
from webhook.pod.collector.collect import Collector
from webhook.pod.collector.diagnostics import Diagnostics
from webhook.pod.collector.readers import json_lines, lines, patterns, tensorboard, text
from webhook.pod.collector.readers.lines import STEP_NAMES, ReaderContext
from webhook.pod.collector.readers.naming import FILLER
from webhook.pod.collector.reports import Discard, Notation
from webhook.pod.collector.selection import name_to_ask
from webhook.pod.collector.series import Series
from webhook.pod.collector.tail import LineCursor, Tail

MOST_NAMES = 300
_MOST_SHAPES = 20_000


class ScanResult(NamedTuple):
    result: Result
    suggested: list[str]  # the names for the annotation
    is_truncated: bool = False  # there were more names than were tried


def scan(arguments: Arguments, scratch: Path) -> ScanResult:
    """The series of `arguments.metrics`. If none is named, every series, each under a name that selects only it."""
    if arguments.metrics:
        result = _collect(arguments, scratch).result()
        return ScanResult(result, list(result.metrics))
    counted = Counter(filter(is_metric_name, _names_in(arguments)))
    tried = {name for name, _ in counted.most_common(MOST_NAMES)}
    collector = _collect(replace(arguments, metrics=tuple(name for name in counted if name in tried)), scratch)
    metrics: dict[str, Metric] = {}
    for name in collector.aggregator.names:
        for full_name, series in _series_of(name, collector.aggregator):
            metrics.setdefault(full_name, series.summary())
    problems = collector.state.problems + collector.state.diagnostics.problems(replace(arguments, patterns=()))
    suggested = [name for name in metrics if name.lower().rpartition(" ")[2] not in (*STEP_NAMES, "epoch")]
    # Sizes and counts are whole numbers, and settings do not change.
    measured = [name for name in suggested if any(value % 1 > 0 for value in metrics[name].curve)]
    changing = [name for name in measured if metrics[name].min != metrics[name].max]
    result = Result(metrics=metrics, problems=problems)
    return ScanResult(result, changing or measured or suggested, len(counted) > MOST_NAMES)


def _collect(arguments: Arguments, scratch: Path) -> Collector:
    collector = Collector(arguments, scratch)
    collector.read(math.inf, thorough=True)
    collector.read_unfinished()
    return collector


def _series_of(name: str, aggregator: Aggregator) -> Iterator[tuple[str, Series]]:
    """The series that are worth showing for a name, each with the name to ask for it by."""
    selected, candidates = aggregator.selection(name)
    for series in aggregator.series_of(name):
        is_prose = FILLER.fullmatch(name) or (name.isalpha() and not series.has_changed and series.last.is_integer())
        if not series.count or (is_prose and series.notation == Notation.SPACED):
            continue
        if any(series is each for each in candidates):
            yield name_to_ask(name, series), series
        elif series is selected:
            yield series.full_name if series.variant and "/" not in series.variant else name, series
        elif series.variant and series.notation > Notation.SETTING:
            yield series.full_name, series


def _names_in(arguments: Arguments) -> Iterator[str]:
    """Each name in the log, as often as it occurs. Problems are ignored, since the second reading reports them."""
    path, discard = Path(arguments.path or ""), Discard()
    if arguments.format == "tensorboard":
        files = tensorboard.EventFiles(path, {}, (), ReaderContext(), discard, Diagnostics(), lambda _: None)
        while files.read(thorough=True):
            pass
        yield from files.tags
    elif arguments.format == "json":
        records = (json_lines.record_in(line) for texts, _ in _chunks(path) for line in texts)
        yield from (name for record in records if record for name in json_lines.names_in(record))
    elif usable := patterns.compiled(arguments.patterns, lambda _: None):
        reader = patterns.PatternReader((), ReaderContext(), discard, Diagnostics(), usable, lambda _: None)
        yield from (name for texts, _ in _chunks(path) for found in reader.matches_in(texts) for name, _ in found)
    else:
        known: dict[str, list[str]] = {}
        for texts, shapes in _chunks(path):
            for line, shape in zip(texts, shapes, strict=True):
                # Lines of one shape have the same names, unless there are digits in those.
                if shape not in known or not all(name in line for name in known[shape]):
                    known = known if len(known) < _MOST_SHAPES else {}
                    known[shape] = text.labels_in(line)
                yield from known[shape]


def _chunks(path: Path) -> Iterator[tuple[list[str], list[str]]]:
    """The file's lines and their shapes, a chunk at a time."""
    tail, context = Tail(path, LineCursor()), ReaderContext()
    while (data := tail.read()) is not None or (data := tail.take_unfinished()):
        clean = lines.cleaned(data, context)
        yield lines.split(clean), lines.shapes(clean)
