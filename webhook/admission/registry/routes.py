"""How a look-up reaches a host: through a proxy, or directly at addresses that the guard allows.

Tenants choose image names, and registries choose redirects. The guard keeps both from making `serve` contact an
address that only it can reach, such as a cloud's metadata service.
"""

import asyncio
import concurrent.futures
import contextlib
import os
import socket
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TypeAlias

from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from webhook.admission.registry.faults import FaultReason, LookupFault
from webhook.admission.registry.settings import HostSettings
from webhook.kube.hosts import proxy_for

Address: TypeAlias = IPv4Address | IPv6Address

_PRIVATE = "private"
_NEVER = {
    "loopback": ("127.0.0.0/8", "0.0.0.0/8", "::/127"),  # connecting to the unspecified address reaches this host
    "link-local": ("169.254.0.0/16", "fe80::/10"),
    "multicast": ("224.0.0.0/4", "255.255.255.255", "ff00::/8"),
    "cloud metadata": ("fd00:ec2::/32", "fd20:ce::254", "100.100.100.200", "168.63.129.16", "192.0.0.192"),
}
_KINDS = [(ip_network(network), kind) for kind, networks in _NEVER.items() for network in networks]
_SITE_LOCAL = [ip_network("fec0::/10"), ip_network("64:ff9b:1::/48")]  # global, to some versions of Python
_NAT64 = ip_network("64:ff9b::/96")

_DNS_SECONDS_BEHIND_PROXY = 1  # such a network may drop queries for outside names


@dataclass(frozen=True, slots=True)
class Guard:
    """Decides which addresses one registry may lead to."""

    allowed: Sequence[IPv4Network | IPv6Network]
    registry_is_public: bool

    @classmethod
    def around(cls, registry: Sequence[Address], allowed: Sequence[IPv4Network | IPv6Network]) -> "Guard":
        """The guard for a registry at these addresses. With none, as behind a proxy, it counts as public."""
        return cls(allowed, not registry or any(_kind(address) is None for address in registry))

    def objection(self, address: Address) -> str | None:
        """None if `address` may be contacted. Otherwise its kind, such as "loopback"."""
        kind = _kind(address)
        if kind == _PRIVATE and not self.registry_is_public:
            return None
        return None if any(address in each or _unwrapped(address) in each for each in self.allowed) else kind


def _kind(address: Address) -> str | None:
    """A key of _NEVER, or "private"; None for a public address."""
    address = _unwrapped(address)
    for network, kind in _KINDS:
        if address in network:
            return kind
    return None if address.is_global and not any(address in each for each in _SITE_LOCAL) else _PRIVATE


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64 or 1 < int(address) < 1 << 32:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


class Routes(AbstractResolver):
    """Resolves a name once, and gives aiohttp only what was checked, so DNS cannot change its answer in between."""

    def __init__(self, settings: HostSettings, *, guarded: bool) -> None:
        self._allowed = settings.allowed
        self._guarded = guarded
        self._guard: Guard | None = None
        self._checked: dict[str, list[Address]] = {}
        self._checked_for_proxy: set[str] = set()

    async def prepare(self, url: URL) -> URL | None:
        """Checks that `url` may be contacted, and returns its proxy, if any.

        The first call must be for the registry itself, whose addresses decide whether private ones are allowed.
        """
        host, proxy = url.raw_host or "", proxy_of(url)
        if proxy is None and host not in self._checked:
            found = await _addresses_of(host)
            if not found:
                raise LookupFault(FaultReason.UNREACHABLE, f"{host} cannot be reached: DNS has no address for it")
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
        """The addresses that the guard allows. Raises a LookupFault if they are fewer than `enough`."""
        if not self._guarded:
            return addresses
        guard = self._guard = self._guard or Guard.around(addresses, self._allowed)
        permitted = [address for address in addresses if not guard.objection(address)]
        if len(permitted) < enough:
            kind = next(filter(None, map(guard.objection, addresses)))
            raise LookupFault(
                FaultReason.ADDRESS_REFUSED, f"it leads to {host}, a {kind} address, which trialhook refuses"
            )
        return permitted


def proxy_of(url: URL) -> URL | None:
    text = proxy_for(url.scheme, url.raw_host or "", url.port or 0, os.environ)
    if text is None:
        return None
    with contextlib.suppress(ValueError):
        if (proxy := URL(text)).scheme in ("http", "https") and proxy.host and proxy.port:
            return proxy
    raise LookupFault(FaultReason.UNREACHABLE, f"{url.scheme.upper()}_PROXY is not an http:// or https:// URL")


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
