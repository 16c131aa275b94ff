"""TRIALHOOK_* variables, each of which sets the flag of that name in every command."""

import json

import pytest

from tests.support.apiserver import api_server
from tests.support.cli import trialhook
from tests.support.objects import job

INSTALL = ("install", "--image", "mine:1")


@pytest.fixture
def cluster(tmp_path):
    with api_server(tmp_path) as server:
        yield {"KUBECONFIG": server.kubeconfig}


def preview(*flags, **variables):
    return trialhook("preview", "-", *flags, stdin=json.dumps(job()), env=variables)


def test_an_output_of_results_does_not_break_preview():
    result = preview(TRIALHOOK_OUTPUT="csv")
    assert (result.returncode, result.stdout) == (0, preview().stdout), result.stderr


def test_an_output_of_preview_does_not_break_results(cluster):
    result = trialhook("results", env=cluster | {"TRIALHOOK_OUTPUT": "yaml"})
    assert (result.returncode, result.stdout) == (0, trialhook("results", env=cluster).stdout), result.stderr


def test_a_value_that_this_command_takes_applies():
    assert json.loads(preview(TRIALHOOK_OUTPUT="json").stdout)


@pytest.mark.parametrize(("flags", "variable"), [((), "cvs"), (("-o", "csv"), "csv")])
def test_a_value_of_no_command_and_a_wrong_flag_are_errors(flags, variable):
    result = preview(*flags, TRIALHOOK_OUTPUT=variable)
    assert (result.returncode, f"'{variable}'" in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("name", ["TRIALHOOK_CLIENT_CA", "TRIALHOOK_REGISTRIES"])
def test_a_missing_file_is_never_passed_over(name, tmp_path):
    result = trialhook(*INSTALL, "--dry-run", env={name: tmp_path / "absent"})
    assert (result.returncode, "does not exist" in result.stderr) == (2, True), result.stderr


def test_registry_settings_that_only_a_server_can_use_do_not_break_install(tmp_path):
    provider = {
        "name": "login",
        "matchImages": ["registry.example"],
        "defaultCacheDuration": "1m",
        "apiVersion": "credentialprovider.kubelet.k8s.io/v1",
    }
    config = {"apiVersion": "kubelet.config.k8s.io/v1", "kind": "CredentialProviderConfig", "providers": [provider]}
    (tmp_path / "providers.yaml").write_text(json.dumps(config))
    (tmp_path / "login").touch(0o755)
    settings = tmp_path / "registries.yaml"
    settings.write_text("credentialProviders: [{config: providers.yaml, binDir: ., namespaces: [research]}]")

    result = trialhook(*INSTALL, "--dry-run", env={"TRIALHOOK_REGISTRIES": settings})
    assert (result.returncode, "TRIALHOOK_REGISTRIES is left out" in result.stderr) == (0, True), result.stderr
    assert "TRIALHOOK_REGISTRIES" not in result.stdout
    assert trialhook(*INSTALL, "--dry-run", "--registries", settings).returncode == 2


@pytest.mark.parametrize("command", [INSTALL, ("uninstall",)], ids=["install", "uninstall"])
def test_a_namespace_from_the_variable_is_named_first(command, cluster):
    variables = cluster | {"TRIALHOOK_NAMESPACE": "research"}
    lines = trialhook(*command, env=variables).stdout.splitlines()
    assert lines[0] == "namespace research, from the variable TRIALHOOK_NAMESPACE"
    assert "TRIALHOOK_NAMESPACE" not in trialhook(*command, "--namespace", "ours", env=variables).stdout


def test_a_dry_run_uses_that_namespace_and_names_it_outside_its_yaml():
    result = trialhook(*INSTALL, "--dry-run", env={"TRIALHOOK_NAMESPACE": "research"})
    assert result.stdout == trialhook(*INSTALL, "--dry-run", "--namespace", "research").stdout
    assert "research, from the variable TRIALHOOK_NAMESPACE" in result.stderr
