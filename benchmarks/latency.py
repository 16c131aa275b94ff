"""What a user waits: a dry-run create through a real API server, against a floor with the same patch precomputed.

It runs inside the lab cluster, through `make bench-cluster`.
"""

import base64
import json
import statistics
import time
from pathlib import Path

from benchmarks import samples
from benchmarks.harness import floor, show
from tests.cluster.support import kube, lab
from tests.support.objects import manifest
from tests.support.server import serve
from tests.support.waiting import until
from webhook.kube import Json

CREATES = 1000


def register(port: int, ca: Path) -> tuple[str, Json]:
    """A new namespace whose Jobs go to the port."""
    labels = {"benchmark": str(port)}
    hook = {
        "name": "benchmark.trialhook.dev",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "namespaceSelector": {"matchLabels": labels},
        "clientConfig": {
            "url": f"https://127.0.0.1:{port}/mutate",
            "caBundle": base64.b64encode(ca.read_bytes()).decode(),
        },
        "rules": [{"operations": ["CREATE"], "apiGroups": ["batch"], "apiVersions": ["v1"], "resources": ["jobs"]}],
    }
    config = manifest(
        "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", f"benchmark-{port}", webhooks=[hook]
    )
    return kube.create_namespace(labels, enabled=False, secrets=False), kube.create(config)


def measure(folder: Path) -> list[bool]:
    job = samples.job("fit", annotations=samples.METRICS)

    def is_mutated(namespace: str) -> bool:
        return "initContainers" in kube.create(job, namespace, dry_run=True)["spec"]["template"]["spec"]

    def seconds(namespace: str) -> float:
        start = time.perf_counter()
        assert is_mutated(namespace)
        return time.perf_counter() - start

    with serve(folder, "--kubeconfig", lab.STATE / "kubeconfig") as server:
        (folder / "patch.json").write_text(json.dumps(server.admit(job).patch, separators=(",", ":")))
        with floor(folder, folder / "patch.json") as floor_port:
            namespaces, configs = zip(
                *(register(port, folder / "tls.crt") for port in (server.port, floor_port)), strict=True
            )
            until(lambda: all(map(is_mutated, namespaces)))
            rounds = [[seconds(namespace) for namespace in namespaces] for _ in range(CREATES)]
            for config in configs:
                kube.delete(config)
    ours, least = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
    figure = f"{ours - least:.2f} ms more than the floor ({ours:.2f} against {least:.2f})"
    show("a dry-run create, at the median", figure)
    return []
