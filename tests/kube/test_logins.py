"""Naming the cluster, and logging in to it. tests/cluster/test_kubeconfig.py compares the choices with kubectl's."""

import contextlib
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from tests.outcomes.controller.trials import controller
from tests.support import logins
from tests.support.cli import TRIALHOOK, environment, trialhook
from tests.support.logins import config, failure_of, write
from tests.support.server import serve
from tests.support.waiting import until
from webhook.cli import disable, doctor, enable, install, results, uninstall

SECRET = "hunter2"
PAST = "2020-01-01T00:00:00Z"


@pytest.fixture
def cluster(tmp_path):
    with logins.cluster(tmp_path / "cluster") as server:
        yield server


@pytest.fixture
def plugin(tmp_path):
    return logins.Plugin(tmp_path / "bin")


@pytest.fixture
def kubeconfig(tmp_path, cluster):
    """Writes the kubeconfig, for a user and with changes to its cluster."""
    return lambda user, **changes: write(tmp_path / "config", config("staging", cluster.entry | changes, user))


def has_called_with(cluster, token):
    return any(call.authorization == f"Bearer {token}" for call in cluster.calls)


def accept_only(cluster, token):
    cluster.accepts = lambda call: call.authorization == f"Bearer {token}"


@pytest.mark.parametrize(
    ("module", "arguments"),
    [(install, ["--image=mine:1"]), (uninstall, []), (enable, ["ml"]), (disable, ["ml"]), (doctor, [])],
    ids=["install", "uninstall", "enable", "disable", "doctor"],
)
def test_the_cluster_is_named_before_it_is_asked_anything(cluster, kubeconfig, plugin, module, arguments):
    plugin.does("exit 1")
    result = CliRunner().invoke(module.command, [*arguments, f"--kubeconfig={kubeconfig(plugin.user())}"])
    assert (result.output, cluster.calls) == (f"context   staging, at {cluster.url}\n", [])


def test_a_variable_that_kubectl_ignores_is_named_and_a_failing_plugin_speaks_for_itself(cluster, kubeconfig, plugin):
    plugin.does(f"echo {SECRET}; echo 'your session has ended; run sso login' >&2; exit 3")
    variables = {"KUBECONFIG": kubeconfig(plugin.user(args=[SECRET])), "TRIALHOOK_CONTEXT": "staging"}
    result = trialhook("uninstall", env=variables)
    named, said, error = result.stderr.splitlines()
    assert named == f"context   staging, at {cluster.url}, chosen by TRIALHOOK_CONTEXT"
    assert said == "your session has ended; run sso login"
    assert f"the login plugin {plugin.path} of the kubeconfig's user 'staging' exited with 3" in error
    assert (result.returncode, result.stdout, cluster.calls, SECRET in error) == (1, "", [], False)


@pytest.mark.parametrize(
    ("fields", "answer", "message"),
    [
        ({"command": "./absent", "installHint": "Get it from\nthe wiki."}, {}, "exec.command\nGet it from\nthe wiki."),
        ({"command": "./config"}, {}, "cannot be run (Permission denied)"),
        ({"apiVersion": f"{logins.V1}alpha1"}, {}, "exec needs a command, and the apiVersion"),
        ({"apiVersion": f"{logins.V1}beta1"}, {"token": SECRET}, f"answered in {logins.V1};"),
        ({}, f"echo {SECRET}", "it is not JSON"),
        ({}, {}, "neither a token nor a certificate"),
        ({}, {"clientKeyData": SECRET}, "neither a token nor a certificate"),
        ({}, {"clientKeyData": SECRET, "clientCertificateData": SECRET}, "cannot be loaded"),
        ({}, {"token": SECRET, "expirationTimestamp": SECRET}, "status.expirationTimestamp"),
        ({}, {"token": f"{SECRET}\nmore"}, "has a line break"),
    ],
)
def test_a_plugin_that_gives_no_credential_is_explained(cluster, kubeconfig, plugin, fields, answer, message):
    if isinstance(answer, str):
        plugin.does(answer)
    else:
        plugin.gives(**answer)
    failure = failure_of(results.command, "--kubeconfig", kubeconfig(plugin.user(**fields)))
    assert (message in failure, SECRET in failure, cluster.calls) == (True, False, []), failure


@pytest.mark.parametrize(
    ("user", "changes", "message"),
    [
        ({"token": [SECRET]}, {}, "users[0].user.token"),
        ({"tokenFile": "absent"}, {}, "tokenFile: "),
        ({"client-certificate": "absent"}, {}, "client-certificate: "),
        ({"client-certificate-data": SECRET, "client-key-data": SECRET}, {}, "cannot be loaded"),
        ({"client-certificate": "config", "client-key": "config", "token": SECRET}, {}, "cannot be loaded"),
        ({"as": "ada\n"}, {}, "has a line break"),
        ({"auth-provider": {"name": "oidc"}}, {}, "has no id-token"),
        ({}, {"certificate-authority": "absent"}, "certificate-authority: "),
        ({}, {"insecure-skip-tls-verify": True}, "contradicts"),
        ({}, {"server": ""}, "server must be a URL"),
        ({}, {"server": f"https://ada:{SECRET}@127.0.0.1"}, "without a login"),
        ({}, {"proxy-url": f"socks5://ada:{SECRET}@127.0.0.1"}, "proxy-url"),
    ],
)
def test_a_faulty_field_is_named_but_not_quoted(cluster, kubeconfig, user, changes, message):
    failure = failure_of(results.command, "--kubeconfig", kubeconfig(user, **changes))
    assert (message in failure, SECRET in failure, cluster.calls) == (True, False, []), failure


