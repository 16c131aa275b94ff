"""What Kubernetes itself defines. Objects stay raw JSON, so that fields newer than this code survive."""

from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


class Snapshot(Json):
    """One version of an object, shared by its readers. `memo` caches what they compute from that version."""

    __slots__ = ("memo",)

    def __init__(self, fields: Json) -> None:
        super().__init__(fields)
        self.memo: dict[str, Any] = {}
