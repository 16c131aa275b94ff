"""Trials as JSON and CSV, for programs and spreadsheets."""

import csv
import io
import json
import re
from collections import Counter
from datetime import datetime

import msgspec
from msgspec.structs import asdict

from webhook.contract.result import VERSION, Usage, jsonable
from webhook.errors import printable
from webhook.kube import Json, quantities
from webhook.outcomes.leaderboard.configurations import Configuration
from webhook.outcomes.leaderboard.ranking import Ranking, metric_names
from webhook.outcomes.leaderboard.table import notes_on
from webhook.outcomes.status.model import Attempt, TrialStatus

_MAX_PARAMETER_COLUMNS = 128  # or parameters named differently in each trial would each add a column
_MAX_RESOURCE_COLUMNS = 16
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


def as_json(ranking: Ranking, now: datetime, indent: int | None) -> str:
    criterion, winner = ranking.criterion, ranking.winner
    whole = {
        "version": VERSION,
        "ranking": criterion
        and {"metric": criterion.metric, "best": criterion.direction, "by": "best" if criterion.by_best else "last"},
        "winner": winner and winner.name,
        "whyNoWinner": ranking.doubt and ranking.doubt.message,
        "trials": [jsonable(_trial_as_json(trial, ranking, now)) for trial in ranking.trials],
    }
    if ranking.configurations:
        whole["configurations"] = [jsonable(_configuration_as_json(each)) for each in ranking.configurations]
    return json.dumps(whole, indent=indent, allow_nan=False) + "\n"


def as_csv(ranking: Ranking, now: datetime, with_namespaces: bool) -> str:
    differences = list(map(ranking.parameters.without_copies, ranking.trials))
    counts = Counter(each.name for found in differences for each in found)
    commonest = dict(counts.most_common(_MAX_PARAMETER_COLUMNS))
    options, metrics = [name for name in counts if name in commonest], metric_names(ranking.trials)

    extras = _later_columns(ranking, with_namespaces)  # they come last, so that the others keep their places
    if len(counts) > len(options):
        extras["other arguments"] = [
            " ".join(each.written for each in found if each.name not in commonest) for found in differences
        ]

    header = ["trial", "experiment", "state", "attempts", "seconds", *(f"argument {name}" for name in options)]
    lines: list[list[object]] = [[*header, *metrics, *extras]]
    for trial, found, *extra in zip(ranking.trials, differences, *extras.values(), strict=True):
        values = {each.name: each.value for each in found}
        last_values = [jsonable(each.last) if (each := trial.result.metrics.get(name)) else None for name in metrics]
        known = [trial.name, trial.key.experiment, trial.state, trial.attempts, trial.seconds(now)]
        lines.append([*known, *map(values.get, options), *last_values, *extra])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_no_formula, line) for line in lines)
    return text.getvalue()


def _later_columns(ranking: Ranking, with_namespaces: bool) -> dict[str, list[object]]:
    trials, criterion = ranking.trials, ranking.criterion
    columns: dict[str, list[object]] = {"namespace": [each.key.namespace for each in trials]} if with_namespaces else {}
    if criterion and criterion.by_best:
        columns[f"best {criterion.metric}"] = [jsonable(criterion.score(trial)) for trial in trials]
    usages = [trial.result.usage or Usage() for trial in trials]
    columns |= {
        "started": [trial.started and trial.started.isoformat() for trial in trials],
        "run id": [trial.run_id for trial in trials],
        "user": [trial.user for trial in trials],
        "peak memory bytes": [usage.peak_memory_bytes for usage in usages],
        "cpu seconds": [usage.cpu_seconds for usage in usages],
    }
    for resource in list(dict.fromkeys(name for trial in trials for name in trial.requests))[:_MAX_RESOURCE_COLUMNS]:
        columns[f"requested {resource}"] = [_as_number(trial.requests.get(resource)) for trial in trials]
    for name in metric_names(trials):
        goal = criterion.goal if criterion and criterion.metric == name else None
        columns.setdefault(f"best {name}", [jsonable(trial.best(name, goal)) for trial in trials])
    metrics = [trial.result.metrics.get(criterion.metric) if criterion else None for trial in trials]
    columns["last position"] = [(each.epochs or each.steps)[-1] if each and each.steps else None for each in metrics]
    if ranking.configurations:
        by_key = {each.trials[0].configuration: each for each in ranking.configurations}
        own = [by_key[trial.configuration] for trial in trials]
        columns["configuration mean"] = [each.mean for each in own]
        columns["configuration spread"] = [jsonable(each.spread) for each in own]
        columns["configuration count"] = [len(each.scores) for each in own]
    return columns


def _as_number(quantity: str | None) -> float | str | None:
    """Cores, bytes or devices, which can be summed."""
    try:
        amount = quantities.parse(quantity) if quantity else None
    except ValueError:
        return quantity
    return amount if amount is None else int(amount) if amount.denominator == 1 else float(amount)


def _no_formula(value: object) -> str:
    """A CSV cell, with ' before anything that a spreadsheet would run as a formula."""
    text = printable("" if value is None else str(value))
    if _PLAIN_NUMBER.fullmatch(text):
        return text
    # A spreadsheet that splits at semicolons, as many do, sees a new cell after each.
    return re.sub(r"(^|;)(?=[ \"]*[-=+@＝＋－＠])", r"\1'", text)


def _configuration_as_json(configuration: Configuration) -> Json:
    return {
        "parameters": configuration.parameters,
        "mean": configuration.mean,
        "spread": configuration.spread,
        "count": len(configuration.scores),
        "trials": [trial.name for trial in configuration.trials],
        "state": configuration.state,
        "notes": configuration.notes,
    }


def _trial_as_json(trial: TrialStatus, ranking: Ranking, now: datetime) -> Json:
    result = trial.result
    return {
        "name": trial.name,
        "namespace": trial.key.namespace,
        "experiment": trial.key.experiment or None,
        "runId": trial.run_id or None,
        "state": trial.state,
        "reason": trial.reason and trial.reason.code,
        "exitCode": result.exit_code,
        "attempts": trial.attempts,
        "started": trial.started and trial.started.isoformat(),
        "seconds": trial.seconds(now),
        "image": trial.image,
        "parameters": {each.name: each.value for each in trial.parameters},
        "arguments": {each.name: each.value for each in ranking.parameters.of(trial)},
        "metrics": {name: asdict(metric) for name, metric in result.metrics.items()},
        "missing": list(result.missing),
        "stoppedBy": result.stopped_by and asdict(result.stopped_by),
        "ruleFired": result.rule_fired and asdict(result.rule_fired),
        "user": trial.user or None,
        "requests": dict(trial.requests),
        "usage": result.usage and msgspec.to_builtins(result.usage),
        "lastLines": result.last_lines,
        "history": [_attempt_as_json(attempt) for attempt in trial.history],
        "notes": notes_on(trial),
    }


def _attempt_as_json(attempt: Attempt) -> Json:
    return {
        "pod": attempt.pod,
        "started": attempt.start_time and attempt.start_time.isoformat(),
        "ending": attempt.ending,
        "reason": attempt.reason or None,
        "exitCode": attempt.exit_code,
    }
