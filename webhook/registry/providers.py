"""The kubelet's exec credential providers, which log in to a cloud's registry as trialhook itself."""

import asyncio
import time

import orjson

from webhook.kube import Json, durations
from webhook.log import log
from webhook.registry import keyring, programs
from webhook.registry.keyring import Credential, Keyring
from webhook.registry.programs import ProgramError
from webhook.registry.recent import Recent
from webhook.registry.settings import ProviderSettings


class Provider:
    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings
        self.source = f"credential provider {settings.program.name}"
        self._answers: Recent[str, tuple[Keyring, float]] = Recent(4 << 20)
        self._running: asyncio.Task[Keyring | ProgramError] | None = None

    def covers(self, repository: str) -> bool:
        return any(keyring.matches(pattern, repository) for pattern in self.settings.patterns)

    def serves(self, namespace: str) -> bool:
        return not self.settings.namespaces.isdisjoint((namespace, "*"))

    async def credentials(self, repository: str) -> list[Credential]:
        # One run at a time, since its answer usually serves those who wait. It outlives a caller who gives up,
        # so that a slow provider still fills the cache.
        while (answer := self._cached(repository)) is None and self._running and not self._running.done():
            await asyncio.wait([self._running])
        if answer is None:
            self._running = asyncio.create_task(self._run(repository))
            outcome = await asyncio.shield(self._running)
            if isinstance(outcome, ProgramError):
                raise outcome
            answer = outcome
        return keyring.select(answer, repository)

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    def _cached(self, repository: str) -> Keyring | None:
        for key in _cache_keys(repository).values():
            if (entry := self._answers.get(key)) and time.monotonic() < entry[1]:
                return entry[0]
        return None

    async def _run(self, repository: str) -> Keyring | ProgramError:
        settings = self.settings
        request = {"apiVersion": settings.api_version, "kind": "CredentialProviderRequest", "image": repository}
        try:
            response = await programs.ask([str(settings.program), *settings.args], orjson.dumps(request), settings.env)
            key, seconds = self._cache_terms(response, repository)
        except ProgramError as error:
            log("warning", "credential provider failed", provider=settings.program.name, cause=str(error))
            return error
        answer = keyring.read_auths(response.get("auth"), self.source)
        self._answers.put(key, (answer, time.monotonic() + seconds), sum(len(each.password) for _, each in answer))
        return answer

    def _cache_terms(self, response: Json, repository: str) -> tuple[str, float]:
        version = self.settings.api_version
        if (response.get("apiVersion"), response.get("kind")) != (version, "CredentialProviderResponse"):
            raise ProgramError(f"it did not print a CredentialProviderResponse of {version}")
        duration = response.get("cacheDuration")
        try:
            key = _cache_keys(repository)[str(response.get("cacheKeyType"))]
            return key, self.settings.cache_seconds if duration is None else durations.seconds(str(duration))
        except (KeyError, ValueError):
            raise ProgramError("its cacheKeyType or cacheDuration is not valid") from None


def _cache_keys(repository: str) -> dict[str, str]:
    return {"Image": repository, "Registry": repository.partition("/")[0], "Global": ""}
