"""What a pod's logs and a namespace's Events tell that no status does."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import NamedTuple

import aiohttp
from msgspec.structs import replace

from webhook.contract import keys
from webhook.contract.result import Result, decode
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.kube.kinds import EVENTS, PODS
from webhook.kube.workloads import named
from webhook.outcomes.status import objects, reasons
from webhook.outcomes.status.model import WarningEvent

_LONGEST_LOG = 256 * 1024
_TIMEOUT_SECONDS = 10
_FOLLOW_SECONDS = 600  # a connection that dies silently is noticed then


class Report(NamedTuple):
    """The last result in a collector's log, and when it was written."""

    result: Result | None
    time: datetime | None


def collector_state(pod: Json) -> str | None:
    """One of waiting, running and terminated; None if the pod has no collector of ours, or no status yet."""
    return next(iter(_collector_status(pod).get("state", ())), None)


def message_of(pod: Json) -> Result | None:
    """The result in the collector's termination message."""
    return decode(objects.last_end(_collector_status(pod)).get("message", ""))


def needs_log(pod: Json, message: Result | None) -> bool:
    """Whether the collector's log has more than its `message`: it still runs, or the message is not whole."""
    state = collector_state(pod)
    return state == "running" or (state == "terminated" and (not message or message.partial))


def unreadable(known: Result | None, error: ApiError) -> Result:
    """What is `known` of a pod whose collector's log cannot be read, and why not."""
    known = known or Result(metrics={})
    return replace(known, problems=[*known.problems, f"the collector's log cannot be read: {error}"])


class Logs:
    """One pod's logs. Each read raises ApiError if it fails."""

    __slots__ = ("_api", "_path", "_trainer")

    def __init__(self, api: Api, pod: Json) -> None:
        self._api = api
        self._path = PODS.path(pod["metadata"]["namespace"], pod["metadata"]["name"]) + "/log"
        self._trainer = objects.trainer(pod)["name"]

    async def last_report(self) -> Report:
        async with self._open(keys.COLLECTOR_CONTAINER, tailLines="2", limitBytes=str(_LONGEST_LOG)) as reply:
            return _last_report((await reply.read()).splitlines())

    async def reports(self) -> AsyncIterator[Report]:
        """The last report and each new one, for some minutes."""
        async with self._open(keys.COLLECTOR_CONTAINER, tailLines="1", follow="true") as reply:
            unfinished = b""
            while chunk := await reply.content.read(_LONGEST_LOG):
                *lines, unfinished = (unfinished[-_LONGEST_LOG:] + chunk).split(b"\n")
                if (report := _last_report(lines[-2:])).result:
                    yield report

    async def last_output(self) -> datetime | None:
        """When the trainer last printed a line; None if its log is empty."""
        async with self._open(self._trainer, tailLines="1", limitBytes="64") as reply:
            return _timestamp(await reply.read())

    def _open(self, container: str, **query: str) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        query |= {"container": container, "timestamps": "true"}
        seconds = _FOLLOW_SECONDS if "follow" in query else _TIMEOUT_SECONDS
        return self._api.open("GET", self._path, None, query, {"Accept": "*/*"}, seconds)


async def read_warnings(api: Api, namespace: str) -> dict[str, WarningEvent]:
    """The latest of reasons.WARNINGS by the uid of its object, or none if the Events cannot be read."""
    found: list[tuple[str, str, WarningEvent]] = []
    try:
        async for page in api.pages(EVENTS.path(namespace), {"fieldSelector": "type=Warning"}):
            found += (
                (
                    each.get("lastTimestamp") or "",
                    each["involvedObject"].get("uid", ""),
                    WarningEvent(each["reason"], each.get("message", "")),
                )
                for each in page["items"]
                if each.get("reason") in reasons.WARNINGS
            )
    except ApiError:
        return {}
    return {uid: warning for _, uid, warning in sorted(found)}


def _collector_status(pod: Json) -> Json:
    return named(pod["status"].get("initContainerStatuses"), keys.COLLECTOR_CONTAINER) or {}


def _last_report(lines: list[bytes]) -> Report:
    for line in reversed(lines):
        time = _timestamp(line)
        if result := decode((line.partition(b" ")[2] if time else line).decode(errors="replace")):
            return Report(result, time)
    return Report(None, None)


def _timestamp(line: bytes) -> datetime | None:
    """The one that the kubelet puts before a line."""
    try:
        time = datetime.fromisoformat(line.partition(b" ")[0].decode())
    except ValueError:
        return None
    return time if time.tzinfo else None
