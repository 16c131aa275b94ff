"""Gives each TrialProfile the condition `Valid`: the CRD's schema cannot catch every fault that admission does."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from webhook.contract import profile
from webhook.contract.kinds import PROFILES
from webhook.errors import BadInput, printable
from webhook.kube import Json
from webhook.kube.client.api import MERGE_PATCH, Api, ApiError
from webhook.kube.client.watch import ListWatch
from webhook.outcomes.controller.actions import now
from webhook.outcomes.controller.queue import WorkQueue

_LONGEST_MESSAGE = 1000


class _ProfileKey(NamedTuple):
    namespace: str
    name: str


class ProfileStatuses(ListWatch):
    def __init__(self, api: Api) -> None:
        super().__init__(api, PROFILES)
        self._patches: dict[_ProfileKey, Json] = {}  # not yet sent
        self._queue: WorkQueue[_ProfileKey] = WorkQueue(lambda key: key.namespace)

    async def work(self) -> None:
        await self._queue.work(self._send, workers=1)

    async def replace(self, listed: AsyncIterator[Json]) -> None:
        async for obj in listed:
            self.update(obj, is_deleted=False)

    def update(self, obj: Json, is_deleted: bool) -> None:
        metadata = obj["metadata"]
        key = _ProfileKey(metadata["namespace"], metadata["name"])
        self._patches.pop(key, None)
        present: Json = next(
            (each for each in obj.get("status", {}).get("conditions", ()) if each["type"] == "Valid"), {}
        )
        if is_deleted or present.items() >= (wanted := _validity(obj)).items():
            return
        since = present["lastTransitionTime"] if present.get("status") == wanted["status"] else now()
        status = {"conditions": [wanted | {"lastTransitionTime": since}]}
        self._patches[key] = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status}
        self._queue.add(key)

    async def _send(self, key: _ProfileKey) -> None:
        if not (patch := self._patches.get(key)):
            return
        try:
            await self._api.request("PATCH", f"{PROFILES.path(*key)}/status", patch, content_type=MERGE_PATCH)
        except ApiError as error:
            if error.status not in (404, 409):  # the watch brings the newer version
                raise


def _validity(obj: Json) -> Json:
    condition = {"type": "Valid", "observedGeneration": obj["metadata"]["generation"]}
    try:
        profile.load({"spec": obj.get("spec", {})})
    except BadInput as error:
        return condition | {"status": "False", "reason": "Invalid", "message": printable(str(error))[:_LONGEST_MESSAGE]}
    return condition | {"status": "True", "reason": "Valid", "message": ""}
