"""Whether ten times the input takes about ten times as long. The pipeline is timed alone, with no HTTP to hide it."""

import asyncio
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import samples
from benchmarks.harness import report
from webhook.admission import pipeline
from webhook.admission.registry import Registry, load_settings
from webhook.admission.resolve.cluster.files import FileCluster
from webhook.admission.resolve.context import Context, Request
from webhook.admission.resolve.profiles import Profiles
from webhook.kube import Json
from webhook.kube.documents import Document


async def seconds(containers: int = 1, variables: int = 10, profiles: int = 5, explained: int = 0) -> float:
    """`explained` is a number of variables in a profile, which `preview --explain` lists."""
    documents = [Document("sample", each) for each in samples.profiles(profiles, profiles)]
    documents[0].body["spec"]["env"] += [{"name": f"EXPLAINED_{n}", "value": "1"} for n in range(explained)]
    context = Context(
        FileCluster(), Registry(load_settings(None), as_user=False), Profiles("trialhook", documents), "trialhook:1"
    )
    specs: list[Json] = [samples.container(f"c{n}", variables) for n in range(containers)]
    job = samples.job("fit", *specs, labels={"team": "vision"}, annotations=samples.METRICS)
    times = []
    for _ in range(100):
        start = time.perf_counter()
        request = Request(context, samples.NAMESPACE, "submitter", start + 10)
        await pipeline.admit(job, "Job", request, explains=bool(explained))
        times.append(time.perf_counter() - start)
    return min(times)


def measure(folder: Path) -> Iterator[bool]:
    for name, few in (("containers", 12), ("variables", 200), ("profiles", 50), ("explained", 400)):
        small, large = (asyncio.run(seconds(**{name: count})) for count in (few, few * 10))
        figure = f"{large / small:.1f} times as long ({small * 1000:.2f} to {large * 1000:.2f} ms)"
        yield report(f"{few} to {few * 10} {name}", figure, "<= 12", large / small <= 12)
