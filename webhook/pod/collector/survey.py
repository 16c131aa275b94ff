"""Every series in a saved log, found by reading it twice: once for its names, and once as a collector would."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from webhook.contract.collector import Arguments, is_metric_name
from webhook.contract.result import Metric, Result
from webhook.pod.collector.choosing import name_to_ask
from webhook.pod.collector.collect import Collector
from webhook.pod.collector.hints import Clues
from webhook.pod.collector.ledger import Book, Ledger
from webhook.pod.collector.readers import json_lines, lines, patterns, tensorboard, text
from webhook.pod.collector.readers.lines import STEP_NAMES, Memory
from webhook.pod.collector.readers.naming import FILLER
from webhook.pod.collector.reports import Form
from webhook.pod.collector.series import Series
from webhook.pod.collector.tail import Position, Tail

MOST_NAMES = 300
_MOST_SHAPES = 20_000


class Survey(NamedTuple):
    result: Result
    suggested: list[str]  # the names for the annotation
    is_cut: bool = False  # there were more names than were tried


def survey(arguments: Arguments, scratch: Path) -> Survey:
    """The series of `arguments.metrics`; with none named, all that there are, each by a name that finds it alone."""
    if arguments.metrics:
        result = _collect(arguments, scratch).result()
        return Survey(result, list(result.metrics))
    counted = Counter(filter(is_metric_name, _names_in(arguments)))
    tried = {name for name, _ in counted.most_common(MOST_NAMES)}
    collector = _collect(replace(arguments, metrics=tuple(name for name in counted if name in tried)), scratch)
    metrics: dict[str, Metric] = {}
    for name in collector.ledger.names:
        for full_name, series in _series_of(name, collector.ledger):
            metrics.setdefault(full_name, series.summary())
    problems = collector.state.problems + collector.state.clues.problems(replace(arguments, patterns=()))
    suggested = [name for name in metrics if name.lower().rpartition(" ")[2] not in (*STEP_NAMES, "epoch")]
    # Sizes and counts are whole numbers, and settings do not change.
    measured = [name for name in suggested if any(value % 1 > 0 for value in metrics[name].curve)]
    changing = [name for name in measured if metrics[name].min != metrics[name].max]
    result = Result(metrics=metrics, problems=problems)
    return Survey(result, changing or measured or suggested, len(counted) > MOST_NAMES)


def _collect(arguments: Arguments, scratch: Path) -> Collector:
    collector = Collector(arguments, scratch)
    collector.read(math.inf, thorough=True)
    collector.read_unfinished()
    return collector


def _series_of(name: str, ledger: Ledger) -> Iterator[tuple[str, Series]]:
    shown, rivals = ledger.choice(name)
    for series in ledger.series_of(name):
        is_prose = FILLER.fullmatch(name) or (name.isalpha() and not series.has_changed and series.last.is_integer())
        if not series.count or (is_prose and series.form == Form.SPACED):
            continue
        if any(series is each for each in rivals):
            yield name_to_ask(name, series), series
        elif series is shown:
            yield series.full_name if series.variant and "/" not in series.variant else name, series
        elif series.variant and series.form > Form.SETTING:
            yield series.full_name, series


def _names_in(arguments: Arguments) -> Iterator[str]:
    """Faults are passed over, since the second reading reports them."""
    path, nowhere = Path(arguments.path or ""), Ledger(Arguments(), Book(), Clues())
    if arguments.format == "tensorboard":
        files = tensorboard.EventFiles(path, {}, (), Memory(), nowhere, Clues(), lambda _: None)
        while files.read(thorough=True):
            pass
        yield from files.tags
    elif arguments.format == "json":
        records = (json_lines.record_in(line) for texts, _ in _pieces(path) for line in texts)
        yield from (name for record in records if record for name in json_lines.names_in(record))
    elif usable := patterns.compiled(arguments.patterns, lambda _: None):
        reader = patterns.PatternReader((), Memory(), nowhere, Clues(), usable, lambda _: None)
        yield from (name for texts, _ in _pieces(path) for found in reader.matches_in(texts) for name, _ in found)
    else:
        known: dict[str, list[str]] = {}
        for texts, shapes in _pieces(path):
            for line, shape in zip(texts, shapes, strict=True):
                # Lines of one shape have the same names, unless there are digits in those.
                if shape not in known or not all(name in line for name in known[shape]):
                    known = known if len(known) < _MOST_SHAPES else {}
                    known[shape] = text.labels_in(line)
                yield from known[shape]


def _pieces(path: Path) -> Iterator[tuple[list[str], list[str]]]:
    tail, memory = Tail(path, Position()), Memory()
    while (data := tail.read()) is not None or (data := tail.take_unfinished()):
        clean = lines.cleaned(data, memory)
        yield lines.split(clean), lines.shapes(clean)
