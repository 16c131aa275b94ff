"""What Kubernetes itself defines. Objects stay raw JSON, so that fields newer than this code survive."""

from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


class Snapshot(Json):
    """One version of an object, shared by its readers. It hashes by identity, so what follows from it can be cached."""

    __slots__ = ()
    __hash__ = object.__hash__  # type: ignore[assignment]
