"""The main flows and the denials, through `trialhook preview` and the HTTPS server."""

import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import registry as loopback
from tests.support.cli import preview, trialhook
from tests.support.objects import container, job, manifest, pod_of, profile
from tests.support.registry import Reply, pull_secret
from tests.support.server import review, serve
from tests.support.waiting import until
from webhook.admission.registry import cache

METRICS = {"trialhook.dev/metrics": "loss"}
MEMORY_CAP = ("sh", "-c", 'ulimit -d 262144 && exec "$@"', "sh")  # in KiB: half of the Deployment's limit


def trial(image, **fields):
    return job(container(image=image, command=None), annotations=METRICS, **fields)


def words_run(workload):
    command = pod_of(workload)["spec"]["containers"][0]["command"]
    return command[command.index("--") + 1 :]


def requests_for(registry, path):
    return sum(request.path.startswith(f"/v2/{path}/") for request in registry.requests)


@pytest.fixture(scope="module")
def server_and_registry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    with (
        loopback.registry(folder) as registry,
        serve(folder, "--registries", registry.settings_file(), env={"NO_PROXY": "*"}, prefix=MEMORY_CAP) as server,
    ):
        yield server, registry


@pytest.fixture
def served(server_and_registry):
    """Each test names images of its own, since the server's cache outlives it."""
    _, registry = server_and_registry
    registry.released.clear()
    yield server_and_registry
    registry.intercept = lambda request: None
    registry.released.set()


def faults(registry):
    """For each fault, the words of its denial and a workload that meets it."""
    replies = {
        "private": Reply(401),
        "limited": Reply(429, headers={"Retry-After": 3600}),
        "huge": Reply(body=itertools.repeat(b" " * 65536)),
        "forged": Reply(body=b"hunter2"),
    }
    registry.intercept = lambda request: replies.get(request.path.split("/")[2])
    both = registry.index(registry.image(["a"]), registry.image(["b"], platform="linux/arm64"))
    return {
        "not found": trial(f"{registry.host}/absent"),
        "not authorised": trial(f"{registry.host}/private"),
        "rate limited": trial(f"{registry.host}/limited"),
        "too large": trial(f"{registry.host}/huge"),
        "wrong digest": trial(f"{registry.host}/forged@{both['digest']}"),
        "platforms disagree": trial(registry.tag("both:1", both)),
        "no platform": trial(registry.tag("both:1", both), nodeSelector={"kubernetes.io/arch": "s390x"}),
        "nothing to run": trial(registry.push("empty:1", entrypoint=None)),
    }


def assert_explains(message, words):
    assert "spec.template.spec.containers[0].image: " in message
    assert words in message
    assert "set `command`" in message
    assert "hunter2" not in message


def test_preview_reads_images_with_the_access_that_the_pod_would_have(registry, new_registry):
    plain = new_registry(https=False)
    registry.login, registry.realm = ("me", "pw"), f"{registry.url}/token"
    private = registry.push(entrypoint=["python"], cmd=["$(HOME)"])
    many = [container(name=f"c{index}", image=plain.push(f"side:{index}", user="1000")) for index in range(40)]
    result = preview(
        trial(private, imagePullSecrets=[{"name": "absent"}, {"name": "regcred"}]),
        trial(private, name="by-account", serviceAccountName="trainer"),
        trial(plain.push()),
        job(*many, name="many", metadata={"namespace": "strict"}),
        profile(namespace="strict", security={"level": "restricted"}),
        pull_secret("regcred", {registry.host: registry.login}),
        manifest("v1", "ServiceAccount", "trainer", imagePullSecrets=[{"name": "regcred"}]),
    )
    assert result.returncode == 0, result.stderr
    assert [words_run(each) for each in result.items[:3]] == [["python", "$$(HOME)"]] * 2 + [["python", "fit.py"]]


