"""Reconciles one trial: derives its status, acts on it, stores it, and says when to do so again."""

import dataclasses
import math
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cachetools import TTLCache

from webhook.caching import SharedTasks
from webhook.kube.client.api import Api, ApiError
from webhook.log import log
from webhook.outcomes.controller import actions, deleted_namespaces, stopping
from webhook.outcomes.controller.cache import WorkloadCache
from webhook.outcomes.controller.polling import LogPoller
from webhook.outcomes.controller.store import ResultStore
from webhook.outcomes.observer.owners import read_owner
from webhook.outcomes.observer.trials import read_warnings
from webhook.outcomes.status import objects, reasons, stuck
from webhook.outcomes.status.derive import awaits_katib, needs_owner, status_of
from webhook.outcomes.status.model import SUCCESSFUL, Observations, Owner, Reason, TrialKey, TrialStatus, WarningEvent
from webhook.outcomes.status.runs import TrialRun, runs_of

_NEVER = math.inf  # as a delay: only a change to the trial brings it back
_WRITE_INTERVAL_SECONDS = 35  # between writes of a TrialResult whose state stays the same
_EVENTS_SECONDS = 4  # how long a pod may wait before Events are read for it, and how long they are cached
_MAX_RECHECK_SECONDS = 60
_OWNER_SECONDS = 15  # between reads of the owner of a run whose pods are still active
_NO_EVENT = (reasons.QUEUED.code, reasons.DELETED.code, reasons.NOT_STARTED.code)
_RECENT_SECONDS = 600  # a trial that ended longer ago gets no Event, or each restart would repeat the expired ones
_MAX_DELETED_PODS = 32  # kept in the cache for a trial that is still going


@dataclass(slots=True)
class _RunMemory:
    """What the controller remembers of a run between reconciles. A restart loses it, which only causes delays."""

    last_write: datetime | None = None
    is_stored: bool = False  # whether the last reconcile left nothing to store
    owner: Owner | None = None
    owner_read: datetime | None = None
    waiting_since: dict[tuple[str, str], datetime] = field(default_factory=dict)  # by object's uid and threshold
    sent_events: set[str] = field(default_factory=set)


