"""The Kubernetes API as raw JSON."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path

import aiohttp
import msgspec

from webhook.errors import Failure
from webhook.kube import Json, json_text
from webhook.kube.client import kubeconfig
from webhook.kube.client.login import LoginFailed
from webhook.kube.client.transport import Transport, for_context, for_pod

JSON = "application/json"
APPLY = "application/apply-patch+yaml"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
JSON_PATCH = "application/json-patch+json"
METADATA_ONLY = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
_PAGE_OBJECTS, _PAGE_BYTES = 500, 8 << 20
_RETRIES = 10

Query = Mapping[str, str]


class ApiError(Failure):
    """A failed request. `status` is the HTTP status, or 0 if there was no valid reply."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, transport: Transport, namespace: str) -> None:
        self._transport = transport
        self._host = transport.server
        self.namespace = namespace  # the context's, or the pod's own

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Query | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: float = 30,
    ) -> Json:
        """Sends `body` as JSON, and returns the reply's JSON. Raises ApiError."""
        headers = {"Content-Type": content_type, "Accept": accept}
        async with self.open(method, path, body, query, headers, timeout) as reply:
            return self._decode(await reply.read())

    async def get(self, path: str, *, accept: str = JSON) -> Json | None:
        """The object at `path`, or None if there is none."""
        try:
            return await self.request("GET", path, accept=accept)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def pages(self, path: str, query: Query | None = None) -> AsyncIterator[Json]:
        """A collection in pages of a few MiB, so that neither many objects nor large ones can fill our memory."""
        query, limit = dict(query or {}), _PAGE_OBJECTS
        while True:
            async with self.open("GET", path, None, query | {"limit": str(limit)}, {"Accept": JSON}, 30) as reply:
                text = await (_read_page(reply) if limit > 1 else reply.read())
            if text is None:
                limit = max(limit // 8, 1)
                continue
            page = self._decode(text)
            token = page["metadata"].get("continue")
            yield page
            if not token:
                return
            query["continue"] = token
            limit = min(limit * _PAGE_BYTES // (2 * len(text)) or 1, _PAGE_OBJECTS)  # aim at half of _PAGE_BYTES

    async def watch(
        self, path: str, query: Query, seconds: int, on_connect: Callable[[], None] = lambda: None
    ) -> AsyncIterator[Json]:
        """A collection's events after the `resourceVersion` in `query`, until the watch ends after `seconds`."""
        query = {**query, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        async with self.open("GET", path, None, query, {"Accept": JSON}, seconds + 10) as reply:
            on_connect()
            async for line in reply.content:
                event = self._decode(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"].get("code", 500), event["object"].get("message", ""))
                yield event

    @contextlib.asynccontextmanager
    async def open(
        self, method: str, path: str, body: object, query: Query | None, headers: dict[str, str], timeout: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful reply, its body not yet read."""
        try:
            async with self._send(method, path, body, query or {}, headers, timeout) as reply:
                if reply.status == 401:
                    raise ApiError(401, self._not_logged_in())
                if reply.status >= 400:
                    raise ApiError(reply.status, _status_message(await reply.read()) or f"HTTP {reply.status}")
                yield reply
        except LoginFailed as error:  # reported like an outage, so that watches try again
            raise ApiError(0, str(error)) from None
        except (aiohttp.ClientError, OSError) as error:
            message = (
                f"cannot reach the cluster at {self._host} ({_cause(error)}); check that it is up, and the context"
            )
            raise ApiError(0, message) from None

    @contextlib.asynccontextmanager
    async def _send(
        self, method: str, path: str, body: object, query: Query, headers: dict[str, str], timeout: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """As client-go does, repeats a request that the server asks to have again, all within `timeout`."""
        deadline = time.monotonic() + timeout
        for retries_left in range(_RETRIES, -1, -1):
            async with self._transport.send(method, path, body, query, headers, timeout) as reply:
                pause = _retry_after(reply)
                if pause is None or not retries_left or (timeout := deadline - time.monotonic() - pause) < 1:
                    yield reply
                    return
            await asyncio.sleep(pause)

    def _decode(self, text: bytes) -> Json:
        try:
            try:
                found: Json = msgspec.json.decode(text)
            except RecursionError:  # one tenant's object must not keep us from reading the others
                found = msgspec.json.decode(json_text.without_deep_parts(text))
        except ValueError:
            raise ApiError(0, f"{self._host} does not answer like a Kubernetes API server") from None
        return found

    def _not_logged_in(self) -> str:
        context = self._transport.context
        who = context.user_title if context else "this pod's service account"
        fix = "`kubectl version` renews its id-token" if context and context.user.auth_provider else "log in again"
        return f"{self._host} does not accept the credentials of {who} (Unauthorized); {fix}"


def _retry_after(reply: aiohttp.ClientResponse) -> int | None:
    """The seconds after which a busy or starting server wants the request again; None if it does not."""
    if reply.status != 429 and reply.status < 500:
        return None
    seconds = reply.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() and len(seconds) < 10 else None


async def _read_page(reply: aiohttp.ClientResponse) -> bytes | None:
    """The reply's body, or None if it has _PAGE_BYTES or more."""
    try:
        await reply.content.readexactly(_PAGE_BYTES)
    except asyncio.IncompleteReadError as shorter:
        return shorter.partial
    return None


def _cause(error: Exception) -> str:
    # aiohttp's own words for these two quote the proxy's URL, with its password.
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.InvalidURL):
        return "its URL or the proxy's is not valid"
    return "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__


def _status_message(body: bytes) -> str | None:
    try:
        return str(msgspec.json.decode(body)["message"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def in_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ and _POD_NAMESPACE.exists()


def _default_namespace() -> str:
    return _POD_NAMESPACE.read_text().strip() if in_pod() else "default"


@contextlib.asynccontextmanager
async def connect(
    path: str | None = None, context: str | None = None, announce: Callable[[str | None, str], None] | None = None
) -> AsyncIterator[Api]:
    """Find the cluster as kubectl does: the kubeconfig at `path`, $KUBECONFIG, ~/.kube/config, then the pod's account.

    `announce` is called before any login or request, with the context's name (None for the pod's account) and the
    server's URL.
    """
    chosen = kubeconfig.choose(kubeconfig.search_paths(path), context, is_optional=in_pod() and not path)
    namespace = (chosen and chosen.namespace) or _default_namespace()
    transport = await for_context(chosen) if chosen else for_pod()
    try:
        if announce:
            announce(chosen.name if chosen else None, transport.server)
        await transport.renew()
        yield Api(transport, namespace)
    finally:
        await transport.close()
