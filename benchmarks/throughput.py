"""Admissions a second, in turns with the floor, since a machine's speed drifts; and what they read once warm."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import samples
from benchmarks.harness import drive, floor, report, resident_mib, show
from tests.support import katib
from tests.support.apiserver import ApiServer, api_server
from tests.support.objects import manifest, pod_from
from tests.support.previewing import once
from tests.support.registry import registry
from tests.support.server import serve
from webhook.kube import Json

TURNS, SECONDS = 9, 1


def cases(api: ApiServer, image: str) -> dict[str, list[Json]]:
    """Each one's workloads, with all that they need put into the cluster."""
    trials = [samples.katib_trial(f"tune-{n}") for n in range(2000)]
    for obj in (katib.config(), katib.suggestion(), *(each for trial in trials for each in trial[:2])):
        api.put(obj)
    for obj in (manifest("v1", "Namespace", "vision"), manifest("v1", "ServiceAccount", "default")):
        api.put(obj)
    for obj in samples.profiles(100, 5, "vision"):
        api.put(obj)
    pods = [pod for _, _, pod in trials]
    profiled = {"metadata": {"namespace": "vision"}, "labels": {"team": "vision"}, "annotations": samples.METRICS}
    jobs = [samples.job(f"fit-{n}", annotations=samples.METRICS) for n in range(200)]
    bare = samples.container(image=image, command=None)
    return {
        "the Pods of 200 Katib trials": pods[:200],
        "the Pods of Jobs that were mutated": [pod_from(each) for each in once(*jobs).items],
        "the Pods of 2,000, too many to keep parsed": pods,
        "Jobs under 5 of 100 profiles": [samples.job(f"fit-{n}", **profiled) for n in range(200)],
        "a Job whose command is its image's": [samples.job("fit", bare, annotations=samples.METRICS)],
    }


def measure(folder: Path) -> Iterator[bool]:
    with api_server(folder) as api, registry(folder) as images:
        loads = cases(api, f"{images.push()}@{images.digest()}")
        flags = ("--kubeconfig", api.kubeconfig, "--registries", images.settings_file())
        with serve(folder, *flags) as server, floor(folder) as floor_port:
            assert all(server.admit(workloads[0]).allowed for workloads in loads.values())
            reads, requests, admissions = api.reads(), len(images.requests), 0
            for name, workloads in loads.items():
                ports = (server.port, floor_port)
                turns = [[drive(port, workloads, folder, SECONDS) for port in ports] for _ in range(TURNS)]
                admissions += sum(ours.requests for ours, _ in turns)
                ours, least = sorted(turns, key=lambda turn: turn[0].per_second / turn[1].per_second)[TURNS // 2]
                ratio = ours.per_second / least.per_second
                figure = f"{ratio:.2f} of the floor's {least.per_second:.0f}/s"
                figure += f" ({ours.per_second:.0f}/s, p99 {ours.p99_ms:.0f} ms)"
                show(f"throughput, {name}", figure)
            series = 'trialhook_admissions_total{outcome="%s",reason="trial"}'
            assert server.metric(series % "mutated") + server.metric(series % "unchanged") >= admissions
            reads, requests = api.reads() - reads, len(images.requests) - requests
            figure = f"{reads} and {requests} in {admissions} admissions"
            yield report("API reads and registry requests, warm", figure, "0", reads + requests == 0)
            resident = resident_mib(server.process.pid)
            yield report("memory after that load", f"{resident:.0f} MiB", "<= 130", resident <= 130)
