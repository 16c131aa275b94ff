"""For `trialhook scan`: finds every series in a saved log. It reads once for the names, then as a collector would."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from webhook.contract.collector import MAX_METRICS, Arguments, goal_of, is_metric_name
from webhook.contract.curve import Metric
from webhook.contract.result import Result
from webhook.pod.collector.aggregator import Aggregator
from webhook.pod.collector.collect import Collector
from webhook.pod.collector.diagnostics import Diagnostics
from webhook.pod.collector.readers import json_lines, lines, patterns, tensorboard, text
from webhook.pod.collector.readers.lines import STEP_NAMES, ReaderContext
from webhook.pod.collector.readers.naming import FILLER, phase_of
from webhook.pod.collector.reports import Discard, Notation
from webhook.pod.collector.selection import Candidate, Wanted, name_to_ask
from webhook.pod.collector.series import Series
from webhook.pod.collector.tail import LineCursor, Tail

MOST_NAMES = 300
_MOST_SHAPES = 20_000
_SCORE = re.compile(r"(?<![a-z])(?:score|rew|return|top.?[15])(?![a-z])", re.IGNORECASE)  # of no certain direction
# What training took, or how it was set: no measure of the model.
_EFFORT = re.compile(
    r"(?<![a-z])(?:lr|learning.rate|\w*time|eta|elapsed|latency|throughput|speed|per.(?:s|sec|second)|mem|memory|norm"
    r"|mfu|[fit]ps|(?:batch|reader).cost|scale)(?![a-z])",
    re.IGNORECASE,
)


class ScanResult(NamedTuple):
    result: Result
    suggested: list[str]  # the names for the annotation
    is_truncated: bool = False  # there were more names than were tried


def scan(arguments: Arguments, scratch: Path) -> ScanResult:
    """The series of `arguments.metrics`. If none is named, every series, each under a name that selects only it."""
    if arguments.metrics:
        result = _collect(arguments, scratch).result()
        doubtful = {problem.partition(" is ambiguous")[0] for problem in result.problems}
        return ScanResult(result, [name for name in result.metrics if name not in doubtful])
    counted = Counter(filter(is_metric_name, _names_in(arguments)))
    tried = {name for name, _ in counted.most_common(MOST_NAMES)}
    collector = _collect(replace(arguments, metrics=tuple(name for name in counted if name in tried)), scratch)
    metrics: dict[str, Metric] = {}
    for name in collector.aggregator.names:
        for full_name, series in _series_of(name, collector.aggregator):
            metrics.setdefault(full_name, series.summary())
    suggested = [name for name in metrics if _last_word(name) not in (*STEP_NAMES, "epoch") and is_metric_name(name)]
    # Sizes and counts are whole numbers, and settings do not change.
    measured = [name for name in suggested if _is_quality(name) or any(value % 1 > 0 for value in metrics[name].curve)]
    changing = [name for name in measured if _is_quality(name) or metrics[name].min != metrics[name].max]
    ordered = sorted(changing or measured or suggested, key=lambda name: _merit(name, metrics[name]))[:MAX_METRICS]
    # The problems are those that a trial with the suggested names would have.
    trial = _collect(replace(arguments, metrics=tuple(ordered)), scratch)
    unclear = {name: trial.aggregator.ambiguity(name) for name in ordered}
    problems = [each for each in trial.result().problems if each not in unclear.values()]
    clear = [name for name in ordered if not unclear[name]]
    return ScanResult(Result(metrics=metrics, problems=problems), clear, len(counted) > MOST_NAMES)


def _last_word(name: str) -> str:
    return Wanted.parse(name).printed.lower().rpartition(" ")[2]


def _is_quality(name: str) -> bool:
    printed = Wanted.parse(name).printed
    return bool(goal_of(printed) or _SCORE.search(printed)) and not _EFFORT.search(printed)


def _merit(name: str, metric: Metric) -> tuple[bool, ...]:
    """Sorts first what should rank the trials: a measure of quality that moves, on data that was not trained on."""
    phases = {phase_of(word) for word in re.findall("[A-Za-z]+", name)}
    is_effort = bool(_EFFORT.search(Wanted.parse(name).printed))
    data = "val" not in phases, "test" not in phases, "train" in phases
    return is_effort, not _is_quality(name), metric.min == metric.max, *data


def _collect(arguments: Arguments, scratch: Path) -> Collector:
    collector = Collector(arguments, scratch)
    collector.read(math.inf, thorough=True)
    collector.read_unfinished()
    return collector


def _series_of(name: str, aggregator: Aggregator) -> Iterator[tuple[str, Series]]:
    """The series that are worth showing for a name, each with the name to ask for it by."""
    selected, rivals = aggregator.selection(name)
    contenders = rivals or ((selected,) if selected else ())
    for statement in aggregator.statements_of(name):
        is_whole = not statement.has_changed and statement.series[0].last.is_integer()
        if statement.notation == Notation.SPACED and (FILLER.fullmatch(name) or (name.isalpha() and is_whole)):
            continue
        if ours := [each for each in contenders if each.statement is statement]:
            is_in_folder = not rivals and "/" in statement.variant
            yield from ((name if is_in_folder else name_to_ask(name, each, rivals), each.series) for each in ours)
        elif statement.variant and statement.notation > Notation.SETTING and statement.count:
            own = tuple(Candidate(statement, series) for series in statement.distinct_series if series.count)
            yield from ((name_to_ask(name, each, own), each.series) for each in own)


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
