"""Sweeps: the example, the median rule, and a search with repeats."""

import json

import pytest

from tests.cluster.support import kube, pods, results
from tests.cluster.support.trainers import script
from tests.support.cli import trialhook
from tests.support.objects import job
from tests.support.waiting import until


@pytest.mark.timeout(300)
def test_the_example_sweep_is_ranked_while_one_point_diverges_and_one_crashes(namespace, tmp_path):
    results.apply_example("sweep", namespace)
    results.apply_example("sweep", namespace)  # again, as a GitOps tool would
    kube.create(job(script(), name="bystander", annotations={"trialhook.dev/metrics": "loss"}), namespace)
    [winner] = results.shown(namespace, "--experiment=sweep", "--wait", "--top=1")
    assert (winner["parameters"]["LR"], winner["parameters"]["BATCH"]) == ("0.1", "4")

    ranked = results.shown(namespace, "--experiment=sweep")
    assert [
        (each["name"], each["state"], each["arguments"]["LR"], each["arguments"]["--batch"]) for each in ranked
    ] == [
        ("sweep-2", "Succeeded", "0.1", "4"),
        ("sweep-0", "Succeeded", "1e-2", "4"),
        ("sweep-3", "Succeeded", "0.1", "400"),
        ("sweep-1", "Succeeded", "1e-2", "400"),
        ("sweep-5", "EarlyStopped", "1.1", "400"),
        ("sweep-4", "Failed", "1.1", "4"),
    ]
    assert [each["metrics"]["loss"]["count"] for each in ranked[:4]] == [40] * 4
    assert (ranked[4]["stoppedBy"]["step"], ranked[4]["metrics"]["loss"]["count"] < 40) == (10, True)
    assert (ranked[5]["reason"], ranked[5]["exitCode"], ranked[5]["attempts"]) == ("Error", 1, 1)

    sweep = kube.get(f"/apis/batch/v1/namespaces/{namespace}/jobs/sweep")
    kube.delete(sweep)
    until(lambda: not pods.of(sweep), 90, "its pods to go")
    assert results.shown(namespace, "--experiment=sweep") == ranked

    table = trialhook("results", "-n", namespace, "--experiment=sweep", "--plot", tmp_path / "sweep.png")
    print(table.stdout + table.stderr, tmp_path / "sweep.png")  # the manual's table and plot; see them with -s
    assert [line.split()[0] for line in table.stdout.splitlines()[1:]] == [each["name"] for each in ranked]


@pytest.mark.timeout(240)
def test_the_median_rule_compares_separate_jobs_also_with_those_that_are_gone(namespace):
    rule = "stopWhen: [{name: loss, median: {minTrials: 2}, startStep: 2}]"
    marks = {
        "labels": {"trialhook.dev/experiment": "e"},
        "annotations": {"trialhook.dev/metrics": "loss", "trialhook.dev/metrics-options": rule},
        "job_spec": {"ttlSecondsAfterFinished": 0},
    }

    def start(name, losses, then="true"):
        trainer = script(f"for loss in {losses}; do echo loss=$loss; done; {then}")
        return kube.create(job(trainer, name=name, **marks), namespace)

    peers = [start("one", "9 4 1"), start("two", "9 6 1")]
    until(lambda: not any(map(kube.get, peers)), 90, "the first two to go")
    start("behind", "1000 7", then="sleep 600")
    status = results.stored_status(namespace, "behind")
    breach = {"name": "loss", "comparison": "median", "value": 5, "step": 2, "observed": 7}
    assert (status["state"], status["stoppedBy"]) == ("EarlyStopped", breach)


@pytest.mark.timeout(240)
def test_a_search_with_repeats_names_the_best_configuration_and_not_the_luckiest_seed(namespace):
    annotations = {
        "trialhook.dev/metrics": "loss",
        "trialhook.dev/sweep": "LR: {log: [1e-3, 0.1]}\nSEED: [1, 2]",
        "trialhook.dev/sweep-options": "trials: 2\nrepeat: SEED",
    }
    # Of two even draws, one lies in each decade. The lower has the losses 3 and 4, and the higher 1 and 8.
    trainer = script("case $LR in 0.00*) echo loss=$((SEED + 2));; *) echo loss=$((SEED * SEED * SEED));; esac")
    search = kube.create(job(trainer, metadata={"annotations": annotations}, job_spec={"parallelism": 4}), namespace)

    def ranked(*flags):
        return json.loads(trialhook("results", "-n", namespace, "-o", "json", *flags, timeout=200).stdout)

    live = ranked("--wait")
    best, lucky = live["configurations"]
    assert [(each["mean"], each["count"]) for each in (best, lucky)] == [(3.5, 2), (4.5, 2)]
    assert live["trials"][0]["parameters"].items() >= (best["parameters"] | {"SEED": "1"}).items()
    assert live["winner"] == best["trials"][0]

    kube.delete(search)
    until(lambda: not pods.of(search), 90, "its pods to go")
    stored = ranked()
    assert (stored["winner"], stored["configurations"]) == (live["winner"], live["configurations"])
