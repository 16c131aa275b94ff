"""What the --registries file says. docs/registries.md describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path

from webhook.admission.registry.reference import DOCKER_HUB, DOCKER_HUB_ALIAS, Reference
from webhook.kube.images import ImageConfig


@dataclass(frozen=True, slots=True)
class HostSettings:
    ca: str = ""  # PEM, trusted beside the system's
    plain_http: bool = False
    allowed: tuple[IPv4Network | IPv6Network, ...] = ()
    mirrors: tuple[str, ...] = ()  # each host[:port][/path]
    fallback: bool = True  # whether the registry itself is asked after its mirrors


@dataclass(frozen=True, slots=True)
class ProviderSettings:
    program: Path
    args: tuple[str, ...]
    env: Mapping[str, str] = field(repr=False)
    api_version: str
    patterns: tuple[str, ...]
    cache_seconds: float
    namespaces: frozenset[str]


@dataclass(frozen=True, slots=True)
class RegistrySettings:
    hosts: Mapping[str, HostSettings] = field(default_factory=dict)
    images: Mapping[Reference, ImageConfig] = field(default_factory=dict)
    providers: tuple[ProviderSettings, ...] = ()

    def host(self, host: str) -> HostSettings:
        return self.hosts.get(host_key(host)) or HostSettings()

    def given(self, image: Reference) -> ImageConfig | None:
        """What the file's `images` says of this digest, else of this tag, else of the whole repository."""
        if self.images:
            for tag, digest in ("", image.digest) if image.digest else (image.version, ""), (image.tag, ""), ("", ""):
                if found := self.images.get(Reference(image.host, image.path, tag, digest)):
                    return found
        return None


def load_settings(path: str | None) -> RegistrySettings:
    """The settings in the file at `path`, or the defaults. Raises BadInput that names the file, field and fix."""
    if not path:
        return RegistrySettings()
    # Imported late, since it loads pydantic, which a preview without this file does not need.
    from webhook.admission.registry import settings_file

    return settings_file.read(Path(path))


def host_key(host: str) -> str:
    """One spelling for all names of the same registry."""
    host = host.lower().removesuffix(":443")
    return DOCKER_HUB if host == DOCKER_HUB_ALIAS else host
