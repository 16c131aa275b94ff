"""Docker's and OCI's documents: an index lists manifests, a manifest names a config, a config holds the command."""

import re
from typing import NamedTuple

import msgspec

from webhook.admission.registry.faults import FaultReason, LookupFault
from webhook.admission.registry.platforms import Platform
from webhook.admission.registry.reference import is_digest
from webhook.kube import Json
from webhook.kube.images import ImageConfig

_INDEX_TYPES = ("application/vnd.oci.image.index.v1+json", "application/vnd.docker.distribution.manifest.list.v2+json")
_IMAGE_TYPES = ("application/vnd.oci.image.manifest.v1+json", "application/vnd.docker.distribution.manifest.v2+json")
_CONFIG_TYPES = (
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.docker.container.image.v1+json",
    "application/octet-stream",  # early Docker
)
ACCEPT = ", ".join(_INDEX_TYPES + _IMAGE_TYPES)

MAX_COMMAND_BYTES = 256 << 10  # it is cached, and copied into a pod that etcd must hold
_MAX_ENTRIES = 500  # attestations and signatures included

_UNKNOWN = Platform("unknown", "unknown")  # how BuildKit marks an attestation
_PLATFORM_WORD = re.compile(r"[a-z0-9_.-]{0,16}")  # denials name platforms, and must carry no other text of a reply


class IndexEntry(NamedTuple):
    digest: str
    platform: Platform | None  # None where only reading it will tell, as for a nested index


class Index(NamedTuple):
    entries: list[IndexEntry]


class Manifest(NamedTuple):
    config_digest: str | None  # None for an artifact that is no image, such as a Helm chart


class Config(NamedTuple):
    image: ImageConfig
    platform: Platform | None


def parse_manifest(data: bytes) -> Index | Manifest:
    """The index or image manifest in `data`, told apart by its fields: mediaType and Content-Type are unreliable."""
    document = parse_object(data, "manifest")
    if document.get("schemaVersion") == 1:
        raise LookupFault(
            FaultReason.UNSUPPORTED, "it has a schema 1 manifest, which container runtimes no longer pull"
        )
    entries, config = document.get("manifests"), document.get("config")
    if isinstance(entries, list) and config is None:
        if len(entries) > _MAX_ENTRIES:
            raise LookupFault(FaultReason.TOO_LARGE, f"its index is too large, with more than {_MAX_ENTRIES} entries")
        return Index([entry for descriptor in entries if (entry := _entry(descriptor))])
    if isinstance(config, dict) and entries is None:
        return Manifest(_digest(config) if config.get("mediaType") in (*_CONFIG_TYPES, None) else None)
    raise _malformed("manifest", "is neither an index nor an image manifest")


def parse_config(data: bytes) -> Config:
    document = _lower_keys(parse_object(data, "config"))
    settings = document.get("config") or {}
    if not isinstance(settings, dict):
        raise _malformed("config", "has a `config` that is not an object")
    settings = _lower_keys(settings)
    user = settings.get("user") or ""
    if not isinstance(user, str):
        raise _malformed("config", "has a User that is not a string")
    entrypoint = _words(settings, "Entrypoint")
    image = ImageConfig(() if entrypoint == ("",) else entrypoint, _words(settings, "Cmd"), user)
    if size_of(image) > MAX_COMMAND_BYTES:
        raise LookupFault(FaultReason.TOO_LARGE, f"its command is too large, over {MAX_COMMAND_BYTES >> 10} KiB")
    return Config(image, _platform(document))


def parse_object(data: bytes, what: str) -> Json:
    """The JSON object in `data`, or a LookupFault that calls it `what`."""
    try:
        document = msgspec.json.decode(data.decode(errors="replace"))  # as Go does; a history may hold any bytes
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise _malformed(what, "is not a JSON object")
    return document


def size_of(image: ImageConfig) -> int:
    """Roughly the bytes that `image` takes in memory, counting Python's overhead for each string."""
    return sum(len(word) + 56 for word in (*image.entrypoint, *image.cmd, image.user))


def is_runnable(platform: Platform | None) -> bool:
    return platform is None or _UNKNOWN.os not in platform


def _entry(descriptor: object) -> IndexEntry | None:
    if not isinstance(descriptor, dict):
        raise _malformed("index", "has an entry that is not an object")
    media_type, platform = descriptor.get("mediaType"), _platform(descriptor.get("platform"))
    annotations = descriptor.get("annotations")
    if (
        media_type not in (*_INDEX_TYPES, *_IMAGE_TYPES, None)
        or descriptor.get("artifactType") not in (*_CONFIG_TYPES, None)
        or (isinstance(annotations, dict) and annotations.get("vnd.docker.reference.type") == "attestation-manifest")
        or not is_runnable(platform)
    ):
        return None
    return IndexEntry(_digest(descriptor), None if media_type in _INDEX_TYPES else platform)


def _platform(fields: object) -> Platform | None:
    if not isinstance(fields, dict) or not fields.get("architecture"):
        return None
    words = [fields.get("os") or "linux", fields["architecture"], fields.get("variant") or ""]
    if all(isinstance(word, str) and _PLATFORM_WORD.fullmatch(word.lower()) for word in words):
        return Platform.of(*(word.lower() for word in words))
    return _UNKNOWN


def _digest(descriptor: Json) -> str:
    digest = descriptor.get("digest")
    if not isinstance(digest, str) or not is_digest(digest):
        raise _malformed("manifest", "names something by an invalid digest")
    return digest


def _words(settings: Json, name: str) -> tuple[str, ...]:
    words = settings.get(name.lower()) or []
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise _malformed("config", f"has a {name} that is not a list of strings")
    return tuple(words)


def _lower_keys(fields: Json) -> Json:
    """Go, and so the runtime, reads JSON keys in any case."""
    return {key.lower(): value for key, value in fields.items()}


def _malformed(what: str, problem: str) -> LookupFault:
    return LookupFault(FaultReason.BAD_REPLY, f"the registry's {what} {problem}")
