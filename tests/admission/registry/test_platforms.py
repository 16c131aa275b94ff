import hashlib

import pytest

from tests.support.registry import OCI_CONFIG, OCI_MANIFEST

ARCH, OS = "kubernetes.io/arch", "kubernetes.io/os"


def multi(registry, *platforms, docker=False):
    """An image whose entrypoint on each platform is that platform's name."""
    images = [registry.image([platform], platform=platform, docker=docker) for platform in platforms]
    return registry.tag("fit:1", registry.index(*images, docker=docker))


def affinity(*terms):
    keys = ("key", "operator", "values")
    expressions = [[dict(zip(keys, each, strict=False)) for each in term] for term in terms]
    required = {"nodeSelectorTerms": [{"matchExpressions": each} for each in expressions]}
    return {"requiredDuringSchedulingIgnoredDuringExecution": required}


@pytest.mark.parametrize("docker", [False, True])
@pytest.mark.parametrize(
    ("selection", "platform"),
    [
        ({"node_selector": {ARCH: "arm64", "pool": "gpu"}}, "linux/arm64/v8"),
        ({"node_selector": {f"beta.{ARCH}": "amd64"}}, "linux/amd64"),
        ({"node_selector": {OS: "windows"}}, "windows/amd64"),
        ({"node_selector": {ARCH: "arm"}}, "linux/arm/v6"),
        ({"node_affinity": affinity([(ARCH, "In", ["arm64", "s390x"])])}, "linux/arm64/v8"),
        ({"node_affinity": affinity([(ARCH, "NotIn", ["arm64", "arm"]), (OS, "Exists")])}, "linux/amd64"),
        ({"node_affinity": affinity([(ARCH, "In", ["s390x"])], [], [(ARCH, "In", ["amd64"])])}, "linux/amd64"),
        ({"node_selector": {ARCH: "arm"}, "node_affinity": affinity([(ARCH, "In", ["arm", "amd64"])])}, "linux/arm/v6"),
    ],
)
def test_the_platform_follows_from_the_node_selection(client, registry, selection, platform, docker):
    offered = ["linux/amd64/v3", "windows/amd64", "linux/amd64", "linux/arm64/v8", "linux/arm/v5", "linux/arm/v6"]
    found = client.inspect(multi(registry, *offered, docker=docker), **selection)
    assert (found.entrypoint, found.digest) == ((platform,), registry.digest())
    assert len(registry.requests) == 3


@pytest.mark.parametrize(
    "node_affinity",
    [
        None,
        affinity([(ARCH, "In", ["arm64"])], [("pool", "In", ["gpu"])]),
        affinity(*[[(ARCH, "In", ["arm64", f"other{index}"])] for index in range(33)]),
        {"preferredDuringSchedulingIgnoredDuringExecution": [{"preference": {"matchExpressions": [{"key": ARCH}]}}]},
    ],
)
def test_where_the_pod_may_run_on_several_they_must_agree(client, registry, node_affinity):
    denial = client.denial(multi(registry, "linux/amd64", "linux/arm64"), node_affinity=node_affinity)
    assert denial.reason == "image_platforms_disagree"
    assert "disagree on the command: linux/amd64 against linux/arm64. Choose one with kubernetes.io/arch" in str(denial)


def test_platforms_need_agree_only_on_what_is_needed(client, registry):
    amd64 = registry.image(["fit"], ["--avx"], "1000")
    image = registry.tag("fit:1", registry.index(amd64, registry.image(["fit"], [], "app", "linux/arm64")))
    assert client.inspect(image, has_args=True).entrypoint == ("fit",)
    assert "disagree on the command" in str(client.denial(image))
    assert "disagree on the user" in str(client.denial(image, needs=["user"]))


def test_platforms_that_differ_in_the_group_alone_agree_on_the_user(client, registry):
    images = registry.image(["fit"], user="1000"), registry.image(["fit"], user="1000:100", platform="linux/arm64")
    assert client.inspect(registry.tag("fit:1", registry.index(*images)), needs=["user"]).user == "1000"


def test_a_digest_alone_takes_one_request_and_no_agreement(client, registry):
    assert client.inspect(multi(registry, "linux/amd64", "linux/arm64"), needs=["digest"]).digest == registry.digest()
    assert len(registry.requests) == 1


