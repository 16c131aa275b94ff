"""Reconciles one trial: derives its status, acts on it, stores it, and says when to do so again."""

import dataclasses
import math
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cachetools import TTLCache

from webhook.caching import SharedTasks
from webhook.kube.client.api import Api, ApiError
from webhook.log import log
from webhook.outcomes.controller import actions, stopping
from webhook.outcomes.controller.cache import WorkloadCache
from webhook.outcomes.controller.median import Standings
from webhook.outcomes.controller.polling import LogPoller
from webhook.outcomes.controller.store import ResultStore
from webhook.outcomes.observer.trials import read_warnings
from webhook.outcomes.status import objects, reasons, stuck
from webhook.outcomes.status.derive import status_of
from webhook.outcomes.status.model import SUCCESSFUL, Observations, Reason, TrialKey, TrialStatus, WarningEvent
from webhook.outcomes.status.runs import TrialRun, runs_of

_NEVER = math.inf  # as a delay: only a change to the trial brings it back
_WRITE_INTERVAL_SECONDS = 35  # between writes of a TrialResult whose state stays the same
_EVENTS_SECONDS = 4  # how long a pod may wait before Events are read for it, and how long they are cached
_MAX_RECHECK_SECONDS = 60
_RECENT_SECONDS = 600  # a trial that ended longer ago gets no Event, or each restart would repeat the expired ones
_MAX_DELETED_PODS = 32  # kept in the cache for a trial that is still going


@dataclass(slots=True)
class _RunMemory:
    """What the controller remembers of a run between reconciles. A restart loses it, which only causes delays."""

    last_write: datetime | None = None
    waiting_since: dict[tuple[str, str], datetime] = field(default_factory=dict)  # by object's uid and threshold
    sent_events: set[str] = field(default_factory=set)


