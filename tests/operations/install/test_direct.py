"""`uninstall` finds objects by kind and name, so manifests/ can grow and be reordered."""

import asyncio
import shutil

import pytest
import yaml

from tests.support.objects import manifest
from webhook.operations import manifests
from webhook.operations.install import direct

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"


class EmptyCluster:
    """Allows everything, holds nothing, and records what is deleted."""

    def __init__(self):
        self.deleted = []

    async def request(self, method, path, body=None, content_type=None):
        if method == "DELETE":
            self.deleted.append(path)
        return {"status": {"allowed": True}}

    async def get(self, path):
        return None

    async def pages(self, path, query=None):
        yield {"items": []}


@pytest.mark.parametrize("position", [0, 2, 99])
@pytest.mark.parametrize(("delete_profiles", "gone"), [(False, []), (True, ["trialprofiles.trialhook.dev"])])
def test_uninstall_keeps_a_second_crd(tmp_path, monkeypatch, position, delete_profiles, gone):
    folder = shutil.copytree(manifests.FOLDER, tmp_path / "manifests")
    monkeypatch.setattr(manifests, "FOLDER", folder)
    second = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "others.trialhook.dev")
    (folder / "second.yaml").write_text(yaml.safe_dump(second))
    kustomization = yaml.safe_load((folder / "kustomization.yaml").read_text())
    kustomization["resources"].insert(position, "second.yaml")
    (folder / "kustomization.yaml").write_text(yaml.safe_dump(kustomization))

    cluster = EmptyCluster()
    flags = {"delete_profiles": delete_profiles, "delete_results": False}
    asyncio.run(direct.uninstall(cluster, "trialhook", **flags, report=lambda *_: None))

    assert [path.removeprefix(DEFINITIONS) for path in cluster.deleted if path.startswith(DEFINITIONS)] == gone
    assert "/apis/apps/v1/namespaces/trialhook/deployments/trialhook" in cluster.deleted
    assert "/api/v1/namespaces/trialhook" not in cluster.deleted
