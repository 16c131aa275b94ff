import pytest

from tests.support.registry import Reply, pull_secret
from webhook.admission.registry import cache
from webhook.caching import SizedCache
from webhook.errors import Overloaded

DOWN = Reply(503, headers={"Retry-After": 3600})


def methods_since(registry):
    methods = [request.method for request in registry.requests]
    registry.requests.clear()
    return methods


def stall(registry):
    registry.intercept = lambda request: registry.released.wait() and None


def test_five_hundred_pods_at_once_cost_one_look_up(client, registry):
    stall(registry)
    tasks = [client.start(registry.push()) for _ in range(500)]
    registry.released.set()
    assert {image.entrypoint for image in client.finish(*tasks)} == {("python", "fit.py")}
    assert len(registry.requests) == client.inspector.requests == 2
    assert client.inspector.lookups == {"fetched": 1, "shared": 499}


def test_a_digest_stays_cached(client, registry, advance):
    image = f"{registry.push()}@{registry.digest()}"
    client.inspect(image)
    advance(365 * 86400)
    client.inspect(image)
    assert client.inspector.lookups == {"fetched": 1, "hit": 1}
    assert len(registry.requests) == 2


@pytest.mark.parametrize(
    ("how", "seconds"),
    [
        ({"pull_policy": "Always"}, 5),
        ({"pull_policy": "IfNotPresent", "needs": ["command", "digest"]}, 5),
        ({"pull_policy": "IfNotPresent"}, 60),
    ],
)
def test_a_tag_is_revalidated_with_head_and_a_push_is_seen(client, registry, advance, how, seconds):
    image = registry.push(entrypoint=["old"])
    client.inspect(image, **how)
    methods_since(registry)
    advance(seconds - 5)
    client.inspect(image, **how)
    assert methods_since(registry) == []
    advance(5)
    assert client.inspect(image, **how).entrypoint == ("old",)
    assert methods_since(registry) == ["HEAD"]
    registry.push(entrypoint=["new"])
    advance(seconds)
    assert client.inspect(image, **how).entrypoint == ("new",)


@pytest.mark.parametrize(
    "head", [Reply(405), Reply(200), Reply(headers={"Docker-Content-Digest": "sha256:" + "0" * 64})]
)
def test_a_push_is_seen_where_head_tells_nothing_true(client, registry, advance, head):
    def misleading(request):
        return head if request.method == "HEAD" else Reply(200, registry.answer(request).body, head.headers)

    registry.intercept = misleading
    assert client.inspect(registry.push(entrypoint=["old"])).digest == registry.digest()
    advance(5)
    assert client.inspect(registry.push(entrypoint=["new"])).entrypoint == ("new",)


def test_nothing_is_shared_between_namespaces_or_credentials(client, registry, advance):
    registry.login = ("me", "pw")
    image, secret = registry.push(), pull_secret("regcred", {registry.host: registry.login})
    guessed = pull_secret("regcred", {registry.host: ("me", "guess")})
    others = [((), "other"), ((), "research"), ((guessed,), "research"), ((guessed,), "other")]

    def outcomes():
        tasks = [client.start(image, *secrets, namespace=ns) for secrets, ns in [((secret,), "research"), *others]]
        return [getattr(outcome, "reason", "read") for outcome in client.finish(*tasks)]

    assert outcomes() == ["read"] + ["image_not_authorised"] * 4  # while the first is under way
    advance(5)
    assert outcomes() == ["read"] + ["image_not_authorised"] * 4  # once it is cached
    advance(5)
    registry.intercept = lambda request: DOWN
    assert outcomes() == ["read"] + ["registry_unavailable"] * 4  # and when it is stale


def test_an_outage_is_bridged_by_the_last_answer_with_a_warning(client, registry, advance):
    image = registry.push()
    assert client.inspect(image).warnings == ()
    advance(600)
    registry.intercept = lambda request: DOWN
    found = client.inspect(image)
    assert found.entrypoint == ("python", "fit.py")
    assert found.warnings[0].startswith(f"image {image}: using the cached answer of 6")
    assert "unavailable (HTTP 503)" in found.warnings[0]
    advance(5)
    registry.intercept = lambda request: None
    assert client.inspect(image).warnings == ()


def test_a_stalled_registry_does_not_hold_up_an_image_that_is_known(client, registry, advance):
    image = registry.push()
    client.inspect(image)
    advance(5)
    stall(registry)
    first = client.start(image, seconds=3600)
    client.run_until(lambda: registry.requests[-1].method == "HEAD")
    advance(cache.STALE_AFTER_SECONDS)
    assert "timed out" in client.finish(first)[0].warnings[0]
    assert client.inspect(image, seconds=3600).warnings
    assert len(registry.requests) == 3


@pytest.mark.parametrize("status", [401, 403, 404])
def test_an_answer_that_was_withdrawn_does_not_come_back_in_an_outage(client, registry, advance, status):
    image = registry.push()
    client.inspect(image)
    for reply in Reply(status), DOWN:
        advance(5)
        registry.intercept = lambda request, reply=reply: reply
        assert f"HTTP {reply.status}" in str(client.denial(image))


