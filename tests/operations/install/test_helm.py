"""What the chart's hooks refuse. tests/cluster/test_helm_release.py runs them for real."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.apiserver import api_server
from tests.support.objects import manifest
from webhook.operations import manifests
from webhook.operations.cluster import katib_injector

SETTINGS = {"namespaces": {"enabled": [], "annotated": []}, "katibNamespace": "kubeflow", "timeout": 5}


@pytest.fixture
def cluster(tmp_path):
    with api_server(tmp_path) as server:
        yield server


def hook(cluster, step, **values):
    command = [sys.executable, "-m", "webhook.operations.install.helm", step, json.dumps(SETTINGS | values)]
    environment = os.environ | {"KUBECONFIG": str(cluster.kubeconfig)}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60)
    assert "Traceback" not in result.stderr, result.stderr
    return result.returncode, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("katib_namespace", "values", "fix"),
    [
        ("kubeflow", {}, "set replaceKatib=true"),
        ("kubeflow", {"replaceKatib": True}, None),
        ("katib", {"replaceKatib": True}, "set katibNamespace=katib"),
        ("katib", {"noKatib": True}, None),
    ],
)
def test_beside_katibs_injector_the_values_must_choose(cluster, katib_namespace, values, fix):
    entry = {"name": katib_injector.INJECTOR, "clientConfig": {"service": {"namespace": katib_namespace}}}
    kind = ("admissionregistration.k8s.io/v1", manifests.REGISTRATION_KIND)
    cluster.put(manifest(*kind, "katib.kubeflow.org", webhooks=[entry]), namespace=None)
    code, said = hook(cluster, "check", **values)
    assert (code, (fix or "") in said) == (1 if fix else 0, True), said


def test_a_namespace_that_is_missing_is_named_with_its_value(cluster):
    cluster.put(manifest("v1", "Namespace", "research"), namespace=None)
    code, said = hook(cluster, "check", namespaces={"annotated": ["reserch"]})
    assert code == 1
    assert "namespaces.annotated: there is no namespace reserch (did you mean research?)" in said


def test_a_second_release_is_refused_and_uninstalling_it_leaves_the_first_alone(cluster):
    rendered = manifests.render(manifests.InstallOptions(namespace="ml-platform"))
    cluster.put(manifests.find(rendered, manifests.REGISTRATION_KIND), namespace=None)
    code, said = hook(cluster, "check")
    assert (code, "installed in the namespace ml-platform" in said) == (1, True), said
    assert hook(cluster, "remove") == (0, "")
