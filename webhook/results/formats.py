"""Rows as a table, JSON or CSV. Whatever a pod wrote comes out as inert text."""

import csv
import io
import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence

from rich.cells import cell_len

from webhook.collector.result import VERSION, spelled, spelled_fields
from webhook.collector.series import spread
from webhook.errors import printable
from webhook.kube import Json
from webhook.results.report import Metric
from webhook.results.rows import Row, metric_names

_BARS = "▁▂▃▄▅▆▇█"
_SPARKS = 16
_WIDEST_CELL = 80
_LONGEST_NOTE = 400
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


def table(rows: Sequence[Row], sketched: str | None) -> str:
    """Columns that would say nothing are left out."""
    columns = [("TRIAL", [row.name for row in rows])]
    if len({row.experiment for row in rows}) > 1:
        columns.append(("EXPERIMENT", [row.experiment for row in rows]))
    columns.append(("STATE", [row.state for row in rows]))
    if any(row.attempts > 1 for row in rows):
        columns.append(("ATTEMPTS", [str(row.attempts) for row in rows]))
    columns.append(("DURATION", [_duration(row.seconds) for row in rows]))
    if any(row.arguments for row in rows):
        columns.append(("ARGUMENTS", [_command_line(row) for row in rows]))
    for name in metric_names(rows):
        found = [row.report.metrics.get(name) for row in rows]
        columns.append((name, [_figure(each.last) if each else "" for each in found]))
    if sketched:
        columns.append((f"CURVE ({sketched})", [_sparkline(row.report.metrics.get(sketched)) for row in rows]))
    padded = [
        _padded([_shortened(cell, _WIDEST_CELL * 3) or "-" for cell in [title, *cells]]) for title, cells in columns
    ]
    return "".join("   ".join(line).rstrip() + "\n" for line in zip(*padded, strict=True))


def notes(rows: Sequence[Row]) -> str:
    """What the table has no room for. A note that many trials share is said once."""
    trials = defaultdict(list)
    for row in rows:
        for note in row.report.notes:
            trials[note].append(row.name)
    lines = (
        f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {note}" for note, names in trials.items()
    )
    return "".join(_shortened(line, _LONGEST_NOTE) + "\n" for line in lines)


def as_json(rows: Sequence[Row], indent: int | None) -> str:
    return json.dumps({"version": VERSION, "trials": list(map(_record, rows))}, indent=indent, allow_nan=False) + "\n"


def as_csv(rows: Sequence[Row]) -> str:
    options = list(dict.fromkeys(name for row in rows for name in row.arguments))
    metrics = metric_names(rows)
    lines: list[list[object]] = [
        ["trial", "experiment", "state", "attempts", "seconds", *(f"argument {name}" for name in options), *metrics]
    ]
    for row in rows:
        last_values = [spelled(found.last) if (found := row.report.metrics.get(name)) else None for name in metrics]
        known = [row.name, row.experiment, row.state, row.attempts, row.seconds]
        lines.append([*known, *map(row.arguments.get, options), *last_values])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_no_formula, line) for line in lines)
    return text.getvalue()


def _shortened(text: str, longest: int) -> str:
    shown = printable(text)
    return shown if len(shown) <= longest else shown[: longest - 1] + "…"


def _no_formula(value: object) -> str:
    text = printable("" if value is None else str(value))
    if _PLAIN_NUMBER.fullmatch(text):
        return text
    # A spreadsheet that splits at semicolons, as many do, sees a new cell after each.
    return re.sub(r"(^|;)(?=[ \"]*[-=+@＝＋－＠])", r"\1'", text)


def _record(row: Row) -> Json:
    rule = row.report.stopped_by
    return {
        "name": row.name,
        "experiment": row.experiment or None,
        "state": row.state,
        "attempts": row.attempts,
        "seconds": row.seconds,
        "arguments": row.arguments,
        "metrics": {name: _summary(metric) for name, metric in row.report.metrics.items()},
        "missing": row.report.missing,
        "stoppedBy": rule and spelled_fields(rule),
        "notes": row.report.notes,
    }


def _summary(metric: Metric) -> Json:
    figures = {"last": metric.last, "min": metric.lowest, "max": metric.highest, "count": metric.count}
    return spelled_fields(figures) | {"curve": list(map(spelled, metric.curve))}


def _padded(cells: list[str]) -> list[str]:
    width = max(map(cell_len, cells))
    return [cell + " " * (width - cell_len(cell)) for cell in cells]


def _command_line(row: Row) -> str:
    words = (value if name.startswith("#") else f"{name}={value}" for name, value in row.arguments.items())
    return " ".join(_shortened(word, _WIDEST_CELL) for word in words)


def _figure(value: float) -> str:
    return f"{value:.6g}" if math.isfinite(value) else str(spelled(value))


def _duration(seconds: int | None) -> str:
    if seconds is None:
        return ""
    minutes, hours = seconds // 60, seconds // 3600
    return f"{hours}h{minutes % 60:02}m" if hours else f"{minutes}m{seconds % 60:02}s" if minutes else f"{seconds}s"


def _sparkline(metric: Metric | None) -> str:
    curve = spread(metric.curve, _SPARKS) if metric else []
    halves = [value / 2 for value in curve]  # whose differences cannot overflow
    finite = [value for value in halves if math.isfinite(value)]
    low, span = min(finite, default=0), max(finite, default=0) - min(finite, default=0) or 1
    return "".join(_BARS[round((value - low) / span * 7)] if math.isfinite(value) else "!" for value in halves)
