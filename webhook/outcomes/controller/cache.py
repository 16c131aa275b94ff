"""The Pods and Jobs of each trial. A deleted one stays, in its last state, until its trial has been stored."""

from collections.abc import AsyncIterator, Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from webhook.contract import keys
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.kube.client.watch import ListWatch
from webhook.kube.kinds import Kind
from webhook.outcomes.controller.packing import pack, trimmed, unpack
from webhook.outcomes.controller.queue import WorkQueue
from webhook.outcomes.status import objects, sweeps
from webhook.outcomes.status.model import TrialKey
from webhook.outcomes.status.runs import key_of


class _Entry(NamedTuple):
    key: TrialKey
    packed: bytes
    is_job: bool
    is_gone: bool


class Cache:
    def __init__(self, queue: WorkQueue[TrialKey]) -> None:
        self._queue = queue
        self._entries: dict[str, _Entry] = {}  # by uid
        self._uids: dict[TrialKey, list[str]] = {}

    def put(self, whole: Json, *, is_gone: bool = False, is_news: bool = True) -> None:
        """Take up an object's present or last state, and queue the trials that it bears on."""
        obj, uid = trimmed(whole), objects.uid(whole)
        entry = self._entries.get(uid)
        before = unpack(entry.packed) if entry else None
        if is_gone:
            obj["metadata"].setdefault("deletionTimestamp", datetime.now(UTC).isoformat())
        if objects.is_job(obj):
            has_ended = not objects.is_under_way(obj) and not obj["spec"].get("suspend")
        elif (has_ended := objects.has_ended(obj)) and before and objects.is_interrupted(before):
            obj["status"].setdefault("reason", objects.DELETED)  # nothing else on an ended pod says so
        key = (
            self._file_sweep(obj, None if is_gone else before)
            if objects.is_job(obj) and sweeps.is_sweep(obj)
            else key_of(obj)
        )
        if entry and entry.key != key:
            self._unfile(uid)
            self._queue.add(entry.key)
        if uid not in self._entries:
            self._uids.setdefault(key, []).append(uid)
        self._entries[uid] = _Entry(key, pack(obj), objects.is_job(obj), is_gone)
        self._queue.add(key, is_urgent=is_news and (has_ended or is_gone))

    def keep_only(self, uids: set[str], of_jobs: bool) -> None:
        """After a list. The others were deleted while nobody watched, so their last state is not known."""
        for uid, entry in list(self._entries.items()):
            if entry.is_job == of_jobs and not entry.is_gone and uid not in uids:
                self._unfile(uid)
                self._queue.add(entry.key)
        for key in self._uids:
            self._queue.add(key)

    def objects_of(self, key: TrialKey, owners: Iterable[str]) -> list[Json]:
        """A trial's Pods and Jobs. A sweep's Job is found through its pods, or among the stored `owners`."""
        found = {uid: unpack(self._entries[uid].packed) for uid in self._uids.get(key, ())}
        for uid in {*owners, *(objects.labels(obj).get(objects.JOB_UID, "") for obj in found.values())} - found.keys():
            entry = self._entries.get(uid)
            if (
                entry
                and entry.is_job
                and entry.key.namespace == key.namespace
                and sweeps.is_sweep(job := unpack(entry.packed))
            ):
                found[uid] = job
        seen = (sweeps.job_of_trial(obj, key.name) if objects.is_job(obj) else obj for obj in found.values())
        return list(filter(None, seen))

    def gone(self, among: Iterable[Json]) -> set[str]:
        """The uids of those that have been deleted."""
        return {uid for uid in map(objects.uid, among) if self._entries[uid].is_gone}

    def forget(self, key: TrialKey, uids: set[str]) -> bool:
        """Drop those of a trial's deleted objects, and give whether there were any."""
        own = uids.intersection(self._uids.get(key, ()))
        for uid in own:
            self._unfile(uid)
        return bool(own)

    def _file_sweep(self, job: Json, before: Json | None) -> TrialKey:
        """Queues the trials that a sweep's change bears on, and gives the one that is next in line.

        The Job is filed under that one alone, so that indexes which have no pod yet cost nothing.
        """
        key, outcomes = key_of(job), sweeps.outcomes(job)
        earlier = dict(enumerate(sweeps.outcomes(before))) if before and _course(before) == _course(job) else {}
        for index, outcome in enumerate(outcomes):
            if index not in earlier or earlier[index] != outcome:
                changed = key._replace(name=sweeps.trial_name(job, index))
                if changed in self._uids:
                    self._queue.add(changed, is_urgent=bool(earlier))
        return key._replace(name=sweeps.trial_name(job, outcomes.index(None) if None in outcomes else 0))

    def _unfile(self, uid: str) -> None:
        key = self._entries.pop(uid).key
        self._uids[key].remove(uid)
        if not self._uids[key]:
            del self._uids[key]


def _course(job: Json) -> object:
    """What of a sweep's Job bears on all of its indexes."""
    return job["spec"].get("suspend"), job["status"].get("conditions"), "deletionTimestamp" in job["metadata"]


class Feed(ListWatch):
    """Feeds the cache with the Pods, or the Jobs, that have the trial label."""

    def __init__(self, api: Api, kind: Kind, cache: Cache) -> None:
        super().__init__(api, kind, {"labelSelector": keys.TRIAL})
        self._cache = cache

    async def replace(self, listed: AsyncIterator[Json]) -> None:
        uids = set()
        async for obj in listed:
            self._cache.put(obj, is_news=False)
            uids.add(objects.uid(obj))
        self._cache.keep_only(uids, of_jobs=self.kind.kind == "Job")

    def update(self, obj: Json, is_deleted: bool) -> None:
        self._cache.put(obj, is_gone=is_deleted)
