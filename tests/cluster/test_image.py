"""The image that the Dockerfile builds, in which trialhook is installed from its wheel."""

import json

import yaml

from tests.cluster.support import kube, lab, pods
from tests.support.objects import container, job, pod

UNCOMPILED = """
import os, sys, webhook.cli.collect, webhook.cli.serve
cached = [getattr(getattr(module, "__spec__", None), "cached", None) for module in sys.modules.values()]
print([file for file in cached if file and not os.path.exists(file)])
"""


def output_of(namespace, **fields):
    locked = {"runAsNonRoot": True, "readOnlyRootFilesystem": True}
    only = container(image=lab.webhook_image(), securityContext=locked, **fields)
    ended = pods.finished(kube.create(pod(only), namespace))
    assert pods.exit_code(ended) == 0, pods.logs(ended)
    return pods.logs(ended)


def test_its_entrypoint_is_trialhook_and_it_carries_the_manifests(new_namespace):
    printed = output_of(new_namespace(enabled=False), command=None, args=["install", "--dry-run", "--image=mine:1"])

    [deployment] = [each for each in yaml.safe_load_all(printed) if each["kind"] == "Deployment"]
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == "mine:1"


def test_preview_works_in_it(new_namespace):
    command = ["sh", "-c", 'echo "$1" | trialhook preview - -o json', "-", json.dumps(job())]

    [trial] = json.loads(output_of(new_namespace(enabled=False), command=command))["items"]

    assert trial["metadata"]["labels"] == {"trialhook.dev/trial": "fit"}


def test_all_that_the_collector_and_the_server_import_is_already_compiled(new_namespace):
    assert output_of(new_namespace(enabled=False), command=["python3", "-c", UNCOMPILED]) == "[]\n"
