"""Each fault strikes under a steady stream of creates: nothing is stored unmutated, and nobody helps the recovery.

`pytest -s` shows the counts.
"""

import contextlib
import os
import select
import signal
import socket
import socketserver
import threading
from pathlib import Path

import pytest

from tests.cluster.support import installation, kube, lab, pods
from tests.cluster.support.stream import stream
from tests.support.objects import profile
from tests.support.waiting import until

pytestmark = pytest.mark.disruptive


@pytest.fixture(autouse=True)
def _healthy(namespace):
    until(lambda: len(installation.replicas()) == 2, 90)
    installation.until_admitting(namespace)


def restarts():
    return {
        pod["metadata"]["name"]: pod["status"]["containerStatuses"][0]["restartCount"]
        for pod in installation.replicas()
    }


def process_of(pod):
    container_id = pod["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
    for cgroup in Path("/proc").glob("[0-9]*/cgroup"):
        with contextlib.suppress(OSError):
            if container_id in cgroup.read_text():
                return int(cgroup.parent.name)
    raise AssertionError(f"{pod['metadata']['name']} has no process")


def test_a_killed_replica_comes_back(namespace):
    def admissions(pod):
        return pods.logs({"apiVersion": "v1", "kind": "Pod"} | pod, "trialhook").count(namespace)

    before = restarts()
    with stream(namespace, "kill a replica") as tally:
        tally.until_healthy()
        victim = max(installation.replicas(), key=admissions)  # the API server keeps to one connection
        name = victim["metadata"]["name"]
        os.kill(process_of(victim), signal.SIGKILL)
        until(lambda: restarts() == before | {name: before[name] + 1}, 90)
    assert all("failed calling webhook" in each and "/mutate/" not in each for each in tally.failed), tally.failed


def test_the_replicas_ride_out_a_restart_of_the_api_server_and_hear_of_changes_again(namespace):
    before = restarts()
    with stream(namespace, "restart the API server") as tally:
        tally.until_healthy()
        lab.restart_apiserver()
        tally.until_healthy()
        kube.create(profile(namespace=namespace, labels={"after": "restart"}))
        until(
            lambda: all("after" in obj["metadata"]["labels"] for obj in tally.created[-12:] if obj["kind"] == "Pod"), 60
        )
    assert restarts() == before


@contextlib.contextmanager
def stalled_registry():
    """An address for the lab's registry that answers nothing until the event is set."""
    released = threading.Event()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            released.wait()
            with socket.create_connection(lab.REGISTRY.split(":")) as registry, contextlib.suppress(OSError):
                other = {registry: self.request, self.request: registry}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer((lab.NODE_IP, 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"{lab.NODE_IP}:{server.server_address[1]}", released
        finally:
            released.set()
            server.shutdown()


def test_a_stalled_registry_holds_up_only_the_trials_that_need_it(namespace, new_namespace):
    with (
        stalled_registry() as (host, released),
        stream(namespace, "stall the registry, trials with a command") as others,
        stream(
            new_namespace(), "stall the registry, trials that need it", image=f"{host}/busybox:1", command=None
        ) as needy,
    ):
        until(lambda: needy.failed)
        assert needy.created == []
        released.set()
    assert others.failed == []
    assert all("denied the request" in message and host in message for message in needy.failed), needy.failed


def test_a_broken_profile_is_skipped_with_a_warning_until_it_is_mended(namespace):
    def cpus(divisor):  # the CRD's schema cannot tie the divisor to the resource
        source = {"resourceFieldRef": {"resource": "limits.cpu", "divisor": divisor}}
        return profile(namespace=namespace, env=[{"name": "MILLICORES", "valueFrom": source}])

    def lately(condition):
        until(lambda: len(tally.created) > 10 and all(map(condition, tally.created[-10:])))

    kube.apply(cpus("1m"))
    with stream(namespace, "break a profile") as tally:
        lately(lambda obj: "MILLICORES" in str(obj))
        kube.apply(cpus("1Mi"))
        lately(lambda obj: "MILLICORES" not in str(obj) and "divisor" in str(obj.warnings))
        kube.apply(cpus("1m"))
        lately(lambda obj: "MILLICORES" in str(obj) and "divisor" not in str(obj.warnings))
    assert tally.failed == []


def test_deleting_the_secret_renews_certificate_ca_and_secret_path_with_no_failed_admission(namespace):
    old_ca, old_certificate, before = installation.stored("ca.crt"), installation.stored("tls.crt"), restarts()
    old_path = installation.secret_path()
    with stream(namespace, "delete the certificate Secret") as tally:
        tally.until_healthy()
        kube.request("DELETE", installation.SECRET)
        new_certificate = until(lambda: installation.stored("tls.crt"))
        until(lambda: installation.served() == {new_certificate}, 60)
        new_ca = installation.stored("ca.crt")
        assert (new_ca != old_ca, new_certificate != old_certificate) == (True, True)
        assert (old_ca in installation.ca_bundle(), new_ca in installation.ca_bundle()) == (True, True)
        until(lambda: installation.secret_path() != old_path, 60)
    assert (tally.failed, restarts()) == ([], before)
