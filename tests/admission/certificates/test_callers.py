"""The secret path: who is answered, through rotations and an upgrade. tests/cluster has the API server's side."""

import asyncio
import time

import pytest

from tests.support.certificates import Store
from webhook.admission.certificates import callers
from webhook.admission.certificates.shared import REGISTRATION
from webhook.kube.client.api import ApiError
from webhook.operations import manifests

DAY = 24 * 3600


class Cluster(Store):
    """Also holds the pods of an older release, and a clock that the test can put forward."""

    def __init__(self):
        super().__init__()
        registration = manifests.find(manifests.render(manifests.InstallOptions()), manifests.REGISTRATION_KIND)
        self.objects[REGISTRATION]["webhooks"] = registration["webhooks"]
        self.older_pods, self.skipped, self.certificate, self.reads, self.is_down = [], 0, 1.0, 0, False

    async def get(self, path):
        self.reads += 1
        if self.is_down:
            raise ApiError(0, "no answer")
        return await super().get(path)

    async def request(self, method, *args, **kwargs):
        return {"items": self.older_pods} if method == "GET" else await super().request(method, *args, **kwargs)

    @property
    def entries(self):
        return self.objects[REGISTRATION]["webhooks"]

    @property
    def secret(self):
        (only,) = set(filter(None, map(callers.secret_of, self.entries)))
        return only

    def replica(self):
        replica = callers.SecretPath(self, "ops", lambda: self.certificate)
        self.after(0, replica)
        self.after(1, replica)
        return replica

    def after(self, seconds, replica):
        self.skipped += seconds
        asyncio.run(replica.refresh())

    def accepted(self, replica, secret):
        self.skipped += 0.25
        return asyncio.run(replica.accepts(secret))


@pytest.fixture
def cluster(monkeypatch):
    cluster = Cluster()
    monkeypatch.setattr(callers, "monotonic", lambda: time.monotonic() + cluster.skipped)
    return cluster


def test_only_the_published_secret_is_accepted_and_only_entries_that_ignore_failures_have_it(cluster):
    cluster.entries[2]["failurePolicy"] = "Fail"
    replica = cluster.replica()
    assert [cluster.accepted(replica, each) for each in (cluster.secret, None, "", "0" * 64)] == [True, *[False] * 3]
    paths = {
        each["name"]: each["clientConfig"]["service"]["path"] for each in cluster.entries if callers.secret_of(each)
    }
    assert paths == {
        **{f"mutate.{name}.trialhook.dev": f"/mutate/{cluster.secret}" for name in ("trials", "check", "annotated")},
        "mutate.katib.trialhook.dev": f"/mutate-pod/{cluster.secret}",
    }


@pytest.mark.parametrize(("seconds", "certificate"), [(DAY, 1.0), (10, 2.0)], ids=["daily", "with the certificate"])
def test_a_new_secret_works_at_once_on_every_replica_and_the_old_one_a_little_longer(cluster, seconds, certificate):
    first, second = cluster.replica(), cluster.replica()
    old, cluster.certificate = cluster.secret, certificate
    cluster.after(seconds, first)
    new = cluster.secret
    assert new != old
    assert [cluster.accepted(each, secret) for each in (first, second) for secret in (new, old)] == [True] * 4
    cluster.after(31, second)
    assert (cluster.secret, cluster.accepted(second, old), cluster.accepted(second, new)) == (new, False, True)


def test_a_replica_that_cannot_read_keeps_its_secret_and_stays_closed(cluster):
    replica = cluster.replica()
    cluster.is_down = True
    cluster.after(2 * DAY, replica)
    assert (cluster.accepted(replica, cluster.secret), cluster.accepted(replica, None)) == (True, False)


def test_without_a_registration_nobody_is_answered(cluster):
    del cluster.objects[REGISTRATION]
    replica = cluster.replica()
    assert (replica.is_published, cluster.accepted(replica, None)) == (True, False)


def test_the_public_paths_are_open_only_until_an_upgrade_has_replaced_replicas_and_registration(cluster):
    upgraded = list(cluster.entries)
    cluster.entries[:] = [each for each in upgraded if not each["name"].startswith("mutate.")]
    replica = cluster.replica()
    assert cluster.accepted(replica, None)

    cluster.entries[:], cluster.older_pods = upgraded, [{"metadata": {}, "status": {"phase": "Running"}}]
    for _ in range(2):
        cluster.after(60, replica)
    assert cluster.accepted(replica, None)

    on_a_lost_node = {"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z"}, "status": {"phase": "Running"}}
    cluster.older_pods = [on_a_lost_node, {"metadata": {}, "status": {"phase": "Failed"}}]
    for _ in range(2):
        cluster.after(2, replica)
    assert not cluster.accepted(replica, None)


def test_a_crowd_of_strangers_shares_its_reads(cluster):
    replica, before = cluster.replica(), cluster.reads

    async def crowd():
        return await asyncio.gather(*(replica.accepts(str(number)) for number in range(500)))

    assert not any(asyncio.run(crowd()))
    assert cluster.reads - before <= 2
