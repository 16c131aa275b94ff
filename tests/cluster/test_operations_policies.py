"""The two ValidatingAdmissionPolicies: what the controller's account may change, and what may not be deleted."""

import re

import pytest

from tests.cluster.support import installation, kube, lab, pods
from tests.cluster.support.stream import held
from tests.support.cli import ROOT, trialhook
from tests.support.objects import job, manifest, profile
from tests.support.waiting import until

CONTROLLER = "system:serviceaccount:trialhook:trialhook-controller"
OPTED_OUT = {"trialhook.dev/inject": "false"}
DEADLINE = {"spec": {"activeDeadlineSeconds": 1}}
STOP = {"metadata": {"annotations": {"trialhook.dev/stop": "{}"}}}
END = {"metadata": {"annotations": {"trialhook.dev/ended": "[]"}}} | DEADLINE
STUCK = {"status": {"phase": "Failed", "conditions": [{"type": "trialhook.dev/Stuck", "status": "True"}]}}


def controller_may(obj, change):
    """Whether the controller's account may make this patch. Only our policy may be what refuses it."""
    target = kube.path(obj) + ("/status" if "status" in change else "") + "?dryRun=All"
    try:
        kube.request("PATCH", target, change, "application/strategic-merge-patch+json", user=CONTROLLER)
    except kube.Refused as refused:
        if "the controller may" not in str(refused):
            raise
        return False
    return True


def test_the_controller_may_change_only_its_own_fields_of_a_trial(namespace):
    pod, its_job = kube.create(held("Pod"), namespace), kube.create(held("Job"), namespace)
    assert [controller_may(*each) for each in ((pod, STOP), (pod, DEADLINE), (pod, STUCK), (its_job, END))] == [
        True
    ] * 4
    others = [
        (pod, {"spec": {"containers": [{"name": "train", "image": "other"}]}}),
        (pod, {"spec": {"schedulingGates": None}}),
        (pod, {"metadata": {"labels": {"a": "b"}}}),
        (pod, {"metadata": {"annotations": {"trialhook.dev/metrics": None}}}),
        (pod, {"metadata": {"finalizers": ["example.com/hold"]}}),
        (pod, {"status": {"phase": "Succeeded"}}),
        (pod, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}),
        (its_job, {"spec": {"suspend": False}}),
    ]
    assert [change for obj, change in others if controller_may(obj, change)] == []


def test_the_controller_may_not_stop_what_is_no_trial(namespace, new_namespace):
    shared = new_namespace({"trialhook.dev/injection": "annotated"}, enabled=False)
    pod = kube.create(held("Pod", OPTED_OUT), namespace)
    jobs = [kube.create(held("Job", OPTED_OUT), namespace), kube.create(job(job_spec={"suspend": True}), shared)]
    changes = [(pod, STOP), (pod, DEADLINE), (pod, STUCK), *((each, END) for each in jobs)]
    assert [change for obj, change in changes if controller_may(obj, change)] == []


def test_the_controller_may_end_a_job_whose_pods_alone_are_trials(new_namespace):
    name = new_namespace(enabled=False)
    unlabelled = kube.create(job(job_spec={"suspend": True}), name)
    kube.kubectl("label", "namespace", name, "trialhook.dev/injection=enabled")
    until(lambda: controller_may(unlabelled, END))


def test_without_its_rights_in_a_namespace_the_controller_may_only_remove_its_finalizer(new_namespace):
    pod = held("Pod")
    pod["metadata"]["finalizers"] = ["example.com/hold"]
    pod = kube.create(pod, new_namespace(controlled=False))
    ours, theirs = (
        {"metadata": {"$deleteFromPrimitiveList/finalizers": [name]}}
        for name in ("trialhook.dev/result", "example.com/hold")
    )
    try:
        assert [controller_may(pod, change) for change in (ours, theirs, STOP, DEADLINE)] == [True, False, False, False]
    finally:
        kube.patch(pod, {"metadata": {"finalizers": None}})


def test_the_controller_may_not_remove_the_job_controllers_finalizer_in_a_live_namespace(namespace):
    its_job = kube.create(job(schedulingGates=[{"name": "example.com/hold"}]), namespace)
    pod = pods.wait(its_job, lambda pod: "batch.kubernetes.io/job-tracking" in pod["metadata"]["finalizers"])
    removal = {"metadata": {"$deleteFromPrimitiveList/finalizers": ["batch.kubernetes.io/job-tracking"]}}
    assert not controller_may(pod, removal)


@pytest.mark.disruptive
def test_doctor_names_the_pods_that_wait_for_a_controller_and_the_manual_releases_them(namespace):
    controllers = "/api/v1/namespaces/trialhook/pods?labelSelector=app.kubernetes.io/name%3Dtrialhook-controller"
    manual = (ROOT / "docs/operations.md").read_text()
    emergency = re.search(r"```sh\n(.*?)```", manual, re.DOTALL)[1]
    pod = kube.create(held("Pod"), namespace)
    try:
        kube.kubectl("-n", "trialhook", "scale", "deployment/trialhook-controller", "--replicas=0")
        until(lambda: not kube.get(controllers)["items"], 60)
        kube.delete(pod)
        assert f"cannot be deleted: {namespace}/{pod['metadata']['name']}" in trialhook("doctor", namespace).stdout
        lab.run("sh", "-ec", emergency)
        assert (kube.get(pod), installation.held_pods()) == (None, [])
    finally:
        lab.redeploy()
    installation.until_admitting(namespace)


@pytest.mark.disruptive
def test_deleting_the_manifests_even_twice_keeps_profiles_and_results_and_holds_no_pod(namespace):
    assert kube.create(held("Pod"), namespace)["metadata"]["name"] in installation.held_pods()
    result = manifest("trialhook.dev/v1alpha1", "TrialResult", "old", status={"state": "Succeeded"})
    unused = {"selector": {"matchLabels": {"matches": "nothing"}}}
    stored = [
        kube.create(result, namespace),
        *(kube.create(profile(**unused), each) for each in (namespace, "trialhook")),
    ]
    try:
        for _ in range(2):
            said = kube.kubectl("delete", "-k", ROOT / "manifests", "--ignore-not-found", check=False).stderr
            assert all("kept on purpose" in line for line in said.splitlines()), said
            until(lambda: not kube.get("/api/v1/namespaces/trialhook/pods")["items"], 90)
        assert kube.get(installation.REGISTRATION) is None
        assert all(map(kube.get, stored))
        assert installation.held_pods() == []
    finally:
        kube.delete(stored[-1])
        lab.redeploy()
    installation.until_admitting(namespace)
