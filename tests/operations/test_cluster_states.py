"""What `install` and `doctor` make of states that take a real cluster minutes to reach. Both only read here."""

import asyncio

import pytest

from tests.support.apiserver import api_server
from webhook.cluster.api import connect
from webhook.install import installing, manifests
from webhook.install.doctor import hooks
from webhook.install.doctor.findings import Installation


@pytest.fixture
def cluster(tmp_path):
    with api_server(tmp_path) as server:
        yield server


def ask(cluster, question):
    async def run():
        async with connect(str(cluster.kubeconfig)) as api:
            return await question(api)

    return asyncio.run(run())


@pytest.mark.parametrize(("available", "expected"), [(2, "ml-platform"), (0, None)])
def test_a_lifted_webhook_is_found_where_it_serves_but_a_failed_install_is_not(cluster, available, expected):
    rendered = manifests.render(manifests.Options(namespace="ml-platform"))
    cluster.put(manifests.find(rendered, "ClusterRoleBinding", "trialhook"), namespace=None)
    cluster.put(manifests.find(rendered, "Deployment") | {"status": {"availableReplicas": available}})
    assert ask(cluster, installing.namespace_in_use) == expected


@pytest.mark.parametrize(("injection", "tried"), [("enabled", True), ("disabled", False)])
def test_doctor_expects_a_plain_pod_to_become_a_trial_only_in_an_enabled_namespace(cluster, injection, tried):
    labels = {"trialhook.dev/injection": injection, "katib.kubeflow.org/metrics-collector-injection": "enabled"}
    namespace = {"metadata": {"name": "research", "labels": labels}}
    registration = manifests.render(manifests.Options())[-1]

    async def findings(api):
        found = Installation(api, "trialhook", registration, deployment=None, asked_about=namespace)
        return [finding.text async for finding in hooks.check_dry_run(found)]

    assert any("a Pod in research" in text for text in ask(cluster, findings)) == tried
