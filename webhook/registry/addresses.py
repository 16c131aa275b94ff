"""The address guard: an image's name, and its registry's redirects, must not aim `serve` at what only it can reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from typing import TypeAlias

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


@dataclass(frozen=True, slots=True)
class Guard:
    allowed: Sequence[IPv4Network | IPv6Network]
    registry_is_public: bool

    @classmethod
    def around(cls, registry: Sequence[Address], allowed: Sequence[IPv4Network | IPv6Network]) -> "Guard":
        """For a registry at these addresses. One that only a proxy can resolve has none, and counts as public."""
        return cls(allowed, not registry or any(_kind(address) is None for address in registry))

    def objection(self, address: Address) -> str | None:
        """The kind of address that this is, if it may not be contacted."""
        kind = _kind(address)
        if kind == _PRIVATE and not self.registry_is_public:
            return None
        return None if any(address in each or _unwrapped(address) in each for each in self.allowed) else kind


def _kind(address: Address) -> str | None:
    """None for a public address."""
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
