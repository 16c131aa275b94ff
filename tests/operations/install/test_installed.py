"""The installed options carry over to the next `install`."""

import asyncio
import dataclasses

import pytest

from tests.support.apiserver import api_server
from webhook.cli import install
from webhook.kube.client.api import connect
from webhook.operations import manifests
from webhook.operations.install import installed
from webhook.operations.manifests import InstallOptions

PLAIN = InstallOptions(image="hook:1")
EVERYTHING = InstallOptions(
    image="hook:1",
    switches=frozenset(manifests.SWITCHES) - {"no-controller"},
    files={"registries.yaml": "{}", "registry-ca.crt": "one CA", "client-ca.crt": "another"},
    collector_image="small:1",
    controller_flags=("--keep-for=8760h", "--keep-most=7"),
)


@pytest.fixture
def carry_over(tmp_path):
    """Puts these objects into a cluster, and returns the options of the next install there, with what it prints."""

    def run(objects, given=PLAIN, unset=()):
        async def ask():
            async with connect(str(cluster.kubeconfig)) as api:
                return await installed.carry_over(api, given, unset, lambda *line: lines.append(" ".join(line)))

        lines = []
        with api_server(tmp_path) as cluster:
            for obj in objects:
                cluster.put(obj, namespace=None)
            return asyncio.run(ask()), lines

    return run


@pytest.mark.parametrize("options", [PLAIN, EVERYTHING, InstallOptions("hook:1", switches={"no-controller"})])
def test_each_option_is_read_off_the_objects(carry_over, options):
    assert carry_over(manifests.render(options))[0] == options


def test_an_option_changes_or_goes_only_when_asked_and_the_others_are_printed(carry_over):
    given = InstallOptions(image="hook:2", controller_flags=("--keep-most=9",), replace_katib=True)
    options, lines = carry_over(manifests.render(EVERYTHING), given, unset=["no-jobs", "registries"])
    assert options == dataclasses.replace(
        EVERYTHING,
        image="hook:2",
        switches={"cluster-pull-secrets", "no-opt-out"},
        files={"registry-ca.crt": "one CA", "client-ca.crt": "another"},
        controller_flags=("--keep-for=8760h", "--keep-most=9"),
        replace_katib=True,
    )
    assert {
        "kept the option --keep-for=8760h; `--unset keep-for` removes it",
        "kept the option --client-ca; `--unset client-ca` removes it",
        "deleted the option --no-jobs",
        "warning --image changes and --collector-image=small:1 does not; the two must be of one release",
    } <= set(lines)


@pytest.mark.parametrize("choice", [{"switches": {"no-katib"}}, {"replace_katib": True}])
def test_the_choice_about_katib_outlasts_the_registration(carry_over, choice):
    options = dataclasses.replace(PLAIN, **choice)
    objects = [obj for obj in manifests.render(options) if obj["kind"] != manifests.REGISTRATION_KIND]
    installed.record_katib_choice(manifests.find(objects, "Deployment"), options)
    assert carry_over(objects)[0] == options


def test_every_flag_that_shapes_the_installation_carries_over():
    flags = {max(option.opts, key=len).removeprefix("--") for option in install.command.params}
    assert flags - set(installed.OPTIONS) == {
        "image",
        "namespace",
        "kubeconfig",
        "context",
        "dry-run",
        "unset",
        "timeout",
    }
