import json

import pytest

from tests.outcomes.controller.trials import ago, controller, losses
from tests.support import objects
from tests.support.cli import trialhook
from tests.support.waiting import until


def test_the_last_state_of_a_deleted_pod_is_enough(trials):
    job = trials.job("brief")
    pod = trials.pod(job)
    trials.api.delete(trials.complete(job, silently=True))
    trials.api.delete(trials.end(pod, losses(3, 2), silently=True))
    assert trials.status("brief", "Succeeded")["metrics"]["loss"]["curve"] == [3, 2]


def test_a_retry_keeps_the_best_of_an_attempt_whose_pod_is_gone(trials):
    job = trials.job("retried")
    trials.api.delete(trials.end(trials.pod(job), losses(9, 1), code=1))
    trials.status("retried", "Retrying")
    trials.end(trials.pod(job, age=0), losses(5, 4))
    trials.complete(job)
    status = trials.status("retried", "Succeeded")
    loss = status["metrics"]["loss"]
    assert (status["attempts"], status["exitCode"], loss["last"], loss["min"], loss["max"]) == (2, 0, 4, 1, 9)


def test_a_job_that_replaces_one_whose_pod_is_still_ending_has_its_own_result(trials):
    old = trials.job("twice")
    ending = trials.pod(old)
    trials.status("twice", "Running")
    trials.api.delete(old)
    ending["metadata"]["deletionTimestamp"] = ending["metadata"]["creationTimestamp"]
    trials.api.put(ending)
    new = trials.job("twice")
    trials.end(trials.pod(new, age=0), losses(1))
    trials.complete(new)
    trials.api.delete(trials.end(ending, losses(7)))
    expected = [("Failed", 7), ("Succeeded", 1)]
    until(
        lambda: (
            sorted((each["state"], each["metrics"].get("loss", {}).get("last", 0)) for each in trials.stored("twice"))
            == expected
        )
    )


def test_a_shortened_message_is_made_whole_from_the_log(trials):
    job = trials.job("crowded")
    pod = trials.pod(job)
    trials.logs[pod["metadata"]["name"]] = losses(3, 2, 1)
    trials.end(pod, {"version": 1, "partial": True, "metrics": {"loss": {"last": 1}}})
    trials.complete(job)
    until(lambda: trials.status("crowded", "Succeeded")["metrics"]["loss"].get("curve") == [3, 2, 1])


def test_a_trial_with_no_metrics_and_no_experiment_has_no_result(trials):
    trials.pod(trials.job("plain", template=objects.template()))
    trials.pod(trials.job("grouped", experiment="g", template=objects.template()))
    trials.status("grouped", "Running")
    assert trials.stored("plain") == []


def test_forged_text_is_bounded_and_harms_no_other_trial(trials):
    marks = dict.fromkeys(("trialhook.dev/stuck", "trialhook.dev/original", "trialhook.dev/stop"), "[" * 5000)
    huge = {"version": 1, "metrics": {"m" * 9000 + str(index): {"last": 1} for index in range(99)}, "exitCode": 10**30}
    messages = [huge, "[" * 4000, losses(1, problems=["\ud800" * 9000], stoppedBy={"step": 10**30})]
    for index, message in enumerate(messages):
        job = trials.job(f"Forged_{index}", "--stop-when={", "--whole-run")
        job["spec"]["template"]["metadata"]["annotations"] = marks
        trials.end(trials.pod(job), message, code=1)
        assert len(json.dumps(trials.status(f"Forged_{index}", "Retrying"))) < 40_000
    trials.finished("sound", losses(1))
    trials.status("sound", "Succeeded")


def test_a_restart_writes_nothing_again_and_pods_that_are_left_do_not_replace_the_one_that_spoke(unwatched):
    trials, api = unwatched, unwatched.api
    job = trials.job("fit")
    trials.end(trials.pod(job, age=90), losses(9), code=1, age=70)
    second = trials.end(trials.pod(job), losses(1))
    trials.complete(job)
    trials.finished("other", losses(2))
    with controller(api.kubeconfig):
        before = [trials.status(name, "Succeeded") for name in ("fit", "other")]
    api.delete(second)
    with controller(api.kubeconfig):
        trials.settle()
    assert [trials.status(name, "Succeeded") for name in ("fit", "other")] == before
    assert [
        each["metadata"]["generation"] for key, each in api.objects["trialresults"].items() if key[0] == "research"
    ] == [1, 1]


def test_a_resumed_run_that_is_cut_short_after_a_restart_still_gets_its_last_values(unwatched):
    trials, api = unwatched, unwatched.api
    job = trials.job("fit")
    first = trials.end(trials.pod(job, age=90), losses(9), code=1, age=70)
    with controller(api.kubeconfig):
        trials.status("fit", "Retrying")
    api.delete(first)
    second = trials.pod(job, age=5)
    job["status"] = {"conditions": [{"type": "FailureTarget", "status": "True", "lastTransitionTime": ago(3)}]}
    with controller(api.kubeconfig):
        trials.status("fit", "Failed")
        trials.end(second, losses(1), code=143)
        until(lambda: trials.status("fit", "Failed")["metrics"]["loss"]["last"] == 1)


def test_a_result_waits_out_an_outage_although_its_pod_is_gone(unwatched):
    trials, api = unwatched, unwatched.api
    api.statuses["POST trialresults"] = 503
    with controller(api.kubeconfig) as process:
        for obj in trials.finished("fit", losses(1)):
            api.delete(obj)
        until(lambda: api.requests.count(("post", "trialresults")) > 3)
        api.statuses.clear()
        assert trials.status("fit", "Succeeded")["metrics"]["loss"]["last"] == 1
        process.terminate()
        assert process.wait(30) == 0


def test_retention_keeps_the_newest_of_each_namespace_and_does_not_store_again_what_it_deleted(unwatched):
    trials, api = unwatched, unwatched.api

    def kept():
        return sorted(each["name"] for each in trials.stored() if not each["name"].startswith("settled"))

    for minutes in (10, 20, 30, 90):
        trials.finished(f"ended-{minutes}", losses(1), age=60 * minutes)
    trials.finished("neighbour", losses(1), age=60 * 50, namespace="other")
    trials.pod(trials.job("running"))
    with controller(api.kubeconfig, "--keep-most=3"):
        until(lambda: kept() == ["ended-10", "ended-20", "neighbour", "running"])
    with controller(api.kubeconfig, "--keep-most=3", "--keep-for=15m"):
        until(lambda: kept() == ["ended-10", "running"])
        trials.settle()
        assert kept() == ["ended-10", "running"]


@pytest.mark.parametrize(
    ("flag", "fault"), [("--keep-for=30d", "write one like 90s"), ("--keep-for=0", "keep nothing")]
)
def test_a_mistaken_retention_is_explained(flag, fault):
    done = trialhook("controller", flag)
    assert (done.returncode, "--keep-for" in done.stderr, fault in done.stderr) == (2, True, True)
