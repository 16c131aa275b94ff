"""The steps that the command and the chart's hooks share. tests/cluster runs them whole."""

import asyncio

import pytest

from tests.support.apiserver import api_server
from webhook.kube.client.api import connect
from webhook.operations import manifests
from webhook.operations.install import sequence


@pytest.mark.parametrize(("available", "expected"), [(2, "ml-platform"), (0, None)])
def test_an_unregistered_webhook_is_found_where_it_serves_but_a_failed_install_is_not(tmp_path, available, expected):
    async def namespace_in_use(cluster):
        async with connect(str(cluster.kubeconfig)) as api:
            return await sequence.namespace_in_use(api)

    rendered = manifests.render(manifests.InstallOptions(namespace="ml-platform"))
    with api_server(tmp_path) as cluster:
        cluster.put(manifests.find(rendered, "ClusterRoleBinding", "trialhook"), namespace=None)
        cluster.put(manifests.find(rendered, "Deployment") | {"status": {"availableReplicas": available}})
        assert asyncio.run(namespace_in_use(cluster)) == expected
