"""`trialhook controller`: stores results, stops whole runs, ends stuck trials, and gives profiles a status.

    watches ─► cache.py ─► queue.py ─► reconcile.py ─► store.py (TrialResults)
    logs ────► polling.py ───┘              └────────► stopping.py ─► actions.py (Pods, Jobs, Events)

Every write is safe to repeat, and whatever must survive a restart is kept on the cluster's objects.
"""

import asyncio
import contextlib
import signal
from collections.abc import AsyncIterator, Callable

from aiohttp import web

from webhook.errors import Failure
from webhook.kube.client.api import Api
from webhook.kube.kinds import JOBS, PODS
from webhook.log import log
from webhook.outcomes.controller.cache import CacheWatch, WorkloadCache
from webhook.outcomes.controller.median import Standings
from webhook.outcomes.controller.polling import LogPoller
from webhook.outcomes.controller.profiles import ProfileStatuses
from webhook.outcomes.controller.queue import WorkQueue
from webhook.outcomes.controller.reconcile import Reconciler
from webhook.outcomes.controller.store import ResultStore, Retention
from webhook.outcomes.status.model import TrialKey

_WORKERS = 8
_DRAIN_SECONDS = 10  # at shutdown, to store the results of deleted pods, which exist only in this process


async def run(api: Api, retention: Retention, host: str, port: int) -> None:
    """Runs the controller until SIGTERM or SIGINT, with its probes on `host` and `port`."""
    queue: WorkQueue[TrialKey] = WorkQueue()
    cache, standings, profiles = WorkloadCache(queue), Standings(), ProfileStatuses(api)
    store = ResultStore(api, retention, standings, queue)
    reconciler = Reconciler(api, cache, store, LogPoller(api, queue), standings)
    watches = [CacheWatch(api, PODS, cache), CacheWatch(api, JOBS, cache), store]

    def is_ready() -> bool:
        return all(watch.is_filled for watch in watches)

    async def work() -> None:
        while not is_ready():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        log("info", "controlling")
        await asyncio.gather(queue.work(reconciler.reconcile, _WORKERS), store.keep_within_retention())

    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with _probes(host, port, is_ready), asyncio.TaskGroup() as group:
        loops = [*(watch.run() for watch in watches), work(), profiles.run(), profiles.work()]
        tasks = list(map(group.create_task, loops))
        await stopping.wait()
        await queue.drained(_DRAIN_SECONDS if is_ready() else 0)
        for task in tasks:
            task.cancel()


@contextlib.asynccontextmanager
async def _probes(host: str, port: int, is_ready: Callable[[], bool]) -> AsyncIterator[None]:
    async def answer(request: web.BaseRequest) -> web.Response:
        statuses = {"/healthz": 200, "/readyz": 200 if is_ready() else 503}
        return web.Response(status=statuses.get(request.path, 404))

    runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=0)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise Failure(
                f"cannot listen on {host}:{port} ({error.strerror}); choose another --host or --port"
            ) from None
        yield
    finally:
        await runner.cleanup()
