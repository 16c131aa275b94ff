"""The limits on each input. The server runs with its memory capped, and each test has pytest's time limit."""

import contextlib
import json
import resource
import socket
import ssl

import pytest

from tests.support.objects import container, pod
from tests.support.server import review, serve
from tests.support.waiting import until

MIB = 1 << 20
DATA_LIMIT = 1024 * MIB  # address space, of which uvloop reserves a quarter of a MiB for each TLS connection


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    with serve(tmp_path_factory.mktemp("limits")) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (DATA_LIMIT, DATA_LIMIT))
        yield server


@pytest.fixture
def opened(server):
    """Opens a connection and sends some bytes."""
    context = ssl.create_default_context(cafile=server.folder / "tls.crt")
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # whose sessions resume without a key exchange, and so fast
    sessions = [None]
    with contextlib.ExitStack() as stack:

        def open_and_send(data):
            plain = socket.create_connection(("127.0.0.1", server.port), timeout=60)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection = stack.enter_context(
                context.wrap_socket(plain, server_hostname="127.0.0.1", session=sessions[0])
            )
            sessions[0] = sessions[0] or connection.session
            connection.sendall(data)
            return connection

        yield open_and_send
    until(lambda: server.request("POST", "/mutate", padded(MIB))[0] == 200)


def head(length):
    return b"POST /mutate HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % length


def padded(size):
    return json.dumps(review(pod())).ljust(size)


def is_closed(connection):
    with contextlib.suppress(ConnectionError, ssl.SSLError):
        while connection.recv(4096):
            pass
    return True


def test_a_review_may_have_7_mib_and_no_more(server):
    assert server.request("POST", "/mutate", padded(7 * MIB))[0] == 200
    status, text = server.request("POST", "/mutate", padded(7 * MIB + 1))
    assert (status, "7 MiB" in text) == (413, True)


def test_a_declared_size_is_refused_before_the_body_is_sent(opened):
    assert opened(head(10**12)).recv(4096).startswith(b"HTTP/1.1 413")


def test_a_body_of_no_declared_size_is_refused_at_the_limit(server):
    assert server.request("POST", "/mutate", (b" " * MIB for _ in range(9)))[0] == 413


@pytest.mark.parametrize(("depth", "expected"), [(200, 200), (300, 400), (3 * MIB, 400)])
def test_deep_nesting_is_refused(server, depth, expected):
    body = json.dumps(review(pod(future="HERE"))).replace('"HERE"', "[" * depth + "]" * depth)
    status, text = server.request("POST", "/mutate", body)
    assert (status, "nested more than 254 deep" in text) == (expected, expected == 400)


def test_a_pod_of_many_containers_and_variables_is_admitted(server):
    env = [{"name": f"V{n}", "value": "x"} for n in range(5000)]
    containers = [container(env=env), *(container(name=f"c{n}") for n in range(120))]
    verdict = server.admit(pod(*containers, annotations={"trialhook.dev/metrics": "loss"}))
    assert verdict.object["spec"]["containers"][-1]["securityContext"]["allowPrivilegeEscalation"] is False


@pytest.mark.parametrize(
    "command",
    [
        ["a", "$(" * 500_000],
        ["sh", "-" + "o" * 10**6 + "1", "x"],
        ["sh", "-c", "for a" + " " * 10**6, "y"],
        ['"' + '\\"' * 10**5],
    ],
    ids=["references", "options", "loop", "quotes"],
)
def test_no_long_word_takes_quadratic_time(server, command):
    annotations = {"trialhook.dev/metrics": "loss", "trialhook.dev/argv": "katib"}
    assert server.admit(pod(container(command=command), annotations=annotations)).allowed


def test_endless_headers_are_refused(opened):
    connection = opened(b"POST /mutate HTTP/1.1\r\nX: " + b"a" * 70000)
    assert connection.recv(4096).startswith(b"HTTP/1.1 400")


def test_slow_clients_are_dropped_and_one_that_is_only_idle_is_kept(server, opened):
    idle = opened(b"")
    slow = [opened(b"POST /mutate HTTP/1.1\r\nHost:"), opened(head(100) + b"{")]
    assert server.admit(pod()).allowed
    assert all(map(is_closed, slow))
    idle.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
    assert idle.recv(4096).startswith(b"HTTP/1.1 200")


def is_shed(server, body):
    with contextlib.closing(server.connect()) as connection:
        connection.request("POST", "/mutate", body)
        reply = connection.getresponse()
        return (reply.status, reply.getheader("Retry-After")) == (429, "1")


def test_too_many_large_reviews_are_shed_while_ordinary_ones_pass(server, opened):
    for _ in range(2):
        opened(head(7 * MIB) + b" " * 100_000)
    until(lambda: is_shed(server, padded(MIB)))
    assert server.admit(pod()).allowed


def test_a_flood_loses_its_idlest_connection_and_is_shed_while_the_probes_answer(server, opened):
    first, *connections = [opened(b"") for _ in range(1537)]
    assert is_closed(first)
    assert server.admit(pod()).allowed
    for connection in connections[-1024:]:
        connection.sendall(head(100))
    until(lambda: is_shed(server, padded(0)))
    assert [server.request("GET", path)[0] for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3