def test_windows_attestations_and_artifacts_have_no_say(client, registry):
    attested = {"annotations": {"vnd.docker.reference.type": "attestation-manifest"}}
    others = [
        registry.image(["a"], platform="windows/amd64"),
        registry.image(["b"], platform="unknown/unknown"),
        registry.image(["c"], platform="linux/s390x") | attested,
        registry.image(["d"], platform="") | {"artifactType": "application/spdx+json"},
        registry.store(b"notes", "text/plain"),
    ]
    image = registry.tag("fit:1", registry.index(*others, registry.image(["fit"]), registry.image(["second"])))
    assert client.inspect(image).entrypoint == ("fit",)
    assert len(registry.requests) == 3


def test_nested_indexes_and_entries_with_no_platform_are_searched(client, registry):
    unlabelled = registry.image(["arm"], platform="linux/arm64")
    del unlabelled["platform"]
    image = registry.tag("fit:1", registry.index(registry.index(registry.index(unlabelled), registry.image(["amd"]))))
    assert client.inspect(image, node_selector={ARCH: "arm64"}).entrypoint == ("arm",)
    assert client.inspect(image, node_selector={ARCH: "amd64"}).entrypoint == ("amd",)


def test_an_image_that_names_no_platform_runs_on_any(client, registry):
    assert client.inspect(registry.push(platform=""), node_selector={ARCH: "arm64"}).entrypoint


def test_a_missing_platform_is_denied_with_those_that_exist(client, registry):
    for image in multi(registry, "linux/amd64"), registry.push("single:1"):
        denial = client.denial(image, node_selector={ARCH: "arm64"})
        assert denial.reason == "image_no_platform"
        assert "no platform for the pod's nodes (os linux, arch arm64), only linux/amd64" in str(denial)


@pytest.mark.parametrize("entrypoint", [None, [], [""]])
def test_an_image_with_nothing_to_run_needs_args(client, registry, entrypoint):
    image = registry.push(entrypoint=entrypoint)
    assert client.denial(image).reason == "image_nothing_to_run"
    assert client.inspect(image, has_args=True).entrypoint == ()
    assert client.inspect(image, needs=["user"]).user == ""


def test_a_config_is_read_as_leniently_as_the_runtime_reads_it(client, registry):
    config = registry.store(b'{"Config": {"entrypoint": ["$a b"], "CMD": [""]}, "history": ["\xff"]}', OCI_CONFIG)
    found = client.inspect(registry.tag("fit:1", registry.store({"config": config}, OCI_MANIFEST)))
    assert (found.entrypoint, found.cmd) == (("$a b",), ("",))


def test_a_sha512_digest_is_verified_as_one(client, registry):
    image = registry.push()
    digest = f"sha512:{hashlib.sha512(registry.documents['fit:1'][0]).hexdigest()}"
    registry.documents[digest] = registry.documents["fit:1"]
    assert client.inspect(f"{image}@{digest}").digest == digest


@pytest.mark.parametrize(
    ("manifest", "reason"),
    [
        ({"schemaVersion": 1, "fsLayers": []}, "image_unsupported"),
        ({"config": {"mediaType": "application/vnd.cncf.helm.config.v1+json"}}, "image_unsupported"),
        ({"manifests": []}, "image_unsupported"),
        ({"config": {"digest": "../../../token"}}, "registry_bad_reply"),
        ({"manifests": [], "config": {}}, "registry_bad_reply"),
        (b"<html>hunter2</html>", "registry_bad_reply"),
    ],
)
def test_what_is_no_image_is_denied(client, registry, manifest, reason):
    denial = client.denial(registry.tag("fit:1", registry.store(manifest, OCI_MANIFEST)))
    assert denial.reason == reason
    assert "hunter2" not in str(denial)
    assert len(registry.requests) == 1


@pytest.mark.parametrize(
    ("width", "depth", "cause"), [(1, 20, "nested too deeply"), (10, 5, "100 manifests"), (501, 1, "500 entries")]
)
def test_an_index_cannot_make_endless_work(client, registry, width, depth, cause):
    descriptor = registry.image(["fit"])
    for _ in range(depth):
        descriptor = registry.index(*[descriptor] * width)
    assert cause in str(client.denial(registry.tag("fit:1", descriptor)))
    assert len(registry.requests) <= 101


def test_an_image_with_more_platforms_than_exist_is_not_read(client, registry):
    assert "more than 48 platforms" in str(client.denial(multi(registry, *(f"linux/a{n}" for n in range(49)))))
    assert len(registry.requests) == 1
