"""The TrialResults: reading them, writing them, and deleting those that retention no longer keeps."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import NamedTuple

from webhook.contract import keys
from webhook.contract.kinds import RESULTS
from webhook.kube import Json
from webhook.kube.client.api import JSON_PATCH, Api, ApiError
from webhook.kube.client.watch import ListWatch
from webhook.log import log
from webhook.outcomes.controller.median import Standings
from webhook.outcomes.controller.packing import pack, unpack
from webhook.outcomes.controller.queue import WorkQueue
from webhook.outcomes.status import objects, trial_result
from webhook.outcomes.status.model import TrialKey, TrialStatus
from webhook.outcomes.status.runs import key_of

_METADATA = ("name", "namespace", "uid", "resourceVersion", "labels")
_PERMANENT_ERRORS = (400, 403, 404, 413, 422)  # statuses for which a retry would not help
_RETENTION_CHECK_SECONDS = 60


class Retention(NamedTuple):
    seconds: float  # how long a result is kept after its trial's end
    max_count: int  # how many are kept in each namespace


class _CachedResult(NamedTuple):
    key: TrialKey
    uid: str
    generation: int
    ended: float  # the trial's end as a timestamp; infinite while it is unfinished
    packed: bytes


class ResultStore(ListWatch):
    """A watched copy of all TrialResults, and the only writer of them."""

    def __init__(self, api: Api, retention: Retention, standings: Standings, queue: WorkQueue[TrialKey]) -> None:
        super().__init__(api, RESULTS, {"labelSelector": keys.TRIAL})
        self._retention = retention
        self._standings = standings
        self._queue = queue
        self._entries: dict[str, dict[str, _CachedResult]] = {}  # by namespace, then by name
        self._names: dict[TrialKey, list[str]] = {}

    def of(self, key: TrialKey) -> list[TrialStatus]:
        """The stored status of each run of a trial."""
        found = (unpack(self._entries[key.namespace][name].packed) for name in self._names.get(key, ()))
        return list(filter(None, map(trial_result.from_object, found)))

    def differs(self, trial: TrialStatus) -> bool:
        """Whether `trial` says something that is not stored."""
        entry = self._entry(trial.key.namespace, trial.result_name)
        return not entry or unpack(entry.packed)["status"] != trial_result.to_object(trial)["status"]

    async def store(self, trial: TrialStatus) -> None:
        """Creates or updates the trial's TrialResult. Raises ApiError if the trial should be reconciled again."""
        obj, namespace = trial_result.to_object(trial), trial.key.namespace
        path, entry = RESULTS.path(namespace, trial.result_name), self._entry(namespace, trial.result_name)
        try:
            if entry:  # a patch, which leaves a user's labels and annotations alone
                version = unpack(entry.packed)["metadata"]["resourceVersion"]
                changes = [_set("/metadata/resourceVersion", version), _set("/status", obj["status"])]
                self._remember(await self._api.request("PATCH", path, changes, content_type=JSON_PATCH))
            elif self._would_keep(trial):
                self._remember(await self._api.request("POST", RESULTS.path(namespace), obj))
                if len(self._entries[namespace]) > self._retention.max_count:
                    await self._apply_retention(namespace)
        except ApiError as error:
            if error.status == 409 or (error.status == 404 and entry):
                self._forget(namespace, trial.result_name)
                if present := await self._api.get(path):
                    self._remember(present)
                raise
            if error.status not in _PERMANENT_ERRORS:
                raise
            if "being terminated" not in str(error) and f'namespaces "{namespace}"' not in str(error):
                log("warning", "result not stored", key=trial.key, status=error.status, cause=str(error))

    async def keep_within_retention(self) -> None:
        while True:
            for namespace in list(self._entries):
                await self._apply_retention(namespace)
            await asyncio.sleep(min(_RETENTION_CHECK_SECONDS, self._retention.seconds / 2))

    async def replace(self, listed: AsyncIterator[Json]) -> None:
        unlisted = {(namespace, name) for namespace, entries in self._entries.items() for name in entries}
        async for obj in listed:
            unlisted.discard((obj["metadata"]["namespace"], obj["metadata"]["name"]))
            self.update(obj, is_deleted=False)
        for namespace, name in unlisted:
            self._forget(namespace, name)

    def update(self, obj: Json, is_deleted: bool) -> None:
        namespace, name = obj["metadata"]["namespace"], obj["metadata"]["name"]
        entry = self._entry(namespace, name)
        if not is_deleted:
            self._remember(obj)
        elif entry and entry.uid == objects.uid(obj):
            self._forget(namespace, name)
        # Reconcile when a result appears, as its pods may be gone, and when one is deleted, as they may still exist.
        if (entry and is_deleted) or (not entry and not is_deleted):
            self._queue.add(key_of(obj))

    def _would_keep(self, trial: TrialStatus) -> bool:
        """Whether retention has room for `trial`. Without this, a deleted result would return while its Job exists."""
        ended = trial.ended.timestamp() if trial.ended else math.inf
        entries = self._entries.get(trial.key.namespace, {})
        has_room = len(entries) < self._retention.max_count or min(each.ended for each in entries.values()) < ended
        return has_room and ended > time.time() - self._retention.seconds

    async def _apply_retention(self, namespace: str) -> None:
        """Deletes the results that are too old or too many, starting with the one that ended first."""
        while entries := self._entries.get(namespace):
            name = min(entries, key=lambda each: entries[each].ended)
            entry, is_full = entries[name], len(entries) > self._retention.max_count
            if entry.ended > time.time() - self._retention.seconds and not (is_full and math.isfinite(entry.ended)):
                return
            self._forget(namespace, name)
            try:
                await self._api.request("DELETE", RESULTS.path(namespace, name), {"preconditions": {"uid": entry.uid}})
            except ApiError as error:
                if error.status not in (404, 409):
                    log("warning", "result not deleted", key=entry.key, status=error.status, cause=str(error))
                    self._add(namespace, name, entry)
                    return

    def _entry(self, namespace: str, name: str) -> _CachedResult | None:
        return self._entries.get(namespace, {}).get(name)

    def _remember(self, obj: Json) -> None:
        metadata = obj["metadata"]
        namespace, name = metadata["namespace"], metadata["name"]
        known = self._entry(namespace, name)
        if known and known.uid == metadata["uid"] and known.generation > metadata["generation"]:
            return  # the watch is behind our own write
        self._forget(namespace, name)
        trial, ended = trial_result.from_object(obj), math.inf
        if not trial or trial.has_ended:
            ended = ((trial and trial.ended) or datetime.fromisoformat(metadata["creationTimestamp"])).timestamp()
        if trial:
            self._standings.update(trial)
        kept = {"metadata": {field: metadata[field] for field in _METADATA}, "status": obj.get("status")}
        self._add(
            namespace, name, _CachedResult(key_of(obj), metadata["uid"], metadata["generation"], ended, pack(kept))
        )

    def _add(self, namespace: str, name: str, entry: _CachedResult) -> None:
        self._entries.setdefault(namespace, {})[name] = entry
        if name not in (names := self._names.setdefault(entry.key, [])):
            names.append(name)

    def _forget(self, namespace: str, name: str) -> None:
        if not (entry := self._entry(namespace, name)):
            return
        self._standings.forget(entry.key, name)
        del self._entries[namespace][name]
        self._names[entry.key].remove(name)
        if not self._entries[namespace]:
            del self._entries[namespace]
        if not self._names[entry.key]:
            del self._names[entry.key]


def _set(path: str, value: object) -> Json:
    return {"op": "add", "path": path, "value": value}
