"""The replicas' agreement under orders of events that a real cluster gives only by luck."""

import asyncio
import contextlib
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.certificates import HOST, SECRET, Store
from webhook.admission.certificates import issuing
from webhook.admission.certificates.shared import REGISTRATION, SharedCertificate, pair_in
from webhook.kube.client.api import ApiError


class Replicas:
    def __init__(self, store, count=3):
        self.store, self.serving = store, {}
        self.members = [SharedCertificate(store, "ops") for _ in range(count)]

    def run(self, rounds):
        """After every replica's every round, whatever any of them serves must be trusted."""

        async def one(member):
            with contextlib.suppress(ApiError):
                self.serving[member] = await member.round()
            assert all(pair.ca in bundle for pair in self.serving.values() for bundle in self.store.bundles())

        async def every():
            for _ in range(rounds):
                await asyncio.gather(*map(one, self.members))

        asyncio.run(every())
        return set(self.serving.values())


@pytest.mark.parametrize("seed", range(8))
def test_replicas_agree_and_are_trusted_at_every_moment_of_a_renewal(seed):
    store = Store(seed)
    replicas = Replicas(store)
    (old,) = replicas.run(35)
    assert store.writes == 2

    del store.objects[SECRET]
    assert replicas.run(2) == {old}
    replicas.members.append(SharedCertificate(store, "ops"))  # one that starts in the middle
    (new,) = replicas.run(5)
    assert new.ca != old.ca
    assert new == pair_in(store.objects[SECRET])
    assert all(old.ca in bundle for bundle in store.bundles())

    replicas.run(30)
    assert store.bundles() == [new.ca, new.ca]
    assert store.writes == 5


def test_a_certificate_is_renewed_with_a_third_of_its_life_left(monkeypatch):
    store = Store()
    replicas = Replicas(store)
    (old,) = replicas.run(5)

    def after(days):
        class Later(datetime):
            @classmethod
            def now(cls, tz):
                return datetime.now(tz) + timedelta(days=days)

        monkeypatch.setattr(issuing, "datetime", Later)
        return replicas.run(7)

    assert after(240) == {old}
    (new,) = after(245)
    assert new.expires > datetime.now(UTC) + timedelta(days=600)


@pytest.mark.parametrize("fault", ["garbage", "another key", "another CA", "another name"])
def test_a_secret_that_cannot_serve_is_replaced_and_never_served(fault):
    good, other = issuing.issue([HOST]), issuing.issue(["trialhook.elsewhere.svc"])
    bad = {
        "garbage": issuing.Pair(b"\xff", b"", b"-----BEGIN CERTIFICATE-----"),
        "another key": issuing.Pair(good.chain, other.key, good.ca),
        "another CA": issuing.Pair(good.chain, good.key, other.ca),
        "another name": other,
    }[fault]
    store = Store()
    store.plant(bad)
    (pair,) = Replicas(store).run(2)
    assert pair.chain != bad.chain
    assert issuing.distrust(pair.chain, store.bundles()[0], HOST, datetime.now(UTC)) is None


def test_a_wiped_bundle_is_written_again_and_a_foreign_entry_is_left_alone():
    store = Store()
    replicas = Replicas(store, count=1)
    (pair,) = replicas.run(1)
    ours, theirs = store.objects[REGISTRATION]["webhooks"]
    del ours["clientConfig"]["caBundle"]
    theirs["clientConfig"] = {"url": "https://elsewhere.example"}
    asyncio.run(replicas.members[0].round())
    assert store.bundles() == [pair.ca, b""]
