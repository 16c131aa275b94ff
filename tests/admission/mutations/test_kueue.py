"""Kueue's webhook sees a workload before ours does, and its controller compares what it counted with what is stored."""

import copy

import pytest

from tests.support import katib
from tests.support.apiserver import api_server
from tests.support.objects import job, manifest, owned_by, pod, pod_from, profile
from tests.support.previewing import denial, preview
from tests.support.server import serve

QUEUE = "kueue.x-k8s.io/queue-name"
IN_QUEUE = {QUEUE: "team"}
ON_A_WORKER = IN_QUEUE | {"kueue.x-k8s.io/prebuilt-workload-name": "job-fit-1a2b3"}
METRICS = {"trialhook.dev/metrics": "loss"}
QUEUES = profile(labels=IN_QUEUE)
POD_TERM = {"weight": 1, "podAffinityTerm": {"topologyKey": "zone"}}
COUNTED_OR_PLACED = {
    "a GPU": {"resources": {"limits": {"nvidia.com/gpu": 1}}},
    "CPU and memory": {"resources": {"requests": {"cpu": "2"}, "limits": {"memory": "1Gi"}}},
    "a node selector": {"nodeSelector": {"pool": "big"}},
    "an affinity": {"affinity": {"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [POD_TERM]}}},
    "only spot nodes": {"preemption": {"mode": "constrain", "nodeLabels": {"spot": "true"}}},
    "no spot nodes": {"preemption": {"mode": "prevent", "nodeLabels": {"spot": "true"}}},
    "a priority": {"priorityClass": {"default": "high"}},
}


def owner(kind, **labels):
    return manifest("example.com/v1", kind, "run", {"uid": "uid-of-run", "labels": labels})


def test_a_job_that_a_profile_puts_in_a_queue_is_created_suspended():
    stored = preview(job(job_spec={"suspend": False}), QUEUES).object
    assert (stored["metadata"]["labels"][QUEUE], stored["spec"]["suspend"]) == ("team", True)
    assert preview(pod_from(stored), stored, QUEUES).warnings == []


def test_so_is_one_that_a_katib_trials_labels_put_there():
    trial = katib.trial()
    trial["metadata"]["labels"] |= IN_QUEUE
    assert preview(job(metadata=owned_by(trial)), trial, katib.suggestion(), katib.config()).object["spec"]["suspend"]


def test_a_job_that_names_its_own_queue_is_left_to_kueue():
    stored = preview(job(metadata={"labels": {QUEUE: "mine"}}), QUEUES).object
    assert (stored["metadata"]["labels"][QUEUE], "suspend" in stored["spec"]) == ("mine", False)


def test_a_copy_for_another_queue_stays_suspended_and_one_for_none_does_not():
    copied = preview(job(), QUEUES).object
    copied["metadata"]["name"] = "again"
    assert "suspend" not in preview(copied).object["spec"]
    copied["metadata"]["labels"][QUEUE] = "mine"
    assert preview(copied, QUEUES).object["spec"].get("suspend") is True


def test_kueue_can_start_the_job_that_we_suspended(tmp_path):
    stored = preview(job(job_spec={"suspend": False}), QUEUES).object
    started = copy.deepcopy(stored)
    started["spec"]["suspend"] = False
    started["spec"]["template"]["spec"]["nodeSelector"] = {"flavor": "a100"}
    with serve(tmp_path) as server:
        assert server.admit(started, operation="UPDATE", oldObject=stored).object == started


@pytest.mark.parametrize(
    ("make", "above", "advice"),
    [
        (pod, None, ["label it, or use a Job"]),
        (pod, owner("PyTorchJob"), ["Kueue queues the PyTorchJob run as a whole; label that"]),
        (job, owner("JobSet"), ["Kueue queues the JobSet run as a whole; label that"]),
        (job, owner("JobSet", **IN_QUEUE), []),
    ],
)
def test_a_queue_label_that_would_queue_nothing_is_left_out(make, above, advice):
    result = preview(make(metadata=above and owned_by(above)), QUEUES, *filter(None, [above]))
    assert (QUEUE in result.object["metadata"]["labels"], "suspend" in result.object["spec"]) == (False, False)
    assert all(text in warning for text, warning in zip(advice, result.warnings, strict=True))


@pytest.mark.parametrize("defaults", COUNTED_OR_PLACED.values(), ids=COUNTED_OR_PLACED)
@pytest.mark.parametrize(("kind", "make"), [("JobSet", job), ("PyTorchJob", pod)])
def test_no_default_changes_what_kueue_counted_and_placed(kind, make, defaults):
    queued = owner(kind, **IN_QUEUE)
    result = preview(make(metadata=owned_by(queued)), queued, profile(**defaults))
    assert result.spec == preview(make(metadata=owned_by(queued)), queued).spec
    assert {f"Kueue admits the {kind} run by its own templates" in each for each in result.warnings} == {True}
    plain = job(metadata={"labels": IN_QUEUE})
    assert preview(plain, profile(**defaults)).spec != preview(plain).spec


def test_a_default_that_the_queued_owners_template_has_already_gives_no_warning():
    queued, pool = owner("JobSet", **IN_QUEUE), {"nodeSelector": {"pool": "big"}}
    assert preview(job(metadata=owned_by(queued), **pool), queued, profile(**pool)).warnings == []


WORKERS_OWN = profile(tolerations=[{"key": "gpu", "operator": "Exists"}], resources={"limits": {"cpu": "2"}})


def test_a_workers_job_keeps_the_spec_of_its_workload_and_its_pods_become_trials():
    written = job(metadata={"labels": ON_A_WORKER, "annotations": METRICS})
    stored = preview(written, WORKERS_OWN).object
    assert stored["spec"]["template"]["spec"] == written["spec"]["template"]["spec"]
    made = preview(pod_from(stored), stored, WORKERS_OWN)
    assert (made.spec["initContainers"][0]["args"], "resources" in made.container) == (["--metrics=loss"], False)


@pytest.mark.parametrize("make", [job, pod])
def test_what_the_manager_made_a_trial_stays_as_it_is_on_the_worker(make):
    sent = preview(make(annotations=METRICS), profile(env=[{"name": "A", "value": "1"}])).object
    sent["metadata"]["labels"] |= ON_A_WORKER
    assert preview(sent, WORKERS_OWN, flags=["--image=trialhook:next"]).object == sent


def test_the_label_is_no_way_to_opt_out_or_to_name_another_creator(tmp_path):
    forged = {"trialhook.dev/original": '{"v": 1}', "trialhook.dev/user": "grace"}
    written = job(metadata={"labels": ON_A_WORKER}, labels={"trialhook.dev/trial": "fit"}, annotations=forged)
    controller = {"username": "system:serviceaccount:kube-system:job-controller"}
    with serve(tmp_path, "--no-opt-out") as server:
        stored = server.admit(written, userInfo={"username": "ada"}).object
        pods = server.admit(pod_from(stored), userInfo=controller), server.admit(pod(labels=ON_A_WORKER))
    assert stored["spec"]["template"]["metadata"]["annotations"] == {"trialhook.dev/user": "ada"}
    assert ["securityContext" in each.object["spec"]["containers"][0] for each in pods] == [True, True]


def test_what_a_worker_cannot_make_of_a_workload_is_said():
    sweep = job(metadata={"labels": ON_A_WORKER, "annotations": {"trialhook.dev/sweep": "LR: [1, 2]"}})
    assert "install trialhook on the manager cluster too" in denial(sweep)
    result = preview(pod(labels=ON_A_WORKER))
    assert (result.object, "not made a trial" in result.warnings[0]) == (pod(labels=ON_A_WORKER), True)
    assert "is not allowed" in denial(
        pod(labels=ON_A_WORKER, serviceAccountName="a"), profile(serviceAccount={"allowed": []})
    )


@pytest.mark.parametrize(
    "labels",
    [
        {"kueue.x-k8s.io/prebuilt-workload-name": "fit"},
        {"trainer.kubeflow.org/trainjob-ancestor-step": "model-initializer"},
    ],
)
def test_the_server_keeps_the_labels_that_it_reads_on_an_owner(tmp_path, labels):
    with api_server(tmp_path) as api:
        api.put(WORKERS_OWN | {"metadata": {"name": "team"}})
        stored = api.put(job(metadata={"labels": labels}))
        with serve(tmp_path, "--kubeconfig", api.kubeconfig) as server:
            spec = server.admit(pod(metadata=owned_by(stored))).object["spec"]
    assert ("tolerations" in spec, "resources" in spec["containers"][0]) == (True, False)
