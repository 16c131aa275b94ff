"""`--keep-for` and `--keep-most`. They delete whole finished experiments, since a part of one has the wrong winner."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from webhook.contract.collector import goal_of
from webhook.contract.kinds import RESULTS
from webhook.kube.client.api import Api, ApiError
from webhook.log import log
from webhook.outcomes.controller import actions
from webhook.outcomes.controller.store import ResultStore, StoredResult
from webhook.outcomes.status.model import SUCCESSFUL

_CHECK_SECONDS = 60


class Retention(NamedTuple):
    seconds: float = math.inf  # how long an experiment is kept after its last trial's end
    max_count: float = math.inf  # how many results are kept in each namespace


async def enforce(api: Api, store: ResultStore, retention: Retention) -> None:
    """For ever, unless there is nothing to enforce."""
    while retention != Retention():
        for namespace in store.namespaces():
            for experiment, why in list(_expired(store.results_in(namespace), retention)):
                try:
                    await _delete(api, store, experiment, why)
                except ApiError as error:
                    log("warning", "result not deleted", namespace=namespace, status=error.status, cause=str(error))
            await asyncio.sleep(0)
        await asyncio.sleep(min(_CHECK_SECONDS, retention.seconds / 2))


def _expired(results: list[StoredResult], retention: Retention) -> Iterator[tuple[list[StoredResult], str]]:
    """The results of each experiment that is to go, and why. The one that ended last stays, however large it is."""
    by_experiment = defaultdict(list)
    for result in results:
        by_experiment[result.key.experiment, result.own_job if result.key.experiment else result.name].append(result)
    finished = sorted((each for each in by_experiment.values() if math.isfinite(_end(each))), key=_end)
    count = len(results)
    for experiment in finished:
        if _end(experiment) < time.time() - retention.seconds:
            yield experiment, "it ended longer ago than --keep-for"
        elif count > retention.max_count and experiment is not finished[-1]:
            yield experiment, "its namespace has more results than --keep-most"
        else:
            return
        count -= len(experiment)


async def _delete(api: Api, store: ResultStore, experiment: list[StoredResult], why: str) -> None:
    """The best goes last, so that what an outage leaves of the experiment still has its winner."""
    experiment = sorted(experiment, key=_merit)
    last = experiment[-1]
    for result in experiment:
        await store.delete(result)
    what = f"the experiment {last.key.experiment}" if last.key.experiment else f"the trial {last.key.name}"
    message = f"Deleted the stored results of {what} ({len(experiment)} in all): {why}"
    about = {"metadata": {"namespace": last.key.namespace, "name": last.name, "uid": last.uid}}
    await actions.record_event(api, RESULTS, about, "Normal", "ResultsDeleted", message, "deleted")
    log("info", "results deleted", key=last.key, results=len(experiment), cause=why)


def _end(experiment: list[StoredResult]) -> float:
    return max(result.ended for result in experiment)


def _merit(result: StoredResult) -> tuple[bool, bool, float]:
    trial = result.status()
    if not trial or not (metric := trial.result.metrics.get(trial.main_metric)) or not math.isfinite(metric.last):
        return False, False, 0
    sign = -1 if goal_of(trial.main_metric, trial.objective) == "minimize" else 1
    return trial.state in SUCCESSFUL, not trial.was_pruned, sign * metric.last
