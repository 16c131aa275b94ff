import base64
import json

import pytest

from tests.support.registry import Reply, basic, pull_secret
from webhook.admission.registry import PullSecret, keyring


def raw_secret(data, kind="dockerconfigjson"):
    encoded = base64.b64encode(data if isinstance(data, bytes) else json.dumps(data).encode()).decode()
    return {"metadata": {"name": "raw"}, "type": f"kubernetes.io/{kind}", "data": {f".{kind}": encoded}}


def users_for(repository, *secrets):
    found, _ = keyring.from_secrets([PullSecret("s", secret) for secret in secrets], repository)
    return [credential.username for credential in found]


def logins_seen(registry):
    return list(dict.fromkeys(filter(None, (each.headers.get("Authorization") for each in registry.requests))))


@pytest.mark.parametrize(
    ("key", "repository", "matches"),
    [
        ("https://r.io", "r.io/a", True),
        ("http://r.io/v1/", "r.io/a", True),
        ("r.io/v2/team", "r.io/team/a", True),
        ("r.io/team", "r.io/teammate/a", True),
        ("r.io/team/", "r.io/teammate/a", False),
        ("r.io/team", "r.io/other/a", False),
        ("r.io/v2", "r.io/a", False),
        ("r.io:443", "r.io/a", False),
        ("r.io", "r.io:5000/a", False),
        ("r.io", "r.io.evil.example/a", False),
        ("r.io", "eu.r.io/a", False),
        ("*.r.io", "eu.r.io/a", True),
        ("*.r.io", "a.eu.r.io/a", False),
        ("*.r.io", "r.io/a", False),
        ("*-docker.pkg.dev", "us-docker.pkg.dev/a", True),
        ("a*b*c.io", "a-b-c.io/a", True),
        ("a*x*c.io", "a-b-c.io/a", False),
        ("ab*ba.io", "aba.io/a", False),
        ("[fd00::1]:5000", "[fd00::1]:5000/a", True),
        ("[fd00::1]", "[fd00::1]:5000/a", False),
        ("docker.io", "docker.io/library/a", True),
        ("https://index.docker.io/v1/", "docker.io/library/a", True),
        ("https://index.docker.io/v1/", "r.io/a", False),
        ("registry-1.docker.io", "docker.io/library/a", False),
    ],
)
def test_a_key_matches_as_it_does_for_the_kubelet(key, repository, matches):
    assert users_for(repository, pull_secret("s", {key: ("me", "pw")})) == ["me"] * matches


def test_the_longest_key_comes_first_and_then_the_first_secret():
    first = pull_secret("a", {"r.io": ("host-a", "pw"), "*.io": ("glob", "pw")})
    second = pull_secret("b", {"r.io": ("host-b", "pw"), "r.io/team": ("path", "pw")})
    assert users_for("r.io/team/fit", first, second) == ["path", "host-a", "host-b", "glob"]


def test_the_old_key_of_docker_hub_counts_only_when_nothing_else_matches():
    secrets = pull_secret("a", {"index.docker.io": ("old", "pw")}), pull_secret("b", {"docker.io": ("new", "pw")})
    assert users_for("docker.io/library/python", *secrets) == ["new"]


@pytest.mark.parametrize(
    "secret_for",
    [
        lambda host: raw_secret({host: {"username": "robot$ml", "password": "p:wé"}}, "dockercfg"),
        lambda host: raw_secret({"auths": {host: {"Username": "robot$ml", "Password": "p:wé"}, "junk": 1}}),
        lambda host: raw_secret({"auths": {host: {"auth": "cm9ib3QkbWw6cDp3w6k", "username": "x", "password": "y"}}}),
        lambda host: {
            "metadata": {"name": "in-a-file"},
            "type": "kubernetes.io/dockerconfigjson",
            "stringData": {".dockerconfigjson": json.dumps({"auths": {host: {"auth": "cm9ib3QkbWw6cDp3w6k="}}})},
        },
    ],
)
def test_every_form_of_pull_secret_logs_in(client, registry, secret_for):
    registry.login = ("robot$ml", "p:wé")
    assert client.inspect(registry.push(), secret_for(registry.host)).entrypoint == ("python", "fit.py")


def test_each_candidate_is_tried_in_turn_past_a_missing_secret(client, registry):
    registry.login = ("right", "pw")
    secrets = [pull_secret(user, {registry.host: (user, "pw")}) for user in ("wrong", "right", "spare")]
    client.inspect(registry.push(), PullSecret("gone", None, "not found"), *secrets)
    assert logins_seen(registry) == [basic("wrong", "pw"), basic("right", "pw")]


@pytest.mark.parametrize("status", [403, 404, 429, 500])
def test_the_next_candidate_is_tried_after_any_error(client, registry, status):
    registry.login = ("right", "pw")
    refusal = Reply(status, headers={"Retry-After": 3600})
    registry.intercept = lambda request: request.headers.get("Authorization") == basic("first", "pw") and refusal
    secrets = [pull_secret(user, {registry.host: (user, "pw")}) for user in ("first", "right")]
    assert client.inspect(registry.push(), *secrets).entrypoint


def test_anonymous_access_is_tried_only_when_no_secret_matches(client, registry):
    registry.realm = f"{registry.url}/token"
    registry.intercept = lambda request: request.headers.get("Authorization", "").startswith("Basic") and Reply(401)
    image = registry.push()
    assert client.inspect(image, pull_secret("other", {"r.io": ("me", "pw")})).entrypoint
    assert client.denial(image, pull_secret("expired", {registry.host: ("me", "pw")})).reason == "image_not_authorised"


def test_the_denial_names_every_secret_and_holds_none(client, registry):
    registry.login = ("right", "pw")
    denial = client.denial(
        registry.push(),
        pull_secret("expired", {registry.host: ("someone", "hunter2")}),
        PullSecret("gone", None, "not found"),
        pull_secret("elsewhere", {"r.io": ("someone", "hunter2")}),
        {"metadata": {"name": "opaque"}, "type": "Opaque", "data": {}},
        raw_secret(b'{"auths": hunter2'),
    )
    assert str(denial) == (
        f"spec.containers[0].image: image '{registry.host}/fit:1': not authorised by {registry.host} (HTTP 401); "
        'tried Secret "expired"; skipped Secret "gone" (not found); '
        f'skipped Secret "elsewhere" (it has no usable entry for {registry.host}/fit); '
        'skipped Secret "opaque" (its type is not kubernetes.io/dockerconfigjson or kubernetes.io/dockercfg); '
        'skipped Secret "raw" (its .dockerconfigjson is not a Docker config). '
        "Check the name, and put a Secret that can pull it in imagePullSecrets. "
        "Or set `command` on the container, so that no look-up is needed."
    )
    assert logins_seen(registry) == [basic("someone", "hunter2")]


def test_a_secret_cannot_name_a_helper_or_an_identity_token(client, registry):
    registry.login, registry.realm = ("me", "pw"), f"{registry.url}/token"
    secret = raw_secret({"auths": {registry.host: {"identitytoken": "t"}}, "credsStore": "pass"})
    assert "docker-credential" not in str(client.denial(registry.push(), secret))
    assert {request.method for request in registry.requests} == {"GET"}