class Reconciler:
    """Each method that returns a number returns the seconds after which the trial needs another reconcile."""

    def __init__(
        self, api: Api, cache: WorkloadCache, store: ResultStore, poller: LogPoller, standings: Standings
    ) -> None:
        self._api = api
        self._cache = cache
        self._store = store
        self._poller = poller
        self._standings = standings
        self._memories: dict[TrialKey, dict[str, _RunMemory]] = {}  # by trial, then by the TrialResult's name
        self._warnings: TTLCache[str, dict[str, WarningEvent]] = TTLCache(1000, _EVENTS_SECONDS)
        self._warning_reads: SharedTasks[str, dict[str, WarningEvent]] = SharedTasks()

    async def reconcile(self, key: TrialKey) -> float | None:
        """Reconciles each run of a trial. None means that only a change calls for another reconcile."""
        stored = self._store.of(key)
        live = self._cache.objects_of(key, (owner for each in stored for owner in each.owners))
        runs, deleted = runs_of(key, live, stored), self._cache.gone(live)
        seen = self._poller.observe(key, [pod for run in runs for pod in run.pods], datetime.now(UTC))

        earlier = self._memories.pop(key, {})
        memories = self._memories[key] = {run.result_name: earlier.get(run.result_name, _RunMemory()) for run in runs}
        delay, disposable = _NEVER, set()
        for run in runs:
            trial, run_delay = await self._reconcile_run(run, seen, memories[run.result_name])
            delay = min(delay, run_delay)
            disposable |= _disposable(run, deleted)
            if trial.has_ended and not _has_live_pod(run, deleted):
                memories.pop(run.result_name)
                if not run.stored and self._store.differs(trial):  # it was not kept, so no median may count it
                    self._standings.forget(key, run.result_name)
        if not memories:
            del self._memories[key]
        if self._cache.forget(key, disposable):
            return 0  # once more, so that the poller drops those pods too
        return None if delay == _NEVER else delay

    async def _reconcile_run(self, run: TrialRun, seen: Observations, memory: _RunMemory) -> tuple[TrialStatus, float]:
        delay = _NEVER
        if (waited := _unexplained_wait(run, seen.now)) is not None:
            delay = max(_EVENTS_SECONDS, min(waited / 4, _MAX_RECHECK_SECONDS))  # Events are not watched, so poll
            if waited > _EVENTS_SECONDS:
                seen = dataclasses.replace(seen, warnings=await self._warnings_in(run.key.namespace))
        trial = status_of(run, seen)
        self._standings.update(trial)
        try:
            delay = min(delay, await self._stop_if_permitted(run, trial, seen, memory))
        except ApiError:
            await self._save(run, trial, seen.now, memory)  # a failed stop must not cost the result
            raise
        delay = min(delay, await self._save(run, trial, seen.now, memory))
        is_recent = not trial.ended or (seen.now - trial.ended).total_seconds() < _RECENT_SECONDS
        if trial.reason and trial.reason not in (reasons.QUEUED, reasons.DELETED) and is_recent:
            await self._send_event(run, memory, trial.reason)
        return trial, delay

    async def _stop_if_permitted(
        self, run: TrialRun, trial: TrialStatus, seen: Observations, memory: _RunMemory
    ) -> float:
        """Applies stop rules and `stuck` thresholds. If the controller lacks the rights, an Event says so."""
        if not stopping.may_interfere(run):
            return _NEVER
        try:
            if await stopping.finish_ending(self._api, run) or trial.has_ended:
                return _NEVER
            if breach := await stopping.apply_rules(self._api, run, trial, self._standings):
                reason = Reason("Stopping", f"stopping early by {breach.describe()}")
                await self._send_event(run, memory, reason, "Normal")
            return await self._end_if_stuck(run, seen, memory)
        except ApiError as error:
            if error.status != 403:
                raise
            fix = f"grant it its rights with `trialhook enable {run.key.namespace}`"
            await self._send_event(run, memory, Reason("CannotStop", f"the controller may not stop it: {error}", fix))
            return _MAX_RECHECK_SECONDS / 2

    async def _end_if_stuck(self, run: TrialRun, seen: Observations, memory: _RunMemory) -> float:
        waits = {(objects.uid(wait.subject), wait.threshold): wait for wait in stuck.waits(run, seen)}
        memory.waiting_since = {
            name: wait.since or memory.waiting_since.get(name, seen.now) for name, wait in waits.items()
        }
        seconds_left = {
            name: wait.seconds - (seen.now - memory.waiting_since[name]).total_seconds() for name, wait in waits.items()
        }
        if overdue := [name for name, seconds in seconds_left.items() if seconds <= 0]:
            wait = waits[min(overdue, key=seconds_left.__getitem__)]
            await stopping.end_stuck(self._api, run, wait)
            log("info", "ending a stuck trial", key=run.key, threshold=wait.threshold)
            return _NEVER
        # Silence needs no timer: it grows only when the poller reads the log, and the poller then queues the trial.
        return min(
            (seconds for (_, threshold), seconds in seconds_left.items() if threshold != "silent"), default=_NEVER
        )

    async def _save(self, run: TrialRun, trial: TrialStatus, now: datetime, memory: _RunMemory) -> float:
        """Stores the trial if it has changed: a new state at once, and new values only now and then."""
        is_worth_storing = run.stored or trial.requested_metrics or trial.result.metrics or trial.key.experiment
        # A Job's success can reach us just before its pod's end, which carries the final result.
        awaits_final_result = trial.state in SUCCESSFUL and any(map(objects.is_active, run.pods))
        if not is_worth_storing or awaits_final_result or not self._store.differs(trial):
            return _NEVER
        is_urgent = not run.stored or trial.has_ended or _state_and_reason(trial) != _state_and_reason(run.stored)
        if not is_urgent and memory.last_write:
            delay = _WRITE_INTERVAL_SECONDS - (now - memory.last_write).total_seconds()
            if delay > 0:
                return delay
        await self._store.store(trial)
        memory.last_write = now
        return _NEVER

    async def _send_event(self, run: TrialRun, memory: _RunMemory, reason: Reason, kind: str = "Warning") -> None:
        """Sends an Event once for each reason, and once more if the controller ends the trial for that reason."""
        candidates = [*run.pods, *run.jobs]
        was_ended_for_it = reason in map(reasons.why_ended, candidates)
        identity = f"{run.key.name}/{reason.code}/{was_ended_for_it}"
        if candidates and identity not in memory.sent_events:
            memory.sent_events.add(identity)
            message = f"Trial {run.key.name}: {reason}"
            await actions.record_event(self._api, candidates[-1], kind, reason.code, message, identity)

    async def _warnings_in(self, namespace: str) -> dict[str, WarningEvent]:
        if (found := self._warnings.get(namespace)) is None:
            reads = self._warning_reads
            task = reads.running(namespace) or reads.start(namespace, read_warnings(self._api, namespace))
            self._warnings[namespace] = found = await task
        return found


def _unexplained_wait(run: TrialRun, now: datetime) -> float | None:
    """The seconds for which a run has waited for a pod. None if it is not waiting, or a pod's status says why."""
    active = filter(objects.is_active, run.pods)
    is_explained = any(objects.condition(pod, "PodScheduled", status="False") for pod in active)
    newest = objects.latest(obj["metadata"]["creationTimestamp"] for obj in (*run.pods, *run.jobs))
    return (now - newest).total_seconds() if newest and run.awaits_pod() and not is_explained else None


def _state_and_reason(trial: TrialStatus) -> tuple[str, str | None]:
    """A running trial's reason is left out, since one such as Silent comes and goes."""
    return trial.state, trial.reason.code if trial.reason and trial.state != "Running" else None


def _has_live_pod(run: TrialRun, deleted: set[str]) -> bool:
    return any(not objects.has_ended(pod) and objects.uid(pod) not in deleted for pod in run.pods)


def _disposable(run: TrialRun, deleted: set[str]) -> set[str]:
    """The uids of deleted objects that the cache may drop: all if the whole run is deleted, else the oldest pods."""
    pods = [objects.uid(pod) for pod in run.pods]
    everything = {*pods, *map(objects.uid, run.jobs)}
    if everything <= deleted:
        return everything
    deleted_pods = [uid for uid in pods if uid in deleted]
    return set(deleted_pods[:-_MAX_DELETED_PODS])
