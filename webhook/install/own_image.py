"""The image that the webhook's own pod runs, which is also the collector's."""

import os

from webhook.cluster.api import Api


async def own_image(api: Api) -> str | None:
    """Read from the Pod, so that it holds however the image was set. None in a pod that is not from our manifests."""
    name = os.environ.get("TRIALHOOK_POD_NAME")
    if not name:
        return None
    pod = await api.request("GET", f"/api/v1/namespaces/{api.namespace}/pods/{name}")
    return next((str(each["image"]) for each in pod["spec"]["containers"] if each["name"] == "trialhook"), None)
