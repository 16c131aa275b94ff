"""A trial's status as a TrialResult, and back. manifests/crd-results.yaml has the schema."""

import json
from datetime import datetime

import msgspec
from msgspec import Struct

from webhook.contract import keys, result
from webhook.contract.collector import Objective, lower_is_better
from webhook.contract.parameters import Parameter
from webhook.kube import Json
from webhook.outcomes.status.model import STATES, Reason, TrialStatus
from webhook.outcomes.status.runs import key_of

MOST_RESULT_BYTES = 32 * 1024


class _Parameter(Struct, omit_defaults=True):
    name: str
    value: str
    written: str = ""  # unless that is NAME=VALUE


class _Status(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """The fields of `status` beside those of the collector's result."""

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
    parameters: list[_Parameter] = []
    metric_names: tuple[str, ...] = ()
    objective: Objective | None = None
    summary: dict[str, str] = {}  # for the columns of `kubectl get`
    owners: tuple[str, ...] = ()


def to_object(trial: TrialStatus) -> Json:
    code, message, fix = trial.reason or ("", "", "")
    status = _Status(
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
            _Parameter(name, value, "" if text == f"{name}={value}" else text) for name, value, text in trial.parameters
        ],
        metric_names=trial.asked_for,
        objective=trial.objective,
        summary=_summary(trial),
        owners=trial.owners,
    )
    labels = {keys.TRIAL: trial.name} | ({keys.EXPERIMENT: trial.key.experiment} if trial.key.experiment else {})
    return {
        "apiVersion": "trialhook.dev/v1alpha1",
        "kind": "TrialResult",
        "metadata": {"name": trial.record, "namespace": trial.key.namespace, "labels": labels},
        "status": json.loads(msgspec.json.encode(status)) | json.loads(result.encode(trial.result, MOST_RESULT_BYTES)),
    }


def from_object(obj: Json) -> TrialStatus | None:
    """None if the TrialResult is not as the controller writes them."""
    try:
        status = msgspec.convert(obj.get("status"), _Status)
    except msgspec.ValidationError:
        return None
    return TrialStatus(
        key=key_of(obj),
        record=obj["metadata"]["name"],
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
        asked_for=status.metric_names,
        objective=status.objective,
        result=result.decode(json.dumps(obj["status"])) or result.Result(metrics={}),
    )


def _summary(trial: TrialStatus) -> dict[str, str]:
    name = trial.objective.name if trial.objective else next(iter(trial.asked_for), "")
    if not (metric := trial.result.metrics.get(name)):
        return {}
    best = metric.min if lower_is_better(name, trial.objective) else metric.max
    return {"metric": name, "last": f"{metric.last:.6g}"} | ({} if best is None else {"best": f"{best:.6g}"})
