import gzip
import itertools
import time
from email.utils import formatdate

import pytest

from tests.support.registry import Reply
from webhook.admission.registry import faults, transport


def fail_first(registry, *replies):
    pending = list(replies)
    registry.intercept = lambda request: pending and pending.pop(0)


def test_every_reason_has_a_fix_of_its_own():
    assert len({faults.LookupFault(reason, "").fix for reason in faults.FaultReason}) == len(faults.FaultReason)


@pytest.mark.parametrize(
    ("needs", "way_out"),
    [
        (["command"], "Or set `command` on the container, so"),
        (["user"], "Or set `securityContext.runAsUser`, so"),
        (["digest", "command"], "Or set `command` on the container and name the image by its digest"),
    ],
)
def test_a_denial_gives_the_way_out_of_each_need(client, registry, needs, way_out):
    denial = client.denial(f"{registry.host}/absent:1", needs=needs)
    assert denial.reason == "image_not_found"
    assert way_out in str(denial)


def test_passing_errors_are_retried(client, registry):
    fail_first(registry, Reply(429), Reply(503), Reply(200, b"{", {"Content-Length": 9, "Connection": "close"}))
    assert client.inspect(registry.push()).entrypoint
    assert len(registry.requests) == 5


def test_a_retry_waits_as_long_as_the_registry_asks(client, registry, advance):
    fail_first(registry, Reply(429, headers={"Retry-After": 5}))
    asked = time.monotonic()
    task = client.start(registry.push())
    client.run_until(lambda: registry.requests)
    client.run_until(lambda: advance(0.2) or len(registry.requests) > 1)
    assert time.monotonic() - asked >= 5
    assert client.finish(task)[0].entrypoint


def test_retry_after_is_a_number_or_a_date():
    assert transport.retry_after(formatdate(time.time() + 3600, usegmt=True)) == pytest.approx(3600, abs=100)
    assert [transport.retry_after(each) for each in ("7", "", "soon", "-1", "nan", "²")] == [7, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(("status", "reason"), [(429, "registry_rate_limited"), (502, "registry_unavailable")])
def test_a_wait_that_would_pass_the_deadline_is_a_denial_at_once(client, registry, status, reason):
    registry.intercept = lambda request: Reply(status, headers={"Retry-After": 3600})
    assert client.denial(registry.push()).reason == reason
    assert len(registry.requests) == 1


def test_a_lasting_error_ends_as_itself_and_not_as_a_timeout(client, registry, advance):
    registry.intercept = lambda request: Reply(500)
    task = client.start(registry.push(), seconds=8)
    client.run_until(lambda: len(registry.requests) > 1)
    advance(8)
    assert "unavailable (HTTP 500)" in str(client.finish(task)[0])


def test_a_registry_that_stalls_is_given_up_at_the_deadline(client, registry):
    registry.intercept = lambda request: registry.released.wait() and None
    assert client.denial(registry.push(), seconds=0.1).reason == "registry_timeout"


def test_a_reply_that_never_ends_is_told_from_no_reply(client, registry, advance):
    drops, turns = [], itertools.count()

    def drip():
        while not registry.released.wait(0.01):
            yield b" "
            drops.append(1)

    registry.intercept = lambda request: Reply(body=drip())
    task = client.start(registry.push(), seconds=8)
    client.run_until(lambda: drops and next(turns) > 10)  # the loop has had its turns to read them
    advance(8)
    assert client.finish(task)[0].reason == "registry_reply_endless"


@pytest.mark.parametrize("resource", ["/manifests/", "/blobs/", "/token"])
@pytest.mark.parametrize(
    "reply",
    [
        Reply(body=itertools.repeat(b" " * 65536)),
        Reply(headers={"Content-Length": 1 << 40}),
        Reply(body=gzip.compress(b" " * (8 << 20)), headers={"Content-Encoding": "gzip"}),
    ],
)
def test_a_reply_that_is_too_large_is_cut_off(client, registry, resource, reply):
    registry.realm = f"{registry.url}/token"
    registry.intercept = lambda request: resource in request.path and reply
    assert client.denial(registry.push()).reason == "registry_reply_too_large"


def test_a_reply_at_the_limit_is_read(client, registry):
    image = registry.push()
    manifest = registry.documents["fit:1"][0].rjust(transport.MAX_REPLY_BYTES)
    registry.intercept = lambda request: "/manifests/" in request.path and Reply(body=manifest)
    assert client.inspect(image).entrypoint


def test_a_command_that_no_pod_could_hold_is_denied(client, registry):
    assert "its command is too large" in str(client.denial(registry.push(cmd=["x" * 300_000])))


@pytest.mark.parametrize("position", ["index", "manifest", "config"])
def test_every_digest_is_verified(client, registry, position):
    image = registry.tag("fit:1", registry.index(registry.image(["fit"])))
    digest = dict(zip(["config", "manifest", "index"], registry.documents, strict=False))[position]
    data, media_type = registry.documents[digest]
    registry.documents[digest] = data + b" ", media_type
    denial = client.denial(f"{image}@{registry.digest()}")
    assert denial.reason == "image_wrong_digest"
    assert digest in str(denial)


def test_a_certificate_is_trusted_only_through_its_ca(new_client, new_registry, tmp_path):
    stranger, neighbour = new_registry(tmp_path / "other"), new_registry(tmp_path / "other")
    assert new_client().denial(stranger.push()).reason == "registry_untrusted"
    for ca in "other/tls.crt", (tmp_path / "other/tls.crt").read_text():
        client = new_client(registries={stranger.host: {"ca": ca}})
        assert client.inspect(stranger.push()).entrypoint
        assert client.denial(neighbour.push()).reason == "registry_untrusted"


def test_a_certificate_for_another_name_is_untrusted(client, registry, dns):
    dns["other.test"] = ["127.0.0.1"]
    assert "mismatch" in str(client.denial(registry.push().replace("127.0.0.1", "other.test")))


def test_a_registry_that_is_not_there_is_unreachable(client, closed_port):
    assert "cannot be reached: connection refused" in str(client.denial(f"{closed_port}/fit"))
    assert "DNS has no address" in str(client.denial("nowhere.test/fit"))


def test_an_answer_that_is_not_http_is_not_quoted(client, registry):
    registry.intercept = lambda request: Reply(headers={"Content-Length": "hunter2"})
    denial = client.denial(registry.push())
    assert denial.reason == "registry_bad_reply"
    assert "hunter2" not in str(denial)


def test_plain_http_is_for_the_users_own_machine_or_a_listed_registry(new_client, new_registry, dns):
    plain, dns["registry.test"] = new_registry(https=False), ["127.0.0.1"]
    image, allowed = plain.push(), {"allowAddresses": ["127.0.0.1"]}
    assert new_client().denial(image.replace("127.0.0.1", "registry.test")).reason == "registry_not_https"
    assert new_client(as_user=False, registries={plain.host: allowed}).denial(image).reason == "registry_not_https"
    assert plain.requests == []
    assert new_client(as_user=False, registries={plain.host: allowed | {"plainHTTP": True}}).inspect(image).entrypoint
    assert new_client().inspect(image).entrypoint
