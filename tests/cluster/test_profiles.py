"""TrialProfiles against the real API server, Pod Security, scheduler and kubelet."""

import base64
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.support import kube, lab, pods
from tests.cluster.support.profiles import admitted, busybox, install
from tests.support import pairs
from tests.support.cli import ROOT
from tests.support.objects import container, job, manifest, pod, pod_from, pod_of, profile
from tests.support.waiting import until
from webhook.kube import documents

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
PAIRS = 330  # in each namespace; allow-lists forbid a few


def priority_class(name, value):
    kube.apply(manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value, preemptionPolicy="Never"))


def account(namespace, name, *pull_secrets, **rest):
    secrets = [{"name": each} for each in pull_secrets]
    kube.apply(manifest("v1", "ServiceAccount", name, imagePullSecrets=secrets, **rest), namespace)


def as_pod(workload):
    """The Pod that a Job's controller would make, near enough: Pod Security and most checks wait for that."""
    template = pod_of(workload)
    return manifest("v1", "Pod", "fit", template["metadata"], spec=template["spec"])


def test_a_trial_passes_the_limit_range_that_its_bare_job_passes(namespace):
    rules = {
        "min": {"memory": "128Mi"},
        "max": {"cpu": "200m", "memory": "256Mi"},
        "maxLimitRequestRatio": {"cpu": "2"},
    }
    kube.create(manifest("v1", "LimitRange", "tight", spec={"limits": [{"type": "Container", **rules}]}), namespace)
    install(namespace, profile(resources={"limits": {"cpu": "4"}}, command={"shell": "injected"}))
    trial = admitted(namespace, job(busybox(), annotations={"trialhook.dev/metrics": "loss"}))
    assert len(admitted(namespace, as_pod(trial))["spec"]["initContainers"]) == 2


@pytest.mark.parametrize("restricted", [False, True], ids=["plain", "restricted"])
def test_whatever_is_accepted_bare_is_accepted_as_a_trial(new_namespace, restricted):
    bare, trials = (new_namespace(RESTRICTED if restricted else None, enabled=each) for each in (False, True))
    for value, name in enumerate(pairs.CLASSES):
        priority_class(name, value)
    for name in pairs.ACCOUNTS:
        account(bare, name)
        account(trials, name, f"{name}-pull", automountServiceAccountToken=name == "trainer")
    image = lab.push("--entrypoint=/bin/true", "--user=1000")
    drawn = {seed: pairs.draw(seed, image, restricted) for seed in range(restricted, 2 * PAIRS, 2)}
    install(trials, *(each for pair in drawn.values() for each in pair.profiles))

    def outcome(seed):
        workload = drawn[seed].workload
        admitted(bare, as_pod(workload))
        try:
            trial = admitted(trials, workload)
            again = admitted(trials, pod_from(trial)) if workload["kind"] == "Job" else None
        except kube.Refused as refused:
            return "forbidden" if drawn[seed].is_forbidden and "is not allowed by" in str(refused) else str(refused)
        if again:  # the Job's template left nothing for its Pod
            for key in ("command", "env", "securityContext"):
                assert again["spec"]["containers"][0].get(key) == pod_of(trial)["spec"]["containers"][0].get(key), seed
        return "let through" if drawn[seed].is_forbidden else "accepted"

    with ThreadPoolExecutor(4) as pool:
        outcomes = dict(zip(drawn, pool.map(outcome, drawn), strict=True))
    assert {seed: text for seed, text in outcomes.items() if text not in ("accepted", "forbidden")} == {}
    assert 300 <= list(outcomes.values()).count("accepted") < PAIRS


@pytest.mark.disruptive  # it taints the one node
def test_the_scheduler_places_pods_as_each_preemption_mode_says(namespace):
    spot = {
        "nodeLabels": {"test/spot": "true", "test/cheap": "yes"},
        "tolerations": [{"key": "test/spot", "operator": "Exists"}],
    }
    install(namespace, profile(preemption=spot))
    node = {"apiVersion": "v1", "kind": "Node", **kube.get("/api/v1/nodes")["items"][0]}

    def is_placed(mode, **spec):
        annotations = {"trialhook.dev/preemption": mode}
        created = kube.create(pod(busybox(), name=uuid.uuid4().hex, annotations=annotations, **spec), namespace)
        decided = pods.wait(created, lambda each: each["status"].get("conditions"))
        kube.delete(created)
        return "nodeName" in decided["spec"]

    def placed(**spec):
        return [mode for mode in ("none", "allow", "constrain", "prevent") if is_placed(mode, **spec)]

    def make_node(label, taints):
        kube.patch(node, {"metadata": {"labels": {"test/spot": label}}, "spec": {"taints": taints}})
        until(lambda: is_placed("none") == (not taints), what="the scheduler to see the node")

    assert placed() == ["none", "allow", "prevent"]
    try:
        make_node("true", [{"key": "test/spot", "effect": "NoSchedule"}])
        assert placed() == ["allow", "constrain"]
        assert placed(tolerations=[{"operator": "Exists"}]) == ["none", "allow", "constrain"]
        assert is_placed("prevent", tolerations=[{"operator": "Exists"}], nodeSelector={"test/spot": "true"})
    finally:
        make_node(None, None)