class Reconciler:
    """Each method that returns a number returns the seconds after which the trial needs another reconcile."""

    def __init__(self, api: Api, cache: WorkloadCache, store: ResultStore, poller: LogPoller) -> None:
        self._api = api
        self._cache = cache
        self._store = store
        self._poller = poller
        self._memories: dict[TrialKey, dict[str, _RunMemory]] = {}  # by trial, then by the TrialResult's name
        self._warnings: TTLCache[str, dict[str, WarningEvent]] = TTLCache(1000, _EVENTS_SECONDS)
        self._warning_reads: SharedTasks[str, dict[str, WarningEvent]] = SharedTasks()

    async def reconcile(self, key: TrialKey) -> float | None:
        """Reconciles each run of a trial. None means that only a change calls for another reconcile."""
        stored = self._store.of(key)
        live = self._cache.objects_of(key, (owner for each in stored for owner in each.owners))
        runs, deleted = runs_of(key, live, stored), self._cache.gone(live)
        stored_in_full = {uid for each in stored for uid in each.pods_read_to_end}
        pods = [pod for run in runs for pod in run.pods]
        seen = self._poller.observe(key, pods, stored_in_full, datetime.now(UTC))

        earlier = self._memories.pop(key, {})
        memories = self._memories[key] = {run.result_name: earlier.get(run.result_name, _RunMemory()) for run in runs}
        delay, disposable = _NEVER, set()
        for run in runs:
            trial, run_delay = await self._reconcile_run(run, seen, memories[run.result_name])
            delay = min(delay, run_delay)
            if memories[run.result_name].is_stored:
                await self._release_pods(run, trial, deleted)
                disposable |= _disposable(run, deleted)
                if trial.has_ended and not _has_live_pod(run, deleted):
                    memories.pop(run.result_name)
        if not memories:
            del self._memories[key]
        present = (pod for pod in pods if objects.uid(pod) not in deleted)
        if await deleted_namespaces.release_failed_pods(self._api, key.namespace, present):
            delay = min(delay, _MAX_RECHECK_SECONDS / 2)  # namespaces are not watched
        if self._cache.forget(key, disposable):
            return 0  # once more, so that the poller drops those pods too
        return None if delay == _NEVER else delay

    async def _reconcile_run(self, run: TrialRun, seen: Observations, memory: _RunMemory) -> tuple[TrialStatus, float]:
        seen = await self._observe_more(run, seen, memory)
        trial = status_of(run, seen)
        self._store.standings.update(trial)
        delay = _next_look(run, trial, seen.now)
        try:
            delay = min(delay, await self._stop_if_permitted(run, trial, seen, memory))
        except ApiError:
            await self._save(run, trial, seen, memory)  # a failed stop must not cost the result
            raise
        delay = min(delay, await self._save(run, trial, seen, memory))
        is_recent = not trial.ended or (seen.now - trial.ended).total_seconds() < _RECENT_SECONDS
        if trial.reason and trial.reason.code not in _NO_EVENT and is_recent and not _awaits_logs(run, seen):
            await self._send_event(run, memory, trial.reason)
        return trial, delay

    async def _observe_more(self, run: TrialRun, seen: Observations, memory: _RunMemory) -> Observations:
        """Adds what no watch brings: the Events of a run that waits, and its owner."""
        if (_unexplained_wait(run, seen.now) or 0) > _EVENTS_SECONDS:
            seen = dataclasses.replace(seen, warnings=await self._warnings_in(run.key.namespace))
        if needs_owner(run):
            age = (seen.now - memory.owner_read).total_seconds() if memory.owner_read else _NEVER
            if age >= _OWNER_SECONDS or not any(map(objects.is_active, run.pods)):
                memory.owner, memory.owner_read = await read_owner(self._api, run), seen.now
            seen = dataclasses.replace(seen, owner=memory.owner)
        return seen

    async def _release_pods(self, run: TrialRun, trial: TrialStatus, deleted: set[str]) -> None:
        """Lets go of the pods that have nothing more to tell. Call it only once the trial is stored as it is."""
        for pod in filter(objects.is_held, run.pods):
            metadata = pod["metadata"]
            is_going = "deletionTimestamp" in metadata
            # A pod that is removed with no grace period, or whose label was taken off, will not be seen to end.
            is_cut_off = metadata.get("deletionGracePeriodSeconds") == 0 or objects.uid(pod) in deleted
            # Until the trial has ended, its last pod also keeps a Job with a TTL from going unseen.
            if is_cut_off or (objects.has_ended(pod) and (trial.has_ended or is_going)):
                await actions.release(self._api, pod)
                self._cache.note_released(objects.uid(pod))

    async def _stop_if_permitted(
        self, run: TrialRun, trial: TrialStatus, seen: Observations, memory: _RunMemory
    ) -> float:
        """Applies stop rules and `stuck` thresholds. If the controller lacks the rights, an Event says so."""
        if not stopping.may_interfere(run):
            return _NEVER
        try:
            if await stopping.finish_ending(self._api, run) or trial.has_ended:
                return _NEVER
            if breach := await stopping.apply_rules(self._api, run, trial, self._store.standings):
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

    async def _save(self, run: TrialRun, trial: TrialStatus, seen: Observations, memory: _RunMemory) -> float:
        """Stores the trial if it has changed: a new state or attempt at once, and new values only now and then."""
        # A Job's success can reach us just before its pod's end, which carries the final result.
        awaits_pod = trial.state in SUCCESSFUL and not trial.owner and any(map(objects.is_active, run.pods))
        memory.is_stored = False
        if _awaits_logs(run, seen) or awaits_pod:
            return _EVENTS_SECONDS
        is_worth_storing = run.stored or trial.requested_metrics or trial.result.metrics or trial.key.experiment
        if is_worth_storing and trial is not run.stored and self._store.differs(trial):
            is_urgent = not run.stored or trial.has_ended or _milestones(trial) != _milestones(run.stored)
            holds_up_deletion = any(objects.is_held(pod) and objects.deletion_time(pod) for pod in run.pods)
            since_write = (seen.now - memory.last_write).total_seconds() if memory.last_write else _NEVER
            if not is_urgent and not holds_up_deletion and since_write < _WRITE_INTERVAL_SECONDS:
                return _WRITE_INTERVAL_SECONDS - since_write
            await self._store_or_report(run, trial, memory)
            memory.last_write = seen.now
        memory.is_stored = True
        return _NEVER

    async def _store_or_report(self, run: TrialRun, trial: TrialStatus, memory: _RunMemory) -> None:
        """Raises ApiError, so that it is tried again. The run's pods are held until then, and `results` reads them."""
        try:
            await self._store.store(trial)
        except ApiError as error:
            if 400 <= error.status < 500 and error.status not in (409, 429):
                fix = "its pods are kept until it can be; if a quota is full, raise it or delete old TrialResults"
                await self._send_event(run, memory, Reason("ResultNotStored", f"its result is refused: {error}", fix))
            raise

    async def _send_event(self, run: TrialRun, memory: _RunMemory, reason: Reason, kind: str = "Warning") -> None:
        """Sends an Event once for each reason, and once more if the controller ends the trial for that reason."""
        candidates = [*run.pods, *run.jobs]
        was_ended_for_it = reason in map(reasons.why_ended, candidates)
        identity = f"{run.key.name}/{reason.code}/{was_ended_for_it}"
        if candidates and identity not in memory.sent_events:
            memory.sent_events.add(identity)
            message = f"Trial {run.key.name}: {reason}"
            await actions.record_event(
                self._api, actions.kind_of(candidates[-1]), candidates[-1], kind, reason.code, message, identity
            )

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


def _next_look(run: TrialRun, trial: TrialStatus, now: datetime) -> float:
    """The seconds until the run needs another look although none of its Pods or Jobs has changed."""
    if trial.has_ended:
        is_recent = trial.ended and (now - trial.ended).total_seconds() < _RECENT_SECONDS
        return _EVENTS_SECONDS if is_recent and awaits_katib(trial) else _NEVER
    active = list(filter(objects.is_active, run.pods))
    waits = [_unexplained_wait(run, now)]
    if trial.owner:  # owners are not watched, since their kinds may not be installed
        last_end = max(filter(None, (each.completion_time for each in trial.history)), default=now)
        waits.append(4 * _OWNER_SECONDS if active else (now - last_end).total_seconds())
    if not trial.reason and any(map(objects.trainer_end, active)):  # another container may run on
        waits.append(4 * reasons.LINGERING_SECONDS)
    # The longer something has lasted, the less often it is looked at.
    pauses = (max(_EVENTS_SECONDS, min(waited / 4, _MAX_RECHECK_SECONDS)) for waited in waits if waited is not None)
    return min(pauses, default=_NEVER)


def _awaits_logs(run: TrialRun, seen: Observations) -> bool:
    return not seen.unread.isdisjoint(map(objects.uid, run.pods))


def _milestones(trial: TrialStatus) -> object:
    """What is stored as soon as it changes. Not a running trial's reason, since Silent comes and goes."""
    reason = trial.reason.code if trial.reason and trial.state != "Running" else None
    return trial.state, reason, [attempt.uid for attempt in trial.history if attempt.ending][-1:]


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
