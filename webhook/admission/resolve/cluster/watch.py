"""One kind's objects in memory, kept current by a watch."""

import asyncio
from collections.abc import AsyncIterator, Callable

from webhook.admission.resolve.cluster.projections import Projection
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.kube.client.watch import ListWatch

Objects = dict[str, bytes]  # JSON text, by name


class Watch(ListWatch):
    """Holds the objects as trimmed JSON text, which takes a fifth of the memory.

    `on_change` gets one namespace's objects at a time, so that a tenant's edits cost only what that tenant has.
    """

    def __init__(
        self, api: Api, projection: Projection, on_change: Callable[[str, Objects], None] | None = None
    ) -> None:
        namespace, name = projection.only or ("", "")
        query = {"fieldSelector": f"metadata.name={name}"} if name else {}
        super().__init__(api, projection.kind, query, namespace=namespace, is_essential=on_change is not None)
        self.projection = projection
        self._by_namespace: dict[str, Objects] = {}
        self._on_change = on_change or (lambda *_: None)

    def objects_in(self, namespace: str) -> Objects:
        return self._by_namespace.get(namespace) or {}

    async def replace(self, listed: AsyncIterator[Json]) -> None:
        found: dict[str, Objects] = {}
        async for obj in listed:
            metadata = obj["metadata"]
            found.setdefault(metadata.get("namespace", ""), {})[metadata["name"]] = self.projection.trimmed(obj)
        earlier, self._by_namespace = self._by_namespace, found
        for namespace in earlier.keys() | found.keys():
            self._on_change(namespace, self.objects_in(namespace))
            await asyncio.sleep(0)

    def update(self, obj: Json, is_deleted: bool) -> None:
        namespace, name = obj["metadata"].get("namespace", ""), obj["metadata"]["name"]
        objects = self._by_namespace.setdefault(namespace, {})
        if is_deleted:
            objects.pop(name, None)
        elif (text := self.projection.trimmed(obj)) != objects.get(name):
            objects[name] = text
        else:
            return
        if not objects:
            del self._by_namespace[namespace]
        self._on_change(namespace, objects)
