"""A steady stream of real creates, to run while something goes wrong."""

import contextlib
import itertools
import threading
from dataclasses import dataclass, field

import urllib3

from tests.cluster.support import kube, lab, pods
from tests.support.objects import container, job, pod, pod_of
from tests.support.waiting import until

_PAUSE_SECONDS = 0.1
METRICS = {"trialhook.dev/metrics": "loss"}


def held(kind, labels=None, **trainer):
    """A Pod or a Job that asks for metrics, and is stored but never run."""
    trainer = container(**{"image": lab.BUSYBOX} | trainer)
    if kind == "Job":
        obj = job(trainer, annotations=METRICS, labels=labels, job_spec={"suspend": True})
    else:
        obj = pod(trainer, annotations=METRICS, labels=labels, schedulingGates=[{"name": "example.com/hold"}])
    del obj["metadata"]["name"]
    obj["metadata"]["generateName"] = "held-"
    return obj


def is_trial(obj):
    return pods.COLLECTOR in [each["name"] for each in pod_of(obj)["spec"].get("initContainers", [])]


@dataclass
class Tally:
    created: list = field(default_factory=list)
    failed: list = field(default_factory=list)  # the messages
    in_a_row: int = 0

    def until_healthy(self, count=10):
        """Wait for `count` more creates, with no failure among them."""
        target = len(self.created) + count
        until(lambda: len(self.created) >= target and self.in_a_row >= count, 90, f"{count} creates in a row")


@contextlib.contextmanager
def stream(namespace, title, **trainer):
    """Creates Pods and Jobs by turns. It starts and ends healthy, and checks that nothing was stored unmutated."""
    tally, stop = Tally(), threading.Event()

    def create():
        for kind in itertools.cycle(("Pod", "Job")):
            try:
                tally.created.append(kube.create(held(kind, **trainer), namespace))
                tally.in_a_row += 1
            except (kube.Refused, urllib3.exceptions.HTTPError) as error:
                tally.in_a_row = 0
                tally.failed.append(str(error))
            if stop.wait(_PAUSE_SECONDS):
                return

    thread = threading.Thread(target=create)
    thread.start()
    try:
        yield tally
        tally.until_healthy()
    finally:
        stop.set()
        thread.join()
    stored = [obj for kind in ("Pod", "Job") for obj in kube.get(kube.collection(held(kind), namespace))["items"]]
    unmutated = [obj["metadata"]["name"] for obj in stored if not is_trial(obj)]
    print(f"{title}: {len(stored)} created, {len(tally.failed)} failed, {len(unmutated)} unmutated")
    assert len(stored) >= len(tally.created)
    assert unmutated == []
