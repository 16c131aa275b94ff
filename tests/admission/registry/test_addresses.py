"""The guard is tested as a function, and on loopback. Any other address goes, at worst, to the test's own proxy."""

import contextlib
import os
import select
import socket
import socketserver
import threading
from ipaddress import ip_address, ip_network

import pytest

from tests.support.registry import Reply, basic
from webhook.admission.registry.routes import Guard

PUBLIC, PRIVATE = ip_address("93.184.216.34"), ip_address("10.1.2.3")
KINDS = {
    "loopback": ["127.0.0.1", "127.9.9.9", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1", "::127.0.0.1", "2002:7f00:1::"],
    "link-local": ["169.254.169.254", "fe80::1", "::ffff:169.254.169.254", "64:ff9b::169.254.169.254"],
    "multicast": ["224.0.0.1", "ff02::1", "255.255.255.255"],
    "cloud metadata": ["fd00:ec2::254", "100.100.100.200", "168.63.129.16"],
    "private": ["10.0.0.1", "172.16.0.1", "192.168.0.1", "100.64.0.1", "240.0.0.1", "fd00::1", "::ffff:10.0.0.1"],
    None: ["93.184.216.34", "172.32.0.1", "2606:2800::1", "64:ff9b::93.184.216.34"],
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_public_registry_may_lead_only_to_public_addresses_and_a_private_one_to_private_ones_too(kind):
    for address in map(ip_address, KINDS[kind]):
        for registry in [PUBLIC], [PRIVATE, PUBLIC], []:
            assert Guard.around(registry, []).objection(address) == kind, address
        assert Guard.around([PRIVATE], []).objection(address) == (None if kind == "private" else kind), address


def test_an_allowance_opens_its_own_range_and_no_more():
    guard = Guard.around([PUBLIC], [ip_network("10.0.0.0/24")])
    objections = [guard.objection(ip_address(each)) for each in ("10.0.0.9", "::ffff:10.0.0.9", "10.0.1.9", "::1")]
    assert objections == [None, None, "private", "loopback"]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "registry.test", "127.1", "0x7f.1", "2130706433"])
def test_the_server_refuses_loopback_however_it_is_spelled(new_client, registry, dns, host):
    dns["registry.test"] = ["127.0.0.1"]
    denial = new_client(as_user=False).denial(registry.push().replace("127.0.0.1", host))
    assert denial.reason == "registry_address_refused"
    assert "a loopback address" in str(denial)
    assert registry.requests == []


def test_an_allowance_holds_for_its_own_registry_alone(new_client, registry, new_registry):
    client = new_client(as_user=False, registries={registry.host: {"allowAddresses": ["127.0.0.0/8"]}})
    assert client.inspect(registry.push()).entrypoint
    assert client.denial(new_registry().push()).reason == "registry_address_refused"


def test_a_name_is_resolved_once_so_that_it_cannot_change_after_the_check(new_client, registry, dns):
    answers = [["127.0.0.1"]]
    dns["registry.test"] = lambda: answers.pop() if answers else []
    host = registry.host.replace("127.0.0.1", "registry.test")
    registry.intercept = lambda request: Reply(200, registry.answer(request).body, {"Connection": "close"})
    registry.push()
    client = new_client(as_user=False, registries={host: {"allowAddresses": ["127.0.0.1"]}})
    assert client.inspect(f"{host}/fit:1").entrypoint


@pytest.mark.parametrize("by", ["redirect", "realm"])
@pytest.mark.parametrize("host", ["127.0.0.2", "storage.test"])
def test_each_redirect_and_token_realm_is_checked(new_client, registry, dns, by, host):
    with socket.create_server(("127.0.0.2", 0)) as inward:
        dns["storage.test"] = ["127.0.0.2"]
        url = f"https://{host}:{inward.getsockname()[1]}/token"
        if by == "realm":
            registry.realm = url
        else:
            registry.intercept = lambda request: Reply(307, headers={"Location": url})
        client = new_client(as_user=False, registries={registry.host: {"allowAddresses": ["127.0.0.1"]}})
        assert f"it leads to {host}, a loopback address" in str(client.denial(registry.push()))
        assert select.select([inward], [], [], 0)[0] == []


@pytest.fixture
def proxy(registry, monkeypatch):
    """The headers of each CONNECT to a proxy that leads to `registry`, whatever it is asked for."""
    asked = []

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            asked.append(b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n"), b"")).decode())
            if basic("me", "hunter2") not in asked[-1]:
                self.wfile.write(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
                return
            host, port = registry.host.split(":")
            with socket.create_connection((host, port)) as upstream, contextlib.suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {upstream: self.request, self.request: upstream}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter2@localhost:{server.server_address[1]}")
        yield asked
        server.shutdown()


def test_a_name_that_only_the_proxy_knows_is_reached_through_it(new_client, registry, proxy):
    registry.push()
    assert new_client(as_user=False).inspect("registry.test/fit:1").entrypoint
    assert proxy[0].startswith("CONNECT registry.test:443 ")
    assert not any("Proxy-Authorization" in request.headers for request in registry.requests)


@pytest.mark.parametrize(
    ("host", "kind"), [("10.0.0.1", "private"), ("storage.test", "private"), ("a.localhost", "loopback")]
)
def test_the_guard_holds_behind_a_proxy(new_client, registry, proxy, dns, host, kind):
    dns["storage.test"] = ["10.0.0.1"]
    registry.intercept = lambda request: Reply(307, headers={"Location": f"https://{host}/"})
    assert f"a {kind} address" in str(new_client(as_user=False).denial("registry.test/fit:1"))
    assert len(proxy) == 1


def test_no_proxy_sends_a_registry_past_the_proxy(client, registry, proxy, monkeypatch):
    monkeypatch.setenv("no_proxy", "example.test, 127.0.0.0/8")
    assert client.inspect(registry.push()).entrypoint
    assert proxy == []


def test_a_broken_proxy_is_named_but_not_its_password(new_client, proxy, closed_port, monkeypatch):
    refusing = os.environ["HTTPS_PROXY"].replace("me:", "you:")
    for url, cause in [
        (refusing, "the proxy answered HTTP 407"),
        (f"me:hunter2@{closed_port}", "the proxy does not answer"),
        (f"socks5://me:hunter2@{closed_port}", "HTTPS_PROXY is not an http:// or https:// URL"),
    ]:
        monkeypatch.setenv("HTTPS_PROXY", url)
        message = str(new_client().denial("registry.test/fit:1"))
        assert cause in message
        assert "hunter2" not in message
