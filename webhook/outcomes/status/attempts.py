"""A trial is its attempts: how each ended, and their curves joined by position.

An attempt is known from its pod, from the trial's TrialResult, or from both.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace

from webhook.contract import collector, curve
from webhook.contract.curve import Metric
from webhook.contract.result import Ending, Result
from webhook.kube import Json
from webhook.outcomes.status import objects, reasons
from webhook.outcomes.status.model import Attempt

_KEPT_APART = 3  # the newest attempts, whose pods may yet tell more
_MOST_STORED = 32


@dataclasses.dataclass(frozen=True, slots=True)
class JoinedAttempts:
    metrics: dict[str, Metric]
    lacks_end: bool  # some metric's last value may be missing
    has_gaps: bool  # earlier values may be missing


def ending_of(pod: Json, result: Result | None, jobs: Sequence[Json]) -> Ending | None:
    """How the trainer ended, as its wrapper says or else as its pod's status does; None if it has not ended."""
    end = objects.trainer_end(pod)
    if not end and not objects.has_ended(pod):
        return None
    if result and result.ending:
        return result.ending
    if result and result.stopped_by and not end.get("exitCode"):
        return Ending.STOPPED
    if _was_taken_away(pod, jobs):
        return Ending.INTERRUPTED
    has_succeeded = end["exitCode"] == 0 if "exitCode" in end else pod["status"].get("phase") == "Succeeded"
    return Ending.FINISHED if has_succeeded else Ending.CRASHED


def attempt_of(pod: Json, result: Result | None, ending: Ending | None) -> Attempt:
    failure = reasons.why_failed(pod) if ending in (Ending.INTERRUPTED, Ending.CRASHED) else None
    return Attempt(
        pod=pod["metadata"]["name"],
        uid=objects.uid(pod),
        start_time=objects.latest([pod["metadata"]["creationTimestamp"]]),
        completion_time=objects.latest([objects.trainer_end(pod).get("finishedAt")]),
        ending=ending,
        reason=failure.code if failure else "",
        exit_code=_exit_code(pod, result),
        usage=result.usage if result else None,
        read_to_end=ending is not None and was_read_to_end(pod, result),
        metrics=result.metrics if result else {},
    )


def was_read_to_end(pod: Json, result: Result | None) -> bool:
    """Whether the result of a pod whose trainer has ended holds all that the trainer reported."""
    status = objects.collector_status(pod)
    if not (status or collector.container_in(pod["spec"])) or _never_started(pod):
        return True
    if not result or result.incomplete:
        return False
    if result.exit_code is not None:
        return True
    # No wrapper told the collector of the end: there is none, or it was killed with the trainer.
    collector_end = status.get("state", {}).get("terminated")
    saw_output = (
        result.metrics or objects.trainer_end(pod).get("exitCode") or objects.collector_arguments(pod).unwrapped
    )
    return collector_end is not None and not collector_end.get("exitCode") and bool(saw_output)


def merged(stored: Sequence[Attempt], live: Iterable[Attempt]) -> list[Attempt]:
    """One member's attempts, the oldest first. Where one is both stored and live, the fuller of the two is kept."""
    found = list(stored)
    folded_until = max((_start(each) for each in stored if each.folded), default=None)
    for attempt in live:
        place = next((place for place, each in enumerate(found) if is_same(each, attempt)), None)
        if place is None and not (folded_until and _start(attempt) < folded_until):
            found.append(attempt)
        elif place is not None and not found[place].folded:
            found[place] = _fuller(attempt, found[place])
    return sorted(found, key=_start)


def is_same(stored: Attempt, live: Attempt) -> bool:
    """An operator may give a new pod an earlier one's name, so the uid decides where one was stored."""
    return stored.uid == live.uid if stored.uid else stored.pod == live.pod


