"""Finding the Pods that a finalizer holds, and releasing them."""

import asyncio

from webhook.kube import Json
from webhook.kube.client.api import STRATEGIC_PATCH, Api, ApiError
from webhook.kube.kinds import PODS

_AT_ONCE = 16


def removal_of(finalizer: str) -> Json:
    """The strategic merge patch that removes one finalizer, and leaves the others."""
    return {"metadata": {"$deleteFromPrimitiveList/finalizers": [finalizer]}}


async def held_pods(api: Api, finalizer: str, namespace: str = "") -> list[tuple[str, str]]:
    """The namespace and name of each Pod that has the finalizer, whatever its labels."""
    return [
        (pod["metadata"]["namespace"], pod["metadata"]["name"])
        async for page in api.pages(PODS.path(namespace))
        for pod in page["items"]
        if finalizer in pod["metadata"].get("finalizers", ())
    ]


async def release_pods(api: Api, finalizer: str) -> int:
    """Removes the finalizer from every Pod, and returns how many had it. Raises ApiError only after trying them all."""
    change = removal_of(finalizer)
    limit, errors = asyncio.Semaphore(_AT_ONCE), list[ApiError]()

    async def release(namespace: str, name: str) -> None:
        try:
            async with limit:
                await api.request("PATCH", PODS.path(namespace, name), change, content_type=STRATEGIC_PATCH)
        except ApiError as error:
            if error.status != 404:
                errors.append(error)

    held = await held_pods(api, finalizer)
    await asyncio.gather(*(release(*each) for each in held))
    if errors:
        raise errors[0]
    return len(held)
