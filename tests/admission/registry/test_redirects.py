import pytest

from tests.support.registry import Reply, basic, pull_secret

SIGNED = "/b%2Fucket//a%7Eb%20c?X-Sig=a%2Fb%2bc%3D&Expires=1&list=a,b;c&empty=&Policy=~x_%7e"


def redirect_blobs(registry, location, status=307):
    registry.intercept = lambda request: "/blobs/" in request.path and Reply(status, headers={"Location": location})


def serve_config(storage, registry):
    """Answer any request with the config that `registry` holds."""
    config = next(data for data, _ in registry.documents.values() if b"Entrypoint" in data)
    storage.intercept = lambda request: Reply(body=config)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_signed_url_arrives_as_written_and_without_the_login(client, registry, new_registry, status):
    storage, image = new_registry(), registry.push()
    registry.login = ("me", "pw")
    redirect_blobs(registry, storage.url + SIGNED, status)
    serve_config(storage, registry)
    assert client.inspect(image, pull_secret("regcred", {registry.host: registry.login})).entrypoint
    [request] = storage.requests
    assert request.target == SIGNED
    assert "Authorization" not in request.headers


def test_a_relative_redirect_keeps_the_login(client, registry):
    registry.login = ("me", "pw")
    registry.intercept = lambda request: (
        "/old/" in request.path and Reply(302, headers={"Location": request.path.replace("/old/", "/fit/")})
    )
    registry.push()
    assert client.inspect(f"{registry.host}/old:1", pull_secret("regcred", {registry.host: registry.login})).entrypoint
    assert registry.requests[-1].headers["Authorization"] == basic("me", "pw")


@pytest.mark.parametrize("wants", ["token", "password"])
def test_a_host_behind_a_redirect_may_have_an_anonymous_token_but_no_password(client, registry, new_registry, wants):
    backend = new_registry()
    backend.push()
    backend.realm, backend.login = (f"{backend.url}/token", None) if wants == "token" else (None, ("me", "pw"))
    registry.intercept = lambda request: Reply(307, headers={"Location": backend.url + request.path})
    [outcome] = client.finish(client.start(f"{registry.host}/fit:1", pull_secret("s", {registry.host: ("me", "pw")})))
    assert getattr(outcome, "reason", "read") == {"token": "read", "password": "image_not_authorised"}[wants]
    assert basic("me", "pw") not in [request.headers.get("Authorization") for request in backend.requests]


def test_a_denial_holds_no_part_of_a_signed_url_or_a_reply(client, registry, new_registry):
    storage = new_registry()
    redirect_blobs(registry, f"https://user:hunter2@{storage.host}/hunter2?signature=hunter2")
    storage.intercept = lambda request: Reply(403, b"hunter2")
    message = str(client.denial(registry.push()))
    assert f"not authorised by {storage.host} (HTTP 403)" in message
    assert "hunter2" not in message
    assert "Authorization" not in storage.requests[0].headers


def test_a_redirect_to_plain_http_needs_that_host_to_be_listed(new_client, registry, new_registry):
    storage, image = new_registry(https=False), registry.push()
    redirect_blobs(registry, f"{storage.url}/config")
    serve_config(storage, registry)
    assert new_client().denial(image).reason == "registry_not_https"
    assert storage.requests == []
    assert new_client(registries={storage.host: {"plainHTTP": True}}).inspect(image).entrypoint


@pytest.mark.parametrize(
    ("location", "cause"),
    [("/v2/fit/blobs/again", "more than 10 times"), ("", "no HTTP URL"), ("ftp://localhost/a", "no HTTP URL")],
)
def test_a_redirect_that_leads_nowhere_is_a_denial(client, registry, location, cause):
    redirect_blobs(registry, location)
    assert cause in str(client.denial(registry.push()))