def join(history: Sequence[Attempt]) -> JoinedAttempts:
    metrics: dict[str, Metric] = {}
    unread: Attempt | None = None  # the latest attempt that may have reported more than we know
    before: Attempt | None = None
    has_gaps = False
    for attempt in history:
        if unread and attempt.metrics:
            has_gaps |= not all(_leaves_no_gap(metrics.get(name), later) for name, later in attempt.metrics.items())
            unread = None if attempt.metrics.keys() >= metrics.keys() else unread
        for name, later in attempt.metrics.items():
            # With no position to go by, what follows a finished attempt is a new start, and no resumption.
            starts_afresh = before and before.ending == Ending.FINISHED and later.unit not in ("step", "epoch")
            metrics[name] = later if name not in metrics or starts_afresh else curve.join(metrics[name], later)
        unread, before = unread if attempt.read_to_end else attempt, attempt
    return JoinedAttempts(metrics, unread is not None, has_gaps)


def bounded(history: Sequence[Attempt]) -> list[Attempt]:
    """The history to store. The metrics of all but the newest few attempts are joined, and kept on the last of them."""
    older, newest = history[:-_KEPT_APART], history[-_KEPT_APART:]
    if len(older) < 2:
        return list(history)
    joined = join(older)
    folded = [replace(attempt, metrics={}, folded=True, read_to_end=True) for attempt in older]
    folded[-1] = replace(folded[-1], metrics=joined.metrics, read_to_end=not joined.lacks_end)
    return [*folded, *newest][-_MOST_STORED:]


def _was_taken_away(pod: Json, jobs: Sequence[Json]) -> bool:
    """Whether an eviction or a deletion came while the trainer ran."""
    if pod["status"].get("reason") in (objects.DELETED, reasons.EVICTED) or objects.is_interrupted(pod):
        return True
    ended = objects.latest([objects.trainer_end(pod).get("finishedAt")])
    if disruption := objects.condition(pod, "DisruptionTarget"):
        disrupted = objects.latest([disruption.get("lastTransitionTime")])
        return not ended or not disrupted or disrupted <= ended
    if not ended or not (deleted := objects.deletion_time(pod)):
        return False
    # Times are whole seconds. Within one, the pod of a Job that is being deleted has mostly met a TTL of 0.
    return deleted < ended or (deleted == ended and any("deletionTimestamp" not in job["metadata"] for job in jobs))


def _never_started(pod: Json) -> bool:
    """Whether the pod's status shows that the trainer's container has not run. A lost node's pod shows nothing."""
    status = objects.trainer_status(pod)
    if not status:
        return not pod["status"].get("startTime") or not pod["status"].get("initContainerStatuses")
    return "waiting" in status.get("state", {}) and not objects.last_end(status)


def _exit_code(pod: Json, result: Result | None) -> int | None:
    """The trainer's own exit code. The container's differs after a stop or an interruption."""
    if result and result.exit_code is not None and abs(result.exit_code) < 2**31:
        return result.exit_code
    code: int | None = objects.trainer_end(pod).get("exitCode")
    return code


def _fuller(live: Attempt, stored: Attempt) -> Attempt:
    """A pod's log goes before the pod does, and its termination message may be shortened."""

    def fullness(attempt: Attempt) -> tuple[bool, int, int]:
        metrics = attempt.metrics.values()
        return attempt.read_to_end, sum(each.count or 0 for each in metrics), sum(len(each.curve) for each in metrics)

    best = max(live, stored, key=fullness)
    return replace(
        live,
        metrics=best.metrics,
        read_to_end=best.read_to_end,
        exit_code=best.exit_code,
        usage=live.usage or stored.usage,
    )


def _leaves_no_gap(earlier: Metric | None, later: Metric) -> bool:
    """Whether `later` starts at the beginning of training, or at a position that `earlier` is known to have reached."""
    if later.unit == "epoch" and later.steps and later.steps[0] <= 0:
        return True
    return earlier is not None and (curve.join(earlier, later).resumed or 0) <= (earlier.count or 0)


def _start(attempt: Attempt) -> datetime:
    return attempt.start_time or objects.LONG_AGO
