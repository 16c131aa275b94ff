"""A trial's status as a TrialResult, and back. manifests/crd-results.yaml has the schema."""

import json
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from webhook.contract import keys, result
from webhook.contract.collector import Objective
from webhook.contract.kinds import RESULTS
from webhook.contract.parameters import Parameter
from webhook.kube import Json
from webhook.outcomes.status import attempts, objects
from webhook.outcomes.status.model import STATES, SUCCESSFUL, Attempt, OwnerReference, Reason, SweepPoint, TrialStatus
from webhook.outcomes.status.runs import key_of

MAX_RESULT_BYTES = 32 * 1024


class _StoredParameter(Struct, omit_defaults=True):
    name: str
    value: str
    written: str = ""  # as the user wrote it; empty if that is NAME=VALUE


class _StoredOwner(Struct, rename="camel"):
    api_version: str
    kind: str
    name: str
    uid: str


class _StoredStatus(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """The fields of a TrialResult's `status`, other than those of the collector's result."""

    state: str
    reason: str = ""
    message: str = ""
    fix: str = ""
    attempts: int = 0
    member: str = ""
    run_id: str = ""
    sweep: SweepPoint | None = None
    creation_time: datetime | None = None
    start_time: datetime | None = None
    completion_time: datetime | None = None
    pod: str = ""
    failed_step: str = ""
    image: str = ""
    parameters: list[_StoredParameter] = []
    metric_names: tuple[str, ...] = ()
    objective: Objective | None = None
    ranked_by: str = ""
    user: str = ""
    requests: dict[str, str] = {}
    limits: dict[str, str] = {}
    summary: dict[str, str] = {}  # for the columns of `kubectl get`
    owners: tuple[str, ...] = ()
    owner: _StoredOwner | None = None


def to_object(trial: TrialStatus) -> Json:
    code, message, fix = trial.reason or ("", "", "")
    status = _StoredStatus(
        state=trial.state,
        reason=code,
        message=message,
        fix=fix,
        attempts=trial.attempts,
        member=trial.member,
        run_id=trial.run_id,
        sweep=trial.sweep,
        creation_time=trial.created,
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
        ranked_by=trial.ranked_by,
        user=trial.user,
        requests=dict(trial.requests),
        limits=dict(trial.limits),
        summary=_summary(trial),
        owners=trial.owners,
        owner=trial.owner and _StoredOwner(*trial.owner),
    )
    fields = json.loads(msgspec.json.encode(status)) | json.loads(result.encode(trial.result, MAX_RESULT_BYTES))
    if trial.history:
        fields["history"] = _stored_history(trial)
    labels = {keys.TRIAL: trial.name} | ({keys.EXPERIMENT: trial.key.experiment} if trial.key.experiment else {})
    return {
        "apiVersion": RESULTS.api_version,
        "kind": RESULTS.kind,
        "metadata": {"name": trial.result_name, "namespace": trial.key.namespace, "labels": labels},
        "status": fields,
    }


def from_object(obj: Json) -> TrialStatus | None:
    """The status in a TrialResult; None if the object is not one that the controller could have written."""
    try:
        status = msgspec.convert(obj.get("status"), _StoredStatus)
        joined = result.read(obj["status"])
        history = _read_history(obj["status"].get("history"), status, joined)
    except msgspec.ValidationError:
        return None
    return TrialStatus(
        key=key_of(obj),
        result_name=obj["metadata"]["name"],
        owners=status.owners,
        owner=OwnerReference(*astuple(status.owner)) if status.owner else None,
        run_id=status.run_id,
        sweep=status.sweep,
        state=status.state if status.state in STATES else "Unknown",
        reason=Reason(status.reason, status.message, status.fix) if status.reason else None,
        attempts=status.attempts,
        history=history,
        member=status.member,
        created=status.creation_time or status.start_time or objects.latest([obj["metadata"].get("creationTimestamp")]),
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
        ranked_by=status.ranked_by,
        user=status.user,
        requests=status.requests,
        limits=status.limits,
        result=joined,
    )


def _stored_history(trial: TrialStatus) -> list[Json]:
    """The attempts, each with its own metrics. Those of an only attempt are left out, since they are the trial's."""
    history, entries = attempts.bounded(trial.history), []
    for attempt in history:
        entry: Json = json.loads(msgspec.json.encode(replace(attempt, metrics={})))
        if attempt.metrics and len(history) > 1:
            own = result.encode(result.Result(metrics=attempt.metrics), MAX_RESULT_BYTES)
            entry["metrics"] = json.loads(own)["metrics"]
        entries.append(entry)
    return entries


def _read_history(entries: object, status: _StoredStatus, joined: result.Result) -> tuple[Attempt, ...]:
    if entries is None:  # such a result knows only the pod that gave it
        only = Attempt(pod=status.pod, start_time=status.start_time, read_to_end=status.state in SUCCESSFUL)
        history = [only] if status.pod else []
    else:
        history = [
            replace(msgspec.convert(entry | {"metrics": {}}, Attempt), metrics=result.read(entry).metrics)
            for entry in msgspec.convert(entries, list[Json])
        ]
    return (replace(history[0], metrics=joined.metrics),) if len(history) == 1 else tuple(history)


def _summary(trial: TrialStatus) -> dict[str, str]:
    name = trial.main_metric
    if not (metric := trial.result.metrics.get(name)):
        return {}
    best = trial.best(name)
    return {"metric": name, "last": f"{metric.last:.6g}"} | ({} if best is None else {"best": f"{best:.6g}"})
