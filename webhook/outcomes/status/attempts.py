"""Joins a trial's attempts into one result: those whose pods still exist, and those that only its TrialResult has.

Joining the same attempt twice changes nothing.
"""

import dataclasses
import math
from collections.abc import Iterable

from msgspec.structs import replace

from webhook.contract.result import Result
from webhook.outcomes.status import objects, reasons
from webhook.outcomes.status.model import TrialStatus
from webhook.outcomes.status.runs import TrialRun, step_of


def join_results(newest: Result, others: Iterable[Result]) -> Result:
    """`newest`, with each metric's lowest and highest value taken over all attempts, and any metric that it lacks."""
    metrics = dict(newest.metrics)
    for result in others:
        for name, other in result.metrics.items():
            metric = metrics.get(name, other)
            lowest = min(_numbers(metric.min, other.min), default=metric.min)
            highest = max(_numbers(metric.max, other.max), default=metric.max)
            metrics[name] = replace(metric, min=lowest, max=highest)
    missing = {name: hint for name, hint in newest.missing.items() if name not in metrics}
    return replace(newest, metrics=metrics, missing=missing)


def is_final(stored: TrialStatus, run: TrialRun) -> bool:
    """Whether the stored status stands as it is: the pod that gave it is gone, and nothing has happened since."""
    if not stored.has_ended or not run.owners:
        return stored.has_ended
    if not stored.ended or not stored.pod or any(map(objects.is_under_way, run.jobs)):
        return False
    if any(pod["metadata"]["name"] == stored.pod or not objects.has_ended(pod) for pod in run.pods):
        return False
    last = objects.latest(objects.finished_at(pod) or pod["metadata"]["creationTimestamp"] for pod in run.pods)
    return not last or last <= stored.ended


def with_stored(live: TrialStatus, stored: TrialStatus, run: TrialRun) -> TrialStatus:
    """The status from live objects, completed with what only the stored status still has."""
    base = stored if _stored_is_fuller(live, stored) else live
    result = replace(
        join_results(base.result, [stored.result]),
        exit_code=(live if live.pod else base).result.exit_code,
        stopped_by=live.result.stopped_by or base.result.stopped_by,
    )
    # The live objects can show a success that is none: a workflow's failed step may have been deleted, and a pod that
    # was deleted may have exited with 0 on SIGTERM.
    has_lost_step = stored.failed_step and stored.failed_step not in map(step_of, run.pods)
    was_deleted = live.pod == stored.pod and stored.state == "Failed" and stored.reason == reasons.DELETED
    has_failed = live.state == "Succeeded" and (has_lost_step or was_deleted)
    return dataclasses.replace(
        base,
        owners=live.owners,
        state="Failed" if has_failed else live.state,
        reason=stored.reason if has_failed else live.reason,
        failed_step=stored.failed_step if has_lost_step else live.failed_step,
        attempts=max(live.attempts, stored.attempts),
        started=min(filter(None, (live.started, stored.started)), default=None),
        ended=live.ended,
        result=result,
    )


def _stored_is_fuller(live: TrialStatus, stored: TrialStatus) -> bool:
    is_now_shortened = live.pod == stored.pod and stored.has_ended and live.result.partial and not stored.result.partial
    has_lost_pod = stored.pod and not live.pod
    has_lost_metrics = stored.result.metrics and not live.result.metrics
    return bool(is_now_shortened or has_lost_pod or has_lost_metrics)


def _numbers(*values: float | None) -> list[float]:
    return [value for value in values if value is not None and not math.isnan(value)]
