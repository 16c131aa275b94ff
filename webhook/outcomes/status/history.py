"""What a trial keeps of pods that are gone. Merging the same twice changes nothing."""

import dataclasses
import math
from collections.abc import Iterable

from msgspec.structs import replace

from webhook.contract.result import Result
from webhook.outcomes.status import objects, reasons
from webhook.outcomes.status.model import TrialStatus
from webhook.outcomes.status.runs import Run, step_of


def is_final(stored: TrialStatus, run: Run) -> bool:
    """Whether the pod that a result came from has gone, and nothing has happened since. What is left knows less."""
    if not stored.has_ended or not run.owners:
        return stored.has_ended
    if not stored.ended or not stored.pod or any(map(objects.is_under_way, run.jobs)):
        return False
    if any(pod["metadata"]["name"] == stored.pod or not objects.has_ended(pod) for pod in run.pods):
        return False
    last = objects.latest(objects.finished_at(pod) or pod["metadata"]["creationTimestamp"] for pod in run.pods)
    return not last or last <= stored.ended


def with_stored(live: TrialStatus, stored: TrialStatus, run: Run) -> TrialStatus:
    """`live`, with what only the stored status still knows."""
    is_same_pod = live.pod == stored.pod
    was_fuller = is_same_pod and live.result.partial and stored.has_ended and not stored.result.partial
    knows_more = was_fuller or (stored.pod and not live.pod) or (stored.result.metrics and not live.result.metrics)
    base = stored if knows_more else live
    result = replace(
        with_bests(base.result, [stored.result]),
        exit_code=(live if live.pod else base).result.exit_code,
        stopped_by=live.result.stopped_by or base.result.stopped_by,
    )
    # A workflow's failed step may be gone, and a deleted pod may have taken SIGTERM well.
    has_lost_step = stored.failed_step and stored.failed_step not in map(step_of, run.pods)
    was_deleted = is_same_pod and stored.state == "Failed" and stored.reason == reasons.DELETED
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


def with_bests(result: Result, earlier: Iterable[Result]) -> Result:
    """`result` with the lowest and highest values of the `earlier` attempts too."""
    metrics = dict(result.metrics)
    for name, old in (pair for each in earlier for pair in each.metrics.items()):
        new = metrics.setdefault(name, old)
        lowest = min(_numbers(new.min, old.min), default=new.min)
        metrics[name] = replace(new, min=lowest, max=max(_numbers(new.max, old.max), default=new.max))
    missing = {name: hint for name, hint in result.missing.items() if name not in metrics}
    return replace(result, metrics=metrics, missing=missing)


def _numbers(*values: float | None) -> list[float]:
    return [value for value in values if value is not None and not math.isnan(value)]
