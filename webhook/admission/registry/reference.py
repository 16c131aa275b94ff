"""Image names, as the container runtime reads them."""

import functools
import re
from ipaddress import ip_address
from typing import NamedTuple

from webhook.admission.registry.faults import FaultReason, LookupFault
from webhook.kube.hosts import split_port

DOCKER_HUB = "docker.io"
DOCKER_HUB_ALIAS = "index.docker.io"

_LABEL = r"[a-zA-Z0-9]++(?>(?:-++[a-zA-Z0-9]++)*)"
_HOST = re.compile(rf"(?:{_LABEL}(?>(?:\.{_LABEL})*)|\[[a-fA-F0-9:]++\])(?::(?P<port>[0-9]{{1,5}}))?")
_PART = r"[a-z0-9]++(?>(?:(?:\.|__?|-++)[a-z0-9]++)*)"
_PATH = re.compile(rf"{_PART}(?>(?:/{_PART})*)")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}")
_IMAGE_ID = re.compile(r"[0-9a-f]{64}")
_MAX_LENGTH = 255  # of the host, and of the path


class Reference(NamedTuple):
    host: str
    path: str
    tag: str  # empty where none was written
    digest: str

    @property
    def repository(self) -> str:
        return f"{self.host}/{self.path}"

    @property
    def version(self) -> str:
        """What the registry is asked for: a digest beats a tag."""
        return self.digest or self.tag or "latest"


@functools.lru_cache(maxsize=1024)
def parse(image: str) -> Reference:
    """The parts of an image's name, with Docker Hub's defaults filled in. Raises a LookupFault if it is not valid."""
    name, at, digest = image.partition("@")
    if at and not is_digest(digest):
        raise _invalid("what follows the @ must be a digest, such as sha256: and 64 lower-case hex digits")
    if _IMAGE_ID.fullmatch(image):
        raise _invalid("64 hex digits are an image ID, which no registry knows")

    host, slash, rest = name.partition("/")
    if not slash or not ("." in host or ":" in host or host == "localhost" or host != host.lower()):
        host, rest = DOCKER_HUB, name
    if not is_host(host):
        raise _invalid("the registry must be a host name or an address, with no scheme and an optional port")

    path, colon, tag = rest.partition(":")
    if colon and not _TAG.fullmatch(tag):
        raise _invalid("a tag is 1 to 128 letters, digits, '_', '.' and '-', and starts with neither of the last two")
    if host in (DOCKER_HUB, DOCKER_HUB_ALIAS):
        host, path = DOCKER_HUB, path if "/" in path else f"library/{path}"
    if not is_path(path):
        raise _invalid("the path must be lower-case letters and digits joined by '/', '.', '_' or '-', 255 at most")
    return Reference(host, path, tag, digest)


def is_host(text: str) -> bool:
    """Whether `text` is host[:port]."""
    match = _HOST.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if not match or not 0 < int(match["port"] or 443) < 65536:
        return False
    try:
        return not text.startswith("[") or ip_address(split_port(text)[0]).version == 6
    except ValueError:
        return False


def is_path(text: str) -> bool:
    return len(text) <= _MAX_LENGTH and _PATH.fullmatch(text) is not None


def is_digest(text: str) -> bool:
    return _DIGEST.fullmatch(text) is not None


def _invalid(rule: str) -> LookupFault:
    return LookupFault(FaultReason.INVALID_NAME, f"it is not a valid image reference: {rule}")
