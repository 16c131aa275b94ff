"""The Pods and Jobs of each trial. A deleted one stays, in its last state, until its trial has been stored."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from webhook.contract.keys import TRIAL
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.kube.client.watch import ListWatch
from webhook.kube.kinds import Kind
from webhook.outcomes.controller.packing import pack, trimmed, unpack
from webhook.outcomes.controller.queue import WorkQueue
from webhook.outcomes.status import objects, sweeps
from webhook.outcomes.status.model import TrialKey
from webhook.outcomes.status.runs import key_of


@dataclass(slots=True)
class _CachedObject:
    keys: set[TrialKey]  # the trials that it is filed under: one, unless it is the Job of a sweep that has ended
    packed: bytes
    is_job: bool
    is_gone: bool


class WorkloadCache:
    def __init__(self, queue: WorkQueue[TrialKey]) -> None:
        self._queue = queue
        self._entries: dict[str, _CachedObject] = {}  # by uid
        self._uids: dict[TrialKey, list[str]] = {}

    def put(self, whole: Json, *, is_gone: bool = False, is_event: bool = True) -> None:
        """Stores an object's newest state, and queues the trials that it affects.

        `is_event` is false for an object from a list. Its trial is then urgent only if we hold up a deletion.
        """
        obj, uid = trimmed(whole), objects.uid(whole)
        entry = self._entries.get(uid)
        before = unpack(entry.packed) if entry else None
        if is_gone:
            obj["metadata"].setdefault("deletionTimestamp", datetime.now(UTC).isoformat())
        is_job = objects.is_job(obj)
        if not is_job and objects.has_ended(obj) and before and objects.is_interrupted(before):
            obj["status"].setdefault("reason", objects.DELETED)  # once a pod has ended, nothing else shows this
        is_sweep = is_job and sweeps.is_sweep(obj)
        keys = self._keys_of_sweep(obj, None if is_gone else before) if is_sweep else {key_of(obj)}
        earlier_keys = set(entry.keys) if entry else set()
        for key in earlier_keys - keys:
            self._unfile(uid, key)
            self._queue.add(key)
        for key in keys - earlier_keys:
            self._uids.setdefault(key, []).append(uid)
        self._entries[uid] = _CachedObject(keys, pack(obj), is_job, is_gone)
        is_urgent = (is_event or objects.is_held(obj)) and (is_gone or _has_ended(obj))
        for key in sorted(keys):
            self._queue.add(key, is_urgent=is_urgent and len(keys) == 1)

    def keep_only(self, uids: set[str], of_jobs: bool) -> None:
        """Drops the Jobs, or the Pods, that a new list lacks: they were deleted unseen, so their end is unknown."""
        for uid, entry in list(self._entries.items()):
            if entry.is_job == of_jobs and not entry.is_gone and uid not in uids:
                for key in list(entry.keys):
                    self._unfile(uid, key)
                    self._queue.add(key)
        for key in self._uids:
            self._queue.add(key)

    def objects_of(self, key: TrialKey, owners: Iterable[str]) -> list[Json]:
        """A trial's Pods and Jobs. A sweep's Job is also found through its pods, or among the stored `owners`."""
        found = {uid: unpack(self._entries[uid].packed) for uid in self._uids.get(key, ())}
        for uid in {*owners, *(objects.labels(obj).get(objects.JOB_UID, "") for obj in found.values())} - found.keys():
            if (entry := self._entries.get(uid)) and entry.is_job:
                job = unpack(entry.packed)
                if job["metadata"]["namespace"] == key.namespace and sweeps.is_sweep(job):
                    found[uid] = job
        seen = (sweeps.job_of_trial(obj, key.name) if objects.is_job(obj) else obj for obj in found.values())
        return list(filter(None, seen))

    def gone(self, among: Iterable[Json]) -> set[str]:
        """The uids of the objects in `among` that have been deleted."""
        return {uid for uid in map(objects.uid, among) if self._entries[uid].is_gone}

    def forget(self, key: TrialKey, uids: set[str]) -> bool:
        """Drops the trial's objects that have these uids, and returns whether there were any."""
        own = uids.intersection(self._uids.get(key, ()))
        for uid in own:
            self._unfile(uid, key)
        return bool(own)

    def note_released(self, uid: str) -> None:
        """A deleted pod gets no more events, so nothing else would show that it has lost our finalizer."""
        if (entry := self._entries.get(uid)) and entry.is_gone:
            pod = unpack(entry.packed)
            entry.packed = pack(pod | {"metadata": pod["metadata"] | {"finalizers": []}})

    def _keys_of_sweep(self, job: Json, before: Json | None) -> set[TrialKey]:
        """The trials to file a sweep's Job under. Also queues those whose index has changed.

        While it runs, that is only the first unfinished one, so that indexes which have no pod yet cost nothing. At
        its end it is all of them, so that those which never started are stored too.
        """
        key, outcomes = key_of(job), sweeps.outcomes(job)
        keys = [key._replace(name=sweeps.trial_name(job, index)) for index in range(len(outcomes))] or [key]
        if _has_ended(job) or "deletionTimestamp" in job["metadata"]:
            return set(keys)
        is_comparable = before and _shared_state(before) == _shared_state(job)
        earlier = sweeps.outcomes(before) if before and is_comparable else []
        for index, outcome in enumerate(outcomes):
            if earlier[index : index + 1] != [outcome] and (keys[index] in self._uids or earlier):
                self._queue.add(keys[index], is_urgent=bool(earlier))
        return {keys[outcomes.index(None) if None in outcomes else 0]}

    def _unfile(self, uid: str, key: TrialKey) -> None:
        entry = self._entries[uid]
        entry.keys.remove(key)
        if not entry.keys:
            del self._entries[uid]
        self._uids[key].remove(uid)
        if not self._uids[key]:
            del self._uids[key]


def _has_ended(obj: Json) -> bool:
    if objects.is_job(obj):
        return not objects.is_under_way(obj) and not obj["spec"].get("suspend")
    return objects.has_ended(obj)


def _shared_state(job: Json) -> object:
    """The parts of a sweep's Job whose change affects all of its indexes."""
    return job["spec"].get("suspend"), job["status"].get("conditions"), "deletionTimestamp" in job["metadata"]


class CacheWatch(ListWatch):
    """Feeds the cache with the Pods, or the Jobs, that have the trial label."""

    def __init__(self, api: Api, kind: Kind, cache: WorkloadCache) -> None:
        super().__init__(api, kind, {"labelSelector": TRIAL})
        self._cache = cache

    async def replace(self, listed: AsyncIterator[Json]) -> None:
        uids = set()
        async for obj in listed:
            self._cache.put(obj, is_event=False)
            uids.add(objects.uid(obj))
            await asyncio.sleep(0)  # a page of objects must not hold up the trials that end meanwhile
        self._cache.keep_only(uids, of_jobs=self.kind.kind == "Job")

    def update(self, obj: Json, is_deleted: bool) -> None:
        self._cache.put(obj, is_gone=is_deleted)
