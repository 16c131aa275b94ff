"""The objects around a workload: watched in a live cluster, or read from files."""

from typing import Protocol

from msgspec import Struct

from webhook.kube import Json, Snapshot
from webhook.kube.budgets import Budget


class Ref(Struct, frozen=True):
    api_version: str
    kind: str
    namespace: str  # "" for an object that has none
    name: str
    uid: str | None = None  # if given, an object with another uid is a different object

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    def refers_to(self, obj: Json) -> bool:
        return not self.uid or obj["metadata"].get("uid", self.uid) == self.uid


class Forbidden(Exception):
    """We may not read the object, so it may or may not exist."""


class Cluster(Protocol):
    @property
    def is_live(self) -> bool:
        """Whether what `get` does not find really does not exist. Files show only a part of a cluster."""

    async def get(self, ref: Ref, deadline: float) -> Snapshot | None:
        """The object, perhaps trimmed, or None. Raises Forbidden, or a Denial if there is no telling."""

    def budget(self, namespace: str) -> Budget:
        """Returns the budget from the namespace's known LimitRanges and ResourceQuotas, with no API request."""
