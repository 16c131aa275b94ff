"""What an image says about itself, read from its registry with the access that the pod's node would have.

A look-up passes through these modules in turn:

    __init__.py     turns the answer into an ImageConfig, or the fault into a denial
    cache.py        remembers answers, and lets equal look-ups share one fetch
    fetch.py        tries each mirror and credential, and follows indexes to configs
    repository.py   logs in, and checks digests
    transport.py    sends HTTP, with redirects and retries
    routes.py       chooses a proxy, and refuses addresses inside the cluster
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from webhook.admission.registry import keyring, platforms, reference
from webhook.admission.registry.cache import Answer, AnswerCache, CacheKey
from webhook.admission.registry.faults import FaultReason, LookupFault, Progress
from webhook.admission.registry.keyring import PullSecret
from webhook.admission.registry.reference import Reference
from webhook.admission.registry.settings import RegistrySettings, load_settings
from webhook.errors import Denial, Overloaded
from webhook.kube import Json
from webhook.kube.images import ImageConfig, Need

if TYPE_CHECKING:
    from webhook.admission.registry.fetch import Fetcher

__all__ = ["Lookup", "PullSecret", "Registry", "RegistrySettings", "load_settings"]

# How long a tag's answer is cached, by pull policy. With Always, a push must be seen within five seconds. With the
# other policies, the node itself may run an older image for days.
ALWAYS_SECONDS = 4
IF_NOT_PRESENT_SECONDS = 60

_DIGEST_ONLY = frozenset({"digest"})
_WAYS_TO_AVOID_LOOKUP: dict[Need, str] = {
    "command": "set `command` on the container",
    "user": "set `securityContext.runAsUser`",
    "digest": "name the image by its digest (or turn off the profile's `pinDigest`)",
}


@dataclass(frozen=True, slots=True)
class Lookup:
    """One question about an image, with all of the pod that can change the answer."""

    image: str
    field: str  # where the image is named, such as spec.containers[0].image
    namespace: str
    secrets: tuple[PullSecret, ...]
    node_selector: Json
    node_affinity: Json | None
    pull_policy: str
    needs: frozenset[Need]
    has_args: bool


class Registry:
    def __init__(self, settings: RegistrySettings, *, as_user: bool) -> None:
        """`as_user` is for `preview`: the user's own Docker logins are tried, and no address is refused."""
        self._settings = settings
        self._as_user = as_user
        self._fetcher: Fetcher | None = None
        self._cache = AnswerCache()
        self.lookups: Counter[str] = Counter()  # how many look-ups ended with each result

    @property
    def requests(self) -> int:
        return self._fetcher.network.requests if self._fetcher else 0

    async def inspect(self, lookup: Lookup, deadline: float) -> ImageConfig:
        """The image that `lookup` names. `deadline` is a time.monotonic(). Raises a Denial or Overloaded."""
        try:
            result, image = await self._find(lookup, deadline)
            if "command" in lookup.needs and not (image.entrypoint or image.cmd or lookup.has_args):
                raise LookupFault(FaultReason.NOTHING_TO_RUN, "there is nothing to run: it has no ENTRYPOINT or CMD")
        except LookupFault as fault:
            self.lookups["failed"] += 1
            raise _denial(lookup, fault) from None
        except Overloaded:
            self.lookups["shed"] += 1
            raise
        self.lookups[result] += 1
        return image

    async def close(self) -> None:
        await self._cache.close()
        if self._fetcher:
            await self._fetcher.close()

    async def _find(self, lookup: Lookup, deadline: float) -> tuple[str, ImageConfig]:
        """Where the image came from, as a Prometheus label, and the image."""
        name = reference.parse(lookup.image)
        if given := self._settings.given(name):
            return "given", given
        nodes = None if lookup.needs == _DIGEST_ONLY else platforms.nodes_of(lookup.node_selector, lookup.node_affinity)
        key = CacheKey(lookup.namespace, keyring.fingerprint(lookup.secrets), name, nodes)
        if answer := self._cache.fresh(key, _max_age(name, lookup)):
            return "hit", _common_image(answer, lookup)

        found = await self._cache.refresh(key, functools.partial(self._fetch, key, lookup), deadline)
        image = _common_image(found.answer, lookup)
        if found.outage:
            stale = f"using the cached answer of {found.age:.0f} s ago, which may be stale"
            image = replace(image, warnings=(f"image {lookup.image}: {stale}, because {found.outage.cause}",))
        return found.how, image

    async def _fetch(self, key: CacheKey, lookup: Lookup, earlier: Answer | None, progress: Progress) -> Answer:
        # Imported late, since it loads aiohttp, which takes longer than most previews do.
        from webhook.admission.registry import fetch

        self._fetcher = self._fetcher or fetch.Fetcher(self._settings, as_user=self._as_user)
        return await self._fetcher.fetch(fetch.FetchRequest(key, lookup.secrets, earlier, progress))


def _max_age(name: Reference, lookup: Lookup) -> float:
    if name.digest:
        return math.inf
    return ALWAYS_SECONDS if lookup.pull_policy == "Always" or "digest" in lookup.needs else IF_NOT_PRESENT_SECONDS


def _common_image(answer: Answer, lookup: Lookup) -> ImageConfig:
    """The image of one platform. Raises a LookupFault if the platforms differ in something that is needed."""
    if len(answer.images) > 1:
        if "command" in lookup.needs:
            _require_one(answer, "command", lambda image: image.entrypoint + (() if lookup.has_args else image.cmd))
        if "user" in lookup.needs:
            _require_one(answer, "user", lambda image: image.user.partition(":")[0])  # the group is not needed
    return next(iter(answer.images))


def _require_one(answer: Answer, what: str, value_of: Callable[[ImageConfig], object]) -> None:
    sides: dict[object, list[str]] = {}
    for image, names in answer.images.items():
        sides.setdefault(value_of(image), []).extend(names)
    if len(sides) > 1:
        who = " against ".join(", ".join(names) for names in sides.values())
        raise LookupFault(FaultReason.PLATFORMS_DISAGREE, f"its platforms disagree on the {what}: {who}")


def _denial(lookup: Lookup, fault: LookupFault) -> Denial:
    # A name that is not valid may be anything, such as a URL with a password in it.
    shown = re.sub(r"^.*@(?!sha\d+:)", "...@", lookup.image[:600], flags=re.DOTALL)
    way_out = " and ".join(text for need, text in _WAYS_TO_AVOID_LOOKUP.items() if need in lookup.needs)
    message = (
        f"{lookup.field}: image {shown!r}: {fault.cause}. {fault.fix}. Or {way_out}, so that no look-up is needed."
    )
    return Denial(fault.reason.value, message)
