"""How the time of `trialhook results` grows with the number of trials. The API server is a stand-in."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.controller import admitted_template, result
from benchmarks.harness import report
from tests.outcomes.controller.trials import Trials
from tests.outcomes.leaderboard.namespace import Namespace
from tests.support.apiserver import api_server

SIZES = (200, 2000)
REPEATS = 2


def seconds(namespace: Namespace, flags: list[str]) -> float:
    """Of CPU, the stand-in's too. In this process, so that the interpreter's start does not flatter the ratio."""
    start = time.process_time()
    assert namespace.results(*flags).exit_code == 0
    return time.process_time() - start


def measure(folder: Path) -> Iterator[bool]:
    formats = {name: ["-o", name] for name in ("table", "json", "csv")} | {"plot": [f"--plot={folder}/plot.png"]}
    template, times = admitted_template(), {}
    [trainer] = template["spec"]["containers"]
    for size in SIZES:
        with api_server(folder) as api:
            trials, namespace = Trials(api), Namespace(api)
            for index in range(size):
                own = trainer | {"args": [*trainer["args"], f"--lr={index / size}", f"s3://b/{index}/date=7"]}
                spec = template["spec"] | {"containers": [own]}
                trials.finished(f"trial-{index}", result(index), template=template | {"spec": spec})
            for name, flags in formats.items():
                times[name, size] = min(seconds(namespace, flags) for _ in range(REPEATS))
    for name in formats:
        few, many = (times[name, size] for size in SIZES)
        figure = f"{many / few:.1f} times as long ({few:.2f} s and {many:.2f} s)"
        yield report(f"results as {name} on {SIZES[1]:,} trials against {SIZES[0]}", figure, "12", many <= 12 * few)