def test_preview_explains_each_fault(registry, new_registry, tmp_path):
    cases = faults(registry) | {"untrusted certificate": trial(new_registry(tmp_path / "other").push())}
    result = preview(*cases.values())
    assert (result.returncode, result.stdout) == (1, "")
    for words, line in zip(cases, result.stderr.splitlines(), strict=True):
        assert_explains(line, words)


def test_a_bad_registries_file_is_bad_input(tmp_path):
    (tmp_path / "registries.yaml").write_text("registries: {r.io: {mirror: []}}")
    result = trialhook("preview", "-", "--registries", tmp_path / "registries.yaml", stdin=json.dumps(job()))
    assert result.returncode == 2
    assert "registries['r.io'].mirror: unknown field (did you mean mirrors?)" in result.stderr


def test_the_http_client_and_pydantic_are_loaded_only_when_needed():
    code = "import sys, webhook.admission.registry; sys.exit('aiohttp' in sys.modules or 'pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_server_explains_each_fault(served, new_registry):
    server, registry = served
    for words, workload in (faults(registry) | {"loopback address": trial(new_registry().push())}).items():
        verdict = server.admit(workload)
        assert not verdict.allowed
        assert_explains(verdict.message, words)
    assert server.metric('trialhook_admissions_total{outcome="denied",reason="image_wrong_digest"}') == 1


def test_a_burst_costs_one_look_up(served):
    server, registry = served
    workload = trial(registry.push("sweep:1"))
    with ThreadPoolExecutor(25) as pool:
        verdicts = list(pool.map(server.admit, [workload] * 100))
    assert [words_run(verdict.object) for verdict in verdicts] == [["python", "fit.py"]] * 100
    assert requests_for(registry, "sweep") == 2


def test_a_stalled_registry_is_denied_in_our_words_within_the_api_servers_timeout(served):
    server, registry = served
    registry.intercept = lambda request: registry.released.wait() and None
    verdict = server.admit(trial(registry.push("stalled:1")), "/mutate?timeout=1s")
    assert_explains(verdict.message, "timed out, with no answer")


def test_a_stalled_registry_sheds_its_own_excess_and_delays_nobody_else(served):
    server, registry = served
    registry.intercept = lambda request: "/slow/" in request.path and registry.released.wait() and None
    slow = [trial(registry.push(f"slow:{tag}")) for tag in range(cache.MAX_PER_REGISTRY + 1)]
    with ThreadPoolExecutor(len(slow)) as pool:
        waiting = [pool.submit(server.admit, each, "/mutate?timeout=30s", namespace="busy") for each in slow[1:]]
        try:
            until(lambda: requests_for(registry, "slow") >= len(waiting))
            assert server.request("POST", "/mutate", json.dumps(review(slow[0], "busy")))[0] == 429
            assert server.admit(job(annotations=METRICS), namespace="busy").allowed
            assert server.admit(trial(registry.push("quick:1"))).allowed
            assert not any(each.done() for each in waiting)
        finally:
            registry.released.set()
        assert all(each.result().allowed for each in waiting)


@pytest.mark.parametrize(
    ("headers", "words", "count"), [({}, "too large", cache.MAX_PER_REGISTRY), ({"Content-Length": "x"}, "in HTTP", 4)]
)
def test_floods_fit_in_memory_and_are_not_read_on_after_the_denial(served, headers, words, count):
    server, registry = served
    sockets = server.metric("process_open_fds")
    flood = Reply(body=itertools.repeat(b" " * 65536), headers=headers)
    registry.intercept = lambda request: "/flood/" in request.path and flood
    workloads = [trial(f"{registry.host}/flood:{count}-{tag}") for tag in range(count)]
    with ThreadPoolExecutor(len(workloads)) as pool:
        for verdict in pool.map(lambda each: server.admit(each, "/mutate?timeout=30s", namespace="flood"), workloads):
            assert_explains(verdict.message, words)
    until(lambda: server.metric("process_open_fds") <= sockets, seconds=20)  # TLS by itself reads on for thirty