def test_an_answer_is_not_used_once_the_tag_is_known_to_have_moved(client, registry, advance):
    client.inspect(registry.push(entrypoint=["old"]))
    advance(5)
    registry.intercept = lambda request: request.method == "GET" and Reply(429, headers={"Retry-After": 3600})
    assert client.denial(registry.push(entrypoint=["new"])).reason == "registry_rate_limited"


def test_a_failure_is_remembered_briefly(client, registry, advance):
    image = f"{registry.host}/fit:1"
    assert str(client.denial(image)) == str(client.denial(image))
    assert len(registry.requests) == 1
    registry.push()
    advance(5)
    assert client.inspect(image).entrypoint


def test_one_waiters_deadline_or_cancellation_leaves_the_others_their_answer(client, registry):
    stall(registry)
    image = registry.push()
    hasty, cancelled, patient = client.start(image, seconds=0.05), client.start(image), client.start(image)
    assert client.finish(hasty)[0].reason == "registry_timeout"
    cancelled.cancel()
    client.finish(cancelled)
    registry.released.set()
    assert client.finish(patient)[0].entrypoint
    assert len(registry.requests) == 2


def test_a_look_up_that_outlasts_its_waiter_still_fills_the_cache(client, registry):
    stall(registry)
    image = registry.push()
    assert client.denial(image, seconds=0.05).reason == "registry_timeout"
    registry.released.set()
    client.run_until(lambda: len(registry.requests) == 2)
    assert client.inspect(image, pull_policy="IfNotPresent").entrypoint
    assert len(registry.requests) == 2


def test_waiters_do_not_pile_up_behind_a_look_up_that_is_overdue(client, registry, advance):
    stall(registry)
    first = client.start(registry.push(), seconds=8)
    client.run_until(lambda: registry.requests)
    advance(8)
    client.finish(first)
    late = client.start(registry.push(), seconds=8)
    assert late.done()
    assert late.exception().reason == "registry_timeout"


def test_a_name_that_never_resolves_delays_no_other(client, registry, dns):
    for index in range(40):
        dns[f"slow-{index}.test"] = lambda: registry.released.wait() and []
        client.start(f"slow-{index}.test/fit")
    dns["registry.test"] = ["127.0.0.1"]
    assert client.inspect(registry.push().replace("127.0.0.1", "registry.test")).entrypoint


def test_look_ups_are_limited_for_each_namespace_and_each_registry_in_it(client, new_registry):
    slow, slower, quick = new_registry(), new_registry(), new_registry()
    stall(slow)
    stall(slower)
    tasks = [client.start(slow.push(f"fit:{tag}")) for tag in range(cache.MAX_PER_REGISTRY)]
    with pytest.raises(Overloaded):
        client.inspect(slow.push("one:more"))
    tasks.append(client.start(slow.push("fit:0")))  # joins, and so does not count
    assert client.inspect(quick.push("fit:1")).entrypoint

    tasks += [
        client.start(slower.push(f"fit:{tag}")) for tag in range(cache.MAX_PER_NAMESPACE - cache.MAX_PER_REGISTRY)
    ]
    with pytest.raises(Overloaded, match="namespace research has 64 image look-ups under way"):
        client.inspect(quick.push("fit:2"))
    assert client.inspect(quick.push("fit:1"), pull_policy="IfNotPresent").entrypoint
    assert client.inspect(quick.push("fit:2"), namespace="other").entrypoint

    slow.released.set()
    slower.released.set()
    assert all(image.entrypoint for image in client.finish(*tasks))
    assert client.inspect(slow.push("one:more")).entrypoint


def test_the_cache_is_bounded_by_the_size_of_its_answers(client, registry):
    images = [registry.push(f"fit:{tag}", cmd=["x" * 250_000]) for tag in range(40)]
    for image in [*images, images[-1], images[0]]:
        client.inspect(image, pull_policy="IfNotPresent")
    assert client.inspector.lookups == {"fetched": 41, "hit": 1}


def test_a_pod_cannot_fill_the_cache_with_its_node_selection(client, registry):
    expression = {"key": "kubernetes.io/arch", "operator": "NotIn", "values": ["x" * 60] * 10_000}
    required = {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}
    for _ in range(2):
        client.inspect(registry.push(), node_affinity={"requiredDuringSchedulingIgnoredDuringExecution": required})
    assert client.inspector.lookups == {"fetched": 2}


def test_what_was_used_longest_ago_is_forgotten_first():
    recent = SizedCache(3 * 1025, len)
    for key in "abc":
        recent.put(key, key)
    recent.get("a")
    recent.put("d", "d")
    recent.put("e", "too large to keep" * 100)
    assert [recent.get(key) for key in "abcde"] == ["a", None, "c", "d", None]
