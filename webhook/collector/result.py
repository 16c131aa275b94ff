"""The result: one line of strict JSON, for the termination message and the log. Its shape is public and versioned."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from webhook.collector.series import Series

VERSION = 1
LONGEST_MESSAGE = 4096  # the kubelet's limit for one container
SHORTEST_MESSAGE = 64  # holds the version, the exit code and `partial`


@dataclass(frozen=True, slots=True)
class Result:
    series: dict[str, Series]
    missing: dict[str, str]  # a hint for each name
    exit_code: int | None
    stopped_by: dict[str, Any] | None
    problems: list[str]


def encode(result: Result, limit: float = math.inf) -> bytes:
    """The fullest form of the result that fits into `limit` bytes."""
    forms = (json.dumps(form, separators=(",", ":"), allow_nan=False).encode() for form in _forms(result))
    return next(form for form in forms if len(form) <= limit)


def spelled(value: float) -> float | str:
    """JSON has no word for these three; Python, JavaScript, Go and MLflow all read these strings."""
    return value if math.isfinite(value) else "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def spelled_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: spelled(each) if isinstance(each, float) else each for key, each in fields.items()}


def _forms(result: Result) -> Iterator[dict[str, Any]]:
    """Ever shorter forms. The last values of the first metrics, and the rule that fired, are the last to go."""
    head: dict[str, Any] = {"version": VERSION}
    if result.exit_code is not None:
        head["exitCode"] = result.exit_code
    rule = spelled_fields(result.stopped_by or {})
    notes = _present(stoppedBy=rule, missing=result.missing, problems=result.problems)
    for points in (32, 16, 8):
        yield head | {"metrics": {name: _summary(each, points) for name, each in result.series.items()}} | notes

    head["partial"] = True
    summaries = {name: _summary(series, 0) for name, series in result.series.items()}
    last_values = [(name, {"last": summary["last"]}) for name, summary in summaries.items()]
    brief = _present(stoppedBy=rule, missing=dict.fromkeys(result.missing, ""))
    yield head | {"metrics": summaries} | notes
    yield head | {"metrics": summaries} | brief
    yield head | {"metrics": dict(last_values)} | brief
    for kept in range(len(last_values), -1, -1):
        yield head | {"metrics": dict(last_values[:kept])} | _present(stoppedBy=rule)
    yield head | {"metrics": {}}


def _summary(series: Series, points: int) -> dict[str, Any]:
    lowest, highest = series.bounds()
    summary = {"last": spelled(series.last), "min": spelled(lowest), "max": spelled(highest), "count": series.count}
    curve = [spelled(float(f"{value:.5g}")) for value in series.curve(points)] if points else []
    return summary | _present(curve=curve)


def _present(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
