"""The trials of a namespace or of the cluster, stored and live, as a user may read them."""

import asyncio
import contextlib
from collections.abc import Container
from datetime import UTC, datetime

from webhook.contract import katib, keys
from webhook.contract.kinds import RESULTS
from webhook.contract.result import Result
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.kube.kinds import JOBS, PODS, Kind
from webhook.outcomes.observer import pods
from webhook.outcomes.status import objects, stored, stuck
from webhook.outcomes.status.derive import all_runs, status_of
from webhook.outcomes.status.model import Observations, TrialStatus, WarningEvent
from webhook.outcomes.status.runs import Run

_LOGS_AT_ONCE = 16


async def read_trials(api: Api, namespace: str, experiment: str | None = None) -> list[TrialStatus]:
    """Sorted by name. An empty `namespace` is all of them. Only the right to list Pods is a must."""
    selectors = [keys.TRIAL]
    if experiment:
        selectors = [f"{keys.TRIAL},{key}={experiment}" for key in (keys.EXPERIMENT, katib.EXPERIMENT_LABEL)]
    # In this order, since by the time a Job has finished its pods hold their results, and these are stored later still.
    jobs = await _list(api, JOBS, namespace, selectors, despite=(403,))
    live = await _list(api, PODS, namespace, selectors, despite=())
    records = await _list(api, RESULTS, namespace, selectors[:1], despite=(403, 404))
    runs = all_runs(live, jobs, filter(None, map(stored.from_object, records)))
    seen = await _observe(api, runs)
    return [status_of(run, seen) for run in runs]


async def _list(api: Api, kind: Kind, namespace: str, selectors: list[str], despite: Container[int]) -> list[Json]:
    found = {}
    try:
        for selector in selectors:
            async for page in api.pages(kind.path(namespace), {"labelSelector": selector}):
                found.update({objects.uid(obj): obj for obj in page["items"] if keys.TRIAL in objects.labels(obj)})
    except ApiError as error:
        if error.status not in despite:
            raise
    return list(found.values())


async def _observe(api: Api, runs: list[Run]) -> Observations:
    now, turns = datetime.now(UTC), asyncio.Semaphore(_LOGS_AT_ONCE)
    results: dict[str, Result] = {}
    heard: dict[str, datetime] = {}
    warnings: dict[str, WarningEvent] = {}

    async def look_at(pod: Json) -> None:
        logs, result, time = pods.Logs(api, pod), pods.message_of(pod), None
        async with turns:
            try:
                if pods.needs_log(pod, result):
                    report = await logs.last_report()
                    result, time = report.result or result, report.time
            except ApiError as error:
                result = pods.unreadable(result, error)
            if started := objects.running_since(pod):
                time = max(time or started, started)
                with contextlib.suppress(ApiError):
                    if (now - time).total_seconds() >= stuck.notable_silence(pod):
                        time = max(await logs.last_output() or time, time)
                    heard[objects.uid(pod)] = time
        if result:
            results[objects.uid(pod)] = result

    await asyncio.gather(*(look_at(pod) for run in runs for pod in run.pods))
    for namespace in {run.key.namespace for run in runs if run.awaits_pod()}:
        warnings |= await pods.read_warnings(api, namespace)
    return Observations(now, results, heard, warnings)
