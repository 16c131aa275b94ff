import json

import pytest

from tests.support.registry import Reply, basic, pull_secret
from webhook.admission.registry import repository


@pytest.fixture
def secret(registry):
    registry.login, registry.realm = ("me", "pw"), f"{registry.url}/token"
    return pull_secret("regcred", {registry.host: registry.login})


def token_requests(registry):
    return [request for request in registry.requests if request.path == "/token"]


def token_reply(**fields):
    return Reply(body=json.dumps(fields).encode())


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ('Bearer realm="https://a/t",service="s"', {"bearer": {"realm": "https://a/t", "service": "s"}}),
        ("BEARER Realm = https://a/t?x=1 , service=s", {"bearer": {"realm": "https://a/t?x=1", "service": "s"}}),
        (r'Bearer scope="a:pull,push",error="a \"b\""', {"bearer": {"scope": "a:pull,push", "error": 'a "b"'}}),
        ('Basic realm="a, Bearer", Bearer realm="b"', {"basic": {"realm": "a, Bearer"}, "bearer": {"realm": "b"}}),
        ("Basic", {"basic": {}}),
        ("", {}),
    ],
)
def test_challenges_are_read_in_every_spelling(header, expected):
    assert repository.parse_challenges(header) == expected


def test_a_token_is_asked_for_once_and_only_to_pull(client, registry, secret):
    client.inspect(registry.push("team/fit:1"), secret)
    [request] = token_requests(registry)
    assert request.fields == {"service": ["test"], "scope": ["repository:team/fit:pull"]}
    assert request.headers["Authorization"] == basic("me", "pw")


def test_the_repository_that_a_challenge_names_is_asked_for_too_but_never_a_push():
    challenge = {"scope": "repository:fit:pull,push repository:proxy/fit:pull,push registry:catalog:*"}
    assert repository.scopes(challenge, "fit") == ["repository:fit:pull", "repository:proxy/fit:pull"]


def test_a_public_image_gets_an_anonymous_token_from_a_realm_elsewhere(client, registry, new_registry):
    service = new_registry()
    registry.tokens = service.tokens
    challenge = Reply(401, headers={"WWW-Authenticate": f'Bearer realm="{service.url}/token?account=a%2Bb"'})
    registry.intercept = lambda request: "Authorization" not in request.headers and challenge
    assert client.inspect(registry.push()).entrypoint
    [request] = service.requests
    assert request.fields == {"account": ["a+b"], "scope": ["repository:fit:pull"]}
    assert "Authorization" not in request.headers


def test_access_token_is_as_good_as_token(client, registry, secret):
    registry.intercept = lambda request: request.path == "/token" and token_reply(access_token=registry.issue_token())
    assert client.inspect(registry.push(), secret).entrypoint


def test_a_service_that_takes_only_a_post_gets_the_password_grant(client, registry, secret):
    def oauth(request):
        if request.path == "/token":
            return token_reply(access_token=registry.issue_token()) if request.method == "POST" else Reply(405)
        return None

    registry.intercept = oauth
    client.inspect(registry.push(), secret)
    fields = token_requests(registry)[-1].fields
    assert [fields[name] for name in ("grant_type", "username", "password")] == [["password"], ["me"], ["pw"]]


def test_a_posted_login_is_not_sent_on_to_another_host(client, registry, secret, new_registry):
    other = new_registry()
    replies = {"GET": Reply(405), "POST": Reply(307, headers={"Location": f"{other.url}/token"})}
    registry.intercept = lambda request: request.path == "/token" and replies[request.method]
    assert client.denial(registry.push(), secret).reason == "registry_bad_reply"
    assert other.requests == []


def test_a_token_serves_later_look_ups_until_it_expires(client, registry, secret, advance):
    client.inspect(registry.push("fit:1"), secret)
    client.inspect(registry.push("fit:2"), secret)
    assert len(token_requests(registry)) == 1
    advance(60)
    client.inspect(registry.push("fit:3"), secret)
    assert len(token_requests(registry)) == 2


def test_a_token_is_not_lent_to_another_namespace_or_login(client, registry, secret):
    client.inspect(registry.push(), secret)
    client.inspect(registry.push(), secret, namespace="other")
    assert len(token_requests(registry)) == 2
    assert client.denial(registry.push()).reason == "image_not_authorised"


def test_a_revoked_token_starts_the_login_afresh_whatever_realm_it_draws(client, registry, secret):
    client.inspect(registry.push("fit:1"), secret)
    revoked = f"Bearer {registry.tokens.pop()}"
    decoy = Reply(401, headers={"WWW-Authenticate": f'Bearer realm="{registry.url}/decoy"'})
    registry.intercept = lambda request: request.headers.get("Authorization") == revoked and decoy
    assert client.inspect(registry.push("fit:2"), secret).entrypoint
    assert "/decoy" not in [request.path for request in registry.requests]


def test_a_token_that_grants_nothing_is_a_denial_and_not_a_loop(client, registry, secret):
    registry.intercept = lambda request: request.path == "/token" and token_reply(token="worthless")
    assert client.denial(registry.push(), secret).reason == "image_not_authorised"
    assert len(registry.requests) == 3


@pytest.mark.parametrize("reply", [token_reply(), token_reply(token="a\r\nX: y"), Reply(body=b"<html>"), Reply(418)])
def test_a_token_service_that_talks_nonsense_is_named(client, registry, secret, reply):
    registry.intercept = lambda request: request.path == "/token" and reply
    denial = client.denial(registry.push(), secret)
    assert denial.reason == "registry_bad_reply"
    assert "token" in str(denial)


@pytest.mark.parametrize("realm", ["file:///etc/passwd", "https://", "https://[", "https://localhost:x/"])
def test_a_realm_must_be_a_url(client, registry, secret, realm):
    registry.realm = realm
    assert "token realm that is no HTTP URL" in str(client.denial(registry.push(), secret))


def test_a_password_does_not_go_to_a_plain_http_realm(client, registry, secret, new_registry):
    plain = new_registry(https=False)
    registry.realm = f"{plain.url}/token"
    assert client.denial(registry.push(), secret).reason == "registry_not_https"
    assert plain.requests == []
