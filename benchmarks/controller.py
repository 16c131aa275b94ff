"""The controller beside 50,000 stored results, and 1,000 trials that run and report. The API server is a stand-in."""

import copy
import itertools
import random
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

STORED, RUNNING, FINISHED, FINISHING, NAMESPACES = 50_000, 1000, 1000, 200, 10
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


def store_old_results(trials: Trials, template: Json) -> None:
    """Results whose Jobs are gone: copies of one that the controller stores, each with other names and values."""
    api, noise = trials.api, random.Random(0)
    job, pod = trials.finished("model", result(0), template=template, experiment="model")
    with controller(api.kubeconfig):
        trials.status("model", "Succeeded")
    [model] = api.objects["trialresults"].values()
    for obj in (job, pod, model):
        api.delete(obj)
    for index in range(STORED):
        old = copy.deepcopy(model)
        labels = {"trialhook.dev/trial": f"old-{index}", "trialhook.dev/experiment": f"old-{index // 1000}"}
        namespace = f"team-{index % NAMESPACES}"
        old["metadata"] |= {"name": f"old-{index}", "namespace": namespace, "uid": f"uid-{index}", "labels": labels}
        for metric in old["status"]["metrics"].values():
            metric["curve"] = [noise.random() for _ in metric["curve"]]
        api.put(old, silently=True)["metadata"]["resourceVersion"] = "1"


def measure(folder: Path) -> Iterator[bool]:
    with api_server(folder) as api:
        trials, template, seeds, running = Trials(api), admitted_template(), itertools.count(), []
        store_old_results(trials, template)
        for index in range(RUNNING + FINISHED):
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
            until(lambda: len(writes) == RUNNING + FINISHED, 600)
            time.sleep(WATCHED_SECONDS)
            times = [[at for at, state in each if state == "Running"] for each in writes.values()]
            delays = []
            for made, pod in running[:FINISHING]:
                own, start = writes[made["metadata"]["name"]], time.monotonic()
                trials.end(pod, result(0))
                trials.complete(made)
                until(lambda own=own: own[-1][1] == "Succeeded")
                delays.append(own[-1][0] - start)
            peaks = [resident_mib(process.pid, peak=True)]
        most = max(sum(start <= at < start + 60 for at in each) for each in times for start in each)
        with controller(api.kubeconfig) as process:
            trials.settle(seconds=600)
            peaks.append(resident_mib(process.pid, peak=True))

    figure = f"{peaks[0]:.0f} MiB, and {peaks[1]:.0f} MiB after a restart"
    yield report(f"the controller's peak memory with {STORED:,} results", figure, "256 MiB", max(peaks) <= 256)
    median = statistics.median(delays)
    figure = f"{median * 1000:.0f} ms at the median, {max(delays) * 1000:.0f} ms at most"
    yield report("from a trial's end to its stored result", figure, "2 s at the median", median <= 2)
    yield report("writes for a running trial in any minute", f"at most {most}", "2", most <= 2)
