"""Waits for trials to end by watching their Jobs or Pods, which costs far less than reading them again and again."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

from webhook.contract import keys
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.kube.kinds import JOBS, PODS
from webhook.outcomes.status import objects
from webhook.outcomes.status.model import TrialStatus
from webhook.outcomes.status.runs import key_of

_LONGEST_SECONDS = 300  # in case a trial ends in a way that its Job does not show
_LONGEST_WITH_OWNER_SECONDS = 30  # an owner may end a trial whose pods run on


async def wait_while_busy(api: Api, namespace: str, trials: Sequence[TrialStatus]) -> bool:
    """Returns once the unfinished `trials` may all have ended, or at once with False if no watch could tell."""
    unfinished = [trial for trial in trials if not trial.has_ended]
    if not unfinished:
        return False
    jobs, names = {uid for trial in unfinished for uid in trial.owners}, {trial.key for trial in unfinished}

    def is_busy_job(job: Json) -> bool:
        will_run = objects.is_under_way(job | {"spec": job["spec"] | {"suspend": False}})
        return objects.uid(job) in jobs and will_run

    def is_busy_pod(pod: Json) -> bool:
        return key_of(pod) in names and objects.is_active(pod)

    selector = _selector(unfinished)
    seconds = _LONGEST_WITH_OWNER_SECONDS if any(trial.owner for trial in unfinished) else _LONGEST_SECONDS
    try:
        async with asyncio.timeout(seconds):
            # A sweep's Job speaks for all of its pods, so they are watched only where no Job is under way.
            for kind, is_busy in ((JOBS, is_busy_job), (PODS, is_busy_pod)):
                with contextlib.suppress(ApiError):  # the next reading reports any error that matters
                    if await _watch(api, kind.path(namespace), selector, is_busy):
                        return True
    except TimeoutError:
        return True
    return False


def _selector(trials: list[TrialStatus]) -> str:
    experiments = {trial.key.experiment for trial in trials}
    if len(experiments) == 1 and all(experiments):
        return f"{keys.TRIAL},{keys.EXPERIMENT}={experiments.pop()}"
    return f"{keys.TRIAL}={trials[0].name}" if len(trials) == 1 else keys.TRIAL


async def _watch(api: Api, path: str, selector: str, is_busy: Callable[[Json], bool]) -> bool:
    """Follows the objects until none is busy. Returns False if none was, or if the server ended the watch first."""
    query, busy = {"labelSelector": selector}, set[str]()
    async for page in api.pages(path, query):
        busy.update(objects.uid(obj) for obj in page["items"] if is_busy(obj))
        version = page["metadata"]["resourceVersion"]
    if not busy:
        return False
    async for event in api.watch(path, query | {"resourceVersion": version}, 2 * _LONGEST_SECONDS):
        if event["type"] == "DELETED" or (event["type"] != "BOOKMARK" and not is_busy(event["object"])):
            busy.discard(objects.uid(event["object"]))
        if not busy:
            return True
    return False
