"""The way to each host that one look-up meets: through a proxy, or to addresses that the guard has seen."""

import asyncio
import concurrent.futures
import contextlib
import os
import socket
import threading
from ipaddress import ip_address

from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from webhook.registry.addresses import Address, Guard
from webhook.registry.faults import Fault, Reason
from webhook.registry.proxies import proxy_for
from webhook.registry.settings import HostSettings

_DNS_SECONDS_BEHIND_PROXY = 1  # such a network may drop queries for outside names


class Routes(AbstractResolver):
    """Resolves a name once, and gives aiohttp only what was checked, so DNS cannot change its answer in between."""

    def __init__(self, settings: HostSettings, *, guarded: bool) -> None:
        self._allowed = settings.allowed
        self._guarded = guarded
        self._guard: Guard | None = None
        self._checked: dict[str, list[Address]] = {}
        self._checked_for_proxy: set[str] = set()

    async def prepare(self, url: URL) -> URL | None:
        """The proxy for `url`, if any, or a Fault if it may not be contacted. The first URL is the registry's own."""
        host, proxy = url.raw_host or "", proxy_of(url)
        if proxy is None and host not in self._checked:
            found = await _addresses_of(host)
            if not found:
                raise Fault(Reason.UNREACHABLE, f"{host} cannot be reached: DNS has no address for it")
            self._checked[host] = self._permitted(host, found, enough=1)
        elif proxy is not None and self._guarded and host not in self._checked_for_proxy:
            # The proxy will choose among the addresses, so all must pass. A name that only it knows is left to it.
            found = []
            with contextlib.suppress(TimeoutError):
                found = await asyncio.wait_for(_addresses_of(host), _DNS_SECONDS_BEHIND_PROXY)
            self._permitted(host, found, enough=len(found))
            self._checked_for_proxy.add(host)
        return proxy

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        # Any other host is a proxy's, which the operator chose.
        addresses = self._checked.get(host) or await _addresses_of(host)
        if not addresses:
            raise OSError("DNS has no address for it")
        families = {4: socket.AF_INET, 6: socket.AF_INET6}
        return [
            ResolveResult(hostname=host, host=str(each), port=port, family=families[each.version], proto=0, flags=0)
            for each in addresses
        ]

    async def close(self) -> None:
        """It holds nothing open."""

    def _permitted(self, host: str, addresses: list[Address], *, enough: int) -> list[Address]:
        if not self._guarded:
            return addresses
        guard = self._guard = self._guard or Guard.around(addresses, self._allowed)
        permitted = [address for address in addresses if not guard.objection(address)]
        if len(permitted) < enough:
            kind = next(filter(None, map(guard.objection, addresses)))
            raise Fault(Reason.ADDRESS_REFUSED, f"it leads to {host}, a {kind} address, which trialhook refuses")
        return permitted


def proxy_of(url: URL) -> URL | None:
    text = proxy_for(url.scheme, url.raw_host or "", url.port or 0, os.environ)
    if text is None:
        return None
    with contextlib.suppress(ValueError):
        if (proxy := URL(text)).scheme in ("http", "https") and proxy.host and proxy.port:
            return proxy
    raise Fault(Reason.UNREACHABLE, f"{url.scheme.upper()}_PROXY is not an http:// or https:// URL")


async def _addresses_of(host: str) -> list[Address]:
    with contextlib.suppress(ValueError):
        return [ip_address(host)]
    if f".{host}".rstrip(".").endswith(".localhost"):  # RFC 6761, whatever DNS says
        return [ip_address("127.0.0.1"), ip_address("::1")]

    # A thread of its own: in the loop's small pool, a few names that never resolve would hold up all others.
    answer: concurrent.futures.Future[list[Address]] = concurrent.futures.Future()

    def ask() -> None:
        if answer.set_running_or_notify_cancel():
            try:
                found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
                answer.set_result(list(dict.fromkeys(ip_address(entry[4][0]) for entry in found)))
            except (OSError, ValueError):
                answer.set_result([])

    threading.Thread(target=ask, daemon=True).start()
    return await asyncio.wrap_future(answer)
