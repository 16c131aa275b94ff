"""The deployed webhook against the real registry, open and behind a login, with images pushed by crane."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.support import kube, lab, pods
from tests.support.objects import container, job, manifest, pod_of, profile
from tests.support.registry import pull_secret
from tests.support.waiting import until

ARCH = "kubernetes.io/arch"


def trial(image, pull_policy=None, **fields):
    train = container(image=image, command=None, imagePullPolicy=pull_policy)
    return job(train, annotations={"trialhook.dev/metrics": "loss"}, **fields)


def words_run(workload, namespace):
    command = pod_of(kube.create(workload, namespace, dry_run=True))["spec"]["containers"][0]["command"]
    return command[command.index("--") + 1 :]


def denial(workload, namespace):
    with pytest.raises(kube.Refused, match="set `command`") as refused:
        kube.create(workload, namespace, dry_run=True)
    return str(refused.value)


def push(text, *flags, name=None):
    return lab.push("--entrypoint=/bin/echo", f"--cmd={text}", *flags, name=name)


def private(image):
    return image.replace(lab.REGISTRY, lab.PRIVATE_REGISTRY)


def login(name, namespace, password="lab"):
    kube.create(pull_secret(name, {lab.PRIVATE_REGISTRY: ("lab", password)}), namespace)
    return {"name": name}


def methods_asked(image):
    """Of the webhook's requests about an image, by the registry's own access log."""
    repository = image.removeprefix(lab.REGISTRY).partition(":")[0]
    lines = (lab.STATE / "registry.log").read_text().splitlines()
    ours = [line for line in lines if f" /v2{repository}/" in line and '"" "trialhook/' in line]
    return [line.split('"')[1].split()[0] for line in ours]


def test_a_private_image_runs_with_the_same_secrets_that_the_kubelet_uses(namespace):
    secrets = [{"name": "absent"}, login("expired", namespace, "old"), login("regcred", namespace)]
    kube.create(manifest("v1", "ServiceAccount", "trainer", imagePullSecrets=secrets), namespace)
    created = kube.create(trial(private(push("loss=0.25")), "Always", serviceAccountName="trainer"), namespace)
    assert pods.last_values(pods.finished(created)) == {"loss": 0.25}


def test_a_second_namespace_is_denied_the_image_that_the_first_has_just_resolved(new_namespace):
    first, second, unreadable = new_namespace(), new_namespace(), new_namespace(secrets=False)
    workload = trial(private(push("private")), imagePullSecrets=[login("regcred", first)])
    for _ in range(6):  # whichever replica answers has it cached
        assert words_run(workload, first) == ["/bin/echo", "private"]

    assert 'tried anonymous access; skipped Secret "regcred" (does not exist)' in denial(workload, second)
    login("regcred", second, "guess")
    assert 'not authorised by 10.96.0.1:5001 (HTTP 401); tried Secret "regcred"' in denial(workload, second)
    login("regcred", unreadable)
    assert f"run `trialhook enable {unreadable}`" in denial(workload, unreadable)


def test_a_multi_platform_image_follows_the_pods_nodes(namespace):
    here = kube.get("/api/v1/nodes")["items"][0]["metadata"]["labels"][ARCH]
    repository = f"test-{uuid.uuid4().hex[:8]}"
    parts = [
        push(f"loss={loss}", f"--set-platform=linux/{arch}", name=f"{repository}:{arch}")
        for arch, loss in (("s390x", 2), (here, 1))
    ]
    image = f"{lab.REGISTRY}/{repository}:1"
    lab.run("crane", "index", "append", f"--tag={image}", *(f"--manifest={part}" for part in parts))

    assert f"disagree on the command: linux/s390x against linux/{here}" in denial(trial(image), namespace)
    assert "no platform for the pod's nodes" in denial(trial(image, nodeSelector={ARCH: "riscv64"}), namespace)
    assert words_run(trial(image, nodeSelector={ARCH: "s390x"}), namespace) == ["/bin/echo", "loss=2"]

    kube.create(profile(image={"pinDigest": True}), namespace)
    workload = trial(image, nodeSelector={ARCH: here})
    pinned = f"{image}@{lab.run('crane', 'digest', image).stdout.strip()}"
    until(lambda: pod_of(kube.create(workload, namespace, dry_run=True))["spec"]["containers"][0]["image"] == pinned)
    assert pods.last_values(pods.finished(kube.create(workload, namespace))) == {"loss": 1}


def test_a_sweep_of_five_hundred_costs_each_replica_one_look_up(namespace):
    image = push("sweep")
    with ThreadPoolExecutor(32) as pool:
        commands = list(pool.map(words_run, [trial(image)] * 500, [namespace] * 500))
    assert commands == [["/bin/echo", "sweep"]] * 500
    replicas = kube.get("/apis/apps/v1/namespaces/trialhook/deployments/trialhook")["spec"]["replicas"]
    assert 2 <= methods_asked(image).count("GET") <= 2 * replicas  # a manifest and a config


def test_a_tag_is_confirmed_with_head_and_a_push_is_seen_within_five_seconds(namespace):
    image = push("old")
    workload = trial(image, "Always")
    until(lambda: words_run(workload, namespace) and "HEAD" in methods_asked(image))
    push("new", name=image.removeprefix(f"{lab.REGISTRY}/"))
    pushed = time.monotonic()

    def is_new():
        overdue = time.monotonic() > pushed + 5  # taken before asking, so that a slow machine cannot fail this
        seen = words_run(workload, namespace)[1] == "new"
        assert seen or not overdue
        return seen

    until(is_new)


def test_what_the_registry_lacks_is_denied_at_apply(namespace):
    assert "was not found at 10.96.0.1:5000" in denial(trial(f"{lab.REGISTRY}/absent:1"), namespace)
    assert "nothing to run" in denial(trial(lab.push(files={"/data": "x"}, base=None)), namespace)
