"""A collector's result, read back. It may come from any release, or from anyone who may create a pod."""

import json
from dataclasses import dataclass, field
from typing import Any

from webhook.collector.parse import number
from webhook.collector.result import VERSION
from webhook.kube import Json

MOST_ENTRIES = 64  # of metrics, points and problems; no collector of ours writes more


@dataclass(frozen=True, slots=True)
class Metric:
    last: float
    lowest: float | None
    highest: float | None
    count: int | None
    curve: list[float]


@dataclass(frozen=True, slots=True)
class Report:
    metrics: dict[str, Metric] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    stopped_by: Json | None = None
    notes: list[str] = field(default_factory=list)
    partial: bool = False


def read(text: str) -> Report | None:
    """What can be understood of the last result in a termination message or a log; None if it holds none."""
    for line in reversed(text.split("\n")):
        try:
            found = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(found, dict) and type(found.get("version")) is int:
            return _report(found)
    return None


def _report(found: Json) -> Report:
    metrics = {name: metric for name, each in _of(dict, found.get("metrics")).items() if (metric := _metric(each))}
    missing = _of(dict, found.get("missing"))
    rule = _rule(_of(dict, found.get("stoppedBy")))
    notes = [_why_stopped(rule)] if rule else []
    notes += [f"{name} is missing: {_of(str, hint) or 'never reported'}" for name, hint in missing.items()]
    notes += [problem for problem in _of(list, found.get("problems")) if isinstance(problem, str)]
    if found["version"] > VERSION:
        notes.append("the result comes from a newer trialhook; upgrade this one to see all of it")
    return Report(metrics, list(missing), rule, notes, found.get("partial") is True)


def _metric(summary: object) -> Metric | None:
    fields = _of(dict, summary)
    last, lowest, highest = (number(fields.get(key)) for key in ("last", "min", "max"))
    if last is None:
        return None
    curve = [value for each in _of(list, fields.get("curve")) if (value := number(each)) is not None]
    return Metric(last, lowest, highest, _of(int, fields.get("count")) or None, curve)


def _rule(fields: Json) -> Json | None:
    if not fields:
        return None
    return {
        "name": _of(str, fields.get("name")),
        "comparison": _of(str, fields.get("comparison")),
        "value": number(fields.get("value")),
        "step": _of(int, fields.get("step")),
        "observed": number(fields.get("observed")),
    }


def _why_stopped(rule: Json) -> str:
    value, observed = (f"{rule[key]:g}" if rule[key] is not None else "?" for key in ("value", "observed"))
    name = rule["name"]
    return (
        f"stopped early by the rule `{name} {rule['comparison']} {value}`: {name} was {observed} at step {rule['step']}"
    )


def _of(kind: type, value: object) -> Any:
    """`value`, cut to size, if it is of that kind; else an empty one."""
    if type(value) is not kind:
        return kind()
    if isinstance(value, dict):
        return dict(list(value.items())[:MOST_ENTRIES])
    return value[:MOST_ENTRIES] if isinstance(value, list) else value
