"""What is too large is refused, with the limit and the fix. benchmarks/corners.py measures what is let through."""

import json

import pytest

from benchmarks.corners import LABELS, SHAPES, many, terms, trial, variables
from tests.support.apiserver import api_server
from tests.support.objects import container, job, profile
from tests.support.previewing import denial, once
from tests.support.server import review, serve
from tests.support.waiting import until

CONSTRAIN = profile(preemption={"mode": "constrain", "nodeLabels": LABELS})
CHAIN = many(5, "c", lambda n: {"selector": {"matchLabels": {f"c{n - 1}": "1"} if n else {}}, "labels": {f"c{n}": "1"}})
TOO_MUCH = {
    "the values in the workload": [trial(affinity=terms(5000)), CONSTRAIN],
    "times the node labels that profiles hold against it": [trial(affinity=terms(200)), CONSTRAIN],
    "spec: the containers: 129": [SHAPES["containers"](129)],
    "the pod's labels": [SHAPES["labels"](2000)],
    "the container train: its limits": [trial(container(resources={"limits": {f"a.io/r{n}": 1 for n in range(65)}}))],
    "the profiles that select the trial: 501": [job(), *many(501, "p", lambda _: {})],
    "the entries of the trial's profiles": [job(), *many(2, "p", lambda n: {"env": variables(2600, prefix=f"P{n}_")})],
    "the bytes that profiles' macros bring in": [
        job(container(image="a" * 9999)),
        profile(env=variables(200, "${image}")),
    ],
    "each select by the last one's labels": [job(), *CHAIN],
    "the variables that the collector needs": [
        SHAPES["a certificate's path"](50_000),
        profile(metrics={"mlflow": {"uri": "http://mlflow.invalid"}}),
    ],
    "the bytes of the variables": [
        trial(container(env=variables(2000, "", "MLFLOW_"))),
        profile(metrics={"mlflow": {"uri": "http://mlflow.invalid"}}),
    ],
}


@pytest.mark.parametrize("what", TOO_MUCH)
def test_past_a_limit_the_denial_says_what_and_how_much(what):
    said = denial(*TOO_MUCH[what])
    assert (what in said, "is over trialhook's limit of" in said) == (True, True), said


def test_ordinary_use_of_the_largest_profiles_is_within_them():
    result = once(trial(affinity=terms(20)), CONSTRAIN, profile("env", env=variables(4096, "${trial}")))
    assert result.env["V4095"] == "fit"


def test_only_a_few_profiles_report_on_one_workload_and_the_rest_are_counted():
    warnings = once(job(), *many(20, "r", lambda n: {"mode": "report", "nodeSelector": {"pool": str(n)}})).warnings
    assert ("and 11 more (mode: report) went untried" in warnings[0], len(warnings)) == (True, 9)


def test_the_server_refuses_a_huge_workload_or_patch_but_not_long_text(tmp_path):
    with serve(tmp_path) as server:
        assert "the values in the workload" in server.admit(SHAPES["empty lists"](500_000)).message
        assert "the bytes that would be changed" in server.admit(trial(container(command=["a" * 1_600_000]))).message
        assert server.admit(trial(annotations={"config": json.dumps([[1, '"']] * 15_000)})).allowed
        update = review(huge := SHAPES["empty lists"](500_000), operation="UPDATE", oldObject=huge)
        assert json.loads(server.request("POST", "/mutate", json.dumps(update))[1])["response"]["allowed"]


def test_profiles_past_a_namespaces_share_are_skipped_with_a_warning_and_spare_other_namespaces(tmp_path):
    with api_server(tmp_path) as api:
        api.put(profile("huge", env=[{"name": "A", "value": "a" * 600_000}]))
        for each in many(6, "large", lambda n: {"env": [{"name": "B", "value": str(n) * 400_000}]}):
            api.put(each)
        api.put(profile("small", nodeSelector={"pool": "a"}), "vision")
        with serve(tmp_path, "--kubeconfig", api.kubeconfig) as server:
            too_large, too_many = until(lambda: server.admit(job()).warnings)
            assert "research/huge is invalid and was skipped: it is over the limit of 512 KiB" in too_large
            assert "research/large-5 is invalid and was skipped: it and those after it" in too_many
            assert server.admit(job(), namespace="vision").object["spec"]["template"]["spec"]["nodeSelector"] == {
                "pool": "a"
            }
