"""Credential providers and Docker's credential helpers, as real programs."""

import asyncio
import base64
import json
import os
import shlex
from pathlib import Path

import pytest

from tests.support.registry import Reply, basic, pull_secret
from tests.support.waiting import until
from webhook.admission.registry.providers import DockerConfig

VERSION = "credentialprovider.kubelet.k8s.io/v1"


class Program:
    """A script that records its input, arguments and $REGION."""

    def __init__(self, path):
        self.path, self.log = path, path.with_name("asked")
        self.log.write_text("")

    def does(self, script):
        record = f'printf "%s|%s|%s\\n" "$(cat)" "$*" "$REGION" >>{shlex.quote(str(self.log))}'
        self.path.write_text(f"#!/bin/sh\n{record}\n{script}\n")
        self.path.chmod(0o755)

    def prints(self, answer):
        self.does(f"echo {shlex.quote(json.dumps(answer))}")

    @property
    def runs(self):
        return [line.split("|") for line in self.log.read_text().splitlines()]


def response(registry, **fields):
    auth = {registry.host: {"username": "AWS", "password": "hunter2"}}
    return {
        "apiVersion": VERSION,
        "kind": "CredentialProviderResponse",
        "cacheKeyType": "Registry",
        "auth": auth,
    } | fields


@pytest.fixture
def provider(tmp_path, registry):
    registry.login = ("AWS", "hunter2")
    program = Program(tmp_path / "cloud-login")
    program.prints(response(registry))
    entry = {
        "name": "cloud-login",
        "apiVersion": VERSION,
        "matchImages": [registry.host.replace("127.", "*.")],
        "defaultCacheDuration": "12h",
        "args": ["get", "$HOME"],
        "env": [{"name": "REGION", "value": "eu"}],
    }
    (tmp_path / "kubelet.json").write_text(json.dumps({"kind": "CredentialProviderConfig", "providers": [entry]}))
    return program


@pytest.fixture
def server(new_client, provider, registry):
    return new_client(
        as_user=False,
        registries={registry.host: {"allowAddresses": ["127.0.0.1"]}},
        credentialProviders=[{"config": "kubelet.json", "binDir": ".", "namespaces": ["research"]}],
    )


def test_a_provider_is_run_as_the_kubelet_runs_it(server, provider, registry):
    assert server.inspect(registry.push()).entrypoint
    [(request, args, region)] = provider.runs
    image = f"{registry.host}/fit"
    assert json.loads(request) == {"apiVersion": VERSION, "kind": "CredentialProviderRequest", "image": image}
    assert (args, region) == ("get $HOME", "eu")


def test_a_namespace_that_is_not_listed_gets_nothing_from_a_provider(server, registry):
    server.inspect(registry.push())
    denial = server.denial(registry.push(), namespace="other")
    assert denial.reason == "image_not_authorised"
    assert "skipped credential provider cloud-login (--registries does not list this namespace for it)" in str(denial)


def test_a_provider_comes_after_the_pods_secrets(server, provider, registry):
    server.inspect(registry.push(), pull_secret("good", {registry.host: registry.login}))
    assert provider.runs == []
    server.inspect(registry.push(), pull_secret("expired", {registry.host: ("AWS", "old")}))
    assert len(provider.runs) == 1


@pytest.mark.parametrize(
    ("terms", "runs"),
    [({}, 1), ({"cacheKeyType": "Global"}, 1), ({"cacheKeyType": "Image"}, 2), ({"cacheDuration": "0s"}, 3)],
)
def test_a_providers_answer_is_kept_on_its_own_terms(server, provider, registry, advance, terms, runs):
    provider.prints(response(registry, **terms))
    found = server.finish(*[server.start(registry.push(name)) for name in ("a:1", "a:2", "b:1")])
    assert all(image.entrypoint for image in found)
    assert len(provider.runs) == runs
    advance(12 * 3600)
    server.inspect(registry.push("a:3"))
    assert len(provider.runs) == runs + 1


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo hunter2; echo hunter2 >&2; exit 3", "it exited with 3"),
        ("echo hunter2", "it did not print a JSON object"),
        ("echo '{}'", "it did not print a CredentialProviderResponse"),
        (f"""echo '{{"apiVersion": "{VERSION}", "kind": "CredentialProviderResponse"}}'""", "its cacheKeyType"),
        ("yes hunter2", "it printed too much"),
    ],
)
def test_a_provider_that_fails_gives_no_credentials(server, provider, registry, capfd, script, cause):
    provider.does(script)
    message, log = str(server.denial(registry.push())), capfd.readouterr().err
    assert f"tried anonymous access; skipped credential provider cloud-login ({cause}" in message
    assert cause in log
    assert "hunter2" not in message + log


