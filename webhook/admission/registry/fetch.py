"""Reads an image from each place that may have it, with each credential, in the order that the node would try them."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Coroutine, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from webhook.admission.registry import keyring, manifests, platforms
from webhook.admission.registry.cache import Answer, CacheKey
from webhook.admission.registry.faults import OUTAGES, FaultReason, LookupFault, Progress
from webhook.admission.registry.keyring import ANONYMOUS, Credential, PullSecret
from webhook.admission.registry.manifests import Config, Index, IndexEntry, Manifest
from webhook.admission.registry.platforms import Platform
from webhook.admission.registry.providers import DockerConfig, ProgramError, Provider
from webhook.admission.registry.reference import Reference
from webhook.admission.registry.repository import Endpoint, Logins, Repository
from webhook.admission.registry.settings import RegistrySettings
from webhook.admission.registry.transport import Network, RegistryTransport
from webhook.caching import SizedCache
from webhook.kube.images import ImageConfig

# After these faults the next credential is tried. If all fail, the fault that comes first here is reported.
_PER_CREDENTIAL = (
    FaultReason.RATE_LIMITED,
    FaultReason.UNAVAILABLE,
    FaultReason.NOT_FOUND,
    FaultReason.BAD_REPLY,
    FaultReason.NOT_AUTHORISED,
)

T = TypeVar("T")

_MAX_PLATFORMS = 48  # the widest public images have under twenty
_MAX_DOCUMENTS = 100  # a manifest and a config for each, and some indexes
_MAX_DEPTH = 8
_AT_ONCE = 4


def endpoints(image: Reference, settings: RegistrySettings) -> list[Endpoint]:
    """The places to ask for `image`, in order: its registry's mirrors, then the registry."""
    entry = settings.host(image.host)
    found = []
    for mirror in entry.mirrors:
        host, _, path = f"{mirror}/{image.path}".partition("/")
        found.append(Endpoint(host, path, mirror_of=image.host))
    return [*found, Endpoint(image.host, image.path)] if entry.fallback else found


class FetchRequest(NamedTuple):
    key: CacheKey
    secrets: tuple[PullSecret, ...]
    earlier: Answer | None
    progress: Progress


class Fetcher:
    def __init__(self, settings: RegistrySettings, *, as_user: bool) -> None:
        self.network = Network(settings, as_user=as_user)
        self._providers = [Provider(each) for each in settings.providers]
        self._docker = DockerConfig() if as_user else None
        self._logins: Logins = SizedCache(4 << 20, lambda entry: len(entry[0].header))

    async def close(self) -> None:
        for provider in self._providers:
            await provider.close()

    async def fetch(self, request: FetchRequest) -> Answer:
        """The answer of the first mirror or registry that gives one, or else the last one's LookupFault."""
        *first, last = endpoints(request.key.reference, self.network.settings)
        faults = []
        for mirror in first:
            try:
                async with asyncio.timeout(request.progress.seconds_left / 2):  # a stalled one leaves time for the next
                    return await self._fetch_from(request, mirror, is_last=False)
            except TimeoutError:
                faults.append(LookupFault(FaultReason.TIMEOUT, f"{mirror.host} timed out"))
            except LookupFault as fault:
                faults.append(fault)
        try:
            return await self._fetch_from(request, last, is_last=True)
        except LookupFault as fault:
            raise fault.with_notes(*(f"before that, at a mirror: {each.cause}" for each in faults)) from None

    async def _fetch_from(self, request: FetchRequest, endpoint: Endpoint, *, is_last: bool) -> Answer:
        """Tries each credential at one registry or mirror. `is_last` says that no other is left to ask."""
        request.progress.host, request.progress.retrying = endpoint.host, None
        namespace = request.key.namespace
        faults, tried = [], []
        skipped: list[str] = []
        async with (
            contextlib.aclosing(self._credentials(request, f"{endpoint.host}/{endpoint.path}", skipped)) as groups,
            contextlib.aclosing(
                RegistryTransport(endpoint.host, namespace, self.network, request.progress)
            ) as transport,
        ):
            async for group in groups:
                for credential in group:
                    transport.is_last_resort = is_last and credential is group[-1]
                    repository = Repository(endpoint, credential, namespace, transport, self._logins)
                    try:
                        return await _read_image(repository, request)
                    except LookupFault as fault:
                        if fault.reason not in _PER_CREDENTIAL:
                            raise
                        faults.append(fault)
                        tried.append(credential.source)
                        request.progress.retrying = fault if fault.reason in OUTAGES else None
        worst = min(faults, key=lambda fault: _PER_CREDENTIAL.index(fault.reason))
        if worst.reason in (FaultReason.UNAVAILABLE, FaultReason.BAD_REPLY):
            raise worst
        raise worst.with_notes(f"tried {', '.join(dict.fromkeys(tried))}", *(f"skipped {each}" for each in skipped))

    async def _credentials(
        self, request: FetchRequest, repository: str, skipped: list[str]
    ) -> AsyncGenerator[list[Credential], None]:
        """Each source's credentials for `repository`; a program is run only once those before it have failed.

        A mirror is matched by its own name, so it never sees the login of the registry that it stands in for.
        """
        found, notes = keyring.from_secrets(request.secrets, repository)
        skipped += notes
        node_has_some = bool(found)
        yield found
        for provider in self._providers:
            if not provider.covers(repository):
                continue
            if provider.serves(request.key.namespace):
                found = await _ask(provider, repository, request.progress, skipped)
                node_has_some |= bool(found)
                yield found
            else:
                skipped.append(f"{provider.source} (--registries does not list this namespace for it)")
        if self._docker:
            yield await _ask(self._docker, repository, request.progress, skipped)
        if not node_has_some:
            yield [ANONYMOUS]


