"""The TrialResults: a watched copy of them all, and their only writer."""

import math
import sys
from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from typing import NamedTuple

from cachetools import LRUCache

from webhook.contract import keys
from webhook.contract.kinds import RESULTS
from webhook.kube import Json
from webhook.kube.client.api import JSON_PATCH, Api, ApiError
from webhook.kube.client.watch import ListWatch
from webhook.outcomes.controller.health import FAILED_WRITES
from webhook.outcomes.controller.median import Standings
from webhook.outcomes.controller.packing import pack, unpack
from webhook.outcomes.controller.queue import WorkQueue
from webhook.outcomes.status import objects, trial_result
from webhook.outcomes.status.model import TrialKey, TrialStatus
from webhook.outcomes.status.runs import key_of

_METADATA = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp", "labels")
_MOST_EXPIRED = 50_000


class StoredResult(NamedTuple):
    """One TrialResult, compressed, with the little that is looked at without unpacking it."""

    key: TrialKey
    name: str
    uid: str
    generation: int
    ended: float  # the trial's end as a timestamp; infinite while it is unfinished
    own_job: str  # the uid of its sweep's Job, unless a label puts other Jobs into the same experiment
    packed: bytes

    def status(self) -> TrialStatus | None:
        return trial_result.from_object(unpack(self.packed))


class ResultStore(ListWatch):
    def __init__(self, api: Api, queue: WorkQueue[TrialKey]) -> None:
        super().__init__(api, RESULTS, {"labelSelector": keys.TRIAL})
        self.standings = Standings(self._in_experiment)
        self._queue = queue
        self._entries: dict[str, dict[str, StoredResult]] = {}  # by namespace, then by name
        self._names: dict[TrialKey, tuple[str, ...]] = {}
        # What retention has deleted is not stored again, although its Job may still exist. By namespace and name.
        self._expired: LRUCache[tuple[str, str], bool] = LRUCache(_MOST_EXPIRED)

    def of(self, key: TrialKey) -> list[TrialStatus]:
        """The stored status of each run of a trial."""
        return list(filter(None, (self._entries[key.namespace][name].status() for name in self._names.get(key, ()))))

    def namespaces(self) -> list[str]:
        return list(self._entries)

    def results_in(self, namespace: str) -> list[StoredResult]:
        return list(self._entries.get(namespace, {}).values())

    def differs(self, trial: TrialStatus) -> bool:
        """Whether `trial` says something that is yet to be stored."""
        if trial.has_ended and (trial.key.namespace, trial.result_name) in self._expired:
            return False
        entry = self._entry(trial.key.namespace, trial.result_name)
        return not entry or unpack(entry.packed)["status"] != trial_result.to_object(trial)["status"]

    async def store(self, trial: TrialStatus) -> None:
        """Creates or updates the trial's TrialResult. Raises ApiError, unless its namespace is being deleted."""
        obj, namespace = trial_result.to_object(trial), trial.key.namespace
        path, entry = RESULTS.path(namespace, trial.result_name), self._entry(namespace, trial.result_name)
        try:
            if entry:  # a patch, which leaves a user's labels and annotations alone
                version = unpack(entry.packed)["metadata"]["resourceVersion"]
                changes = [_set("/metadata/resourceVersion", version), _set("/status", obj["status"])]
                self._remember(await self._api.request("PATCH", path, changes, content_type=JSON_PATCH))
            else:
                self._remember(await self._api.request("POST", RESULTS.path(namespace), obj))
        except ApiError as error:
            if error.status == 409 or (error.status == 404 and entry):  # our copy is behind
                self._forget(namespace, trial.result_name)
                if present := await self._api.get(path):
                    self._remember(present)
                raise ApiError(409, str(error)) from None
            if "being terminated" not in str(error) and f'namespaces "{namespace}"' not in str(error):
                FAILED_WRITES.inc()
                raise

    async def delete(self, result: StoredResult) -> None:
        """Deletes a result for good. Raises ApiError."""
        namespace = result.key.namespace
        self._expired[namespace, result.name] = True
        try:
            await self._api.request(
                "DELETE", RESULTS.path(namespace, result.name), {"preconditions": {"uid": result.uid}}
            )
        except ApiError as error:
            if error.status not in (404, 409):
                raise
        self._forget(namespace, result.name)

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
            # The pods of an unfinished result that is new to us may have gone while we were not watching.
            if not entry and not math.isfinite(self._entries[namespace][name].ended):
                self._queue.add(key_of(obj))
        elif entry and entry.uid == objects.uid(obj):
            self._forget(namespace, name)
            self._queue.add(entry.key)  # its Job may still exist

    def _in_experiment(self, namespace: str, experiment: str) -> Iterator[TrialStatus]:
        found = (each for each in self.results_in(namespace) if each.key.experiment == experiment)
        return filter(None, (each.status() for each in found))

    def _entry(self, namespace: str, name: str) -> StoredResult | None:
        return self._entries.get(namespace, {}).get(name)

    def _remember(self, obj: Json) -> None:
        metadata = obj["metadata"]
        namespace, name = metadata["namespace"], metadata["name"]
        known = self._entry(namespace, name)
        if known and known.uid == metadata["uid"] and known.generation > metadata["generation"]:
            return  # the watch is behind our own write
        key = TrialKey(*map(sys.intern, key_of(obj)))
        if known and known.key != key:
            self._forget(namespace, name)
        trial, ended = trial_result.from_object(obj), math.inf
        if not trial or trial.has_ended:
            ended = ((trial and trial.ended) or datetime.fromisoformat(metadata["creationTimestamp"])).timestamp()
        if trial and (not known or trial.has_ended):  # of a running trial, the reconciler knows newer values
            self.standings.update(trial)
        own_job = sys.intern(trial.comparison_group[2]) if trial else ""
        packed = pack({"metadata": {field: metadata[field] for field in _METADATA}, "status": obj.get("status")})
        entry = StoredResult(key, name, metadata["uid"], metadata["generation"], ended, own_job, packed)
        self._entries.setdefault(namespace, {})[name] = entry
        self._names[key] = tuple(dict.fromkeys([*self._names.get(key, ()), name]))

    def _forget(self, namespace: str, name: str) -> None:
        if not (entry := self._entry(namespace, name)):
            return
        self.standings.forget(namespace, name)
        del self._entries[namespace][name]
        if not self._entries[namespace]:
            del self._entries[namespace]
        if others := tuple(each for each in self._names.pop(entry.key) if each != name):
            self._names[entry.key] = others


def _set(path: str, value: object) -> Json:
    return {"op": "add", "path": path, "value": value}
