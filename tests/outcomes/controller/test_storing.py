import json
import socket
from urllib.request import urlopen

import pytest

from tests.outcomes.controller.trials import ago, controller, losses
from tests.support import katib, objects
from tests.support.cli import trialhook
from tests.support.waiting import until


def test_the_last_state_of_a_deleted_pod_is_enough(trials):
    job = trials.job("brief")
    pod = trials.pod(job)
    trials.api.delete(trials.complete(job, silently=True))
    trials.api.delete(trials.end(pod, losses(3, 2), silently=True))
    assert trials.status("brief", "Succeeded")["metrics"]["loss"]["curve"] == [3, 2]


def test_a_crashed_attempts_values_do_not_stand_for_a_retry_that_went_unseen(trials):
    job = trials.job("unseen")
    trials.api.delete(trials.end(trials.pod(job), losses(9, 1), code=1))
    trials.status("unseen", "Retrying")
    trials.complete(job)
    assert trials.status("unseen", "Succeeded")["reason"] == "MetricsLost"


def test_the_last_lines_of_a_trainer_with_no_collector_are_stored_though_it_ends_before_its_pod(trials):
    pod = trials.pod(trials.job("bare", experiment="e", template=objects.template()))
    trials.logs[pod["metadata"]["name"]] = "KeyError"
    pod["status"] |= {"initContainerStatuses": []}
    pod["status"]["containerStatuses"][0]["state"] = {"terminated": {"finishedAt": ago(0), "exitCode": 1}}
    trials.api.put(pod)
    trials.settle()
    pod["status"]["phase"] = "Failed"
    trials.api.put(pod)
    [line] = trials.status("bare", "Retrying")["lastLines"]
    assert "KeyError" in line


def test_a_retry_keeps_the_reports_of_an_attempt_whose_pod_is_gone(trials):
    job = trials.job("retried")
    trials.api.delete(trials.end(trials.pod(job), losses(9, 1), code=1))
    trials.status("retried", "Retrying")
    retry = trials.pod(job, age=0)
    trials.status("retried", "Running")
    trials.end(retry, losses(5, 4))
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


def test_a_resumed_trial_has_one_curve_also_between_its_attempts(unwatched):
    trials, api = unwatched, unwatched.api
    job = trials.job("fit")
    with controller(api.kubeconfig):
        api.delete(trials.end(trials.pod(job, age=90), losses(6, 5, 0.1, first_epoch=1), code=143, age=80))
        trials.status("fit", "Retrying")
        second = trials.pod(job)
        assert trials.status("fit", "Running")["metrics"]["loss"]["curve"] == [6, 5, 0.1]
    trials.end(second, losses(4, 3, first_epoch=3))
    trials.complete(job)
    with controller(api.kubeconfig):
        status = trials.status("fit", "Succeeded")
    loss = status["metrics"]["loss"]
    assert (loss["curve"], loss["steps"], loss["min"], loss["max"]) == ([6, 5, 4, 3], [1, 2, 3, 4], 3, 6)
    assert [attempt["ending"] for attempt in status["history"]] == ["crashed", "finished"]


def test_the_points_of_a_sweep_that_never_started_are_stored(trials):
    template = objects.template(annotations={"trialhook.dev/sweep": "LR: [1, 2, 3]"})
    job = trials.job("cut", experiment="cut", template=template, completionMode="Indexed", completions=3)
    job["status"] = {"conditions": [{"type": "Failed", "status": "True", "reason": "DeadlineExceeded"}]}
    trials.api.delete(trials.api.put(job, silently=True))
    last = trials.status("cut-2", "Failed")
    assert (last["reason"], last["parameters"][0]) == ("NotStarted", {"name": "LR", "value": "3"})
    assert [trials.status(f"cut-{index}", "Failed")["sweep"]["index"] for index in range(3)] == [0, 1, 2]


def test_a_trial_is_stored_as_ended_when_its_owner_says_so_although_its_pods_are_gone(trials):
    workflow = trials.api.put(objects.manifest("argoproj.io/v1alpha1", "Workflow", "flow", status={"phase": "Running"}))
    step = trials.pod(trials.api.put(trials.job("flow"), silently=True))
    trials.api.delete(trials.api.objects["jobs"]["research", "flow"])
    step["metadata"] |= objects.owned_by(workflow)
    step["metadata"]["labels"] = {"trialhook.dev/trial": "steps"}
    trials.api.delete(trials.end(step, losses(2, 1)))
    until(lambda: trials.status("steps", "Running")["metrics"])
    workflow["status"]["phase"] = "Succeeded"
    assert trials.status("steps", "Succeeded")["metrics"]["loss"]["last"] == 1


