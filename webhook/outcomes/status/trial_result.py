"""A trial's status as a TrialResult, and back. manifests/crd-results.yaml has the schema."""

import json
from datetime import datetime

import msgspec
from msgspec import Struct

from webhook.contract import keys, result
from webhook.contract.collector import Objective, goal_of
from webhook.contract.parameters import Parameter
from webhook.kube import Json
from webhook.outcomes.status.model import STATES, Reason, TrialStatus
from webhook.outcomes.status.runs import key_of

MAX_RESULT_BYTES = 32 * 1024


class _StoredParameter(Struct, omit_defaults=True):
    name: str
    value: str
    written: str = ""  # as the user wrote it; empty if that is NAME=VALUE


class _StoredStatus(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """The fields of a TrialResult's `status`, other than those of the collector's result."""

    state: str
    reason: str = ""
    message: str = ""
    fix: str = ""
    attempts: int = 0
    start_time: datetime | None = None
    completion_time: datetime | None = None
    pod: str = ""
    failed_step: str = ""
    image: str = ""
    parameters: list[_StoredParameter] = []
    metric_names: tuple[str, ...] = ()
    objective: Objective | None = None
    summary: dict[str, str] = {}  # for the columns of `kubectl get`
    owners: tuple[str, ...] = ()


def to_object(trial: TrialStatus) -> Json:
    code, message, fix = trial.reason or ("", "", "")
    status = _StoredStatus(
        state=trial.state,
        reason=code,
        message=message,
        fix=fix,
        attempts=trial.attempts,
        start_time=trial.started,
        completion_time=trial.ended,
        pod=trial.pod,
        failed_step=trial.failed_step,
        image=trial.image,
        parameters=[
            _StoredParameter(name, value, "" if text == f"{name}={value}" else text)
            for name, value, text in trial.parameters
        ],
        metric_names=trial.requested_metrics,
        objective=trial.objective,
        summary=_summary(trial),
        owners=trial.owners,
    )
    labels = {keys.TRIAL: trial.name} | ({keys.EXPERIMENT: trial.key.experiment} if trial.key.experiment else {})
    return {
        "apiVersion": "trialhook.dev/v1alpha1",
        "kind": "TrialResult",
        "metadata": {"name": trial.result_name, "namespace": trial.key.namespace, "labels": labels},
        "status": json.loads(msgspec.json.encode(status)) | json.loads(result.encode(trial.result, MAX_RESULT_BYTES)),
    }


def from_object(obj: Json) -> TrialStatus | None:
    """The status in a TrialResult; None if the object is not one that the controller could have written."""
    try:
        status = msgspec.convert(obj.get("status"), _StoredStatus)
    except msgspec.ValidationError:
        return None
    return TrialStatus(
        key=key_of(obj),
        result_name=obj["metadata"]["name"],
        owners=status.owners,
        state=status.state if status.state in STATES else "Unknown",
        reason=Reason(status.reason, status.message, status.fix) if status.reason else None,
        attempts=status.attempts,
        started=status.start_time,
        ended=status.completion_time,
        pod=status.pod,
        failed_step=status.failed_step,
        image=status.image,
        parameters=tuple(
            Parameter(each.name, each.value, each.written or f"{each.name}={each.value}") for each in status.parameters
        ),
        requested_metrics=status.metric_names,
        objective=status.objective,
        result=result.decode(json.dumps(obj["status"])) or result.Result(metrics={}),
    )


def _summary(trial: TrialStatus) -> dict[str, str]:
    name = trial.objective.name if trial.objective else next(iter(trial.requested_metrics), "")
    if not (metric := trial.result.metrics.get(name)):
        return {}
    best = metric.min if goal_of(name, trial.objective) == "minimize" else metric.max
    return {"metric": name, "last": f"{metric.last:.6g}"} | ({} if best is None else {"best": f"{best:.6g}"})
