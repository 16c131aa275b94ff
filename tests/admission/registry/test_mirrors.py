import pytest

from tests.support.registry import Reply, basic, pull_secret


@pytest.fixture
def mirror(new_registry):
    return new_registry()


@pytest.fixture
def mirrored(new_client, registry, mirror):
    return new_client(registries={registry.host: {"mirrors": [mirror.host]}})


def test_a_short_name_is_read_from_the_mirror_of_docker_hub(new_client, mirror):
    mirror.push("hub/library/python:latest", ["python3"])
    client = new_client(registries={"docker.io": {"mirrors": [f"{mirror.host}/hub"], "fallback": False}})
    assert client.inspect("python").entrypoint == ("python3",)
    assert mirror.requests[0].target == "/v2/hub/library/python/manifests/latest?ns=docker.io"


def test_the_registry_is_not_asked_for_what_its_mirror_has(mirrored, registry, mirror):
    mirror.push(entrypoint=["mirrored"])
    assert mirrored.inspect(registry.push()).entrypoint == ("mirrored",)
    assert registry.requests == []


@pytest.mark.parametrize(
    "reply", [Reply(404), Reply(401), Reply(body=b"<html>"), Reply(503, headers={"Retry-After": 20})]
)
def test_a_mirror_that_fails_is_passed_over(mirrored, registry, mirror, reply):
    mirror.intercept = lambda request: reply
    assert mirrored.inspect(registry.push()).entrypoint == ("python", "fit.py")


def test_a_mirror_that_stalls_leaves_time_for_the_registry(mirrored, registry, mirror, advance):
    mirror.intercept = lambda request: mirror.released.wait() and None
    task = mirrored.start(registry.push(), seconds=16)
    mirrored.run_until(lambda: mirror.requests)
    advance(8)
    assert mirrored.finish(task)[0].entrypoint


def test_without_fallback_only_the_mirrors_are_asked_and_each_is_named(new_client, registry, mirror, closed_port):
    client = new_client(registries={registry.host: {"mirrors": [closed_port, mirror.host], "fallback": False}})
    message = str(client.denial(registry.push()))
    assert f"not found at {mirror.host}" in message
    assert f"at a mirror: {closed_port} cannot be reached" in message
    assert registry.requests == []


def test_a_mirror_gets_its_own_login_and_never_the_registrys(mirrored, registry, mirror):
    registry.login, mirror.login = ("upstream", "pw"), ("mirror", "pw")
    image, secret = registry.push(), pull_secret("regcred", {registry.host: registry.login})
    mirror.push(entrypoint=["mirrored"])
    assert mirrored.inspect(image, secret).entrypoint == ("python", "fit.py")
    assert mirrored.inspect(image, secret, pull_secret("m", {mirror.host: mirror.login})).entrypoint == ("mirrored",)
    assert {request.headers.get("Authorization") for request in mirror.requests} == {None, basic(*mirror.login)}


def test_an_image_in_the_table_needs_no_registry(new_client, registry):
    name, digest = f"{registry.host}/fit", "sha256:" + "0" * 64
    table = {
        name: {"entrypoint": ["any"], "user": 1000},
        f"{name}:latest": {"cmd": ["latest"]},
        f"{name}:2": {"cmd": ["two"]},
        f"{name}@{digest}": {"cmd": ["pinned"]},
    }
    client = new_client(images=table)
    suffixes = [":1", "", ":2", f":2@{digest}", f":2@{digest[:-1]}1"]
    found = [client.inspect(name + suffix) for suffix in suffixes]
    assert [each.entrypoint + each.cmd for each in found] == [("any",), ("latest",), ("two",), ("pinned",), ("two",)]
    assert (found[0].user, found[0].digest) == ("1000", None)
    assert registry.requests == []
