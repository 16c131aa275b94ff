"""`trialhook controller`: stores results, stops whole runs, ends stuck trials, and gives profiles a status.

    watches ─► cache.py ─► queue.py ─► reconcile.py ─► store.py (TrialResults)
    logs ────► polling.py ───┘              └────────► stopping.py ─► actions.py (Pods, Jobs, Events)

Every write is safe to repeat, and whatever must survive a restart is kept on the cluster's objects. A finalizer
holds each pod until its result is stored, as the Job controller holds its pods until it has counted them.
"""

import asyncio
import signal

from webhook.kube.client.api import Api
from webhook.kube.kinds import JOBS, PODS
from webhook.log import log
from webhook.outcomes.controller import health, retention
from webhook.outcomes.controller.cache import CacheWatch, WorkloadCache
from webhook.outcomes.controller.leaving import release_pods_if_uninstalled
from webhook.outcomes.controller.polling import LogPoller
from webhook.outcomes.controller.profiles import ProfileStatuses
from webhook.outcomes.controller.queue import WorkQueue
from webhook.outcomes.controller.reconcile import Reconciler
from webhook.outcomes.controller.retention import Retention
from webhook.outcomes.controller.store import ResultStore
from webhook.outcomes.observer.pod import LOG_READS_AT_ONCE, LogAccess
from webhook.outcomes.observer.recovery import NewLogReader
from webhook.outcomes.status.model import TrialKey

_WORKERS = 8
_DRAIN_SECONDS = 10  # at shutdown, to store the results of deleted pods, which exist only in this process


async def run(api: Api, new_reader: NewLogReader, keep: Retention, host: str, port: int) -> None:
    """Runs the controller until SIGTERM or SIGINT, with its probes and metrics on `host` and `port`."""
    queue: WorkQueue[TrialKey] = WorkQueue(lambda key: key.namespace)
    cache, store, profiles = WorkloadCache(queue), ResultStore(api, queue), ProfileStatuses(api)
    poller = LogPoller(LogAccess(api, new_reader, asyncio.Semaphore(LOG_READS_AT_ONCE)), queue)
    reconciler = Reconciler(api, cache, store, poller)
    watches = [CacheWatch(api, PODS, cache), CacheWatch(api, JOBS, cache), store]

    def is_ready() -> bool:
        return all(watch.is_filled for watch in watches)

    async def work() -> None:
        while not is_ready():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        log("info", "controlling")
        await asyncio.gather(queue.work(reconciler.reconcile, _WORKERS), retention.enforce(api, store, keep))

    stopping, state = asyncio.Event(), health.Health(is_ready, lambda: queue.lag)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    with health.serving(state, host, port):
        async with asyncio.TaskGroup() as group:
            loops = [*(watch.run() for watch in watches), work(), profiles.run(), profiles.work(), state.beat()]
            tasks = list(map(group.create_task, loops))
            await stopping.wait()
            await queue.drained(_DRAIN_SECONDS if is_ready() else 0)
            for task in tasks:
                task.cancel()
        await release_pods_if_uninstalled(api)
