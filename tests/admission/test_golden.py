"""Each golden/NAME.yaml goes through `preview` and through the server, and must give NAME.expected.yaml.

A case's last object is its workload; the others play the cluster, as do those in tests/admission/golden/cluster/.
REFRESH=1 rewrites the expected files.
"""

import json
import os
from pathlib import Path

import pytest
import yaml

from tests.support import previewing
from tests.support.apiserver import api_server
from tests.support.registry import mirrored_fit_image
from tests.support.server import serve
from webhook.contract.wrapper import KATIB_SCRIPT, SCRIPT, STUB

GOLDEN = Path(__file__).with_name("golden")
CASES = sorted(path.stem for path in GOLDEN.glob("*.yaml") if not path.stem.endswith(".expected"))
IMAGE = "registry.invalid/trialhook:1"
SCRIPTS = {STUB: "<stub.sh>", SCRIPT: "<wrapper.sh and collector.sh>", KATIB_SCRIPT: "<wrapper.sh and katib.sh>"}


def load(path):
    return list(yaml.safe_load_all(path.read_text()))


def cluster_objects():
    return [obj for path in sorted(GOLDEN.glob("cluster/*.yaml")) for obj in load(path)]


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    with mirrored_fit_image(tmp_path_factory.mktemp("registry")) as registries:
        yield ["--image", IMAGE, "--registries", registries]


@pytest.fixture(scope="module")
def server(tmp_path_factory, flags):
    folder = tmp_path_factory.mktemp("server")
    with api_server(folder) as api:
        for obj in cluster_objects():
            api.put(obj)
        for case in CASES:
            for obj in load(GOLDEN / f"{case}.yaml")[:-1]:
                api.put(obj, namespace=case)
        with serve(folder, "--kubeconfig", api.kubeconfig, *flags) as server:
            yield server


def run_preview(case, flags, workload=None):
    *others, written = load(GOLDEN / f"{case}.yaml")
    for obj in others:
        if obj["kind"] == "TrialProfile":
            obj["metadata"]["namespace"] = case
    return previewing.once(workload or written, *others, *cluster_objects(), flags=[*flags, "-n", case, "--explain"])


def count_fingerprints(annotations):
    """Puts their number in place of the record's fingerprints, since two of them depend on the script."""
    if record := json.loads(annotations.get("trialhook.dev/original", "{}")):
        record["derived"] = f"<{len(record['derived'].split())} fingerprints>"
        annotations["trialhook.dev/original"] = json.dumps(record, separators=(",", ":"))


def render(obj, warnings):
    """The expected file's text. The wrapper's script is left out, so that a change to it rewrites no case."""
    obj = json.loads(json.dumps(obj))
    template = obj["spec"].get("template", obj)
    for container in template["spec"]["containers"]:
        words = container.get("command", [])
        if "trialhook" in words[3:5]:
            at = words.index("trialhook") - 1
            if words[at] in (SCRIPT, KATIB_SCRIPT):
                count_fingerprints(template["metadata"].get("annotations", {}))
            words[at] = SCRIPTS.get(words[at], words[at])
    return "".join(f"# warning: {warning}\n" for warning in warnings) + yaml.safe_dump(obj, width=1000)


@pytest.mark.parametrize("case", CASES)
def test_preview_gives_the_expected_object_and_a_second_pass_changes_nothing(case, flags):
    result, expected = run_preview(case, flags), GOLDEN / f"{case}.expected.yaml"
    rendered = render(result.object, [line.split(": ", 2)[2] for line in result.warnings])
    if os.environ.get("REFRESH"):
        expected.write_text(rendered)
    assert rendered == expected.read_text()
    assert run_preview(case, flags, result.object).object == result.object


@pytest.mark.parametrize("case", CASES)
def test_the_servers_patch_gives_the_same_and_a_second_pass_has_none(case, server):
    request = {"namespace": case, "userInfo": {"username": "preview"}}
    first = server.admit(load(GOLDEN / f"{case}.yaml")[-1], **request)
    assert first.allowed, first.message
    assert render(first.object, first.warnings) == (GOLDEN / f"{case}.expected.yaml").read_text()
    second = server.admit(first.object, **request)
    assert (second.allowed, second.patch) == (True, [])


def is_a_jobs_pod(case):
    return any(
        owner["kind"] == "Job" for owner in load(GOLDEN / f"{case}.yaml")[-1]["metadata"].get("ownerReferences", ())
    )


@pytest.mark.parametrize("case", [case for case in CASES if not is_a_jobs_pod(case)])
def test_applying_the_case_again_keeps_what_is_stored(case, server):
    written = load(GOLDEN / f"{case}.yaml")[-1]
    stored = server.admit(written, namespace=case).object
    assert server.admit(written, namespace=case, operation="UPDATE", oldObject=stored).object == stored
