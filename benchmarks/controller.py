"""The controller beside 10,000 trials, of which 1,000 run and report all the time. The API server is a stand-in."""

import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks import samples
from benchmarks.harness import report, resident_mib
from tests.outcomes.controller.trials import Trials, controller, losses
from tests.support import previewing
from tests.support.apiserver import api_server
from tests.support.objects import container, job
from tests.support.waiting import until
from webhook.kube import Json

TRIALS, RUNNING, FINISHING, NAMESPACES = 10_000, 1000, 200, 10
WATCHED_SECONDS = 130


def admitted_template() -> Json:
    """With the wrapper and the collector, as admission really leaves it."""
    arguments = [f"--option-{index}={index / 7}" for index in range(20)]
    written = job(container(args=arguments), annotations=samples.METRICS)
    template: Json = previewing.once(written, flags=["--image=trialhook:1"]).object["spec"]["template"]
    return template


def result(seed: int) -> Json:
    found: Json = losses(*(1 / (seed + step) for step in range(1, 33)))
    found["metrics"]["accuracy"] = found["metrics"]["loss"]
    return found


def measure(folder: Path) -> Iterator[bool]:
    with api_server(folder) as api:
        trials, template, seeds, running = Trials(api), admitted_template(), itertools.count(), []
        for index in range(TRIALS):
            fields = {"experiment": f"e{index // 100}", "namespace": f"team-{index % NAMESPACES}", "template": template}
            if index < RUNNING:
                running.append((made := trials.job(f"trial-{index}", **fields), pod := trials.pod(made)))
                trials.logs[pod["metadata"]["name"]] = lambda: result(next(seeds))
            else:
                trials.finished(f"trial-{index}", result(index), **fields)

        writes: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)  # each trial's times and states
        write = api.write

        def timed_write(method: str, target: str, body: Json) -> tuple[int, Json]:
            status, obj = write(method, target, body)
            if obj.get("kind") == "TrialResult":
                writes[obj["metadata"]["labels"]["trialhook.dev/trial"]].append(
                    (time.monotonic(), obj["status"]["state"])
                )
            return status, obj

        api.write = timed_write
        with controller(api.kubeconfig) as process:
            until(lambda: len(writes) == TRIALS, 600)
            time.sleep(WATCHED_SECONDS)
            delays = []
            for made, pod in running[:FINISHING]:
                own, start = writes[made["metadata"]["name"]], time.monotonic()
                trials.end(pod, result(0))
                trials.complete(made)
                until(lambda own=own: own[-1][1] == "Succeeded")
                delays.append(own[-1][0] - start)
            peaks = [resident_mib(process.pid, peak=True)]
        times = [[at for at, state in each if state == "Running"] for each in writes.values()]
        most = max(sum(start <= at < start + 60 for at in each) for each in times for start in each)
        with controller(api.kubeconfig) as process:
            trials.settle(seconds=600)
            peaks.append(resident_mib(process.pid, peak=True))

    figure = f"{peaks[0]:.0f} MiB, and {peaks[1]:.0f} MiB after a restart"
    yield report(f"the controller's peak memory with {TRIALS:,} trials", figure, "under 200 MiB", max(peaks) < 200)
    median = statistics.median(delays)
    figure = f"{median * 1000:.0f} ms at the median, {max(delays) * 1000:.0f} ms at most"
    yield report("from a trial's end to its stored result", figure, "2 s at the median", median <= 2)
    yield report("writes for a running trial in any minute", f"at most {most}", "2", most <= 2)
