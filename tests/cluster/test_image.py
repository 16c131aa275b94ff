"""The images that the Dockerfile builds, in which trialhook is installed from its wheel."""

import io
import json
import subprocess
import tarfile

import yaml

from tests.cluster.support import kube, lab, pods
from tests.cluster.support.trainers import METRICS, script
from tests.support.cli import trialhook
from tests.support.objects import container, job, pod

UNCOMPILED = """
import importlib, os, sys
for name in sys.argv[1:]: importlib.import_module(name)
cached = [getattr(getattr(module, "__spec__", None), "cached", None) for module in sys.modules.values()]
print([file for file in cached if file and not os.path.exists(file)])
"""


def output_of(namespace, name="fit", **fields):
    locked = {"runAsNonRoot": True, "readOnlyRootFilesystem": True}
    only = container(**{"image": lab.webhook_image(), "securityContext": locked} | fields)
    ended = pods.finished(kube.create(pod(only, name=name), namespace))
    assert pods.exit_code(ended) == 0, pods.logs(ended)
    return pods.logs(ended)


def test_its_entrypoint_is_trialhook_and_it_carries_the_manifests(new_namespace):
    printed = output_of(new_namespace(enabled=False), command=None, args=["install", "--dry-run", "--image=mine:1"])

    deployments = [each for each in yaml.safe_load_all(printed) if each["kind"] == "Deployment"]
    assert [each["spec"]["template"]["spec"]["containers"][0]["image"] for each in deployments] == ["mine:1"] * 2


def test_preview_works_in_it(new_namespace):
    command = ["sh", "-c", 'echo "$1" | trialhook preview - -o json', "-", json.dumps(job())]

    [trial] = json.loads(output_of(new_namespace(enabled=False), command=command))["items"]

    assert trial["metadata"]["labels"] == {"trialhook.dev/trial": "fit"}


def test_all_that_the_collector_and_the_server_import_is_already_compiled(new_namespace):
    namespace = new_namespace(enabled=False)
    for name, image, module in (
        ("full", lab.webhook_image(), "webhook.cli.serve"),
        ("small", lab.collector_image(), "webhook.pod.collector.tracking"),
    ):
        command = ["python3", "-c", UNCOMPILED, "webhook.cli.collect", module]
        assert output_of(namespace, name, image=image, command=command) == "[]\n"


def test_the_collectors_image_adds_at_most_15_mb_to_its_base():
    image = lab.collector_image()
    _base, *layers = json.loads(lab.run("crane", "manifest", image).stdout)["layers"]
    unpacked = 0
    for layer in layers:
        blob = subprocess.check_output(["crane", "blob", f"{image}@{layer['digest']}"])
        with tarfile.open(fileobj=io.BytesIO(blob)) as files:
            unpacked += sum(each.size for each in files)

    print(f"{unpacked / 1e6:.1f} MB")  # the manual's figure; see it with -s
    assert 2e6 < unpacked <= 15e6


def test_the_collectors_image_collects_and_lends_its_shell(new_namespace):
    written = job(script(), annotations=METRICS | {"trialhook.dev/shell": "injected"})
    previewed = trialhook("preview", "-", "--collector-image", lab.collector_image(), stdin=json.dumps(written))

    ended = pods.finished(kube.create(yaml.safe_load(previewed.stdout), new_namespace(enabled=False)))

    assert [each["image"] for each in ended["spec"]["initContainers"]] == [lab.collector_image()] * 2
    assert pods.last_values(ended) == {"accuracy": 0.9, "loss": 0.1}


def test_the_collectors_image_says_that_it_cannot_serve(new_namespace):
    only = container(image=lab.collector_image(), command=None, args=["serve"])
    ended = pods.finished(kube.create(pod(only), new_namespace(enabled=False)))

    assert (pods.exit_code(ended), "give it as --collector-image" in pods.logs(ended)) == (1, True)
