"""HTTP to registries: redirects, retries, and limits on what a reply may cost."""

import asyncio
import contextlib
import os
import random
import re
import socket
import ssl
import string
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.parse import quote
from weakref import WeakValueDictionary

import aiohttp
from yarl import URL

from webhook import __version__
from webhook.admission.registry.faults import FaultReason, LookupFault, Progress
from webhook.admission.registry.routes import Routes
from webhook.admission.registry.settings import RegistrySettings

MAX_REPLY_BYTES = 4 << 20  # the most that registries accept for a manifest
_LARGE_REPLY_BYTES = 128 << 10  # a usual one has a few KiB
_BUFFER_BYTES = 32 << 10
_MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_SILENCE_SECONDS = 10  # a connection that is silent for this long is given up, and the request retried
_FIRST_PAUSE_SECONDS = 0.1
_RETRIES = 6  # about six seconds of pauses

_HOST = re.compile(r"[a-z0-9._:-]{1,253}")


class Login(NamedTuple):
    origin: str  # the only origin to which `header` may be sent
    header: str


@dataclass(frozen=True, slots=True)
class Reply:
    url: URL = field(repr=False)  # after redirects
    status: int
    headers: Mapping[str, str] = field(repr=False)
    challenge: str
    body: bytes = field(repr=False)  # read only if the status is 200


class Network:
    """What the connections of all look-ups share."""

    def __init__(self, settings: RegistrySettings, *, as_user: bool) -> None:
        self.settings = settings
        self.as_user = as_user
        self.requests = 0
        self._tls: dict[str, ssl.SSLContext] = {}
        self._large_replies: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def large_replies(self, namespace: str) -> asyncio.Semaphore:
        """Limits the large replies being read, and so the memory that a namespace's registries can make us hold."""
        return self._large_replies.setdefault(namespace, asyncio.Semaphore(2))

    def tls(self, ca: str) -> ssl.SSLContext:
        """Trusts `ca`, and the system's roots or SSL_CERT_FILE."""
        if ca not in self._tls:
            context = self._tls[ca] = ssl.create_default_context()
            # Verify as the container runtime does: an intermediate may be the trust anchor, and minor flaws pass.
            context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
            if ca:
                context.load_verify_locations(cadata=ca)
        return self._tls[ca]


class RegistryTransport:
    """The connections of one look-up. They are not reused, since each registry has its own address guard."""

    def __init__(self, host: str, namespace: str, network: Network, progress: Progress) -> None:
        self._settings = network.settings.host(host)
        self.network = network
        self._progress = progress
        self._large_replies = network.large_replies(namespace)
        self._routes = Routes(self._settings, guarded=not network.as_user)
        self._sockets: list[socket.socket] = []
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=self._routes, use_dns_cache=False, socket_factory=self._socket),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": f"trialhook/{__version__}", "Accept-Encoding": "identity"},
            timeout=aiohttp.ClientTimeout(sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS),
            read_bufsize=_BUFFER_BYTES,
            max_field_size=32 << 10,  # a signed Location can be long
        )
        self.plain_http = self._settings.plain_http
        self.has_answered = False
        self.is_last_resort = True  # false while another host or credential is left to try; retries are then halved

    async def aclose(self) -> None:
        # aiohttp forgets a broken connection, whose TLS layer would go on reading for half a minute.
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        await self._session.close()

    def _socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        opened = socket.socket(*address[:3])
        self._sockets.append(opened)
        # A small buffer, since the event loop reads all that the kernel holds before our size limit applies.
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        return opened

    async def send(
        self, method: str, url: URL, login: Login | None, accept: str = "*/*", form: Mapping[str, str] | None = None
    ) -> Reply:
        """The reply after redirects and retries, or a LookupFault. `login` is sent only to its own origin."""
        for _ in range(_MAX_REDIRECTS + 1):
            host = authority(url)
            if url.scheme != "https" and not self.plain_http and not self.network.settings.host(host).plain_http:
                raise LookupFault(FaultReason.NOT_HTTPS, f"it leads to {host} over plain HTTP, which trialhook refuses")
            headers = {"Accept": accept}
            if login and login.origin == origin(url):
                headers["Authorization"] = login.header
            reply = await self._retried(method, url, headers, form)
            if reply.status not in _REDIRECTS:
                return reply
            target = follow(url, reply.headers.get("Location", ""), "redirect")
            if form and origin(target) != origin(url):
                raise LookupFault(FaultReason.BAD_REPLY, f"{host} redirected a login to another host")
            url = target
        raise LookupFault(FaultReason.BAD_REPLY, f"{host} redirected more than {_MAX_REDIRECTS} times")

    async def _retried(self, method: str, url: URL, headers: dict[str, str], form: Mapping[str, str] | None) -> Reply:
        """Sends one request, and again with growing pauses after a timeout, a 429 or a server's error."""
        host, progress = authority(url), self._progress
        share = 1 if self.is_last_resort else 0.5
        for retries in range(_RETRIES + 1):
            pause = _FIRST_PAUSE_SECONDS * 2**retries * random.uniform(0.75, 1)
            try:
                reply = await self._once(method, url, headers, form)
            except TimeoutError:
                fault = LookupFault(FaultReason.TIMEOUT, f"{host} timed out, silent for {_SILENCE_SECONDS} s")
            except aiohttp.ClientPayloadError:
                fault = LookupFault(FaultReason.UNAVAILABLE, f"{host} broke off its reply")
            except (aiohttp.ClientError, OSError, ValueError) as error:
                fault = _explain(error, host)
                if fault.reason != FaultReason.UNAVAILABLE:
                    raise fault from None
            else:
                if not (refusal := _temporary_refusal(reply.status, host)):
                    progress.retrying = None
                    return reply
                fault = refusal
                pause = max(pause, retry_after(reply.headers.get("Retry-After", "")))
            if retries >= _RETRIES * share or pause >= progress.seconds_left * share:
                break
            progress.retrying = fault
            await asyncio.sleep(pause)
        raise fault

    async def _once(self, method: str, url: URL, headers: dict[str, str], form: Mapping[str, str] | None) -> Reply:
        proxy = await self._routes.prepare(url)
        ca = self.network.settings.host(authority(url)).ca or self._settings.ca
        tls = self.network.tls(ca) if url.scheme == "https" else True
        self.network.requests += 1
        async with self._session.request(
            method, url, headers=headers, data=form, allow_redirects=False, proxy=proxy, ssl=tls
        ) as response:
            self.has_answered = True
            try:
                body = await self._read(response) if response.status == 200 and method != "HEAD" else b""
            finally:
                # Abort a connection whose reply is unread: after a normal close, TLS would go on reading it.
                if response.connection and response.connection.transport:
                    response.connection.transport.abort()
            challenge = ", ".join(response.headers.getall("WWW-Authenticate", ())).encode(errors="replace").decode()
            return Reply(url, response.status, response.headers, challenge, body)

    async def _read(self, response: aiohttp.ClientResponse) -> bytes:
        """The body, up to MAX_REPLY_BYTES. Reading on past _LARGE_REPLY_BYTES needs one of the namespace's slots."""
        self._progress.open_replies += 1
        try:
            if (response.content_length or 0) <= MAX_REPLY_BYTES:
                start = b""
                try:
                    start = await response.content.readexactly(_LARGE_REPLY_BYTES)
                    async with self._large_replies:
                        await response.content.readexactly(MAX_REPLY_BYTES - _LARGE_REPLY_BYTES + 1)
                except asyncio.IncompleteReadError as ended:
                    return start + ended.partial
        except TimeoutError:
            raise self._progress.out_of_time() from None
        finally:
            self._progress.open_replies -= 1
        host = authority(response.url)
        raise LookupFault(
            FaultReason.TOO_LARGE, f"{host} sent a reply that is too large, over {MAX_REPLY_BYTES >> 20} MiB"
        )


