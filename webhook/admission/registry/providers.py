"""Credentials that come from outside the pod: the kubelet's credential providers, and the user's Docker config."""

import asyncio
import contextlib
import os
import signal
import time
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from webhook.admission.registry import keyring
from webhook.admission.registry.keyring import Credential, Keyring
from webhook.admission.registry.reference import DOCKER_HUB
from webhook.admission.registry.settings import ProviderSettings
from webhook.caching import SharedTasks, SizedCache
from webhook.kube import Json, durations
from webhook.log import log

_HUB_SERVER = "https://index.docker.io/v1/"  # what `docker login` files Docker Hub under
_TOKEN_USER = "<token>"  # a helper's way to say that the secret is an identity token

_MAX_SECONDS = 60  # the kubelet's limit
_MAX_OUTPUT = 1 << 20


class ProgramError(Exception):
    """Why a program gave no credentials. It never quotes the program, whose output may hold some."""


class Provider:
    """One of the kubelet's exec credential providers, which logs in to a cloud's registry as trialhook itself."""

    def __init__(self, settings: ProviderSettings) -> None:
        self.settings = settings
        self.source = f"credential provider {settings.program.name}"
        self._answers: SizedCache[str, tuple[Keyring, float]] = SizedCache(
            4 << 20, lambda entry: sum(len(each.password) for _, each in entry[0])
        )
        self._runs: SharedTasks[None, Keyring] = SharedTasks()

    def covers(self, repository: str) -> bool:
        return any(keyring.matches(pattern, repository) for pattern in self.settings.patterns)

    def serves(self, namespace: str) -> bool:
        return not self.settings.namespaces.isdisjoint((namespace, "*"))

    async def credentials(self, repository: str) -> list[Credential]:
        # Only one run goes at a time, since its answer usually serves the waiting callers too. It goes on after a
        # caller gives up, so that a slow provider still fills the cache.
        while (answer := self._cached(repository)) is None and (task := self._runs.running(None)):
            await asyncio.wait([task])
        if answer is None:
            answer = await asyncio.shield(self._runs.start(None, self._run(repository)))
        return keyring.select(answer, repository)

    async def close(self) -> None:
        await self._runs.close()

    def _cached(self, repository: str) -> Keyring | None:
        for key in _cache_keys(repository).values():
            if (entry := self._answers.get(key)) and time.monotonic() < entry[1]:
                return entry[0]
        return None

    async def _run(self, repository: str) -> Keyring:
        settings = self.settings
        request = {"apiVersion": settings.api_version, "kind": "CredentialProviderRequest", "image": repository}
        try:
            response = await _run_program(
                [str(settings.program), *settings.args], msgspec.json.encode(request), settings.env
            )
            key, seconds = self._cache_key_and_seconds(response, repository)
        except ProgramError as error:
            log("warning", "credential provider failed", provider=settings.program.name, cause=str(error))
            raise
        answer = keyring.read_auths(response.get("auth"), self.source)
        self._answers.put(key, (answer, time.monotonic() + seconds))
        return answer

    def _cache_key_and_seconds(self, response: Json, repository: str) -> tuple[str, float]:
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


class DockerConfig:
    """The logins of the user who runs `preview`: Docker's config file and its credential helpers."""

    def __init__(self) -> None:
        self._path = Path(os.environ.get("DOCKER_CONFIG") or "~/.docker").expanduser() / "config.json"
        self._helper_answers: dict[str, Json] = {}  # a helper may prompt, so it is asked once
        self.source = "your Docker config"

    async def credentials(self, repository: str) -> list[Credential]:
        config = self._read()
        written = keyring.read_auths(config.get("auths"), self.source, identity_tokens=True)
        found = [each for each in keyring.select(written, repository) if each.basic or each.identity_token]

        host = repository.partition("/")[0]
        server = _HUB_SERVER if host == DOCKER_HUB else host
        helpers = config.get("credHelpers")
        helpers = helpers if isinstance(helpers, dict) else {}
        if helper := helpers.get(server, helpers.get(host, config.get("credsStore"))):
            program = f"docker-credential-{helper}"
            try:
                found.insert(0, await self._ask(program, server))
            except ProgramError as error:
                if not found:
                    raise ProgramError(f"{program} gave no login: {error}") from None
        return found

    def _read(self) -> Json:
        try:
            config = msgspec.json.decode(self._path.read_bytes().strip() or b"{}")
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, RecursionError):
            config = None
        if not isinstance(config, dict):
            raise ProgramError(f"{self._path} cannot be read as a JSON object")
        return config

    async def _ask(self, program: str, server: str) -> Credential:
        if server not in self._helper_answers:
            self._helper_answers[server] = await _run_program([program, "get"], server.encode(), {})
        username, secret = (self._helper_answers[server].get(key) for key in ("Username", "Secret"))
        if not isinstance(username, str) or not isinstance(secret, str) or not secret:
            raise ProgramError("it printed no Username and Secret")
        if username == _TOKEN_USER:
            return Credential(program, identity_token=secret)
        return Credential(program, username, secret)


async def _run_program(command: Sequence[str], stdin: bytes, env: Mapping[str, str]) -> Json:
    """The JSON object that `command` prints when given `stdin`, or a ProgramError."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env={**os.environ, **env}, start_new_session=True
        )
    except (OSError, ValueError) as error:
        raise ProgramError(f"it cannot be run: {getattr(error, 'strerror', error)}") from None
    try:
        async with asyncio.timeout(_MAX_SECONDS):
            output = await _output_of(process, stdin)
    except BaseException as error:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # its children too: one of them may be what hangs
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(process.communicate(), 1)
        if isinstance(error, TimeoutError):
            raise ProgramError("it did not answer in time") from None
        raise
    if process.returncode:
        raise ProgramError(f"it exited with {process.returncode}")
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(answer := msgspec.json.decode(output), dict):
            return answer
    raise ProgramError("it did not print a JSON object")


async def _output_of(process: asyncio.subprocess.Process, stdin: bytes) -> bytes:
    assert process.stdin
    assert process.stdout
    with contextlib.suppress(OSError, RuntimeError):  # it may have ended without reading; uvloop raises the latter
        process.stdin.write(stdin)
        process.stdin.close()
    try:
        await process.stdout.readexactly(_MAX_OUTPUT + 1)
    except asyncio.IncompleteReadError as ended:
        await process.wait()
        return ended.partial
    raise ProgramError("it printed too much")
