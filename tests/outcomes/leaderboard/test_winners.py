"""After an eviction, a lost collector or a second run, the winner is right or none is named."""

import csv
import io
import json

import pytest
import yaml

from tests.outcomes.controller.trials import losses
from tests.outcomes.leaderboard.namespace import message
from tests.support import objects
from tests.support.cli import ROOT
from webhook.errors import Failure
from webhook.outcomes.status.owners import KINDS

INDEX = "batch.kubernetes.io/job-completion-index"
EVICTED = {"type": "DisruptionTarget", "status": "True", "lastTransitionTime": "2020-01-01T10:00:20Z"}


def collecting(pod, *flags):
    pod["spec"]["initContainers"] = [{"name": "trialhook-collector", "args": ["--metrics=loss", *flags]}]
    return pod


def end_of(pod, part="containerStatuses"):
    return pod["status"][part][0]["state"]["terminated"]


def summary(namespace, name):
    trial = namespace.trials()[name]
    return trial["state"], trial["reason"]


@pytest.mark.parametrize(
    ("result", "metadata", "status", "reason"),
    [
        (losses(1, exitCode=0, ending="interrupted"), {}, {}, "Interrupted"),
        (losses(1), {}, {"conditions": [EVICTED]}, "Evicted"),
        (losses(1), {"deletionTimestamp": "2020-01-01T10:00:50Z", "deletionGracePeriodSeconds": 30}, {}, "Interrupted"),
    ],
)
def test_a_trainer_that_exits_with_0_when_it_is_interrupted_has_not_succeeded(
    namespace, result, metadata, status, reason
):
    pod = namespace.pod("cut", result, labels=namespace.job("cut", "Complete"))
    pod["metadata"] |= metadata
    pod["status"] |= status
    namespace.pod("whole", losses(2))
    assert (summary(namespace, "cut"), namespace.winner()) == (("Failed", reason), None)
    assert namespace.winner("--state=Succeeded") == "whole"
    with pytest.raises(Failure, match="the result of cut is not known"):
        namespace.results("--top=1")


def test_an_eviction_after_the_trainer_has_finished_changes_nothing(namespace):
    pod = namespace.pod("fit", losses(1, exitCode=0, ending="finished"), labels=namespace.job("fit", "Complete"))
    pod["status"]["conditions"] = [EVICTED]
    assert namespace.winner() == "fit"


def test_there_is_no_winner_while_a_rival_runs(namespace):
    namespace.pod("done", losses(2))
    namespace.pod("resumed", losses(3), phase="Running")
    assert namespace.winner() is None
    assert "resumed has yet to end; pass --wait" in namespace.results("--top=1").stderr


def test_a_pruned_trial_ranks_after_those_that_ran_to_their_end(namespace):
    namespace.pod("pruned", losses(6, 3, stoppedBy={"name": "loss", "comparison": "median", "value": 2, "step": 2}))
    namespace.pod(
        "patient", losses(5, 3.2, stoppedBy={"name": "loss", "comparison": "patience", "value": 1, "step": 2})
    )
    namespace.pod("overfit", losses(5, 2, 1, 3.5))
    assert list(namespace.trials()) == ["patient", "overfit", "pruned"]


def test_a_name_that_gives_no_direction_gives_no_winner_and_the_flag_to_pass(namespace):
    for name, value in (("low", 1), ("high", 9)):
        namespace.pod(name, message(score=value))
    assert (namespace.winner(), namespace.winner("--best=lowest")) == (None, "low")
    with pytest.raises(Failure, match="pass --best lowest or --best highest"):
        namespace.results("--wait")


def test_a_rules_goal_gives_the_direction_too(namespace):
    for name, value in (("high", 9), ("low", 1)):
        flags = ["--metrics=score", '--stop-when={"name":"score","patience":3,"goal":"minimize"}']
        collecting(namespace.pod(name, message(score=value)), *flags)
    assert namespace.winner() == "low"


@pytest.mark.parametrize(
    "stale", [losses(5), losses(5, exitCode=0, incomplete=True), ""], ids=["killed", "full", "mute"]
)
def test_what_a_collector_did_not_read_is_recovered_from_the_log_or_nobody_wins(namespace, stale):
    pod = collecting(namespace.pod("starved", stale))
    end_of(pod)["exitCode"], end_of(pod, "initContainerStatuses")["exitCode"] = 0, 137
    namespace.pod("other", losses(2))
    assert (summary(namespace, "starved"), namespace.winner()) == (("Succeeded", "MetricsLost"), None)
    assert list(namespace.trials()) == ["other", "starved"]

    namespace.outputs[pod["metadata"]["name"]] = "loss=5\nloss=3\nloss=1"
    assert (namespace.winner(), namespace.trials()["starved"]["metrics"]["loss"]["curve"]) == ("starved", [5, 3, 1])


