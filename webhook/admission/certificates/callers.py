"""The secret path, by which a replica knows that a review comes from the API server.

The secret is kept only in the registration, at the end of the path of each `mutate.` entry. Any replica may write a new
one. The others need no notice: a replica that meets an unknown secret reads the registration again before it refuses.
"""

import asyncio
import hashlib
import math
import re
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from time import monotonic

from webhook.admission.certificates.shared import REGISTRATION, ROUND_SECONDS, patch_registration
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.kube.kinds import PODS
from webhook.log import log

ENTRY_PREFIX = "mutate."  # the entry mutate.NAME has the secret path, and the entry NAME is its guard
_SECRET = re.compile(r"/mutate(?:-pod)?/([0-9a-f]{64})")
_OLDER_REPLICAS = {"labelSelector": "app.kubernetes.io/name=trialhook,!trialhook.dev/secret-path"}

_LIFETIME_SECONDS = 24 * 3600
_SHORTEST_LIFE_SECONDS = 10  # time for every replica to see a secret before it is replaced
_OVERLAP_SECONDS = 30  # a replaced secret is accepted this long, since API servers load a registration with a delay
_CLOSING_SECONDS = 2  # the same delay, before the public paths close
_SECONDS_BETWEEN_READS = 0.25  # so that strangers cannot make us flood the API server


def new_secret() -> str:
    return secrets.token_hex(32)


def secret_of(entry: Json) -> str | None:
    """The secret in the path of one entry of a registration, if it has one."""
    found = _SECRET.fullmatch(entry["clientConfig"].get("service", {}).get("path", ""))
    return found[1] if found else None


def paths_with(secret: str, entries: list[Json]) -> dict[int, str]:
    """The path that each `mutate.` entry should have, by its index: its guard's path, and then the secret.

    One that does not ignore failures gets none, since the API server would show it to users.
    """
    guards = {ENTRY_PREFIX + entry["name"]: entry["clientConfig"].get("service", {}) for entry in entries}
    return {
        index: f"{guards[entry['name']].get('path', '/mutate')}/{secret}"
        for index, entry in enumerate(entries)
        if entry["name"] in guards and entry["failurePolicy"] == "Ignore" and "service" in entry["clientConfig"]
    }


async def has_older_replicas(api: Api, namespace: str) -> bool:
    """Whether a replica may be serving that knows only the public paths."""
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return any(
        pod["status"].get("phase") in ("Pending", "Running") and pod["metadata"].get("deletionTimestamp", now) >= now
        for pod in (await api.request("GET", PODS.path(namespace), query=_OLDER_REPLICAS))["items"]
    )


class SecretPath:
    """Keeps a secret in the registration, and replaces it daily and whenever `certificate_expiry` changes."""

    def __init__(self, api: Api, namespace: str, certificate_expiry: Callable[[], float | None]) -> None:
        self._api = api
        self._namespace = namespace
        self._certificate_expiry = certificate_expiry
        self.is_published = False
        # When each secret was last in the registration. The keys are hashes, so a look-up's time gives nothing away.
        self._last_seen: dict[bytes, float] = {}
        self._current: str | None = None
        self._current_since = 0.0
        self._certificate_of_current: float | None = None
        self._public_until = -math.inf
        self._one_round_at_a_time = asyncio.Lock()
        self._last_round = -math.inf
        self._reported_failure: int | None = None

    async def accepts(self, secret: str | None) -> bool:
        """Whether to answer a review that came with this secret, or with None at a public path."""
        if self._is_known(secret):
            return True
        await self.refresh()
        return self._is_known(secret)

    async def keep_current(self) -> None:
        while True:
            await self.refresh()
            await asyncio.sleep(ROUND_SECONDS)

    async def refresh(self) -> None:
        """Returns after a round that began after this call. On a failure, what is known stays."""
        asked = monotonic()
        async with self._one_round_at_a_time:
            if self._last_round > asked:
                return
            await asyncio.sleep(max(0, self._last_round + _SECONDS_BETWEEN_READS - monotonic()))
            self._last_round = monotonic()
            try:
                await self._round()
                self._reported_failure = None
            except ApiError as error:
                # The message may quote the path, so only the status is logged. 409 means another replica wrote first.
                if error.status not in (409, self._reported_failure):
                    log("warning", "secret path not refreshed", status=error.status)
                    self._reported_failure = error.status

    def _is_known(self, secret: str | None) -> bool:
        return monotonic() < self._public_until if secret is None else _hashed(secret) in self._last_seen

    async def _round(self) -> None:
        registration = await self._api.get(REGISTRATION) or {}
        entries = registration.get("webhooks", [])
        found = list(filter(None, map(secret_of, entries)))
        self._remember(found)
        secret = found[0] if found and not self._is_due() else new_secret()
        paths = paths_with(secret, entries)
        await self._publish(paths, registration)

        # During an upgrade from a release without a secret path, the API server reaches us through the guards.
        if (entries and not paths) or await has_older_replicas(self._api, self._namespace):
            self._public_until = math.inf
        else:
            self._public_until = min(self._public_until, monotonic() + _CLOSING_SECONDS)
        self.is_published = True

    def _remember(self, found: list[str]) -> None:
        now = monotonic()
        if self._current:  # it may have been there until just now, however long ago we last looked
            self._last_seen[_hashed(self._current)] = now
        self._last_seen = {key: seen for key, seen in self._last_seen.items() if now - seen < _OVERLAP_SECONDS}
        self._last_seen |= {_hashed(secret): now for secret in found}
        if (current := next(iter(found), None)) != self._current:
            self._current, self._current_since, self._certificate_of_current = current, now, None
        self._certificate_of_current = self._certificate_of_current or self._certificate_expiry()

    def _is_due(self) -> bool:
        has_new_certificate = self._certificate_of_current != self._certificate_expiry()
        return monotonic() - self._current_since > (
            _SHORTEST_LIFE_SECONDS if has_new_certificate else _LIFETIME_SECONDS
        )

    async def _publish(self, paths: dict[int, str], registration: Json) -> None:
        patch = [
            {"op": "add", "path": f"/webhooks/{index}/clientConfig/service/path", "value": path}
            for index, path in paths.items()
            if registration["webhooks"][index]["clientConfig"]["service"].get("path") != path
        ]
        if patch:
            await patch_registration(self._api, registration, patch)
            log("info", "secret path written")


def _hashed(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
