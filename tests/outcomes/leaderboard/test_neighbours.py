"""Katib's Trials and Kueue's Workloads, in the states that their controllers leave them in."""

import json

import pytest

from tests.support import katib, objects

OF_KATIB = {"katib.kubeflow.org/experiment": "tune"}


def katib_trial(namespace, name, end, accuracy=None, **spec):
    trial = katib.trial(name, parameterAssignments=[{"name": "lr", "value": name[-1]}], **spec)
    conditions = [{"type": "Running", "status": str(end is None)}, {"type": end or "Created", "status": "True"}]
    figures = dict(zip(("min", "max", "latest"), accuracy or ["unavailable"] * 3, strict=True))
    trial["status"] = {"conditions": conditions, "observation": {"metrics": [{"name": "accuracy"} | figures]}}
    return namespace.api.put(trial)


def experiment(namespace, condition):
    spec, status = (
        {"objective": katib.trial()["spec"]["objective"]},
        {"conditions": [{"type": condition, "status": "True"}]},
    )
    return namespace.api.put(objects.manifest(katib.API, "Experiment", "tune", spec=spec, status=status))


def test_a_finished_experiment_has_katibs_winner_although_its_jobs_are_gone(namespace):
    experiment(namespace, "Succeeded")
    katib_trial(namespace, "tune-1", "Succeeded", ["0.1", "0.8", "0.8"])
    katib_trial(namespace, "tune-2", "Succeeded", ["0.1", "0.9", "0.7"])
    katib_trial(namespace, "tune-3", "MetricsUnavailable")
    shown = json.loads(namespace.results("--experiment=tune", "--wait", "--top=1", "-o", "json").stdout)
    assert (shown["winner"], shown["ranking"]) == ("tune-2", {"metric": "accuracy", "best": "highest", "by": "best"})
    assert shown["trials"][0]["parameters"] == {"lr": "2"}
    assert (namespace.winner("--rank-by=last"), namespace.trials()["tune-3"]["state"]) == ("tune-1", "Failed")


def test_the_experiments_metric_strategy_ranks(namespace):
    objective = katib.trial()["spec"]["objective"] | {"metricStrategies": [{"name": "accuracy", "value": "latest"}]}
    katib_trial(namespace, "tune-1", "Succeeded", ["0.1", "0.8", "0.8"], objective=objective)
    katib_trial(namespace, "tune-2", "Succeeded", ["0.1", "0.9", "0.7"], objective=objective)
    assert namespace.winner() == "tune-1"


def test_an_experiment_has_no_winner_between_two_trials(namespace):
    experiment(namespace, "Running")
    katib_trial(namespace, "tune-1", "Succeeded", ["0.1", "0.8", "0.8"])
    assert (namespace.winner(), namespace.trials()["tune"]["reason"]) == (None, "Searching")


def test_a_malformed_status_gives_no_traceback(namespace):
    experiment(namespace, "Running")["status"] = {"conditions": [{"status": "True"}]}
    assert namespace.trials()["tune"]["reason"] == "Searching"
    katib_trial(namespace, "tune-1", None)["status"] = {"startTime": "2020-01-01T10:00:00"}
    assert namespace.trials()["tune-1"]["state"] == "Pending"


@pytest.mark.parametrize("retain", [False, True])
def test_a_trial_that_katib_stops_early_is_early_stopped(namespace, retain):
    labels = namespace.job("tune-1", "Complete" if retain else None) | OF_KATIB
    [job] = namespace.api.objects["jobs"].values()
    job["metadata"] |= objects.owned_by(katib_trial(namespace, "tune-1", "EarlyStopped", ["0.1", "0.2", "0.2"]))
    job["metadata"]["labels"] |= OF_KATIB
    pod = namespace.pod("tune-1", phase="Succeeded" if retain else "Running", labels=labels)
    for obj in () if retain else (job, pod):
        obj["metadata"]["deletionTimestamp"] = "2020-01-01T10:00:30Z"
    [trial] = namespace.trials().values()
    assert (trial["state"], trial["reason"], trial["metrics"]["accuracy"]["max"]) == ("EarlyStopped", None, 0.2)


def test_a_job_that_waits_in_a_queue_has_kueues_reason(namespace):
    namespace.job("fit", suspend=True)
    [job] = namespace.api.objects["jobs"].values()
    cause = "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor default"
    status = {"conditions": [{"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": cause}]}
    namespace.api.put(
        objects.manifest("kueue.x-k8s.io/v1beta2", "Workload", "job-fit", objects.owned_by(job), status=status)
    )
    trial = namespace.trials()["fit"]
    assert (trial["state"], trial["reason"], trial["notes"]) == ("Suspended", "Queued", [f"it waits in Kueue: {cause}"])


def test_a_long_result_is_read_whole_where_the_runtime_cuts_lines_into_records(namespace):
    whole = json.dumps({"version": 1, "metrics": {"loss": {"last": 1}}, "problems": ["x" * 30_000]})
    records, answer = [whole[start : start + 8192] for start in range(0, len(whole), 8192)], namespace.api.answer
    namespace.pod("fit", "", phase="Running")

    def as_cri_o(target):
        if "container=trialhook-collector" not in target:
            return answer(target)
        return 200, ["".join(records[-int(target.partition("tailLines=")[2].partition("&")[0]) :])]

    namespace.api.answer = as_cri_o
    assert namespace.trials()["fit"]["metrics"]["loss"]["last"] == 1