def test_a_log_whose_start_is_gone_does_not_make_up_for_the_collector(namespace):
    pod = collecting(namespace.pod("starved", losses(5, 4, first_epoch=1)))
    end_of(pod)["exitCode"], end_of(pod, "initContainerStatuses")["exitCode"] = 0, 137
    namespace.outputs[pod["metadata"]["name"]] = "epoch=9 loss=1"
    assert summary(namespace, "starved") == ("Succeeded", "MetricsLost")
    namespace.outputs[pod["metadata"]["name"]] = "epoch=2 loss=4\nepoch=3 loss=1"
    assert namespace.trials()["starved"]["metrics"]["loss"]["curve"] == [5, 4, 1]


def test_a_rank_whose_value_never_moves_does_not_speak_for_the_run(namespace):
    for index, result in enumerate([losses(-1, -1), losses(-1, -1), losses(3, 2)]):
        namespace.pod("fit", result, labels={INDEX: str(index)})
    trial = namespace.trials()["fit"]
    assert (trial["metrics"]["loss"]["last"], trial["notes"]) == (2, [])


def test_a_rank_that_crashed_before_a_stop_fails_the_run_although_its_retry_is_stopped(namespace):
    order = json.dumps({"name": "loss", "comparison": "patience", "time": "2020-01-01T10:01:31Z"})
    labels = namespace.job("fit", "Complete")
    first = namespace.pod("fit", losses(1, 2, stoppedBy=json.loads(order)), labels=labels | {INDEX: "0"})
    end_of(namespace.pod("fit", phase="Failed", labels=labels | {INDEX: "1"}))["exitCode"] = 139
    retry = namespace.pod("fit", labels=labels | {INDEX: "1"})
    for pod in (first, retry):
        pod["metadata"]["annotations"] = {"trialhook.dev/stop": order}
    trial = namespace.trials()["fit"]
    assert (trial["state"], trial["notes"][0]) == ("Failed", "the container train exited with 139")


def condition(kind, status="True"):
    return {"conditions": [{"type": kind, "status": status, "message": "as it says"}]}


