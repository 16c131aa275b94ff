"""Asks registries about a pod's images, with the credentials that the kubelet would use."""

import asyncio
import contextlib
import time
from collections.abc import Iterator, Mapping

from msgspec import structs

from webhook.admission.registry import Lookup, PullSecret
from webhook.admission.resolve.cluster import Ref
from webhook.admission.resolve.context import Request
from webhook.admission.resolve.surroundings import account
from webhook.contract import limits
from webhook.errors import Denial, Overloaded
from webhook.kube import Json, defaults
from webhook.kube.images import ImageConfig, Need
from webhook.kube.workloads import Workload

_OPTIONAL_SECONDS = 2
_AT_ONCE = 8  # so that one pod with many images stays under its namespace's limit


@contextlib.contextmanager
def waiting(request: Request, values: int) -> Iterator[None]:
    """Bounds the memory that one namespace can hold up with a slow registry. Raises Overloaded."""
    held = request.context.waiting
    if held[request.namespace] + values > limits.WAITING_VALUES:
        raise Overloaded(f"too many large workloads of {request.namespace} are waiting for a registry; try again")
    held[request.namespace] += values
    try:
        yield
    finally:
        held[request.namespace] -= values
        if not held[request.namespace]:
            del held[request.namespace]


async def look_up(workload: Workload, needs: Mapping[str, set[Need]], request: Request) -> dict[str, ImageConfig]:
    """Returns the config of each image that `needs` asks about. Both are keyed by container name."""
    secrets = await _pull_secrets(workload.spec, request)
    lookups = {
        container["name"]: _lookup(workload.spec, path, container, needs[container["name"]], secrets, request)
        for path, container in workload.containers()
        if container["name"] in needs
    }
    inspect = request.context.registry.inspect
    if len(lookups) == 1:  # the usual case, which needs no concurrency
        return {name: await inspect(lookup, request.deadline) for name, lookup in lookups.items()}
    turns = asyncio.Semaphore(_AT_ONCE)

    async def in_turn(lookup: Lookup) -> ImageConfig:
        async with turns:
            return await inspect(lookup, request.deadline)

    results = await asyncio.gather(*map(in_turn, lookups.values()), return_exceptions=True)
    images = {}
    for name, result in zip(lookups, results, strict=True):
        if isinstance(result, BaseException):
            raise result
        images[name] = result
    return images


async def look_up_if_possible(
    workload: Workload, needs: Mapping[str, set[Need]], request: Request
) -> dict[str, ImageConfig]:
    """Like `look_up`, but with a short deadline, and returns nothing if a registry is slow or refuses."""
    hurried = structs.replace(request, deadline=min(request.deadline, time.monotonic() + _OPTIONAL_SECONDS))
    with contextlib.suppress(Denial, Overloaded):
        return await look_up(workload, needs, hurried)
    return {}


def _lookup(
    spec: Json, path: str, container: Json, needs: set[Need], secrets: tuple[PullSecret, ...], request: Request
) -> Lookup:
    if not (image := container.get("image")):
        raise Denial("malformed", f"{path}.image: is missing or empty; add it")
    return Lookup(
        image=image,
        field=f"{path}.image",
        namespace=request.namespace,
        secrets=secrets,
        node_selector=spec.get("nodeSelector", {}),
        node_affinity=spec.get("affinity", {}).get("nodeAffinity"),
        pull_policy=container.get("imagePullPolicy") or defaults.pull_policy(image),
        needs=frozenset(needs),
        has_args=bool(container.get("args")),
    )


async def _pull_secrets(spec: Json, request: Request) -> tuple[PullSecret, ...]:
    """Reads the pod's pull secrets, or its service account's if it names none."""
    names = [entry["name"] for entry in spec.get("imagePullSecrets", ()) if entry.get("name")]
    if not spec.get("imagePullSecrets"):
        obj, _ = await request.read(Ref("v1", "ServiceAccount", request.namespace, defaults.service_account(spec)))
        names = list(account(obj).pull_secrets) if obj else []
    secrets = []
    for name in list(dict.fromkeys(names))[: limits.PULL_SECRETS]:
        secret, was_allowed = await request.read(Ref("v1", "Secret", request.namespace, name))
        forbidden = (
            f"trialhook may not read it; run `trialhook enable {request.namespace}`, with --annotated if it is shared"
        )
        secrets.append(PullSecret(name, secret, "" if secret else request.not_found if was_allowed else forbidden))
    return tuple(secrets)
