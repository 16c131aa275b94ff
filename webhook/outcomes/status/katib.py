"""A Katib Trial knows its own end, parameters and metrics. Katib deletes its Job, and we have no collector in it."""

import contextlib
import dataclasses
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webhook.contract import katib
from webhook.contract.collector import MAX_METRICS, Objective
from webhook.contract.curve import Metric
from webhook.contract.direction import Goal
from webhook.contract.parameters import Parameter
from webhook.contract.result import Result
from webhook.kube import Json
from webhook.kube.names import label_safe
from webhook.outcomes.status import objects, reasons
from webhook.outcomes.status.model import OwnerReference, Reason, TrialKey, TrialStatus

_LONGEST_TEXT = 256
_MOST_PARAMETERS = 100
_STRATEGIES = {"min": "min", "max": "max", "latest": "last"}
_ENDS = ("EarlyStopped", "Succeeded", "Failed", "Killed", "MetricsUnavailable")  # of a Trial's conditions, in order


_Time = Annotated[datetime, msgspec.Meta(tz=True)]


class _Named(Struct):
    name: str = ""
    value: str = ""


class _KatibObjective(Struct, rename="camel"):
    type: Goal
    objective_metric_name: str
    additional_metric_names: list[str] = []
    metric_strategies: list[_Named] = []


class _TrialSpec(Struct, rename="camel"):
    objective: _KatibObjective
    parameter_assignments: list[_Named] = []


class _ObservedMetric(Struct):
    name: str = ""
    min: str = ""
    max: str = ""
    latest: str = ""


class _Observation(Struct):
    metrics: list[_ObservedMetric] = []


class _KatibCondition(Struct):
    type: str
    status: str = ""
    message: str = ""


class _KatibStatus(Struct, rename="camel"):
    conditions: list[_KatibCondition] = []
    observation: _Observation | None = None
    start_time: _Time | None = None
    completion_time: _Time | None = None


def is_trial(reference: OwnerReference | None) -> bool:
    return reference is not None and (reference.api_version, reference.kind) == (katib.API_VERSION, "Trial")


def blank_status(obj: Json, experiment: str) -> TrialStatus:
    """The status of a Trial of which no Job, Pod or TrialResult is known."""
    metadata = obj["metadata"]
    return TrialStatus(
        key=TrialKey(metadata["namespace"], label_safe(metadata["name"]), experiment),
        result_name=metadata["name"],
        owners=(objects.uid(obj),),
        state="Pending",
        created=objects.latest([metadata.get("creationTimestamp")]),
        result=Result(metrics={}),
    )


def next_trial_of(experiment: Json) -> TrialStatus | None:
    """What stands for the trials that an Experiment has yet to create; None if it has ended."""
    with contextlib.suppress(msgspec.ValidationError):
        conditions = msgspec.convert(experiment.get("status") or {}, _KatibStatus).conditions
        if any(each.type in ("Succeeded", "Failed") and each.status == "True" for each in conditions):
            return None
    reason = Reason("Searching", "Katib may create more trials for this Experiment")
    waiting = dataclasses.replace(blank_status(experiment, experiment["metadata"]["name"]), reason=reason)
    return with_trial(waiting, experiment | {"status": None})


def with_trial(status: TrialStatus, trial: Json) -> TrialStatus:
    """The status, with all that the Trial knows better. A malformed Trial changes nothing."""
    try:
        spec, seen = (
            msgspec.convert(trial.get("spec"), _TrialSpec),
            msgspec.convert(trial.get("status") or {}, _KatibStatus),
        )
    except msgspec.ValidationError:
        return status
    name, goal = spec.objective.objective_metric_name, spec.objective.type
    strategy = next((each.value for each in spec.objective.metric_strategies if each.name == name), goal[:3])
    observed = seen.observation.metrics[:MAX_METRICS] if seen.observation else []
    metrics = {each.name: metric for each in observed if (metric := _metric(each))}
    assignments = ((each.name[:_LONGEST_TEXT], each.value[:_LONGEST_TEXT]) for each in spec.parameter_assignments)
    parameters = [Parameter(name, value, f"{name}={value}") for name, value in assignments][:_MOST_PARAMETERS]
    status = dataclasses.replace(
        status,
        started=status.started or seen.start_time,
        parameters=tuple(parameters) or status.parameters,
        requested_metrics=(name, *spec.objective.additional_metric_names)[:MAX_METRICS],
        objective=Objective(name, goal),
        ranked_by=_STRATEGIES.get(strategy, ""),
        result=replace(status.result, metrics=metrics),
    )
    true_conditions = {each.type: each.message for each in seen.conditions if each.status == "True"}
    if not (end := next((each for each in _ENDS if each in true_conditions), None)):
        # Its Job ends before Katib has fetched the metrics.
        return dataclasses.replace(status, state="Running", reason=None, ended=None) if status.has_ended else status
    status = dataclasses.replace(status, ended=seen.completion_time or status.ended or status.created)
    if end in ("EarlyStopped", "Succeeded"):
        return dataclasses.replace(status, state=end, reason=None)
    has_own_reason = end == "Failed" and status.state == "Failed" and status.reason and status.reason.code != "Deleted"
    reason = Reason(
        "JobFailed" if end == "Failed" else end, f"Katib says: {reasons.quoted(true_conditions[end]) or end}"
    )
    return dataclasses.replace(status, state="Failed", reason=status.reason if has_own_reason else reason)


def _metric(observed: _ObservedMetric) -> Metric | None:
    last = _number(observed.latest)
    return None if last is None else Metric(last, _number(observed.min), _number(observed.max))


def _number(text: str) -> float | None:
    with contextlib.suppress(ValueError):  # such as "unavailable"
        return float(text)
    return None
