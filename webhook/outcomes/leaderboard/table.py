"""Trials as a table for people, and the notes below it. Control characters in a pod's text are escaped."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TypeAlias

from webhook import errors
from webhook.contract.result import jsonable, sparkline
from webhook.outcomes.leaderboard.configurations import Configuration
from webhook.outcomes.leaderboard.ranking import Ranking, metric_names
from webhook.outcomes.status import objects, reasons, usage
from webhook.outcomes.status.model import TrialStatus

_WIDEST_PARAMETER = 48
_GAP = "   "
_NARROWEST_ARGUMENTS = 20
_WIDEST_CELL = 160
_LONGEST_NOTE = 700


_Column: TypeAlias = tuple[str, list[str]]  # a title and its cells


def table(ranking: Ranking, now: datetime, with_namespaces: bool, width: int | None) -> str:
    """The table, with a line for each trial. Columns that would say nothing are left out.

    It is made to fit `width`, as far as its essential columns allow.
    """
    columns = [*_trial_columns(ranking, now, with_namespaces), *_metric_columns(ranking)]
    if width:
        columns = _fitted(columns, ranking, width)
    return _laid_out(columns)


def configurations_table(ranking: Ranking) -> str:
    """A line for each configuration of a sweep that repeats its points."""
    found, metric = ranking.configurations, ranking.criterion.metric if ranking.criterion else ""
    columns = [
        ("CONFIGURATION", list(map(name_of, found))),
        ("STATE", [each.state for each in found]),
        (f"MEAN {metric}", [format_number(each.mean) for each in found]),
        ("SPREAD", ["" if each.spread is None else f"{each.spread:.3g}" for each in found]),
        ("COUNT", [f"{len(each.scores)}/{each.expected}" for each in found]),
        ("BEST TRIAL", [each.trials[0].name if each.scores else "" for each in found]),
    ]
    notes = ["; ".join(each.notes) for each in found]
    return _laid_out([*columns, ("NOTES", notes)] if any(notes) else columns)


def name_of(configuration: Configuration) -> str:
    settings = (shortened(f"{name}={value}", _WIDEST_PARAMETER) for name, value in configuration.parameters.items())
    return " ".join(settings) or configuration.trials[0].name


def _laid_out(columns: list[_Column]) -> str:
    padded = [_padded([shortened(cell, _WIDEST_CELL) or "-" for cell in [title, *cells]]) for title, cells in columns]
    return "".join(_GAP.join(line).rstrip() + "\n" for line in zip(*padded, strict=True))


def _fitted(columns: list[_Column], ranking: Ranking, width: int) -> list[_Column]:
    """Gives up the other metrics first, the last one first, then the length of the arguments, then lesser columns."""

    def excess() -> int:
        widths = (max(map(_terminal_width, [title, *cells])) + len(_GAP) for title, cells in columns)
        return sum(widths) - len(_GAP) - width

    def narrow_arguments(least: int) -> None:
        for place, (title, cells) in enumerate(columns):
            if title == "ARGUMENTS" and excess() > 0:
                room = max(max(map(_terminal_width, cells)) - excess(), least)
                columns[place] = title, [shortened(cell, room) for cell in cells]

    def drop(titles: Iterable[str]) -> None:
        for title in titles:
            if excess() > 0:
                columns[:] = [column for column in columns if column[0] != title]

    main_metric = ranking.criterion and ranking.criterion.metric
    narrow_arguments(_WIDEST_PARAMETER)
    drop(name for name in reversed(metric_names(ranking.trials)) if name != main_metric)
    narrow_arguments(_NARROWEST_ARGUMENTS)
    drop([*(title for title, _ in columns if title.startswith("CURVE (")), "ATTEMPTS", "ARGUMENTS", "DURATION"])
    return columns


def _trial_columns(ranking: Ranking, now: datetime, with_namespaces: bool) -> list[_Column]:
    """The title and cells of each column that describes the trials."""
    trials = ranking.trials
    columns = [("NAMESPACE", [trial.key.namespace for trial in trials])] if with_namespaces else []
    columns.append(("TRIAL", [trial.name for trial in trials]))
    if len({trial.key.experiment for trial in trials}) > 1:
        columns.append(("EXPERIMENT", [trial.key.experiment for trial in trials]))
    if ranking.has_reruns:
        columns.append(("STARTED", list(map(start_of, trials))))
    columns.append(("STATE", [trial.state for trial in trials]))
    if any(trial.reason for trial in trials):
        columns.append(("REASON", [trial.reason.code if trial.reason else "" for trial in trials]))
    if any(trial.attempts > 1 for trial in trials):
        columns.append(("ATTEMPTS", [str(trial.attempts) for trial in trials]))
    columns.append(("DURATION", [duration(trial.seconds(now)) for trial in trials]))
    if any(cells := parameter_lines(ranking)):
        columns.append(("ARGUMENTS", cells))
    return columns


def _metric_columns(ranking: Ranking) -> list[_Column]:
    trials, criterion = ranking.trials, ranking.criterion
    columns = []
    if criterion and criterion.by_best:
        columns.append((f"BEST {criterion.metric}", [format_number(criterion.score(trial)) for trial in trials]))
    for name in metric_names(trials):
        found = [trial.result.metrics.get(name) for trial in trials]
        columns.append((name, [format_number(each.last) if each else "" for each in found]))
    if criterion:
        found = [trial.result.metrics.get(criterion.metric) for trial in trials]
        curves = [sparkline(each.curve) if each else "" for each in found]
        order = f", {criterion.direction} first" if criterion.direction else ""
        columns.append((f"CURVE ({criterion.metric}{order})", curves))
    return columns


def parameter_lines(ranking: Ranking) -> list[str]:
    """For each trial, what tells it from the others, as it was written."""
    differences = map(ranking.parameters.without_copies, ranking.trials)
    return [" ".join(shortened(each.written, _WIDEST_PARAMETER) for each in found) for found in differences]


def start_of(trial: TrialStatus) -> str:
    time = trial.started or trial.created
    return objects.timestamp(time) if time else ""


def notes(trials: Sequence[TrialStatus]) -> str:
    """The lines below the table. A note that trials share is said once."""
    names_by_note = defaultdict(list)
    for trial in trials:
        for note in notes_on(trial):
            names_by_note[note].append(trial.name)
    lines = (f"{errors.first_few(names, 1)}: {note}" for note, names in names_by_note.items())
    return "".join(shortened(line, _LONGEST_NOTE) + "\n" for line in lines)


def notes_on(trial: TrialStatus) -> list[str]:
    """Why it waits or has failed, the rule that fired, missing metrics and problems."""
    result = trial.result
    lines = [str(trial.reason)] if trial.reason else []
    if trial.state == "Failed" and (last_line := next(filter(str.strip, reversed(result.last_lines)), None)):
        lines.append(f"its last line was: {last_line.strip()}")
    if result.stopped_by:
        as_a_whole = ", on average over its configuration" if trial.repeat and trial.was_pruned else ""
        lines.append(f"stopped early by {result.stopped_by.describe()}{as_a_whole}")
    elif result.rule_fired:
        fix = "only the controller stops a run of several pods; see `trialhook doctor`"
        lines.append(f"not stopped, although a rule fired ({result.rule_fired.describe()}): {fix}")
    if result.incomplete and trial.reason != reasons.METRICS_LOST:
        lines.append("some of its reports were not read, so it may have had a better value than its curve shows")
    lines += [f"{name} is missing: {hint or 'never reported'}" for name, hint in result.missing.items()]
    return [*lines, *result.problems, *filter(None, [usage.advice(trial)])]


def shortened(text: str, longest: int) -> str:
    """`text` with control characters escaped, and its middle cut out if it is longer than `longest`."""
    return errors.shortened(errors.printable(text), longest)


def format_number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.6g}" if math.isfinite(value) else str(jsonable(value))


def _padded(cells: list[str]) -> list[str]:
    width = max(map(_terminal_width, cells))
    return [cell + " " * (width - _terminal_width(cell)) for cell in cells]


def _terminal_width(text: str) -> int:
    """The columns that printable text takes: two for a wide character, such as 学, and none for a combining mark."""
    if text.isascii():
        return len(text)
    spacing = (each for each in text if unicodedata.category(each) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(each) in ("W", "F") else 1 for each in spacing)


def duration(seconds: int | None) -> str:
    if seconds is None:
        return ""
    minutes, hours = seconds // 60, seconds // 3600
    return f"{hours}h{minutes % 60:02}m" if hours else f"{minutes}m{seconds % 60:02}s" if minutes else f"{seconds}s"
