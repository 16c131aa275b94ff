"""Requests for a pod's logs."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import NamedTuple

import aiohttp

from webhook.contract import keys
from webhook.contract.result import Result, decode
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.kube.kinds import PODS
from webhook.outcomes.status import objects

_MAX_LOG_BYTES = 256 * 1024
_MAX_OUTPUT_BYTES = 64 * 1024 * 1024  # by default, the kubelet keeps 10 MiB
_TIMEOUT_SECONDS = 10
_OUTPUT_SECONDS = 60
# `tailLines` counts the runtime's records, and CRI-O starts a new one every 8 KiB. A long result takes the second try.
_TAILS = (2, 40)
_SHORTEST_RECORD = 8000
_LAST_RECORDS = 100
_MAX_END_BYTES = 2 * 1024 * 1024  # holds that many records of containerd's 16 KiB
_FOLLOW_SECONDS = 600  # a followed log is reopened this often, in case its connection has died silently


class LoggedResult(NamedTuple):
    """A result in a collector's log, and when it was written."""

    result: Result
    time: datetime | None


class PodLogs:
    """One pod's logs. Each read raises ApiError if it fails."""

    __slots__ = ("_api", "_path", "_trainer")

    def __init__(self, api: Api, pod: Json) -> None:
        self._api = api
        self._path = PODS.path(pod["metadata"]["namespace"], pod["metadata"]["name"]) + "/log"
        self._trainer = objects.trainer(pod)["name"]

    async def last_result(self) -> LoggedResult | None:
        """The result at the end of the collector's log, if there is one."""
        for records in _TAILS:
            query = {"tailLines": str(records), "limitBytes": str(_MAX_LOG_BYTES * min(records, 16))}
            async with self._open(keys.COLLECTOR_CONTAINER, _TIMEOUT_SECONDS, **query, timestamps="true") as reply:
                text = await reply.read()
            if (logged := _last_result_in(text.splitlines()[-2:])) or len(text) < _SHORTEST_RECORD:
                return logged
        return None

    async def follow_results(self) -> AsyncIterator[LoggedResult]:
        """The collector's last result and then each new one, for at most _FOLLOW_SECONDS."""
        query = {"tailLines": "1", "follow": "true", "timestamps": "true"}
        async with self._open(keys.COLLECTOR_CONTAINER, _FOLLOW_SECONDS, **query) as reply:
            unfinished = b""
            while chunk := await reply.content.read(_MAX_LOG_BYTES):
                *lines, unfinished = (unfinished[-_MAX_LOG_BYTES:] + chunk).split(b"\n")
                if logged := _last_result_in(lines[-2:]):
                    yield logged

    async def trainer_output(self) -> AsyncIterator[bytes]:
        """The trainer's log, as far back as the kubelet has kept it."""
        async with self._open(self._trainer, _OUTPUT_SECONDS, limitBytes=str(_MAX_OUTPUT_BYTES)) as reply:
            size = 0
            async for chunk in reply.content.iter_chunked(_MAX_LOG_BYTES):
                size += len(chunk)
                yield chunk
        if size >= _MAX_OUTPUT_BYTES:
            raise ApiError(413, f"the trainer's log is longer than {_MAX_OUTPUT_BYTES >> 20} MiB")

    async def end_of_output(self) -> bytes:
        """The last lines of the trainer's log; nothing if they are too long to read."""
        query = {"limitBytes": str(_MAX_END_BYTES), "tailLines": str(_LAST_RECORDS)}
        async with self._open(self._trainer, _TIMEOUT_SECONDS, **query) as reply:
            output: bytes = await reply.read()
        return output if len(output) < _MAX_END_BYTES else b""

    async def last_output(self) -> datetime | None:
        """When the trainer last printed a line; None if its log is empty."""
        query = {"tailLines": "1", "limitBytes": "64", "timestamps": "true"}
        async with self._open(self._trainer, _TIMEOUT_SECONDS, **query) as reply:
            return _timestamp(await reply.read())

    def _open(
        self, container: str, seconds: float, **query: str
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        return self._api.open("GET", self._path, None, {"container": container, **query}, {"Accept": "*/*"}, seconds)


def _last_result_in(lines: list[bytes]) -> LoggedResult | None:
    for line in reversed(lines):
        time = _timestamp(line)
        text = line.partition(b" ")[2] if time else line
        if result := decode(text.decode(errors="replace")):
            return LoggedResult(result, time)
    return None


def _timestamp(line: bytes) -> datetime | None:
    """The time that the kubelet puts at the start of a log line."""
    try:
        time = datetime.fromisoformat(line.partition(b" ")[0].decode())
    except ValueError:
        return None
    return time if time.tzinfo else None
