"""One run id for all of a trial's pods, and one rank id for each pod and its retries."""

import itertools
import re

import pytest

from tests.support.objects import job, manifest, owned_by, pod, pod_from, profile
from tests.support.previewing import preview

TRACKED = profile(wandb={}, metrics={"names": ["loss"]})
INDEXED = {"completionMode": "Indexed", "completions": 2, "parallelism": 2}
_POD_UIDS = itertools.count()


def owner(kind, uid="top", **metadata):
    return manifest("example.com/v1", kind, "llm", {"uid": uid, **metadata})


def ids(written, *others, job_uid=None):
    """(TRIAL_RUN_ID, WANDB_RUN_ID) as the kubelet fills them in, once the collector is seen to have the same."""
    result = preview(written, *others, TRACKED)
    metadata, uid = result.pod["metadata"], f"pod-{next(_POD_UIDS)}"
    marks = metadata["labels"] | metadata["annotations"] | {"batch.kubernetes.io/controller-uid": job_uid}

    def read(container, name):
        entry = next((each for each in container["env"] if each["name"] == name), None)
        key = entry and re.search("'(.*)'", entry["valueFrom"]["fieldRef"]["fieldPath"])
        return entry and (marks[key[1]] if key else uid)

    run, rank = read(result.container, "TRIAL_RUN_ID"), read(result.container, "WANDB_RUN_ID")
    (collector,) = result.spec["initContainers"]
    assert read(collector, "TRIAL_RUN_ID") == run
    assert read(collector, "TRIALHOOK_RANK_ID") == (None if rank == run else rank)
    return run, rank


def ids_in_job(written, index, *others, uid="job"):
    stored = preview(written, *others, TRACKED).object
    stored["metadata"]["uid"] = uid
    return ids(pod_from(stored, index), stored, *others, job_uid=uid)


def test_the_run_of_a_one_pod_job_is_its_only_rank():
    assert ids_in_job(job(), None) == ids_in_job(job(job_spec={"manualSelector": True}), None) == ("job", "job")


@pytest.mark.parametrize("more", [{}, {"manualSelector": True}])
def test_the_indexes_of_a_job_share_its_run(more):
    first, retried, second = (ids_in_job(job(job_spec=INDEXED | more), index) for index in (0, 0, 1))
    assert (first[0], second[0], retried) == ("job", "job", first)
    assert first[1] != second[1]


def test_parallel_pods_with_no_index_share_a_run_and_no_rank():
    first, second = (ids_in_job(job(job_spec={"parallelism": 2}), None) for _ in range(2))
    assert (first[0], second[0], first[1] == second[1]) == ("job", "job", False)


def test_a_train_jobs_ids_survive_the_restart_of_its_job_set():
    top = owner("TrainJob")
    job_set = owner("JobSet", "middle", **owned_by(top))

    def rank(name, index, uid):
        return ids_in_job(job(name=name, metadata=owned_by(job_set), job_spec=INDEXED), index, job_set, top, uid=uid)

    found = [rank(name, index, name) for name in ("llm-node-0", "llm-node-1") for index in (0, 1)]
    assert ({run for run, _ in found}, len(set(found))) == ({"top"}, 4)
    assert rank("llm-node-1", 1, "restarted") == found[-1]


KUBEFLOW = {"training.kubeflow.org/replica-type": "worker", "training.kubeflow.org/replica-index": "0"}
VOLCANO = {"volcano.sh/task-spec": "worker", "volcano.sh/task-index": "0"}
STEP = "workflows.argoproj.io/node-name"


@pytest.mark.parametrize(
    ("kind", "first", "retried", "other"),
    [
        ("PyTorchJob", KUBEFLOW, KUBEFLOW, KUBEFLOW | {"training.kubeflow.org/replica-type": "master"}),
        ("Job", VOLCANO, VOLCANO, VOLCANO | {"volcano.sh/task-index": "1"}),
        ("Workflow", {STEP: "llm[0].fit(0:a)(0)"}, {STEP: "llm[0].fit(0:a)(1)"}, {STEP: "llm[0].fit(1:b)(0)"}),
        ("PipelineRun", {"tekton.dev/taskRun": "a"}, {"tekton.dev/taskRun": "a"}, {"tekton.dev/taskRun": "b"}),
        ("RayJob", {"ray.io/node-type": "head"}, {"ray.io/node-type": "head"}, {"ray.io/node-type": "worker"}),
    ],
)
def test_the_pods_of_another_controller_share_its_uid_and_keep_their_ranks(kind, first, retried, other):
    top = owner(kind)
    found = [
        ids(pod(name=f"pod-{number}", metadata=owned_by(top) | {"annotations": marks}), top)
        for number, marks in enumerate((first, retried, other))
    ]
    assert ({run for run, _ in found}, found[0] == found[1], found[0] == found[2]) == ({"top"}, True, False)


def test_steps_that_are_labelled_as_different_trials_are_different_runs():
    top = owner("Workflow")
    runs = [ids(pod(metadata=owned_by(top) | {"labels": {"trialhook.dev/trial": name}}), top)[0] for name in "aab"]
    assert runs[0] == runs[1] != runs[2]
