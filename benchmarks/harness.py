"""Servers to measure, and the load to put on them."""

import contextlib
import json
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tests.support.server import review
from tests.support.waiting import until
from webhook.kube import Json

# Each request gets a uid of its own, so that no cache of replies could help.
_WRK_SCRIPT = """
local reviews, count = {}, 0
function init(args) for line in io.lines(args[1]) do table.insert(reviews, line) end end
request = function()
  count = count + 1
  local review = reviews[count % #reviews + 1]
  local at = review:find("?", 1, true)
  return wrk.format("POST", nil, nil, review:sub(1, at - 1) .. count .. review:sub(at + 1))
end
done = function(summary, latency)
  local errors = summary.errors
  print(string.format("RESULT %d %d %d %d", summary.requests, summary.duration, latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
"""


class Load(NamedTuple):
    requests: int
    per_second: float
    p99_ms: float


def drive(port: int, workloads: list[Json], folder: Path, seconds: int) -> Load:
    """Send the workloads' reviews round and round, over 32 connections."""
    (folder / "load.lua").write_text(_WRK_SCRIPT)
    (folder / "reviews").write_text(
        "\n".join(json.dumps(review(each, uid="?"), separators=(",", ":")) for each in workloads)
    )
    command = ["wrk", "-t1", "-c32", f"-d{seconds}s", "-s", "load.lua", f"https://127.0.0.1:{port}/mutate", "reviews"]
    output = subprocess.check_output(command, cwd=folder, text=True)
    requests, microseconds, p99, errors = map(int, output.rpartition("RESULT")[2].split())
    assert not errors, output
    return Load(requests, requests / microseconds * 1e6, p99 / 1000)


@contextlib.contextmanager
def floor(cert_dir: Path, *patch_file: Path) -> Iterator[int]:
    """Start floor.py, and give its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_listening() -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("floor.py"), str(port), cert_dir, *patch_file]
    ) as process:
        try:
            until(is_listening)
            yield port
        finally:
            process.kill()


def resident_mib(pid: int, *, peak: bool = False) -> float:
    return (
        int(re.findall(rf"{'VmHWM' if peak else 'VmRSS'}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
    )


def show(measure: str, figure: str) -> None:
    """Prints a figure that has no target."""
    print(f"     {measure}: {figure}", flush=True)


def report(measure: str, figure: str, target: str, is_met: bool) -> bool:
    print(f"{'ok  ' if is_met else 'MISS'} {measure}: {figure} (target: {target})", flush=True)
    return is_met
