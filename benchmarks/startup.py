"""How long the command line takes to start, against a Python that only imports PyYAML and pydantic."""

import compileall
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import webhook
from benchmarks import samples
from benchmarks.harness import report
from tests.support.cli import TRIALHOOK
from webhook.kube import documents


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure(folder: Path) -> Iterator[bool]:
    compileall.compile_dir(Path(webhook.__file__).parent, quiet=1)  # as pip does, unless the install is editable
    (folder / "job.yaml").write_text(documents.write([samples.job("fit", annotations=samples.METRICS)]))
    commands = (
        [sys.executable, "-c", "import yaml, pydantic"],
        [TRIALHOOK, "--help"],
        [TRIALHOOK, "preview", "--image=registry.example/trialhook:1", str(folder / "job.yaml")],
    )
    rounds = [[seconds(command) for command in commands] for _ in range(15)]
    bare, *ours = map(statistics.median, zip(*rounds, strict=True))
    for name, target, taken in zip(("--help", "preview of one Job"), (3, 6), ours, strict=True):
        figure = f"{taken / bare:.1f} times a bare Python ({taken * 1000:.0f} ms against {bare * 1000:.0f})"
        yield report(name, figure, f"<= {target}", taken / bare <= target)
