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
                tested |= {path, path.rpartition("/")[0]}
            assert {path[: index.end()] for index in re.finditer(r"/\d+", path)} <= tested, operation


@pytest.mark.parametrize("switches", [(), *([each] for each in manifests.SWITCHES), manifests.SWITCHES], ids=str)
def test_each_entry_for_new_objects_is_followed_by_a_guard_that_matches_the_same(switches):
    rendered = manifests.render(manifests.InstallOptions(switches=frozenset(switches)))
    entries = manifests.find(rendered, manifests.REGISTRATION_KIND)["webhooks"]
    creating = [each for each in entries if each["rules"][0]["operations"] == ["CREATE"]]
    for worker, guard in zip(creating[::2], creating[1::2], strict=True):
        assert guard["matchConditions"].pop()["name"] == "unanswered"
        del guard["clientConfig"]["service"]["path"]
        assert worker == guard | {"name": f"mutate.{guard['name']}", "failurePolicy": "Ignore"}


def test_neither_deployment_names_a_user_which_openshift_would_refuse():
    specs = [
        each["spec"]["template"]["spec"] for each in manifests.deployments(manifests.render(manifests.InstallOptions()))
    ]
    assert "runAsUser" not in str(specs)
    assert [spec["securityContext"]["runAsNonRoot"] for spec in specs] == [True, True]


def test_no_network_policy_is_shipped_since_under_cilium_it_would_block_the_api_server():
    files = [*manifests.FOLDER.rglob("*.yaml")]
    assert (len(files) > 20, [each.name for each in files if "kind: NetworkPolicy" in each.read_text()]) == (True, [])
