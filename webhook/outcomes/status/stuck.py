"""Which of a run's waits count toward a profile's `stuck` thresholds. Time suspended or in a queue never does."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import msgspec

from webhook.contract import keys
from webhook.kube import Json
from webhook.outcomes.status import objects, reasons
from webhook.outcomes.status.model import Observations, Reason
from webhook.outcomes.status.runs import TrialRun

_NOTABLE_SILENCE_SECONDS = 60
_NOT_STARTED = Reason("Starting", "its trainer has not started", "see its pod's Events")


class StuckWait(NamedTuple):
    """Something that a run is waiting for, and the threshold that limits the wait."""

    threshold: str  # its name in a profile's `stuck`
    seconds: float  # the threshold's value
    since: datetime | None  # None if no object records it; the controller then counts from when it first saw it
    subject: Json  # a Pod, or a Job that has none
    reason: Reason

    def reason_for_ending(self) -> Reason:
        """The reason to record on a trial that is ended for this wait."""
        limit = f"`stuck.{self.threshold}: {reasons.duration(self.seconds)}`"
        return Reason(self.reason.code, f"ended by {limit}: {self.reason}")


def thresholds(pod: Json) -> dict[str, float]:
    """The seconds of each `stuck` threshold of a pod or a template. Invalid ones are ignored."""
    try:
        found = msgspec.json.decode(objects.annotations(pod).get(keys.STUCK, "{}"), type=dict[str, float])
    except (ValueError, RecursionError):
        return {}
    return {name: seconds for name, seconds in found.items() if 0 < seconds < 2**32}


def notable_silence(pod: Json) -> float:
    """The seconds of silence after which the trainer's log is checked, and the trial is shown as Silent."""
    return min(_NOTABLE_SILENCE_SECONDS, thresholds(pod).get("silent", _NOTABLE_SILENCE_SECONDS * 2) / 2)


def silent_since(pods: list[Json], seen: Observations) -> datetime | None:
    """The last output of any of `pods`, since workers often print nothing. None unless it is known for them all."""
    times = []
    for pod in pods:
        started, last_output = objects.running_since(pod), seen.last_output.get(objects.uid(pod))
        if not started or not last_output:
            return None
        times += [started, last_output]
    return max(times, default=None)


def waits(run: TrialRun, seen: Observations) -> Iterator[StuckWait]:
    """Each wait for which a threshold is set."""
    if any(job["spec"].get("suspend") for job in run.jobs):
        return
    for threshold, since, subject, reason in _all_waits(run, seen):
        if seconds := thresholds(subject["spec"].get("template", subject)).get(threshold):
            yield StuckWait(threshold, seconds, since, subject, reason)


def _all_waits(run: TrialRun, seen: Observations) -> Iterator[tuple[str, datetime | None, Json, Reason]]:
    active = list(filter(objects.is_active, run.pods))
    for pod in active:
        reason = reasons.why_waiting(pod, seen.warnings.get(objects.uid(pod)))
        if reason and reason.code == reasons.UNSCHEDULABLE:
            yield "unschedulable", _unschedulable_since(pod), pod, reason
        if reason and reason.code == reasons.IMAGE_PULL:
            yield "imagePull", _last_progress(pod), pod, reason
        if pod["status"].get("phase") == "Pending" and (scheduled := objects.condition(pod, "PodScheduled")):
            yield "starting", _starting_since(pod, scheduled), pod, reason or _NOT_STARTED
    if since := silent_since(active, seen):
        yield "silent", since, active[0], reasons.why_silent(since, seen.now)
    for job in run.jobs:
        is_idle = not job["status"].get("active") and objects.is_under_way(job)
        refusal = reasons.why_refused(seen.warnings.get(objects.uid(job)))
        if is_idle and not active and refusal and refusal.code == reasons.REFUSED:  # a full quota is a queue
            yield "starting", None, job, refusal


def _starting_since(pod: Json, scheduled: Json) -> datetime | None:
    """When the pod was placed or, if its init containers run again, when its other containers stopped running."""
    unready = objects.condition(pod, "ContainersReady", status="False") or {}
    statuses = pod["status"].get("containerStatuses", ())
    ends = [objects.last_end(status).get("finishedAt") for status in statuses]
    if not any(ends) and any(status.get("restartCount") for status in statuses):
        return None
    return objects.latest([scheduled.get("lastTransitionTime"), unready.get("lastTransitionTime"), *ends])


def _unschedulable_since(pod: Json) -> datetime | None:
    """None for a pod whose spec has changed: its condition's time may include a wait at a scheduling gate."""
    unscheduled = objects.condition(pod, "PodScheduled", status="False") or {}
    return objects.latest([unscheduled.get("lastTransitionTime")]) if pod["metadata"].get("generation") == 1 else None


def _last_progress(pod: Json) -> datetime | None:
    """When a container last started or ended. An image is pulled only after the init containers before it."""
    times = [pod["status"].get("startTime")]
    for status in objects.container_statuses(pod):
        times += [
            status.get("state", {}).get("running", {}).get("startedAt"),
            objects.last_end(status).get("finishedAt"),
        ]
    return objects.latest(times)