def test_a_bare_pod_gets_its_class_and_its_account_with_that_accounts_token_and_pull_secrets(namespace):
    login = {"auths": {lab.PRIVATE_REGISTRY: {"username": "lab", "password": "lab"}}}
    data = {".dockerconfigjson": json.dumps(login)}
    kube.create(manifest("v1", "Secret", "login", type="kubernetes.io/dockerconfigjson", stringData=data), namespace)
    priority_class("profiles-batch", 7)
    account(namespace, "default", "old")
    account(namespace, "trainer", "login")
    account(namespace, "tokenless", automountServiceAccountToken=False)
    install(
        namespace,
        profile(serviceAccount={"default": "trainer"}, priorityClass={"default": "profiles-batch"}),
        profile("more", selector={"matchLabels": {"more": "yes"}}, image={"pullSecrets": ["team"]}),
        profile("quiet", selector={"matchLabels": {"quiet": "yes"}}, serviceAccount={"default": "tokenless"}),
    )
    private = lab.push().replace(lab.REGISTRY, lab.PRIVATE_REGISTRY)
    trainer = busybox("cat /var/run/secrets/kubernetes.io/serviceaccount/token", image=private)
    created = kube.create(pod(trainer), namespace)
    spec = created["spec"]
    assert (spec["priorityClassName"], spec["priority"], spec["preemptionPolicy"]) == ("profiles-batch", 7, "Never")
    assert (spec["serviceAccountName"], spec["imagePullSecrets"]) == ("trainer", [{"name": "login"}])
    claims = json.loads(base64.urlsafe_b64decode(pods.logs(pods.finished(created)).split(".")[1] + "=="))
    assert claims["sub"] == f"system:serviceaccount:{namespace}:trainer"

    more = admitted(namespace, pod(trainer, name="more", labels={"more": "yes"}))["spec"]
    assert more["imagePullSecrets"] == [{"name": "login"}, {"name": "team"}]
    quiet = admitted(namespace, pod(trainer, name="quiet", labels={"quiet": "yes"}))["spec"]
    assert (quiet["serviceAccountName"], quiet.get("imagePullSecrets")) == ("tokenless", None)
    assert [each["name"] for each in quiet["volumes"]] == ["trialhook-shm"]


@pytest.mark.parametrize("flags", [[], ["--server-side"]], ids=["client-side", "server-side"])
def test_a_job_under_a_profile_that_sets_every_field_can_be_applied_twice(namespace, flags):
    priority_class("profiles-batch", 7)
    account(namespace, "trainer")
    install(namespace, *(each.body for each in documents.read([str(ROOT / "tests/support/everything.yaml")])))
    trainer = container(
        image=lab.BUSYBOX,
        command=None,
        env=[{"name": "MINE", "value": "1"}],
        envFrom=[{"secretRef": {"name": "mine"}}],
        securityContext={"runAsUser": 5, "capabilities": {"drop": ["NET_RAW"]}},
    )
    written = job(trainer, labels={"team": "vision"}, tolerations=[{"key": "mine"}], nodeSelector={"disk": "ssd"})

    def apply():
        kube.kubectl("apply", *flags, "-n", namespace, "-f", "-", stdin=json.dumps(written))
        return kube.get(kube.path(written, namespace))

    first, second = apply(), apply()
    assert second["spec"] == first["spec"]
    template, made = first["spec"]["template"]["spec"], pods.wait(first)["spec"]
    assert (first["spec"]["backoffLimit"], template["activeDeadlineSeconds"], made["priority"]) == (0, 86400, 7)
    assert "@sha256:" in template["containers"][0]["image"]
    for key in ("image", "command", "args", "env", "envFrom", "securityContext"):
        assert made["containers"][0][key] == template["containers"][0][key]


def test_an_edit_applies_at_once_and_report_and_broken_profiles_only_warn(namespace):
    def becomes(spec, pool, warning=None):
        def holds():
            result = admitted(namespace)
            warned = [warning in each for each in result.warnings] == [True] if warning else not result.warnings
            return warned and result["spec"].get("nodeSelector", {}).get("pool") == pool

        stored = kube.apply(profile(**spec), namespace)
        until(holds, seconds=5)  # nothing polls, so only the watch can be this quick
        return stored

    becomes({"nodeSelector": {"pool": "a"}}, "a")
    becomes({"nodeSelector": {"pool": "b"}}, "b")
    becomes({"nodeSelector": {"pool": "c"}, "mode": "report"}, None, "would change spec.nodeSelector[pool]")
    broken = {"nodeSelector": {"pool": "d"}, "metrics": {"patterns": ["(one group)"]}}
    becomes(broken, None, "was skipped: spec.metrics.patterns[0]: must have two groups")
    kube.delete(becomes({"nodeSelector": {"pool": "e"}}, "e"))
    until(lambda: "nodeSelector" not in admitted(namespace)["spec"], seconds=5)


def test_a_pinned_job_runs_the_image_that_its_tag_named_then(namespace):
    install(namespace, profile(image={"pinDigest": True}))
    image = lab.push(files={"/version": "first"})
    created = kube.create(job(busybox("cat /version", image=image), job_spec={"suspend": True}), namespace)
    lab.run("crane", "copy", lab.push(files={"/version": "second"}), image)
    kube.patch(created, {"spec": {"suspend": False}})
    assert pods.logs(pods.finished(created)) == "first"
    assert admitted(namespace, pod(busybox(image=image), name="bare"))["spec"]["containers"][0]["image"] == image


def test_restricted_runs_an_image_as_its_own_user_or_says_that_it_cannot(new_namespace):
    namespace = new_namespace(RESTRICTED)
    install(namespace, profile(security={"level": "restricted"}))
    trainer = busybox("echo uid=$(id -u)", image=lab.push("--user=1234"))
    created = kube.create(job(trainer, annotations={"trialhook.dev/metrics": "uid"}), namespace)
    assert pods.result(pods.finished(created))["metrics"]["uid"]["last"] == 1234
    for image, who in ((lab.BUSYBOX, "root"), (lab.push("--user=jovyan"), "'jovyan'")):
        with pytest.raises(kube.Refused, match=f"it runs as {who}.*runAsUser"):
            admitted(namespace, job(busybox(image=image), name="other"))