def test_a_trial_that_katib_stops_early_is_stored_with_the_metrics_that_katib_fetches_afterwards(trials):
    trial = katib.trial("stopped") | {"status": {"conditions": [{"type": "EarlyStopped", "status": "True"}]}}
    job = trials.job("stopped", experiment="tune", template=objects.template())
    job["metadata"] |= objects.owned_by(trials.api.put(trial))
    pod = trials.pod(trials.api.put(job))
    for obj in (job, pod):
        trials.api.delete(obj)
    trials.status("stopped", "EarlyStopped")
    trial["status"]["observation"] = {"metrics": [{"name": "accuracy", "min": "0.1", "max": "0.3", "latest": "0.2"}]}
    assert until(lambda: trials.status("stopped", "EarlyStopped")["metrics"])["accuracy"]["max"] == 0.3


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_held(trials, pod):
    return bool(trials.now(pod)["metadata"]["finalizers"])


def test_a_pod_is_held_until_its_result_is_stored_and_a_refusal_is_reported(unwatched):
    trials, api = unwatched, unwatched.api
    job = trials.job("fit")
    pod = trials.end(trials.pod(job, is_held=True), losses(1))
    running = trials.pod(trials.job("running"), is_held=True)
    trials.complete(job)
    api.statuses["POST trialresults"] = 403
    with controller(api.kubeconfig, f"--port={(port := free_port())}"):
        until(lambda: "ResultNotStored" in [each["reason"] for each in list(api.objects.get("events", {}).values())])
        with urlopen(f"http://127.0.0.1:{port}/metrics") as reply:
            exposed = dict(line.split() for line in reply.read().decode().splitlines() if line.startswith("trialhook"))
        assert float(exposed["trialhook_controller_failed_writes_total"]) > 0
        assert "trialhook_controller_lag_seconds" in exposed
        assert is_held(trials, pod)
        api.statuses.clear()
        until(lambda: not is_held(trials, pod), 60)
        assert trials.stored("fit")[0]["state"] == "Succeeded"
        trials.status("running", "Running")
        assert is_held(trials, running)


def test_a_pod_whose_trial_label_is_taken_off_is_let_go(trials):
    pod = trials.pod(trials.job("relabelled"), is_held=True)
    trials.status("relabelled", "Running")
    trials.api.delete(pod)  # as a watch with a selector sees it
    trials.api.put(pod, silently=True)
    until(lambda: not is_held(trials, pod))


def test_a_failed_index_that_the_job_controller_holds_is_let_go_only_once_its_namespace_is_deleted(trials):
    def evict(name):
        pod = trials.end(trials.pod(trials.job(name, namespace="doomed")), losses(1), code=143, silently=True)
        pod["metadata"] |= {"finalizers": ["batch.kubernetes.io/job-tracking"], "deletionTimestamp": ago(0)}
        pod["metadata"].setdefault("annotations", {})["batch.kubernetes.io/job-index-failure-count"] = "0"
        return trials.api.put(pod)

    early = evict("early")
    until(lambda: ("get", "namespaces") in trials.api.requests)
    trials.settle()
    assert is_held(trials, early)
    trials.api.put(objects.manifest("v1", "Namespace", "doomed", {"deletionTimestamp": ago(0)}))
    late = evict("late")
    until(lambda: not is_held(trials, late))


def test_retention_is_off_by_default_and_deletes_only_whole_finished_experiments(unwatched):
    trials, api = unwatched, unwatched.api

    def kept():
        return sorted(each["name"] for each in trials.stored() if not each["name"].startswith("settled"))

    days = {"ancient-best": 400, "ancient-worse": 300, "long-best": 200, "long-worse": 1, "new-a": 0, "open-done": 500}
    for name, age in days.items():
        trials.finished(name, losses(1), experiment=name.partition("-")[0], age=86400 * age)
    trials.pod(trials.job("open-running", experiment="open"))
    everything = sorted([*days, "open-running"])
    with controller(api.kubeconfig):
        until(lambda: kept() == everything)
    with controller(api.kubeconfig, "--keep-for=2160h"):
        until(lambda: kept() == everything[2:])
        trials.settle()
        assert kept() == everything[2:]
    [event] = api.objects["events"].values()
    assert "the experiment ancient (2 in all)" in event["message"]
    for kind in ("jobs", "pods"):
        for obj in [each for (_, name), each in api.objects[kind].items() if name.startswith("ancient")]:
            api.delete(obj)
    with controller(api.kubeconfig, "--keep-most=4"):
        until(lambda: kept() == ["new-a", "open-done", "open-running"])


@pytest.mark.parametrize(
    ("flag", "fault"), [("--keep-for=30d", "write one like 90s"), ("--keep-for=0", "keep nothing")]
)
def test_a_mistaken_retention_is_explained(flag, fault):
    done = trialhook("controller", flag)
    assert (done.returncode, "--keep-for" in done.stderr, fault in done.stderr) == (2, True, True)
