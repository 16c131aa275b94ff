"""What a controller does last when it is uninstalled, since `kubectl delete -k` runs no code of ours."""

import asyncio

from webhook.contract import keys
from webhook.kube.client import finalizers
from webhook.kube.client.api import Api, ApiError, in_pod
from webhook.kube.kinds import DEPLOYMENTS
from webhook.log import log

_SECONDS_BETWEEN_PASSES = 2  # for the admissions that were under way when the webhook was deleted


async def release_pods_if_uninstalled(api: Api) -> None:
    """Removes our finalizer from every Pod if the controller's Deployment is deleted, as no successor will come."""
    if not in_pod():
        return
    try:
        deployment = await api.get(DEPLOYMENTS.path(api.namespace, keys.CONTROLLER))
        if deployment and "deletionTimestamp" not in deployment["metadata"]:
            return
        count = await finalizers.release_pods(api, keys.RESULT_FINALIZER)
        await asyncio.sleep(_SECONDS_BETWEEN_PASSES)
        count += await finalizers.release_pods(api, keys.RESULT_FINALIZER)
        log("info", "pods released", count=count)
    except ApiError as error:
        log("warning", "pods not released", cause=str(error))
