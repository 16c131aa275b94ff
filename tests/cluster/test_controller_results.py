"""TrialResults, and the status of profiles."""

import contextlib

import pytest

from tests.cluster.support import kube, lab, pods, results
from tests.cluster.support.trainers import METRICS, script
from tests.outcomes.controller.trials import controller
from tests.support.objects import job, manifest, profile
from tests.support.waiting import until

LOSS = {"trialhook.dev/metrics": "loss"}
CONTROLLERS = "/api/v1/namespaces/trialhook/pods?labelSelector=app.kubernetes.io/name%3Dtrialhook-controller"


def test_a_result_outlives_a_job_with_a_ttl_of_0_and_a_namesake_gets_its_own(namespace):
    for lr in ("1e-3", "0.1"):
        env = [{"name": "LR", "value": lr}, {"name": "HF_TOKEN", "value": "hunter2"}]
        trainer = script(command=["echo", "loss=$(LR)", "--batch", "32"], env=env)
        created = kube.create(job(trainer, annotations=LOSS, job_spec={"ttlSecondsAfterFinished": 0}), namespace)
        until(lambda created=created: not kube.get(created), 90, "the Job to go")
    until(lambda: [each["status"]["state"] for each in results.stored(namespace)] == ["Succeeded"] * 2)

    [latest] = results.shown(namespace)
    first, second = results.shown(namespace, "--all-runs")
    assert latest["runId"] == second["runId"] != first["runId"]
    assert (first["name"], first["metrics"]["loss"]["last"], second["metrics"]["loss"]["last"]) == ("fit", 0.001, 0.1)
    assert first["parameters"] == {"LR": "1e-3", "HF_TOKEN": "***", "#1": "echo", "loss": "1e-3", "--batch": "32"}
    assert (first["exitCode"], first["attempts"], first["image"]) == (0, 1, trainer["image"])
    header, *rows = kube.kubectl("get", "trialresults", "-n", namespace).stdout.splitlines()
    assert header.split() == ["NAME", "EXPERIMENT", "STATE", "REASON", "METRIC", "LAST", "BEST", "AGE"]
    assert sorted(row.split()[1:5] for row in rows) == [["Succeeded", "loss", lr, lr] for lr in ("0.001", "0.1")]


def test_a_resumed_run_keeps_its_earlier_best_and_a_deleted_one_is_no_success(namespace):
    trainer = script("trap 'exit 0' TERM; echo loss=$(cat /settings/loss); sleep 600 & wait")
    trainer["volumeMounts"] = [{"name": "settings", "mountPath": "/settings"}]
    settings = kube.create(manifest("v1", "ConfigMap", "settings", data={"loss": "1"}), namespace)
    volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
    created = kube.create(job(trainer, annotations=LOSS, volumes=volumes), namespace)
    pods.printed(created, "loss=1")
    kube.patch(created, {"spec": {"suspend": True}})
    until(lambda: not pods.of(created), 90, "the pod to go")
    results.stored_status(namespace, "fit", lambda status: status["state"] == "Suspended")

    kube.patch(settings, {"data": {"loss": "5"}})
    kube.patch(created, {"spec": {"suspend": False}})
    pods.printed(created, "loss=5")
    kube.delete(created)
    until(lambda: not pods.of(created), 90, "the pod to go")
    status = results.stored_status(namespace, "fit", lambda status: status["metrics"]["loss"]["last"] == 5)
    assert (status["state"], status["reason"], status["metrics"]["loss"]["min"]) == ("Failed", "Deleted", 1)
    assert len(results.stored(namespace)) == 1


def test_a_running_sweep_does_not_hold_up_the_deletion_of_its_namespace():
    doomed = kube.create_namespace()
    points = {"annotations": {"trialhook.dev/sweep": "LR: [1, 2]"}}
    sweep = kube.create(job(script("echo ready; exec sleep 600"), metadata=points, annotations=LOSS), doomed)
    pods.printed(sweep, "ready")
    kube.kubectl("delete", "namespace", doomed, "--timeout=120s")


