"""The --registries file. docs/registries.md describes it."""

import os
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path

from webhook.kube import durations, names
from webhook.kube.images import Image
from webhook.registry import keyring, reference
from webhook.registry.faults import Fault
from webhook.registry.fields import Field
from webhook.registry.reference import DOCKER_HUB, DOCKER_HUB_ALIAS, Reference

_PROVIDER_VERSIONS = [f"credentialprovider.kubelet.k8s.io/{version}" for version in ("v1", "v1beta1", "v1alpha1")]


@dataclass(frozen=True, slots=True)
class HostSettings:
    ca: str = ""  # PEM, trusted beside the system's
    plain_http: bool = False
    allowed: tuple[IPv4Network | IPv6Network, ...] = ()
    mirrors: tuple[str, ...] = ()  # each host[:port][/path]
    fallback: bool = True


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
class Settings:
    hosts: Mapping[str, HostSettings] = field(default_factory=dict)
    images: Mapping[Reference, Image] = field(default_factory=dict)
    providers: tuple[ProviderSettings, ...] = ()

    def host(self, host: str) -> HostSettings:
        return self.hosts.get(_host_key(host)) or HostSettings()

    def given(self, image: Reference) -> Image | None:
        """The table's entry for this digest, else for this tag, else for the whole repository."""
        if self.images:
            for tag, digest in ("", image.digest) if image.digest else (image.version, ""), (image.tag, ""), ("", ""):
                if found := self.images.get(Reference(image.host, image.path, tag, digest)):
                    return found
        return None


def load_settings(path: str | None) -> Settings:
    if not path:
        return Settings()
    root = Field.load(Path(path)).only("registries", "images", "credentialProviders")
    hosts: dict[str, HostSettings] = {}
    for host, entry in root["registries"].entries().items():
        if not reference.is_host(host):
            raise entry.error("must be named host[:port], as in an image's name, with no scheme, path or wildcard")
        if _host_key(host) in hosts:
            raise entry.error("names the same registry as an earlier entry; merge them")
        hosts[_host_key(host)] = _host(entry)
    images: dict[Reference, Image] = {}
    for name, entry in root["images"].entries().items():
        if (key := _image_key(name, entry)) in images:
            raise entry.error("names the same image as an earlier entry; remove one")
        images[key] = _image(entry)
    providers = [each for entry in root["credentialProviders"].items() for each in _providers(entry)]
    return Settings(hosts, images, tuple(providers))


def _host_key(host: str) -> str:
    host = host.lower().removesuffix(":443")
    return DOCKER_HUB if host == DOCKER_HUB_ALIAS else host


def _host(entry: Field) -> HostSettings:
    entry.only("ca", "plainHTTP", "allowAddresses", "mirrors", "fallback")
    mirrors = tuple(map(_mirror, entry["mirrors"].items()))
    fallback = entry["fallback"].flag(True)
    if not fallback and not mirrors:
        raise entry["fallback"].error("is false, which leaves nothing to ask; add mirrors, or remove it")
    allowed = tuple(map(_network, entry["allowAddresses"].items()))
    return HostSettings(_ca(entry["ca"]), entry["plainHTTP"].flag(False), allowed, mirrors, fallback)


def _mirror(entry: Field) -> str:
    host, slash, path = entry.text().partition("/")
    if not reference.is_host(host) or (slash and not reference.is_path(path)):
        raise entry.error(
            "must be host[:port][/path], with no scheme; for HTTP, give that host an entry with plainHTTP"
        )
    return entry.text()


def _network(entry: Field) -> IPv4Network | IPv6Network:
    try:
        return ip_network(entry.text())
    except ValueError:
        raise entry.error("must be an address, or a range such as 10.0.0.0/8 whose host bits are zero") from None


def _ca(entry: Field) -> str:
    if not entry:
        return ""
    try:
        pem = entry.text().encode() if "-----BEGIN" in entry.text() else entry.location().read_bytes()
        text = pem.decode("ascii", "ignore")  # a bundle's comments need not be ASCII
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        raise entry.error("holds no valid PEM certificate; give the CA's PEM text, or a file of it") from None
    except OSError as error:
        raise entry.error(f"cannot be read: {error.strerror}; give the CA's PEM text, or a file of it") from None
    return text


def _image_key(name: str, entry: Field) -> Reference:
    try:
        image = reference.parse(name)
    except Fault as fault:
        raise entry.error(f"must be named after an image, but {fault.cause}") from None
    return image._replace(tag="") if image.digest else image


def _image(entry: Field) -> Image:
    entry.only("entrypoint", "cmd", "user")
    user = entry["user"]
    name = str(user.value) if type(user.value) is int else user.text("")
    image = Image(entry["entrypoint"].words(), entry["cmd"].words(), name)
    if image == Image():
        raise entry.error("says nothing; give the image's entrypoint, cmd or user")
    return image


def _providers(entry: Field) -> list[ProviderSettings]:
    entry.only("config", "binDir", "namespaces")
    for namespace in entry["namespaces"].items(required=True):
        if namespace.text() != "*" and not names.is_namespace(namespace.text()):
            raise namespace.error('must be the name of a namespace, or "*" for all')
    folder, namespaces = entry["binDir"].location(), frozenset(entry["namespaces"].words())
    config = Field.load(entry["config"].location())
    config["kind"].one_of(["CredentialProviderConfig"])
    return [_provider(each, folder, namespaces) for each in config["providers"].items(required=True)]


def _provider(entry: Field, folder: Path, namespaces: frozenset[str]) -> ProviderSettings:
    """The kubelet owns this format, so fields that we do not know are left alone."""
    program = folder / entry["name"].text()
    if program.parent != folder or not os.access(program, os.X_OK) or not program.is_file():
        raise entry["name"].error(f"must name an executable file in {folder}; put it there, or correct binDir")
    if (required := entry["tokenAttributes"]["requireServiceAccount"]).flag(False):
        raise required.error("must be false: trialhook logs in as itself, and cannot have a pod's token")
    try:
        cache_seconds = durations.seconds(entry["defaultCacheDuration"].text())
    except ValueError:
        raise entry["defaultCacheDuration"].error("must be a duration such as 12h") from None
    return ProviderSettings(
        program=program,
        args=entry["args"].words(),
        env={each["name"].text(): each["value"].text("") for each in entry["env"].items()},
        api_version=entry["apiVersion"].one_of(_PROVIDER_VERSIONS),
        patterns=tuple(keyring.pattern_of(each.text()) for each in entry["matchImages"].items(required=True)),
        cache_seconds=cache_seconds,
        namespaces=namespaces,
    )
