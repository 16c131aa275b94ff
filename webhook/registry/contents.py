"""From a tag or digest, through any indexes, to the config of each platform that the pod may run on."""

import asyncio
from collections.abc import Coroutine, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from webhook.kube.images import Image
from webhook.registry import manifests, platforms
from webhook.registry.faults import Fault, Progress, Reason
from webhook.registry.lookup import Answer, Question
from webhook.registry.manifests import Config, Entry, Index, Manifest
from webhook.registry.platforms import Platform
from webhook.registry.repository import Repository

T = TypeVar("T")

_MAX_PLATFORMS = 48  # the widest public images have under twenty
_MAX_DOCUMENTS = 100  # a manifest and a config for each, and some indexes
_MAX_DEPTH = 8
_AT_ONCE = 4


async def read(repository: Repository, question: Question, earlier: Answer | None, progress: Progress) -> Answer:
    """`earlier` itself, if the tag has not moved."""
    version = question.reference.version
    if earlier and (announced := await repository.head(version)):
        if announced == earlier.digest:
            return earlier
        progress.tag_moved |= announced != earlier.announced
    top = await repository.manifest(version)
    if earlier and top.digest == earlier.digest:
        return earlier
    progress.tag_moved = True

    digest, announced, parsed = top.digest, top.announced, manifests.parse_manifest(top.data)
    del top  # up to 4 MiB, which need not wait for the rest
    if question.nodes is None:
        return Answer(digest, announced, {Image(digest=digest): []})
    images: dict[Image, list[str]] = {}
    for platform, config in await _Walk(repository).configs(parsed, question.nodes):
        images.setdefault(replace(config.image, digest=digest), []).append(str(platform or "any platform"))
    return Answer(digest, announced, images)


class _Walk:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._documents = 0
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def configs(self, top: Index | Manifest, nodes: platforms.Nodes) -> list[tuple[Platform | None, Config]]:
        offered: dict[Platform | None, Entry | Config] = {}
        for leaf in await self._leaves(top, 1):
            offered.setdefault(leaf.platform, leaf)  # the first match wins
        if not offered:
            raise Fault(Reason.UNSUPPORTED, "it is not a container image, but some other artifact")
        if len(offered) > _MAX_PLATFORMS:
            raise Fault(Reason.TOO_LARGE, f"it is too large, with more than {_MAX_PLATFORMS} platforms")
        named = [platform for platform in offered if platform]
        chosen: list[Platform | None] = [*platforms.choose(named, nodes)]
        if not chosen and None not in offered:
            has, wanted = ", ".join(map(str, named)), platforms.describe(nodes)
            raise Fault(Reason.NO_PLATFORM, f"it has no platform for the pod's nodes ({wanted}), only {has}")
        chosen = chosen or [None]  # an image that names no platform runs on any
        return list(zip(chosen, await _all(self._config_of(offered[each]) for each in chosen), strict=True))

    async def _leaves(self, document: Index | Manifest, depth: int) -> list[Entry | Config]:
        """The images in `document`, in order; each is read only if nothing else tells its platform."""
        if isinstance(document, Manifest):
            config = await self._config(document)
            return [config] if config and manifests.is_runnable(config.platform) else []
        if depth > _MAX_DEPTH:
            raise Fault(Reason.TOO_LARGE, f"its indexes are nested too deeply, more than {_MAX_DEPTH} levels")
        leaves: list[Entry | Config] = []
        for entry in document.entries:
            leaves += [entry] if entry.platform else await self._leaves(await self._manifest(entry), depth + 1)
        return leaves

    async def _config_of(self, leaf: Entry | Config) -> Config:
        if isinstance(leaf, Config):
            return leaf
        async with self._turns:
            manifest = await self._manifest(leaf)
            if isinstance(manifest, Manifest) and (config := await self._config(manifest)):
                return config
        raise Fault(Reason.UNSUPPORTED, f"its entry for {leaf.platform} is not a container image")

    async def _manifest(self, entry: Entry) -> Index | Manifest:
        self._count()
        return manifests.parse_manifest((await self._repository.manifest(entry.digest)).data)

    async def _config(self, manifest: Manifest) -> Config | None:
        if manifest.config_digest is None:
            return None
        self._count()
        return manifests.parse_config((await self._repository.config(manifest.config_digest)).data)

    def _count(self) -> None:
        self._documents += 1
        if self._documents > _MAX_DOCUMENTS:
            raise Fault(Reason.TOO_LARGE, f"it is too large, with more than {_MAX_DOCUMENTS} manifests and configs")


async def _all(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like gather, but the first failure stops the rest."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