def test_a_context_whose_user_is_missing_is_not_taken_for_anonymous(cluster, tmp_path):
    path = write(tmp_path / "config", config("staging", cluster.entry, {}) | {"users": []})
    assert "has no user 'staging'" in failure_of(results.command, "--kubeconfig", path)


def test_a_netrc_file_has_no_say(cluster, kubeconfig, tmp_path, monkeypatch):
    monkeypatch.setenv("NETRC", str(write(tmp_path / "netrc", "default login ada password other\n")))
    assert failure_of(results.command, "--kubeconfig", kubeconfig({"token": "mine"})) is None
    assert {call.authorization for call in cluster.calls} == {"Bearer mine"}


@pytest.mark.parametrize("source", ["proxy-url", "https_proxy"])
def test_a_proxy_is_used_and_its_password_is_not_shown(kubeconfig, tmp_path, monkeypatch, source):
    with logins.cluster(tmp_path / "proxy", "http") as proxy:  # which answers a CONNECT with 501
        url = proxy.url.replace("//", f"//ada:{SECRET}@")
        monkeypatch.setenv("no_proxy", "other.test")
        monkeypatch.setenv("https_proxy", url if source == "https_proxy" else "")
        path = kubeconfig(
            {"token": SECRET}, server="https://api.test:6443", **({source: url} if source == "proxy-url" else {})
        )
        failure = failure_of(results.command, "--kubeconfig", path)
    assert ("501" in failure, SECRET in failure) == (True, False), failure


def test_a_server_on_loopback_is_not_reached_through_the_proxy(kubeconfig, tmp_path, monkeypatch):
    with logins.cluster(tmp_path / "proxy", "http") as proxy:
        for name, value in (("HTTPS_PROXY", proxy.url), ("NO_PROXY", "other.test")):
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.lower(), value)
        assert failure_of(results.command, "--kubeconfig", kubeconfig({"token": "mine"})) is None


def test_a_token_that_is_still_refused_is_renewed_only_once(cluster, kubeconfig, plugin):
    plugin.gives_in_turn(f"{SECRET}-first", f"{SECRET}-later")
    accept_only(cluster, "another")
    failure = failure_of(results.command, "--kubeconfig", kubeconfig(plugin.user()))
    assert ("does not accept the credentials" in failure, SECRET in failure) == (True, False), failure
    assert (len(plugin.runs()), len(cluster.refused)) == (2, 2)


@pytest.mark.parametrize("has_expired", [True, False])
def test_a_token_is_kept_until_it_expires(cluster, kubeconfig, plugin, has_expired):
    expiry = PAST if has_expired else (datetime.now(UTC) + timedelta(minutes=4)).isoformat()
    plugin.gives(token="t", expirationTimestamp=expiry)
    assert failure_of(results.command, "--kubeconfig", kubeconfig(plugin.user())) is None
    assert len(plugin.runs()) == 1 + has_expired * len(cluster.calls)


@pytest.mark.parametrize("source", ["tokenFile", "oidc"])
def test_a_saved_token_is_read_again_after_a_refusal(cluster, kubeconfig, tmp_path, source):
    def save(token):
        oidc = {"auth-provider": {"name": "oidc", "config": {"id-token": token}}}
        return kubeconfig(oidc if source == "oidc" else {"tokenFile": str(write(tmp_path / "token", token))})

    cluster.accepts = lambda call: save("new") and call.authorization == "Bearer new"
    assert failure_of(results.command, "--kubeconfig", save("old")) is None
    assert [call.authorization for call in cluster.refused] == ["Bearer old"]


@contextlib.contextmanager
def watching(kubeconfig, log):
    command = [TRIALHOOK, "results", "--watch", f"--kubeconfig={kubeconfig}"]
    with log.open("w") as file, subprocess.Popen(command, env=environment(), stderr=file) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_watch_outlasts_a_failed_login_and_takes_a_new_certificate(cluster, kubeconfig, plugin, tmp_path):
    old, new = (cluster.issue(tmp_path / name) for name in ("old", "new"))
    log = tmp_path / "log"
    plugin.gives(tmp_path / "old")
    with watching(kubeconfig(plugin.user()), log) as watch:
        until(lambda: "No trials" in log.read_text())
        plugin.does("echo the VPN is down >&2; exit 1")
        cluster.accepts = lambda call: call.certificate == new
        until(lambda: "trying again" in log.read_text())
        plugin.gives(tmp_path / "new")
        until(lambda: cluster.calls[-1].certificate == new)
        assert (watch.poll(), cluster.calls[0].certificate) == (None, old)
    assert "the VPN is down" in log.read_text()


@pytest.mark.parametrize("command", ["serve", "controller"])
def test_a_server_renews_its_token_once_for_all_its_watches(cluster, kubeconfig, plugin, tmp_path, command):
    plugin.gives(token="old")
    path = kubeconfig(plugin.user())
    with serve(tmp_path, "--kubeconfig", path) if command == "serve" else controller(path):
        until(lambda: has_called_with(cluster, "old"))
        plugin.gives(token="new")
        accept_only(cluster, "new")
        until(lambda: sum(call.authorization == "Bearer new" for call in cluster.calls) > 30)
    assert len(plugin.runs()) == 2
