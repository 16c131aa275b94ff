"""The collector's speed, memory, idle CPU and use of its volume, with the real `trialhook collect`. Linux only.

python -m benchmarks.collector [MEGABYTES]

Speeds are per second of the collector's CPU time. The exit code is 1 if a figure misses its target.
"""

import contextlib
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.pod.collector.event_files import event, field, record, scalar

MIB = 1024 * 1024
TRIALHOOK = str(Path(sys.executable).parent / "trialhook")
IDLE_SECONDS = 10
RULE = '--stop-when={"name": "loss", "comparison": "greater", "value": 10}'


def ordinary(step: int, loss: float) -> str:
    """A training log: timestamps, chatter, and three metrics on every second line."""
    stamp = f"2026-03-01 12:00:{step % 60:02},123 INFO"
    return (
        f"{stamp} data.loader: read shard {step:06} of 500000 in 12 ms\n"
        f"{stamp} trainer: step={step} lr=1e-05 loss={loss:.4f} accuracy={1 - loss:.4f}\n"
    )


def progress_bar(step: int, loss: float) -> str:
    """No draw repeats the loss of the one before, which would be no new report."""
    bar = f"\x1b[1m{step}/500000\x1b[0m \x1b[32m{'━' * 8}\x1b[0m\x1b[37m{'━' * 12}\x1b[0m \x1b[1m9s\x1b[0m"
    return f"{chr(8) * 70}\r{bar} 41ms/step - accuracy: {1 - loss:.4f} - loss: {step % 2 + loss:.4f}"


def json_lines(step: int, loss: float) -> str:
    return json.dumps({"time": "2026-03-01T12:00:00Z", "step": step, "loss": loss, "accuracy": 1 - loss}) + "\n"


def table_rows(step: int, loss: float) -> str:
    return "step,lr,loss,accuracy\n" * (step == 0) + f"{step},1e-05,{loss},{1 - loss}\n"


def events(step: int, loss: float) -> bytes:
    """Three scalars a step, and now and then a picture, the first of them 40 MB."""
    picture = field(1, b"samples") + field(4, bytes(40_000_000 if step == 100 else 100_000)) if step % 100 == 0 else b""
    values = [scalar("loss", loss), scalar("accuracy", 1 - loss), scalar("lr", 1e-05), picture]
    # From 1, since step 0 is what a writer that was given no step writes.
    return b"".join(record(event(step + 1, value)) for value in values if value)


def only_metrics(_: int, loss: float) -> str:
    return f"loss={loss:.4f} accuracy={1 - loss:.4f}\n"


class Collector:
    def __init__(self, folder: Path, process: subprocess.Popen[bytes]) -> None:
        self.folder, self._proc = folder, Path(f"/proc/{process.pid}")

    def cpu_seconds(self) -> float:
        return sum(int((task / "schedstat").read_text().split()[0]) for task in (self._proc / "task").iterdir()) / 1e9

    def peak_mib(self) -> float:
        return int((self._proc / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

    def volume_mib(self) -> float:
        return sum(file.stat().st_blocks for file in self.folder.iterdir()) * 512 / MIB

    def read(self, style: Callable[[int, float], str | bytes], megabytes: int, file: str = "output.log") -> float:
        """Print that much and wait until every value is counted; the speed, in MB a second."""
        steps, rng = 10_000, random.Random(0)
        parts = [style(step, rng.random()) for step in range(steps + 1)]
        # Each block replays the steps from 1, as a run does that resumes there, so all of them are one series.
        first, *rest = (part.encode() if isinstance(part, str) else part for part in parts)
        block = b"".join(rest) + b"\n" * isinstance(parts[0], str)
        blocks = -(-megabytes * 10**6 // len(block))
        before = self.cpu_seconds()
        with (self.folder / file).open("ab") as log:
            log.write(first)
            for _ in range(blocks):
                log.write(block)
        wait_for(lambda: f'"count":{blocks * steps + 1},'.encode() in (self.folder / "result").read_bytes())
        return blocks * len(block) / 1e6 / (self.cpu_seconds() - before)


@contextlib.contextmanager
def collector(*flags: str) -> Iterator[Collector]:
    with tempfile.TemporaryDirectory() as name:
        command = [TRIALHOOK, "collect", "--metrics=loss,accuracy", RULE, f"--dir={name}", f"--result={name}/result"]
        with subprocess.Popen([*command, *flags], cwd=name, stdout=subprocess.DEVNULL) as process:
            try:
                wait_for(Path(name, "result").exists)
                yield Collector(Path(name), process)
            finally:
                process.kill()


def wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("the collector did not count every value")
        time.sleep(0.1)


def figures(megabytes: int) -> Iterator[tuple[str, float, str, Callable[[float], bool] | None]]:
    with collector() as running:
        yield "ordinary log, MB/s", running.read(ordinary, megabytes), ">= 20", lambda speed: speed >= 20
        yield f"volume after {megabytes} MB, MiB", running.volume_mib(), "< 64", lambda held: held < 64
        yield "peak resident, MiB", running.peak_mib(), "<= 30", lambda peak: peak <= 30
        before = running.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        idle = (running.cpu_seconds() - before) / IDLE_SECONDS * 100
        yield "idle CPU, % of a core", idle, "< 0.5", lambda share: share < 0.5
    with socket.create_server(("127.0.0.1", 0)) as silent:  # the worst case: TLS is loaded and the backlog is full
        uri = f"https://127.0.0.1:{silent.getsockname()[1]}"
        with collector(f"--mlflow-uri={uri}") as running:
            yield "ordinary log, MLflow down, MB/s", running.read(ordinary, megabytes // 10), "", None
            yield "peak resident, MLflow down, MiB", running.peak_mib(), "<= 30", lambda peak: peak <= 30
    with collector("--format=tensorboard", "--path=.") as running:
        yield "event file with pictures, MB/s", running.read(events, megabytes, "events.out.tfevents.1"), "", None
        yield "peak resident, event file, MiB", running.peak_mib(), "<= 30", lambda peak: peak <= 30
    for title, style, flags in (
        ("progress bars", progress_bar, ()),
        ("JSON lines", json_lines, ("--format=json",)),
        ("CSV", table_rows, ()),
        ("nothing but metrics", only_metrics, ()),
        ("ordinary log, a pattern", ordinary, (r"--pattern=(loss|accuracy)=(\S+)",)),
    ):
        with collector(*flags) as running:
            yield f"{title}, MB/s", running.read(style, megabytes // 20), "", None


def main() -> int:
    print(f"collector, on {os.cpu_count()} cores")
    missed = False
    for title, figure, target, meets in figures(int(sys.argv[1]) if sys.argv[1:] else 1000):
        miss = meets is not None and not meets(figure)
        missed |= miss
        print(f"  {title:34}{figure:9.2f}   {target}{'   MISSED' if miss else ''}".rstrip(), flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
