"""Putting profiles into force, and seeing what they do to a pod."""

import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.cluster.support import kube, lab
from tests.support.objects import container, pod, profile
from tests.support.waiting import until


def busybox(script="true", **fields):
    return container(**{"image": lab.BUSYBOX, "command": ["sh", "-c", script]} | fields)


def admitted(namespace, workload=None):
    return kube.create(workload or pod(busybox()), namespace, dry_run=True)


def install(namespace, *profiles):
    """Create profiles, and wait until each replica of the webhook knows them, by way of one more that comes last."""
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: kube.apply(each, namespace), profiles))
    mark = {"installed": uuid.uuid4().hex}
    kube.apply(profile("last", selector={"matchLabels": mark}, labels={"seen": "yes"}), namespace)
    security = {"runAsUser": 1, "runAsNonRoot": True}
    probe = pod(busybox(), labels=mark, securityContext=security)
    until(lambda: all("seen" in admitted(namespace, probe)["metadata"]["labels"] for _ in range(3)))
