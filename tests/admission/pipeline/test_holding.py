"""Which Pods get the finalizer that holds them until their result is stored."""

import copy

import pytest

from tests.support.objects import job, pod, pod_from
from tests.support.server import serve

FINALIZER = "trialhook.dev/result"
METRICS = {"trialhook.dev/metrics": "loss"}
EXPERIMENT = {"trialhook.dev/experiment": "sweep"}
REPLICA = {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1"}]}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("server"), "--hold-pods") as server:
        yield server


def finalizers(verdict):
    assert verdict.allowed, verdict.message
    return verdict.object["metadata"].get("finalizers", [])


@pytest.mark.parametrize("arrives_with", [[], ["example.com/other", FINALIZER]], ids=["new", "copied"])
@pytest.mark.parametrize(
    ("workload", "is_held"),
    [
        pytest.param(pod(annotations=METRICS), True, id="metrics"),
        pytest.param(pod(labels=EXPERIMENT), True, id="experiment"),
        pytest.param(pod(), False, id="nothing to store"),
        pytest.param(pod(labels=EXPERIMENT | {"trialhook.dev/inject": "false"}), False, id="opted out"),
        pytest.param(pod(labels=EXPERIMENT | {"katib.kubeflow.org/trial": "t"}), False, id="Katib's"),
        pytest.param(pod(labels=EXPERIMENT | {"trialhook.dev/trial": "t"}, metadata=REPLICA), False, id="long-running"),
    ],
)
def test_only_a_pod_that_will_have_a_result_is_held(server, workload, is_held, arrives_with):
    workload = copy.deepcopy(workload)
    workload["metadata"]["finalizers"] = arrives_with
    assert finalizers(server.admit(workload)) == arrives_with[:1] + [FINALIZER] * is_held


def test_a_jobs_pod_is_held_but_not_the_job_or_its_template(server):
    admitted = server.admit(job(annotations=METRICS)).object
    assert FINALIZER not in str(admitted)
    assert finalizers(server.admit(pod_from(admitted))) == [FINALIZER]


def test_admitting_again_keeps_it_and_an_update_never_brings_it_back(server):
    held = server.admit(pod(annotations=METRICS)).object
    assert [server.admit(held, path).patch for path in ("/mutate", "/mutate-pod")] == [[], []]
    released = copy.deepcopy(held)
    del released["metadata"]["finalizers"]
    assert finalizers(server.admit(released, operation="UPDATE", oldObject=held)) == []


def test_without_a_controller_no_pod_is_held(tmp_path):
    with serve(tmp_path) as bare:
        assert finalizers(bare.admit(pod(annotations=METRICS, metadata={"finalizers": [FINALIZER]}))) == []
