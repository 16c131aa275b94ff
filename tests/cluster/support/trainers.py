"""Containers that run on the lab's node."""

from tests.cluster.support import lab
from tests.support.objects import container

METRICS = {"trialhook.dev/metrics": "accuracy,loss"}
ONCE = {"backoffLimit": 0}


def script(text="echo accuracy=0.9 loss=0.1", **fields):
    return container(**{"image": lab.BUSYBOX, "command": ["sh", "-c", text]} | fields)
