"""The one bounded store behind every cache here."""

from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_ENTRY_BYTES = 1024  # about what a key and a small value take


class Recent(Generic[K, V]):
    """Forgets what was used longest ago, once it holds about `max_bytes`."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._free = max_bytes
        self._largest = max_bytes // 16  # so that no one entry pushes out all others

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        if entry is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: K, value: V, text_bytes: int) -> None:
        self.discard(key)
        if text_bytes > self._largest:
            return
        self._entries[key] = value, _ENTRY_BYTES + text_bytes
        self._free -= _ENTRY_BYTES + text_bytes
        while self._free < 0:
            self.discard(next(iter(self._entries)))

    def discard(self, key: K) -> None:
        if entry := self._entries.pop(key, None):
            self._free += entry[1]
