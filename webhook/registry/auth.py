"""What a registry says about logging in: its challenges, and its token service's replies."""

import re
from typing import NamedTuple

from webhook.registry.faults import Fault, Reason
from webhook.registry.manifests import parse_object

# A parameter with its quoted or bare value, or else a word alone, which begins a challenge.
_PIECE = re.compile(r'([^\s,="]++)(?:\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"|([^\s,]*+)))?')
_TOKEN = re.compile(r"[!-~]{1,32768}")  # what can go into a header
_DEFAULT_SECONDS = 60
_MAX_SECONDS = 3600


class Token(NamedTuple):
    value: str
    seconds: float


def parse_challenges(header: str) -> dict[str, dict[str, str]]:
    """The parameters of the first challenge of each scheme in WWW-Authenticate; schemes and names in lower case."""
    challenges: dict[str, dict[str, str]] = {}
    parameters: dict[str, str] = {}
    for piece in _PIECE.finditer(header):
        name, quoted, bare = piece.groups()
        if quoted is not None:
            parameters[name.lower()] = re.sub(r"\\(.)", r"\1", quoted)
        elif bare is not None:
            parameters[name.lower()] = bare
        else:
            parameters = {}
            challenges.setdefault(name.lower(), parameters)
    return challenges


def scopes(challenge: dict[str, str], path: str) -> list[str]:
    """Leave to pull `path`, and the repository that the registry knows it as, if that differs. Never to push."""
    named = re.findall(r"(?:^| )repository:([!-9;-~]+):", challenge.get("scope", ""))
    return [f"repository:{each}:pull" for each in dict.fromkeys([path, *named])]


def parse_token(data: bytes) -> Token:
    reply = parse_object(data, "token reply")
    value, seconds = reply.get("token") or reply.get("access_token"), reply.get("expires_in")
    if not isinstance(value, str) or not _TOKEN.fullmatch(value):
        raise Fault(Reason.BAD_REPLY, "the registry's token reply holds no usable token")
    if not isinstance(seconds, int | float) or seconds <= 0:
        seconds = _DEFAULT_SECONDS
    return Token(value, min(seconds, _MAX_SECONDS))
