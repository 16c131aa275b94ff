"""Each place that may have an image, and at each place every credential, in the order that the node would try them."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from webhook.registry import contents, keyring
from webhook.registry.docker import DockerConfig
from webhook.registry.faults import OUTAGES, Fault, Progress, Reason
from webhook.registry.keyring import ANONYMOUS, Credential
from webhook.registry.lookup import Answer, PullSecret, Question
from webhook.registry.programs import ProgramError
from webhook.registry.providers import Provider
from webhook.registry.reference import Reference
from webhook.registry.repository import Endpoint, Repository
from webhook.registry.settings import Settings
from webhook.registry.shared import Shared
from webhook.registry.transport import Transport

# Another credential may fare better after these. Where several fail, the first of this list is the one to report.
_PER_CREDENTIAL = (Reason.RATE_LIMITED, Reason.UNAVAILABLE, Reason.NOT_FOUND, Reason.BAD_REPLY, Reason.NOT_AUTHORISED)


def endpoints(image: Reference, settings: Settings) -> list[Endpoint]:
    entry = settings.host(image.host)
    found = []
    for mirror in entry.mirrors:
        host, _, path = f"{mirror}/{image.path}".partition("/")
        found.append(Endpoint(host, path, mirror_of=image.host))
    return [*found, Endpoint(image.host, image.path)] if entry.fallback else found


@dataclass(frozen=True, slots=True)
class Fetch:
    shared: Shared
    question: Question
    secrets: tuple[PullSecret, ...]
    earlier: Answer | None
    progress: Progress

    async def run(self) -> Answer:
        *first, last = endpoints(self.question.reference, self.shared.settings)
        faults = []
        for mirror in first:
            try:
                async with asyncio.timeout(self.progress.seconds_left / 2):  # a stalled one leaves time for the next
                    return await self._from(mirror, is_last=False)
            except TimeoutError:
                faults.append(Fault(Reason.TIMEOUT, f"{mirror.host} timed out"))
            except Fault as fault:
                faults.append(fault)
        try:
            return await self._from(last, is_last=True)
        except Fault as fault:
            raise fault.noting(*(f"before that, at a mirror: {each.cause}" for each in faults)) from None

    async def _from(self, endpoint: Endpoint, *, is_last: bool) -> Answer:
        self.progress.host, self.progress.retrying = endpoint.host, None
        namespace = self.question.namespace
        faults, tried = [], []
        skipped: list[str] = []
        async with (
            contextlib.aclosing(self._credentials(f"{endpoint.host}/{endpoint.path}", skipped)) as groups,
            contextlib.aclosing(Transport(endpoint.host, namespace, self.shared, self.progress)) as transport,
        ):
            async for group in groups:
                for credential in group:
                    transport.patient = is_last and credential is group[-1]
                    repository = Repository(endpoint, credential, namespace, transport, self.shared)
                    try:
                        return await contents.read(repository, self.question, self.earlier, self.progress)
                    except Fault as fault:
                        if fault.reason not in _PER_CREDENTIAL:
                            raise
                        faults.append(fault)
                        tried.append(credential.source)
                        self.progress.retrying = fault if fault.reason in OUTAGES else None
        worst = min(faults, key=lambda fault: _PER_CREDENTIAL.index(fault.reason))
        if worst.reason in (Reason.UNAVAILABLE, Reason.BAD_REPLY):
            raise worst
        raise worst.noting(f"tried {', '.join(dict.fromkeys(tried))}", *(f"skipped {each}" for each in skipped))

    async def _credentials(self, repository: str, skipped: list[str]) -> AsyncGenerator[list[Credential], None]:
        """Each source's credentials for `repository`; a program is run only once those before it have failed.

        A mirror is matched by its own name, so it never sees the login of the registry that it stands in for.
        """
        found, notes = keyring.from_secrets(self.secrets, repository)
        skipped += notes
        node_has_some = bool(found)
        yield found
        for provider in self.shared.providers:
            if not provider.covers(repository):
                continue
            if provider.serves(self.question.namespace):
                found = await self._ask(provider, repository, skipped)
                node_has_some |= bool(found)
                yield found
            else:
                skipped.append(f"{provider.source} (--registries does not list this namespace for it)")
        if self.shared.docker:
            yield await self._ask(self.shared.docker, repository, skipped)
        if not node_has_some:
            yield [ANONYMOUS]

    async def _ask(self, source: Provider | DockerConfig, repository: str, skipped: list[str]) -> list[Credential]:
        try:
            return await asyncio.wait_for(source.credentials(repository), self.progress.seconds_left * 2 / 3)
        except ProgramError as error:
            skipped.append(f"{source.source} ({error})")
        except TimeoutError:
            skipped.append(f"{source.source} (it did not answer in time)")
        return []
