"""What runs bare, runs as a trial: under quotas and LimitRanges, with read-only mounts, as root, and as a copy."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.support import kube, lab, pods
from tests.cluster.support.profiles import install
from tests.cluster.support.trainers import METRICS, ONCE, script
from tests.support.objects import job, limit_range, pod, pod_from, profile, quota
from tests.support.waiting import until
from webhook.contract import keys

GPU = "nvidia.com/gpu"
AMOUNTS = {"cpu": ["100m", "0.5", "1", "1100m", "2000m"], "memory": ["64Mi", "128Mi", "1Gi", "1100Mi", "2Gi"]}
AS_ROOT = """
set -e
mkdir /tmp/repository && : >/tmp/repository/Packages
echo 'deb [trusted=yes] copy:/tmp/repository ./' >/tmp/sources.list
apt-get update -o Dir::Etc::sourcelist=/tmp/sources.list -o Dir::Etc::sourceparts=-
touch /tmp/checkpoint && chown nobody /tmp/checkpoint && echo more >>/tmp/checkpoint
echo "loss=$(su nobody -s /bin/sh -c 'id -u')"
"""


def draw_budget(dice):
    def amounts(lowest, highest, chance=0.5):
        return {name: dice.choice(each[lowest:highest]) for name, each in AMOUNTS.items() if dice.random() < chance}

    each = {
        "max": amounts(3, 5) | dice.choice([{}, {GPU: "4"}]),
        "default": amounts(1, 3, 0.7),
        "min": amounts(0, 1, 0.3),
    }
    whole = {"max": amounts(2, 5), "maxLimitRequestRatio": dice.choice([{}, {"cpu": "4"}])}
    bound = dice.choice(["requests", "limits"])
    hard = {f"{bound}.{name}": amount for name, amount in amounts(2, 5, 0.7).items()} | {f"requests.{GPU}": "4"}
    rules = [limit_range(**each), limit_range("Pod", **whole) | {"metadata": {"name": "whole"}}, quota(hard)]
    return [rule for rule in rules if dice.random() < 0.7]


def draw_workload(dice):
    limits = {name: dice.choice(each[:4]) for name, each in AMOUNTS.items()}
    small = {name: each[0] for name, each in AMOUNTS.items()}
    resources = dice.choice(
        [None, {"limits": limits}, {"limits": limits, "requests": small}, {"limits": limits | {GPU: "1"}}]
    )
    mount = {"name": "data", "mountPath": dice.choice(["/var", "/var/log", "/var/lib", "/data"]), "readOnly": True}
    spec = {"volumes": [{"name": "data", "emptyDir": {}}]}
    if resources is None and dice.random() < 0.6:
        spec["resources"] = dice.choice([{"limits": limits}, {"limits": limits, "requests": limits}])
    annotations = METRICS | dice.choice([{}, {"trialhook.dev/shell": "injected"}])
    labels = dice.choice([{}, {}, {"defaults": "yes"}])
    return script(resources=resources, volumeMounts=[mount]), spec | {"annotations": annotations, "labels": labels}


@pytest.mark.parametrize("seed", range(12))
def test_under_any_budget_a_trials_pod_is_accepted_or_the_trial_is_refused_at_once(new_namespace, seed):
    dice, bare, trials = random.Random(seed), new_namespace(enabled=False), new_namespace()
    defaults = profile(
        selector={"matchLabels": {"defaults": "yes"}}, resources={"limits": {"memory": "1500Mi", GPU: 8}}
    )
    install(trials, defaults)
    for rule in (rules := draw_budget(dice)):
        for created in (kube.create(rule, namespace) for namespace in (bare, trials)):
            until(lambda created=created: created["kind"] == "LimitRange" or kube.get(created)["status"].get("hard"))
    # The replicas watch each kind in order, so they know those rules once they know a later one of the same kind.
    for marker in (limit_range(max={"example.com/marker": "1"}), quota({"requests.example.com/marker": "1"})):
        kube.create(marker | {"metadata": {"name": "marker"}}, other := new_namespace())
        kube.apply(profile(resources={"limits": {"example.com/marker": 2}}), other)
        until(lambda other=other: all(kube.create(job(script()), other, dry_run=True).warnings for _ in range(4)))

    def outcome(drawn):
        trainer, rest = drawn
        try:
            plain = kube.create(pod(trainer, **rest), bare, dry_run=True)
        except kube.Refused:
            return []
        return [as_trial(make(trainer, **rest), plain) for make in (job, pod)]

    def as_trial(workload, plain):
        try:
            made = kube.create(workload, trials, dry_run=True)
        except kube.Refused as refused:
            return "refused" if "no pod could be created" in str(refused) else f"{refused} {workload} {rules}"
        is_warned = any("not Guaranteed" in each for each in made.warnings)
        made = kube.create(pod_from(made), trials, dry_run=True) if made["kind"] == "Job" else made
        users, *ours = (mount["mountPath"] for mount in made["spec"]["containers"][0]["volumeMounts"])
        assert not [path for path in ours if path.startswith(f"{users}/") and "secrets" not in path]
        assert {each["resources"].get("limits", {}).get(GPU, "0") for each in made["spec"]["initContainers"]} == {"0"}
        if not plain["metadata"].get("labels") and not is_warned:
            assert made["status"]["qosClass"] == plain["status"]["qosClass"], (workload, rules)
        return "accepted"

    with ThreadPoolExecutor(4) as pool:
        outcomes = Counter(
            each for pair in pool.map(outcome, [draw_workload(dice) for _ in range(25)]) for each in pair
        )
    assert outcomes.keys() <= {"accepted", "refused"}
    assert outcomes["accepted"] >= max(outcomes["refused"], 1)


def test_root_can_use_apt_chown_and_su_under_compatible_and_not_under_hardened(namespace):
    debian = script(AS_ROOT, image=lab.webhook_image(), securityContext={"runAsUser": 0})
    compatible, hardened = (
        kube.create(
            job(debian, name=level, annotations=METRICS | {"trialhook.dev/security": level}, job_spec=ONCE), namespace
        )
        for level in ("compatible", "hardened")
    )
    assert pods.last_values(pods.finished(compatible)) == {"loss": 65534}
    assert "setgroups 65534 failed" in pods.logs(pods.finished(hardened))


def test_a_read_only_var_log_works(namespace):
    trainer = script(volumeMounts=[{"name": "logs", "mountPath": "/var/log", "readOnly": True}])
    created = kube.create(job(trainer, annotations=METRICS, volumes=[{"name": "logs", "emptyDir": {}}]), namespace)
    assert pods.last_values(pods.finished(created)) == {"accuracy": 0.9, "loss": 0.1}


def test_a_copy_of_a_stored_job_is_derived_again_whatever_the_api_server_filled_in(namespace):
    volumes = [{"name": "settings", "configMap": {"name": "settings", "optional": True}}]
    install(
        namespace,
        profile(
            resourceEnv=True,
            resources={"limits": {"memory": "0.125Gi"}},
            volumes=volumes,
            env=[{"name": "OUT", "value": "/runs/${trial}"}],
        ),
    )
    old, new = (lab.push(f"--entrypoint=/bin/echo,{word}") for word in ("loss=1", "f1=2"))

    def written(name, image, cpus, metric):
        trainer = script(image=image, command=None, resources={"limits": {"cpu": cpus}})
        return job(
            trainer, name=name, metadata={"annotations": {"trialhook.dev/metrics": metric}}, job_spec={"suspend": True}
        )

    copied = kube.get(kube.create(written("fit", old, "1", "loss"), namespace))
    del copied["spec"]["selector"], copied["metadata"]["resourceVersion"]
    for labels in (copied["metadata"]["labels"], copied["spec"]["template"]["metadata"]["labels"]):
        for key in [key for key in labels if not key.startswith("trialhook.dev/")]:
            del labels[key]
    copied["metadata"] |= {"name": "again", "annotations": {"trialhook.dev/metrics": "f1"}}
    trainer = copied["spec"]["template"]["spec"]["containers"][0]
    trainer["image"], trainer["resources"]["limits"]["cpu"] = new, "2"
    fresh = kube.create(written("again", new, "2", "f1"), namespace, dry_run=True)
    assert kube.create(copied, namespace)["spec"]["template"]["spec"] == fresh["spec"]["template"]["spec"]


@pytest.mark.parametrize("flags", [[], ["--server-side"]], ids=["client-side", "server-side"])
def test_a_sweep_can_be_applied_again(namespace, flags):
    metadata = {"annotations": {"trialhook.dev/sweep": "LR: [1e-3, 0.1]"}}
    written = job(script(), metadata=metadata, job_spec={"backoffLimit": 0, "parallelism": 2, "suspend": True})

    def apply():
        kube.kubectl("apply", *flags, "-n", namespace, "-f", "-", stdin=json.dumps(written))
        return kube.get(kube.path(written, namespace))["spec"]

    first = apply()
    assert (first["completions"], first["backoffLimitPerIndex"], apply()) == (2, 0, first)


@pytest.mark.parametrize("key", keys.ANNOTATIONS)
def test_an_edit_of_our_annotation_on_a_job_is_said_to_change_nothing(namespace, key):
    kube.create(job(script(), job_spec={"suspend": True}), namespace)

    said = kube.kubectl("annotate", "-n", namespace, "job", "fit", f"{key}=other", "--dry-run=server").stderr

    assert f"Warning: metadata.annotations[{key}]: it is read when a Job is created" in said