OWNERS = {
    "jobset.x-k8s.io/v1alpha2 JobSet": ({}, condition("Completed"), condition("Failed")),
    "trainer.kubeflow.org/v1alpha1 TrainJob": (condition("Created"), condition("Complete"), condition("Failed")),
    "kubeflow.org/v1 PyTorchJob": (condition("Running"), condition("Succeeded"), condition("Failed")),
    "kubeflow.org/v2beta1 MPIJob": (condition("Succeeded", "False"), condition("Succeeded"), condition("Failed")),
    "argoproj.io/v1alpha1 Workflow": ({"phase": "Running"}, {"phase": "Succeeded"}, {"phase": "Error"}),
    "tekton.dev/v1 TaskRun": tuple(condition("Succeeded", each) for each in ("Unknown", "True", "False")),
    "tekton.dev/v1 PipelineRun": tuple(condition("Succeeded", each) for each in ("Unknown", "True", "False")),
    "ray.io/v1 RayJob": (
        {"jobDeploymentStatus": "Running"},
        {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"},
        {"jobDeploymentStatus": "Complete", "jobStatus": "STOPPED"},
    ),
    "batch.volcano.sh/v1alpha1 Job": tuple({"state": {"phase": each}} for each in ("Running", "Completed", "Failed")),
}


def owner_of(namespace, obj, kind, **fields):
    api_version, kind = kind.split()
    owner = objects.manifest(api_version, kind, "owner", {"uid": f"uid-of-{kind}"}, **fields)
    obj["metadata"] |= objects.owned_by(namespace.api.put(owner))
    return owner


@pytest.mark.parametrize(("kind", "statuses"), OWNERS.items(), ids=list(OWNERS))
def test_the_owner_says_when_a_trial_has_ended(namespace, kind, statuses):
    owner, states = owner_of(namespace, namespace.pod("fit", losses(1)), kind), []
    for owner["status"] in statuses:
        states.append(summary(namespace, "fit"))
    assert states == [("Running", None), ("Succeeded", None), ("Failed", "JobFailed")]


def test_the_topmost_owner_decides_and_one_that_cannot_be_read_leaves_no_winner(namespace):
    namespace.pod("fit", losses(1), labels=namespace.job("fit", "Complete"))
    [job] = namespace.api.objects["jobs"].values()
    jobset = owner_of(namespace, job, "jobset.x-k8s.io/v1alpha2 JobSet", status=condition("Completed"))
    train_job = owner_of(namespace, jobset, "trainer.kubeflow.org/v1alpha1 TrainJob", status=None)
    assert summary(namespace, "fit") == ("Running", None)
    namespace.api.statuses["trainjobs"] = 403
    assert (summary(namespace, "fit"), namespace.winner()) == (("Unknown", "OwnerUnreadable"), None)
    namespace.api.statuses.clear()
    namespace.api.delete(train_job)
    assert namespace.winner() == "fit"


def test_a_rayjob_has_ended_although_its_cluster_runs_on(namespace):
    cluster = owner_of(namespace, namespace.pod("fit", losses(1), phase="Running"), "ray.io/v1 RayCluster")
    owner_of(namespace, cluster, "ray.io/v1 RayJob", status=OWNERS["ray.io/v1 RayJob"][1])
    assert namespace.winner("--wait") == "fit"


def test_volcanos_ranks_are_no_retries(namespace):
    for task, phase in (("master", "Failed"), ("worker", "Succeeded")):
        namespace.pod("fit", phase=phase, labels={"volcano.sh/task-spec": task, "volcano.sh/task-index": "0"})
    trial = namespace.trials()["fit"]
    assert (trial["state"], trial["attempts"]) == ("Failed", 1)


def test_the_controller_may_get_each_kind_of_owner():
    roles = yaml.safe_load_all((ROOT / "manifests/controller-rbac.yaml").read_text())
    rules = next(each for each in roles if each["kind"] == "ClusterRole")["rules"]
    granted = {(rule["apiGroups"][0], name) for rule in rules if "get" in rule["verbs"] for name in rule["resources"]}
    assert {(group, kind.plural) for (group, _), kind in KINDS.items()} <= granted


def test_a_proxy_that_outlives_the_trainer_is_named_with_the_fix(namespace):
    pod = namespace.pod("fit")
    pod["status"]["phase"] = "Running"
    pod["status"]["containerStatuses"].append({"name": "istio-proxy", "state": {"running": {}}})
    [note] = namespace.trials()["fit"]["notes"]
    assert ("the container istio-proxy runs on" in note, "sidecar.istio.io/nativeSidecar" in note) == (True, True)


def stored_point(namespace, job, index, loss, day, experiment="fit", **sweep):
    status = losses(loss) | {"state": "Succeeded", "metricNames": ["loss"], "owners": [job], "runId": f"{job}-{index}"}
    status |= {"startTime": f"2020-01-0{day}T00:00:00Z"} | ({"sweep": {"index": index, **sweep}} if sweep else {})
    labels = {"trialhook.dev/trial": f"fit-{index}", "trialhook.dev/experiment": experiment}
    name = f"{job}-{index}"
    namespace.api.put(
        objects.manifest("trialhook.dev/v1alpha1", "TrialResult", name, {"labels": labels}, status=status)
    )


@pytest.mark.parametrize("sweep", [{"standsAlone": True}, {}], ids=["marked", "stored-with-no-mark"])
def test_a_sweep_that_was_created_again_is_judged_alone(namespace, sweep, tmp_path):
    for job, day, values in (("old", 1, (1, 2, 3)), ("new", 2, (6, 5))):
        for index, loss in enumerate(values):
            stored_point(namespace, job, index, loss, day, **sweep)
    assert [each["runId"] for each in namespace.trials("--experiment=fit").values()] == ["new-1", "new-0"]
    rows = csv.DictReader(io.StringIO(namespace.results("--all-runs", "-o", "csv").stdout))
    assert [row["run id"] for row in rows] == ["old-0", "old-1", "old-2", "new-1", "new-0"]
    table = namespace.results("--all-runs", "--top=1", f"--plot={tmp_path}/plot.svg").stdout
    assert "2020-01-01T00:00:00Z" in table
    assert "2020-01-01T00:00:00Z" in (tmp_path / "plot.svg").read_text()


def test_the_runs_of_a_job_compete_if_a_label_names_their_experiment(namespace):
    for job, day, loss in (("old", 1, 1), ("new", 2, 5)):
        stored_point(namespace, job, 0, loss, day, experiment="tune", points=1)
    shown = json.loads(namespace.results("--experiment=tune", "-o", "json").stdout)
    assert [each["runId"] for each in shown["trials"]] == ["old-0", "new-0"]


def test_a_sweep_that_lacks_a_result_has_no_winner(namespace):
    stored_point(namespace, "job", 0, 1, 1, points=2)
    assert (namespace.winner(), namespace.winner("--state=Succeeded")) == (None, "fit-0")
