"""Most tests here drive `Registry` in this process, against servers on loopback, so that time can be moved on.

test_surface.py takes the same paths through `preview` and `serve`.
"""

import asyncio
import contextlib
import json
import os
import socket
import time

import pytest

from tests.support import registry as loopback
from tests.support import tls
from webhook.admission.registry import Lookup, PullSecret, Registry, load_settings
from webhook.errors import Denial


class Client:
    def __init__(self, runner, inspector):
        self.run, self.inspector = runner.run, inspector

    async def ask(self, image, *secrets, seconds=30, needs=("command",), **fields):
        named = [
            each if isinstance(each, PullSecret) else PullSecret(each["metadata"]["name"], each) for each in secrets
        ]
        usual = {"field": "spec.containers[0].image", "namespace": "research", "pull_policy": "Always"}
        usual |= {"node_selector": {}, "node_affinity": None, "has_args": False}
        lookup = Lookup(image, secrets=tuple(named), needs=frozenset(needs), **usual | fields)
        return await self.inspector.inspect(lookup, time.monotonic() + seconds)

    def inspect(self, *args, **kwargs):
        return self.run(self.ask(*args, **kwargs))

    def denial(self, *args, **kwargs):
        with pytest.raises(Denial) as denied:
            self.inspect(*args, **kwargs)
        return denied.value

    def start(self, *args, **kwargs):
        """A look-up that goes on whenever the loop runs."""

        async def create():
            return asyncio.create_task(self.ask(*args, **kwargs))

        return self.run(create())

    def finish(self, *tasks):
        """What each returned or raised."""

        async def gather():
            return await asyncio.gather(*tasks, return_exceptions=True)

        return self.run(gather())

    def run_until(self, check):
        async def poll():
            async with asyncio.timeout(30):
                while not check():  # noqa: ASYNC110, the servers are in other threads
                    await asyncio.sleep(0.005)

        self.run(poll())


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return tls.self_signed(tmp_path_factory.mktemp("tls"), names=("localhost", "registry.test", "storage.test"))


@pytest.fixture(autouse=True)
def _environment(monkeypatch, tmp_path, certificate):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate / "tls.crt"))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """The only names that resolve, each to its addresses or a function that gives them. No query leaves the test."""
    names, real = {}, socket.getaddrinfo

    def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
        found = names.get(host, [host])
        found = found() if callable(found) else found
        return [entry for each in found for entry in real(each, port, family, type, proto, socket.AI_NUMERICHOST)]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return names


@pytest.fixture
def new_registry(certificate):
    with contextlib.ExitStack() as stack:
        yield lambda folder=certificate, **how: stack.enter_context(loopback.registry(folder, **how))


@pytest.fixture
def registry(new_registry):
    return new_registry()


@pytest.fixture
def closed_port():
    """host:port of a socket that this test holds, and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def new_client(tmp_path):
    """Its keyword arguments are the --registries file. `as_user` is `preview`, and otherwise it is `serve`."""
    made = []
    with asyncio.Runner() as runner:

        def make(as_user=True, **settings):
            (tmp_path / "registries.json").write_text(json.dumps(settings))
            made.append(Registry(load_settings(str(tmp_path / "registries.json")), as_user=as_user))
            return Client(runner, made[-1])

        yield make
        for inspector in made:
            runner.run(inspector.close())


@pytest.fixture
def client(new_client):
    return new_client()


@pytest.fixture
def advance(monkeypatch):
    """Moves the clock on by some seconds."""
    jumps, real = [], time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(jumps))
    return jumps.append
