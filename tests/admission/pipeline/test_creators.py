"""The annotation that names a trial's creator holds only what the API server has said."""

import copy

import pytest

from tests.support.objects import job, pod, pod_from, pod_of
from tests.support.server import serve

USER = "trialhook.dev/user"
JOB_CONTROLLER = "system:serviceaccount:kube-system:job-controller"


@pytest.fixture(scope="module")
def admit(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("server")) as server:
        yield lambda workload, user, **request: server.admit(workload, userInfo={"username": user}, **request).object


def creator(workload):
    return pod_of(workload)["metadata"].get("annotations", {}).get(USER)


@pytest.mark.parametrize("make", [job, pod])
def test_the_creator_replaces_what_was_written_and_what_a_copy_brings(admit, make):
    stored = admit(make(annotations={USER: "bob"}), "alice")
    assert (creator(stored), admit(stored, "alice")) == ("alice", stored)
    assert creator(admit(stored, "carol")) == "carol"
    stored["metadata"]["name"] = "again"
    assert creator(admit(stored, "carol")) == "carol"


def test_a_job_that_kueue_has_prebuilt_cannot_name_another(admit):
    labels = {"kueue.x-k8s.io/prebuilt-workload-name": "fit"}
    assert creator(admit(job(metadata={"labels": labels}, annotations={USER: "bob"}), "alice")) == "alice"


def test_a_jobs_pod_keeps_the_jobs_creator_only_from_the_job_controller(admit):
    made = pod_from(admit(job(), "alice"))
    assert [creator(admit(made, user)) for user in (JOB_CONTROLLER, "carol")] == ["alice", "carol"]


def test_the_pod_of_a_job_that_we_never_saw_has_no_creator(admit):
    assert creator(admit(pod_from(job(annotations={USER: "bob"})), JOB_CONTROLLER)) is None


@pytest.mark.parametrize("make", [job, pod])
def test_no_update_changes_the_creator(admit, make):
    stored = admit(make(), "alice")
    edited = copy.deepcopy(stored)
    pod_of(edited)["metadata"]["annotations"][USER] = "bob"
    for update in (edited, make()):
        assert admit(update, "carol", operation="UPDATE", oldObject=stored) == stored
