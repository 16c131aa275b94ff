"""The containers that we add fit the namespace. tests/cluster/test_profiles.py asks the API server about the same."""

import pytest

from tests.support import katib
from tests.support.objects import container, job, limit_range, owned_by, pod, profile, quota
from tests.support.previewing import denial, preview

METRICS = {"trialhook.dev/metrics": "loss"}
ONE_CPU = {"requests": {"cpu": "500m"}, "limits": {"cpu": "1"}}
GUARANTEED = {"requests": {"cpu": "500m", "memory": "64Mi"}, "limits": {"cpu": "500m", "memory": "64Mi"}}


def trial(resources=None, make=job, **spec):
    return make(container(resources=resources), annotations=METRICS, **spec)


def collectors(result):
    return result.spec["initContainers"][0].get("resources")


@pytest.mark.parametrize(
    ("rule", "request_", "limit"),
    [
        (quota({"limits.cpu": "2"}), "10m", "500m"),
        (quota({"limits.cpu": "1100m"}), "10m", "100m"),
        (quota({"requests.cpu": "500m"}), "0", "500m"),
        (quota({"cpu": "500m"}), "0", "500m"),
        (quota({"limits.cpu": "1"}, scopes=["Terminating"]), "10m", "500m"),
        (limit_range("Pod", max={"cpu": "1250m"}), "10m", "250m"),
        (limit_range("Pod", maxLimitRequestRatio={"cpu": "2"}), "500m", "500m"),
        (limit_range(min={"cpu": "100m"}), "100m", "500m"),
    ],
)
def test_the_collector_shrinks_as_far_as_it_must(rule, request_, limit):
    resources = collectors(preview(trial(ONE_CPU), rule))
    assert (resources["requests"]["cpu"], resources["limits"]["cpu"]) == (request_, limit)


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        (quota({"limits.cpu": "1"}), "ResourceQuota quota (limits.cpu: 1)"),
        (quota({"limits.cpu": "1"}, scopes=["NotBestEffort"]), "ResourceQuota quota"),
        (limit_range("Pod", max={"cpu": "1"}), "LimitRange range"),
        (limit_range(max={"memory": "16Mi"}), "LimitRange range"),
        (limit_range(min={"nvidia.com/gpu": "1"}, max={"nvidia.com/gpu": "4"}), "LimitRange range"),
    ],
)
def test_a_pod_that_could_never_be_created_is_refused_with_the_cause(rule, name):
    said = denial(trial(ONE_CPU), rule)
    assert (name in said, "trialhook-collector" in said) == (True, True)


def test_a_quota_that_is_only_full_or_that_refuses_the_bare_pod_too_is_left_to_the_api_server():
    full = quota({"limits.cpu": "2"}) | {"status": {"used": {"limits.cpu": "2"}}}
    for rule in (full, quota({"limits.cpu": "500m"})):
        assert collectors(preview(trial(ONE_CPU), rule))["limits"]["cpu"] == "500m"


def test_all_pods_of_a_job_fit_at_once_if_the_bare_ones_did():
    three = trial(ONE_CPU, job_spec={"parallelism": 3, "completions": 3})
    assert collectors(preview(three, quota({"limits.cpu": "3300m"})))["limits"]["cpu"] == "100m"
    (warning,) = preview(three, quota({"limits.cpu": "3"})).warnings
    assert "has room for fewer than 3 pods at once" in warning


def test_a_sweep_with_no_parallelism_needs_room_for_one_pod():
    sweep = trial(ONE_CPU, metadata={"annotations": {"trialhook.dev/sweep": "LR: [1, 2, 3]"}})
    result = preview(sweep, quota({"limits.cpu": "3"}))
    assert (result.warnings, collectors(result)["limits"]["cpu"]) == ([], "500m")


@pytest.mark.parametrize("rule", ["max", "default"])
def test_no_container_of_ours_or_katibs_gets_a_gpu(rule):
    gpus, owner = limit_range(**{rule: {"nvidia.com/gpu": "4"}}), katib.trial()
    ours = preview(trial(), gpus, profile(command={"shell": "injected"})).spec["initContainers"]
    katibs = preview(pod(metadata=owned_by(owner)), gpus, owner, katib.suggestion(), katib.config()).spec["containers"]
    assert [each["resources"]["limits"]["nvidia.com/gpu"] for each in (*ours, katibs[1])] == ["0"] * 3


@pytest.mark.parametrize(
    ("resources", "rules", "expected"),
    [
        (None, [], None),
        ({"requests": {"cpu": "2000m", "memory": "1024Mi"}, "limits": {"cpu": 2, "memory": "1Gi"}}, [], GUARANTEED),
        (None, [limit_range(default={"cpu": "100m", "memory": "128Mi"})], GUARANTEED),
    ],
)
def test_the_qos_class_is_kept(resources, rules, expected):
    assert collectors(preview(trial(resources), *rules)) == expected


def test_metrics_resources_sets_the_collectors():
    for resources, expected in (({"limits": {"cpu": "100m"}}, {"limits": {"cpu": "100m"}}), ({}, None)):
        assert collectors(preview(trial(ONE_CPU), profile(metrics={"resources": resources}))) == expected


def test_under_pod_level_resources_a_limit_ranges_default_does_not_overdraw_them():
    whole = {"requests": {"cpu": "100m"}, "limits": {"cpu": "1"}}
    ranges = limit_range(default={"cpu": "100m"})
    assert collectors(preview(job(annotations=METRICS, resources=whole), ranges)) is None  # each Pod is fitted
    assert collectors(preview(pod(annotations=METRICS, resources=whole), ranges))["requests"] == {"cpu": "0"}
    said = denial(job(annotations=METRICS, resources=whole), limit_range(min={"cpu": "100m"}, default={"cpu": "100m"}))
    assert "trialhook-collector" in said


def test_a_profile_beats_what_a_limit_range_gave_a_pod_but_not_what_the_user_wrote():
    note = "LimitRanger plugin set: memory request for container train; cpu, memory limit for container train"
    filled = {"requests": {"cpu": "50m", "memory": "512Mi"}, "limits": {"cpu": "1", "memory": "512Mi"}}
    workload = pod(container(resources=filled), annotations={"kubernetes.io/limit-ranger": note})
    wanted = profile(resources={"limits": {"memory": "16Gi"}, "requests": {"cpu": "200m"}})
    result = preview(workload, limit_range(default={"cpu": "1", "memory": "512Mi"}), wanted)
    assert result.container["resources"] == {"requests": {"cpu": "50m"}, "limits": {"cpu": "1", "memory": "16Gi"}}


@pytest.mark.parametrize("rule", [quota({"requests.nvidia.com/gpu": "1"}), limit_range("Pod", max={"memory": "1Gi"})])
def test_a_default_that_no_pod_could_have_is_left_out(rule):
    workload = job(container(), container(name="other", resources={"limits": {"memory": "1Mi"}}))
    result = preview(workload, rule, profile(resources={"limits": {"nvidia.com/gpu": 2, "memory": "2Gi"}}))
    assert len(result.container["resources"]["limits"]) == 1
    assert [rule["kind"] in warning for warning in result.warnings] == [True]