async def _ask(
    source: Provider | DockerConfig, repository: str, progress: Progress, skipped: list[str]
) -> list[Credential]:
    try:
        return await asyncio.wait_for(source.credentials(repository), progress.seconds_left * 2 / 3)
    except ProgramError as error:
        skipped.append(f"{source.source} ({error})")
    except TimeoutError:
        skipped.append(f"{source.source} (it did not answer in time)")
    return []


async def _read_image(repository: Repository, request: FetchRequest) -> Answer:
    """The image's digest and the config of each platform that the pod may use, or `request.earlier` if unchanged."""
    key, earlier, progress = request.key, request.earlier, request.progress
    version = key.reference.version
    if earlier and (announced := await repository.head(version)):
        if announced == earlier.digest:
            return earlier
        progress.tag_moved |= announced != earlier.announced
    top = await repository.manifest(version)
    if earlier and top.digest == earlier.digest:
        return earlier
    progress.tag_moved = True

    digest, announced, parsed = top.digest, top.announced, manifests.parse_manifest(top.data)
    del top  # frees up to 4 MiB while the configs are fetched
    if key.nodes is None:
        return Answer(digest, announced, {ImageConfig(digest=digest): []})
    images: dict[ImageConfig, list[str]] = {}
    for platform, config in await _IndexReader(repository).configs(parsed, key.nodes):
        images.setdefault(replace(config.image, digest=digest), []).append(str(platform or "any platform"))
    return Answer(digest, announced, images)


class _IndexReader:
    """Follows an image's indexes down to its configs, within limits."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._documents = 0
        self._request_slots = asyncio.Semaphore(_AT_ONCE)

    async def configs(self, top: Index | Manifest, nodes: platforms.Nodes) -> list[tuple[Platform | None, Config]]:
        """The config of each platform that one of `nodes` would pull."""
        offered: dict[Platform | None, IndexEntry | Config] = {}
        for leaf in await self._leaves(top, 1):
            offered.setdefault(leaf.platform, leaf)  # the first match wins
        if not offered:
            raise LookupFault(FaultReason.UNSUPPORTED, "it is not a container image, but some other artifact")
        if len(offered) > _MAX_PLATFORMS:
            raise LookupFault(FaultReason.TOO_LARGE, f"it is too large, with more than {_MAX_PLATFORMS} platforms")
        named = [platform for platform in offered if platform]
        chosen: list[Platform | None] = [*platforms.choose(named, nodes)]
        if not chosen and None not in offered:
            has, wanted = ", ".join(map(str, named)), platforms.describe(nodes)
            raise LookupFault(FaultReason.NO_PLATFORM, f"it has no platform for the pod's nodes ({wanted}), only {has}")
        chosen = chosen or [None]  # an image that names no platform runs on any
        return list(
            zip(chosen, await _gather_or_cancel(self._config_of(offered[each]) for each in chosen), strict=True)
        )

    async def _leaves(self, document: Index | Manifest, depth: int) -> list[IndexEntry | Config]:
        """The images under `document`, in order: the index entry where that names a platform, else the config."""
        if isinstance(document, Manifest):
            config = await self._config(document)
            return [config] if config and manifests.is_runnable(config.platform) else []
        if depth > _MAX_DEPTH:
            raise LookupFault(
                FaultReason.TOO_LARGE, f"its indexes are nested too deeply, more than {_MAX_DEPTH} levels"
            )
        leaves: list[IndexEntry | Config] = []
        for entry in document.entries:
            leaves += [entry] if entry.platform else await self._leaves(await self._manifest(entry), depth + 1)
        return leaves

    async def _config_of(self, leaf: IndexEntry | Config) -> Config:
        if isinstance(leaf, Config):
            return leaf
        async with self._request_slots:
            manifest = await self._manifest(leaf)
            if isinstance(manifest, Manifest) and (config := await self._config(manifest)):
                return config
        raise LookupFault(FaultReason.UNSUPPORTED, f"its entry for {leaf.platform} is not a container image")

    async def _manifest(self, entry: IndexEntry) -> Index | Manifest:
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
            raise LookupFault(
                FaultReason.TOO_LARGE, f"it is too large, with more than {_MAX_DOCUMENTS} manifests and configs"
            )


async def _gather_or_cancel(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like gather, but the first failure stops the rest."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
