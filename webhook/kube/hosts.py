"""A host's port and its proxy, as Go programs such as kubectl and the container runtime read them."""

from collections.abc import Mapping
from ipaddress import ip_address, ip_network

_NEVER_PROXIED = ("localhost", "127.0.0.0/8", "::1")


def split_port(host: str) -> tuple[str, str]:
    """The name or address of host[:port], without brackets, and the port or ""."""
    name, colon, port = host.rpartition(":")
    return (name.strip("[]"), port) if colon and "]" not in port else (host.strip("[]"), "")


def proxy_for(scheme: str, host: str, port: int, environment: Mapping[str, str]) -> str | None:
    """The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for a host, if any.

    aiohttp's own reading knows no address ranges, which clusters put in NO_PROXY, and would send ~/.netrc's passwords.
    """

    def variable(name: str) -> str:
        return (environment.get(name.upper()) or environment.get(name) or "").strip()

    proxy = variable(f"{scheme}_proxy")
    exemptions = (*_NEVER_PROXIED, *variable("no_proxy").lower().replace(",", " ").split())
    if not proxy or any(_exempts(entry, host.lower(), port) for entry in exemptions):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, host: str, port: int) -> bool:
    try:
        return ip_address(host) in ip_network(entry, strict=False)
    except ValueError:
        name, wanted_port = split_port(entry)
    if wanted_port not in ("", str(port)):
        return False
    domain = name.removeprefix("*")  # `.example.com` is its subdomains; `example.com` is itself too
    return name == "*" or host == domain or host.endswith(domain if domain.startswith(".") else f".{domain}")
