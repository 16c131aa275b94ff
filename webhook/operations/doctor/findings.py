"""What a check is given, and what it yields."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from webhook.kube import Json
from webhook.kube.client.api import Api

REINSTALL = "install again as you did: `trialhook install`, `helm upgrade`, or `kubectl apply -k`"


class Finding(NamedTuple):
    level: Literal["ok", "warning", "FAILED"]
    text: str
    fix: str = ""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, fix: str) -> Finding:
    return Finding("warning", text, fix)


def failed(text: str, fix: str) -> Finding:
    return Finding("FAILED", text, fix)


@dataclass(frozen=True)
class Inspection:
    """The installation that is being checked."""

    api: Api
    home: str  # trialhook's own namespace
    registration: Json | None
    deployment: Json | None  # the webhook's
    only_namespace: Json | None  # the Namespace that the user asked about; None means all of them

    @property
    def only_name(self) -> str:
        """The name of that Namespace; empty for all of them."""
        return str(self.only_namespace["metadata"]["name"]) if self.only_namespace else ""
