"""One look at one trial: derive its status, act on it, store it, and say when to look again."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cachetools import TTLCache

from webhook.caching import SharedTasks
from webhook.kube.client.api import Api, ApiError
from webhook.log import log
from webhook.outcomes.controller import actions, stopping
from webhook.outcomes.controller.cache import Cache
from webhook.outcomes.controller.listener import Listener
from webhook.outcomes.controller.median import Standings
from webhook.outcomes.controller.records import Records
from webhook.outcomes.observer.pods import read_warnings
from webhook.outcomes.status import objects, reasons, stuck
from webhook.outcomes.status.derive import status_of
from webhook.outcomes.status.model import SUCCESSFUL, Observations, Reason, TrialKey, TrialStatus, WarningEvent
from webhook.outcomes.status.runs import Run, runs_of

_WRITE_SECONDS = 35  # between two writes that tell of no new state
_EVENTS_SECONDS = 4  # that a pod may take before its Events are read, and for which they are then reused
_SLOWEST_LOOK_SECONDS = 60
_RECENT_SECONDS = 600  # a trial that ended before that gets no Event, or each restart would repeat the expired ones
_MOST_GONE_PODS = 32  # that are kept of a trial that goes on


@dataclass(slots=True)
class _Notes:
    """What is remembered of a run while it lasts. A restart forgets it, which can only delay something."""

    written: datetime | None = None
    waits: dict[tuple[str, str], datetime] = field(default_factory=dict)  # when each was first seen
    events: set[str] = field(default_factory=set)


class Reconciler:
    def __init__(self, api: Api, cache: Cache, records: Records, listener: Listener, standings: Standings) -> None:
        self._api = api
        self._cache = cache
        self._records = records
        self._listener = listener
        self._standings = standings
        self._notes: dict[TrialKey, dict[str, _Notes]] = {}  # then by record
        self._warnings: TTLCache[str, dict[str, WarningEvent]] = TTLCache(1000, _EVENTS_SECONDS)
        self._reads: SharedTasks[str, dict[str, WarningEvent]] = SharedTasks()

    async def reconcile(self, key: TrialKey) -> float | None:
        """The seconds after which to look again, if no change comes first."""
        stored, now = self._records.of(key), datetime.now(UTC)
        live = self._cache.objects_of(key, (owner for each in stored for owner in each.owners))
        runs, gone = runs_of(key, live, stored), self._cache.gone(live)
        results, heard = self._listener.listen(key, [pod for run in runs for pod in run.pods], now)
        again, notes, spent = math.inf, {}, set()
        for run in runs:
            wait = _unexplained_wait(run, now)
            warnings = await self._warnings_in(key.namespace) if wait is not None and wait > _EVENTS_SECONDS else {}
            seen = Observations(now, results, heard, warnings)
            trial = status_of(run, seen)
            note = self._notes.setdefault(key, {}).setdefault(run.record, _Notes())
            again = min(again, await self._tend(run, trial, seen, note))
            if wait is not None:
                again = min(again, max(_EVENTS_SECONDS, min(wait / 4, _SLOWEST_LOOK_SECONDS)))
            spent |= _spent(run, gone)
            if not trial.has_ended or _is_ending(run, gone):
                notes[run.record] = note
            elif not run.stored and self._records.differs(trial):
                self._standings.forget(key, run.record)  # it was not kept
        self._notes[key] = notes
        if not notes:
            del self._notes[key]
        if self._cache.forget(key, spent):
            again = 0  # for the listener to forget them too
        return again if math.isfinite(again) else None

    async def _tend(self, run: Run, trial: TrialStatus, seen: Observations, note: _Notes) -> float:
        """Act, tell and store, each whatever becomes of the one before. Gives the seconds until there is more to do."""
        self._standings.note(trial)
        try:
            again = await self._act(run, trial, seen, note) if stopping.may_interfere(run) else math.inf
        except ApiError as error:
            if error.status != 403:
                await self._store(run, trial, seen.now, note)
                raise
            fix = f"grant it its rights with `trialhook enable {run.key.namespace}`"
            await self._tell(run, note, Reason("CannotStop", f"the controller may not stop it: {error}", fix))
            again = _SLOWEST_LOOK_SECONDS / 2
        again = min(again, await self._store(run, trial, seen.now, note))
        is_recent = not trial.ended or (seen.now - trial.ended).total_seconds() < _RECENT_SECONDS
        if trial.reason and trial.reason not in (reasons.QUEUED, reasons.DELETED) and is_recent:
            await self._tell(run, note, trial.reason)
        return again

    async def _act(self, run: Run, trial: TrialStatus, seen: Observations, note: _Notes) -> float:
        if await stopping.finish_ending(self._api, run) or trial.has_ended:
            return math.inf
        if breach := await stopping.apply_rules(self._api, run, trial, self._standings):
            await self._tell(run, note, Reason("Stopping", f"stopping early by {breach.describe()}"), "Normal")
        waits = {(objects.uid(wait.subject), wait.threshold): wait for wait in stuck.waits(run, seen)}
        note.waits = {name: wait.since or note.waits.get(name, seen.now) for name, wait in waits.items()}
        left = {name: waits[name].seconds - (seen.now - since).total_seconds() for name, since in note.waits.items()}
        if left and left[first := min(left, key=left.__getitem__)] <= 0:
            await stopping.end_stuck(self._api, run, waits[first])
            log("info", "ending a stuck trial", key=run.key, threshold=waits[first].threshold)
            return math.inf
        return min((seconds for (_, threshold), seconds in left.items() if threshold != "silent"), default=math.inf)

    async def _store(self, run: Run, trial: TrialStatus, now: datetime, note: _Notes) -> float:
        is_wanted = run.stored or trial.asked_for or trial.result.metrics or trial.key.experiment
        is_premature = trial.state in SUCCESSFUL and any(map(objects.is_active, run.pods))  # its pod's event is next
        if not is_wanted or is_premature or not self._records.differs(trial):
            return math.inf
        is_news = not run.stored or trial.has_ended or _headline(trial) != _headline(run.stored)
        if not is_news and note.written and (pause := _WRITE_SECONDS - (now - note.written).total_seconds()) > 0:
            return pause
        await self._records.store(trial)
        note.written = now
        return math.inf

    async def _tell(self, run: Run, note: _Notes, reason: Reason, kind: str = "Warning") -> None:
        """One Event for each reason, and one more if the trial is ended for it."""
        candidates = [*run.pods, *run.jobs]
        identity = f"{run.key.name}/{reason.code}/{reason in map(reasons.why_ended, candidates)}"
        if candidates and identity not in note.events:
            note.events.add(identity)
            message = f"Trial {run.key.name}: {reason}"
            await actions.record_event(self._api, candidates[-1], kind, reason.code, message, identity)

    async def _warnings_in(self, namespace: str) -> dict[str, WarningEvent]:
        if (found := self._warnings.get(namespace)) is None:
            task = self._reads.running(namespace) or self._reads.start(namespace, read_warnings(self._api, namespace))
            self._warnings[namespace] = found = await task
        return found


def _unexplained_wait(run: Run, now: datetime) -> float | None:
    """For how long a run has awaited a pod, if only an Event could say why. No watch tells us of those."""
    active = filter(objects.is_active, run.pods)
    is_explained = any(objects.condition(pod, "PodScheduled", status="False") for pod in active)
    newest = objects.latest(obj["metadata"]["creationTimestamp"] for obj in (*run.pods, *run.jobs))
    return (now - newest).total_seconds() if newest and run.awaits_pod() and not is_explained else None


def _headline(trial: TrialStatus) -> tuple[str, str | None]:
    """What is stored at once when it changes."""
    return trial.state, trial.reason.code if trial.reason and trial.state != "Running" else None


def _is_ending(run: Run, gone: set[str]) -> bool:
    return any(not objects.has_ended(pod) and objects.uid(pod) not in gone for pod in run.pods)


def _spent(run: Run, gone: set[str]) -> set[str]:
    """The deleted objects that have nothing more to tell: all once the run is gone, and else only the oldest pods."""
    uids = [objects.uid(pod) for pod in run.pods]
    if gone.issuperset(everything := [*uids, *map(objects.uid, run.jobs)]):
        return set(everything)
    return set([uid for uid in uids if uid in gone][:-_MOST_GONE_PODS])