def _temporary_refusal(status: int, host: str) -> LookupFault | None:
    """The fault for an HTTP status that is worth a retry; None for any other."""
    if status == 429:
        return LookupFault(FaultReason.RATE_LIMITED, f"{host} has rate limited trialhook (HTTP 429)")
    if status == 408 or (status >= 500 and status != 501):
        return LookupFault(FaultReason.UNAVAILABLE, f"{host} is unavailable (HTTP {status})")
    return None


def retry_after(header: str) -> float:
    """The seconds that a Retry-After header asks for, as a number or a date; 0 if it is neither."""
    with contextlib.suppress(ValueError, OverflowError):
        return float(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
    return 0


def _explain(error: Exception, host: str) -> LookupFault:
    """A connection error in our own words. aiohttp's would quote the URL, the proxy's login or the reply."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            why = str(getattr(error.certificate_error, "verify_message", "it cannot be verified")).rstrip(".")
            return LookupFault(FaultReason.UNTRUSTED, f"{host} has an untrusted certificate ({why})")
        case aiohttp.ClientHttpProxyError():
            return LookupFault(
                FaultReason.UNREACHABLE, f"{host} cannot be reached: the proxy answered HTTP {error.status}"
            )
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientConnectorDNSError():
            return LookupFault(FaultReason.UNREACHABLE, f"{host} cannot be reached: the proxy does not answer")
        case aiohttp.ClientConnectorError(os_error=ssl.SSLError()):
            return LookupFault(FaultReason.NOT_HTTPS, f"{host} did not complete a TLS handshake")
        case aiohttp.ClientConnectorError():
            why = os.strerror(error.errno).lower() if error.errno else "no connection"
            return LookupFault(FaultReason.UNREACHABLE, f"{host} cannot be reached: {why}")
        case aiohttp.ClientConnectionError() | OSError():
            return LookupFault(FaultReason.UNAVAILABLE, f"{host} dropped the connection")
        case aiohttp.InvalidURL():
            return LookupFault(FaultReason.UNREACHABLE, f"{host} cannot be reached: it is not a valid address")
    return LookupFault(FaultReason.BAD_REPLY, f"{host} did not answer in HTTP")


def follow(base: URL, location: str, what: str) -> URL:
    """Where a redirect or a token realm points, from `base` if it is relative, without any login that it holds.

    It may be signed, so it is sent as written and only its host is ever shown.
    """
    with contextlib.suppress(ValueError):
        url = base.join(URL(quote(location, safe=string.punctuation, errors="surrogateescape"), encoded=True))
        host = (url.raw_host or "").lower()
        if location and url.scheme in ("http", "https") and _HOST.fullmatch(host) and url.port:
            return url.with_user(None).with_host(host).with_fragment(None)
    raise LookupFault(FaultReason.BAD_REPLY, f"the registry gave a {what} that is no HTTP URL")


def authority(url: URL) -> str:
    """host[:port]"""
    return url.host_port_subcomponent or ""


def origin(url: URL) -> str:
    return f"{url.scheme}://{authority(url)}"