def test_a_provider_that_hangs_is_passed_over_and_ended_with_its_children(
    server, provider, registry, advance, tmp_path
):
    registry.login, child = None, tmp_path / "child"
    provider.does(f"sleep 100 & echo $! >{child}; wait")
    task = server.start(registry.push())
    server.run_until(lambda: child.exists() and child.read_text())
    advance(20)
    assert server.finish(task)[0].entrypoint
    server.run(server.inspector.close())

    def ended():
        try:
            return ") Z " in Path(f"/proc/{child.read_text().strip()}/stat").read_text()
        except OSError:
            return True

    until(ended)


@pytest.fixture
def helper(tmp_path, monkeypatch, registry):
    registry.login = ("me", "hunter2")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    program = Program(tmp_path / "docker-credential-test")
    program.prints({"Username": "me", "Secret": "hunter2"})
    return program


def docker_config(folder, **config):
    (folder / "config.json").write_text(json.dumps(config))


def test_only_preview_uses_the_users_docker_config(new_client, registry, tmp_path):
    registry.login = ("me", "pw")
    docker_config(tmp_path, auths={f"https://{registry.host}": {"auth": base64.b64encode(b"me:pw").decode()}})
    assert new_client().inspect(registry.push()).entrypoint
    server = new_client(as_user=False, registries={registry.host: {"allowAddresses": ["127.0.0.1"]}})
    assert server.denial(registry.push()).reason == "image_not_authorised"


@pytest.mark.parametrize("for_all", [False, True])
def test_a_credential_helper_is_asked_once(client, registry, helper, tmp_path, for_all):
    config = {"credsStore": "test"} if for_all else {"credsStore": "absent", "credHelpers": {registry.host: "test"}}
    docker_config(tmp_path, auths={registry.host: {}}, **config)
    assert client.inspect(registry.push("a:1")).entrypoint == client.inspect(registry.push("b:1")).entrypoint
    assert [run[:2] for run in helper.runs] == [[registry.host, "get"]]


def test_a_helper_knows_docker_hub_by_its_old_url(helper, tmp_path):
    docker_config(tmp_path, credsStore="test")
    [credential] = asyncio.run(DockerConfig().credentials("docker.io/library/python"))
    assert (credential.basic, helper.runs[0][0]) == (basic("me", "hunter2"), "https://index.docker.io/v1/")


@pytest.mark.parametrize("stored_in", ["file", "helper"])
def test_an_identity_token_is_exchanged_for_an_access_token(client, registry, helper, tmp_path, stored_in):
    helper.prints({"Username": "<token>", "Secret": "refresh"})
    configs = {"file": {"auths": {registry.host: {"identitytoken": "refresh"}}}, "helper": {"credsStore": "test"}}
    docker_config(tmp_path, **configs[stored_in])
    registry.realm = f"{registry.url}/token"
    granted = Reply(body=json.dumps({"access_token": registry.issue_token()}).encode())
    registry.intercept = lambda request: request.method == "POST" and granted
    assert client.inspect(registry.push()).entrypoint
    fields = registry.requests[1].fields
    assert (fields["grant_type"], fields["refresh_token"]) == (["refresh_token"], ["refresh"])


@pytest.mark.parametrize(
    ("config", "cause"),
    [('{"credsStore": "absent"}', "docker-credential-absent gave no login"), ("{hunter2", "cannot be read as a JSON")],
)
def test_a_broken_docker_config_is_named_and_blocks_no_public_image(client, registry, tmp_path, config, cause):
    (tmp_path / "config.json").write_text(config)
    assert client.inspect(registry.push("public:1")).entrypoint
    registry.login = ("me", "pw")
    assert cause in str(client.denial(registry.push("private:1")))
