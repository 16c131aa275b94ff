"""The kubelet's keyring: the logins in pull Secrets, and which of them an image gets, in which order."""

import base64
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import msgspec

from webhook.admission.registry.reference import DOCKER_HUB, DOCKER_HUB_ALIAS
from webhook.kube import Json
from webhook.kube.hosts import split_port

_DATA_KEYS = {"kubernetes.io/dockerconfigjson": ".dockerconfigjson", "kubernetes.io/dockercfg": ".dockercfg"}


@dataclass(frozen=True, slots=True)
class PullSecret:
    name: str
    secret: Json | None = field(repr=False)  # the whole Secret, or None and `problem` says why
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Credential:
    source: str  # for denials, such as `Secret "regcred"`
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    identity_token: str = field(default="", repr=False)  # an OAuth refresh token; only Docker's own config has one

    @property
    def basic(self) -> str | None:
        """As an Authorization header."""
        if not self.username and not self.password:
            return None
        return "Basic " + base64.b64encode(f"{self.username}:{self.password}".encode()).decode()


ANONYMOUS = Credential("anonymous access")

Keyring: TypeAlias = list[tuple[str, Credential]]  # pairs of a repository pattern and its credential


def from_secrets(secrets: Iterable[PullSecret], repository: str) -> tuple[list[Credential], list[str]]:
    """The credentials to try for `repository`, and why each Secret that has none was skipped."""
    keyring: Keyring = []
    skipped = []
    for secret in secrets:
        source = f'Secret "{secret.name}"'
        try:
            entries = read_auths(_auths_of(secret), source)
        except ValueError as problem:
            skipped.append(f"{source} ({problem})")
            continue
        if not select(entries, repository):
            skipped.append(f"{source} (it has no usable entry for {repository})")
        keyring += entries
    return select(keyring, repository), skipped


def fingerprint(secrets: tuple[PullSecret, ...]) -> bytes:
    """A hash for cache keys, equal only for Secrets that give the same access and the same denials."""
    if not secrets:
        return b""
    parts = [
        (each.name, each.problem, each.secret and [each.secret.get(key) for key in ("type", "data", "stringData")])
        for each in secrets
    ]
    return hashlib.sha256(msgspec.json.encode(parts)).digest()


def read_auths(auths: object, source: str, *, identity_tokens: bool = False) -> Keyring:
    """The usable entries of a map from registry to login, as in a Docker config's `auths`."""
    keyring = []
    for location, entry in auths.items() if isinstance(auths, dict) else ():
        if isinstance(entry, dict) and (credential := _credential(entry, source, identity_tokens)):
            keyring.append((pattern_of(location), credential))
    return keyring


def select(keyring: Keyring, repository: str) -> list[Credential]:
    """The credentials for `repository`, in the kubelet's order: by pattern, reversed, so a longer path is first."""
    found = [entry for entry in keyring if matches(entry[0], repository)]
    if not found and repository.startswith(f"{DOCKER_HUB}/"):
        found = [entry for entry in keyring if entry[0] == DOCKER_HUB_ALIAS]
    found.sort(key=lambda entry: entry[0], reverse=True)
    return list(dict.fromkeys(credential for _, credential in found))


def pattern_of(location: str) -> str:
    """The pattern for a key in a Docker config: https://host/v2/team becomes host/team."""
    host, _, path = re.sub(r"^https?://", "", location).partition("/")
    path = re.sub(r"^v[12]/", "", path)
    return f"{host}/{path}" if path else host


def matches(pattern: str, repository: str) -> bool:
    """Whether `pattern` covers `repository`: the same port, a glob for each host label, the path as a prefix."""
    wanted_host, _, prefix = pattern.partition("/")
    host, _, path = repository.partition("/")
    (wanted_name, wanted_port), (name, port) = split_port(wanted_host), split_port(host)
    globs, labels = wanted_name.split("."), name.split(".")
    if wanted_port != port or len(globs) != len(labels) or not path.startswith(prefix):
        return False
    return all(map(_glob_matches, globs, labels))


def _glob_matches(glob: str, label: str) -> bool:
    # Not fnmatch, which would compile and keep a regular expression for each pattern that a tenant writes.
    if "*" not in glob:
        return glob == label
    first, *middle, last = glob.split("*")
    position = len(first)
    for piece in middle:
        position = label.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return label.startswith(first) and label.endswith(last) and position + len(last) <= len(label)


def _auths_of(pull_secret: PullSecret) -> object:
    secret = pull_secret.secret
    if secret is None:
        raise ValueError(pull_secret.problem)
    key = _DATA_KEYS.get(str(secret.get("type")))
    if key is None:
        raise ValueError(f"its type is not {' or '.join(_DATA_KEYS)}")
    try:
        # A Secret in a file may still have stringData, which the API server would fold into data.
        text = (secret.get("stringData") or {}).get(key) or base64.b64decode(secret["data"][key])
        config = msgspec.json.decode(text)
        return config["auths"] if key == ".dockerconfigjson" else config
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"its {key} is not a Docker config") from None


def _credential(entry: Json, source: str, identity_tokens: bool) -> Credential | None:
    fields = {key.lower(): value for key, value in entry.items() if isinstance(value, str)}  # as Go reads JSON
    username, password = fields.get("username", ""), fields.get("password", "")
    if auth := fields.get("auth"):
        try:
            username, password = base64.b64decode(auth + "==").decode().split(":", 1)
        except ValueError:
            return None
    return Credential(source, username, password, fields.get("identitytoken", "") if identity_tokens else "")