def test_viewers_read_results_and_editors_delete_them_but_nobody_forges_one(namespace):
    def may(role, verb):
        return (
            kube.kubectl("auth", "can-i", verb, "trialresults", "-n", namespace, f"--as={role}", check=False).returncode
            == 0
        )

    for role in ("view", "edit", "admin"):
        kube.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}", "-n", namespace)
    until(lambda: may("view", "list") and may("edit", "delete") and may("admin", "delete"))
    assert [may("view", "delete"), may("admin", "create"), may("admin", "patch")] == [False] * 3


def test_a_profiles_status_says_whether_it_is_valid_and_why_not(namespace):
    def row():
        return kube.kubectl("get", "trialprofiles", "-n", namespace, "--no-headers").stdout

    created = kube.create(profile(metrics={"patterns": ["(unclosed"]}), namespace)
    assert "spec.metrics.patterns" in until(lambda: " False " in (shown := row()) and shown)
    kube.patch(created, {"spec": {"metrics": {"patterns": [r"(\w+) is (\S+)"]}}})
    assert "patterns" not in until(lambda: " True " in (shown := row()) and shown)


@contextlib.contextmanager
def no_controller():
    kube.kubectl("-n", "trialhook", "scale", "deployment/trialhook-controller", "--replicas=0")
    try:
        until(lambda: not kube.get(CONTROLLERS)["items"], 90, "the controller to go")
        yield
    finally:
        kube.kubectl("-n", "trialhook", "scale", "deployment/trialhook-controller", "--replicas=1")
        kube.kubectl("-n", "trialhook", "rollout", "status", "deployment/trialhook-controller", "--timeout=90s")


@pytest.mark.disruptive
@pytest.mark.timeout(300)
def test_each_result_is_stored_once_although_the_controller_is_killed_again_and_again(namespace):
    marks = LOSS | {"trialhook.dev/sweep": "LOSS: [1, 2, 3, 4, 5, 6]"}
    sweep = job(script("sleep 2; echo loss=$LOSS"), metadata={"annotations": marks}, job_spec={"parallelism": 2})
    with no_controller():  # the test runs its own, which it can kill with no warning
        created, kills = kube.create(sweep, namespace), 0

        def is_complete():
            return kube.get(created)["status"].get("completionTime")

        while kills < 4 or not is_complete():
            before, kills = results.stored(namespace), kills + 1
            with controller(lab.STATE / "kubeconfig"):
                until(lambda before=before: results.stored(namespace) != before or is_complete(), 90, "its next write")
    until(lambda: [each["status"]["state"] for each in results.stored(namespace)] == ["Succeeded"] * 6, 90)
    kube.delete(created)
    until(lambda: not pods.of(created), 90)
    found = [(each["name"], each["state"], each["metrics"]["loss"]["last"]) for each in results.shown(namespace)]
    assert found == [(f"fit-{index}", "Succeeded", index + 1) for index in range(6)]


@pytest.mark.disruptive
@pytest.mark.timeout(300)
def test_with_no_controller_trials_run_and_deletions_wait_until_their_results_are_stored(namespace):
    doomed = kube.create_namespace()
    sleeper = job(script("sleep 600"), name="sleeper", annotations=METRICS, terminationGracePeriodSeconds=1)
    sleepers = [kube.create(sleeper, each) for each in (namespace, doomed)]
    for each in (namespace, doomed):
        results.stored_status(each, "sleeper", lambda status: status["state"] == "Running")
    with no_controller():
        kube.delete(sleepers[0])
        kube.request("DELETE", f"/api/v1/namespaces/{doomed}")
        brief = kube.create(job(script(), annotations=METRICS, job_spec={"ttlSecondsAfterFinished": 0}), namespace)
        for each in (brief, *sleepers):
            pods.wait(each, lambda pod: "deletionTimestamp" in pod["metadata"])
    until(lambda: not pods.of(brief) + pods.of(sleepers[0]) and not kube.get(f"/api/v1/namespaces/{doomed}"), 120)
    shown = [(each["name"], each["state"], each["reason"]) for each in results.shown(namespace)]
    assert shown == [("fit", "Succeeded", None), ("sleeper", "Failed", "Deleted")]
    assert results.stored_status(namespace, "fit")["metrics"]["loss"]["last"] == 0.1
