"""Rules that the files in manifests/ keep to."""

import re

import pytest
import yaml

from webhook.operations import manifests


@pytest.mark.parametrize("switch", manifests.SWITCHES)
def test_a_patch_tests_what_is_at_each_index_that_it_uses(switch):
    component = yaml.safe_load((manifests.FOLDER / "components" / switch / "kustomization.yaml").read_text())
    for patch in component.get("patches", []):
        tested, operations = set(), yaml.safe_load(patch["patch"])
        for operation in operations if isinstance(operations, list) else ():  # a strategic merge has no indexes
            path = operation["path"]
            if operation["op"] == "test":
                tested.add(path.rpartition("/")[0])
            assert {path[: index.end()] for index in re.finditer(r"/\d+", path)} <= tested, operation


def test_neither_deployment_names_a_user_which_openshift_would_refuse():
    specs = [
        each["spec"]["template"]["spec"] for each in manifests.deployments(manifests.render(manifests.InstallOptions()))
    ]
    assert "runAsUser" not in str(specs)
    assert [spec["securityContext"]["runAsNonRoot"] for spec in specs] == [True, True]
