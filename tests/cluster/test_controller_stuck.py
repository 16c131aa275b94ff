"""Trials that wait or fail: the reason is shown, and past a profile's threshold they are ended."""

from datetime import UTC, datetime

import pytest

from tests.cluster.support import kube, lab, pods, results
from tests.cluster.support.trainers import METRICS, script
from tests.support.objects import job, manifest, pod, profile
from tests.support.waiting import until

NOWHERE = {"nodeSelector": {"no": "such-node"}}
ABSENT_SECRET = [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "key"}}}]
QUICK = {"annotations": METRICS, "terminationGracePeriodSeconds": 1}


def end_after(namespace, **thresholds):
    kube.create(profile(stuck=thresholds), namespace)
    results.wait_for_profile(job(script()), namespace, "trialhook.dev/stuck")


@pytest.mark.parametrize(
    ("threshold", "workload", "reason", "cause"),
    [
        ("unschedulable", job(script(), **QUICK, **NOWHERE), "Unschedulable", "didn't match Pod's node affinity"),
        ("imagePull", job(script(image=f"{lab.REGISTRY}/absent:1"), **QUICK), "ImagePull", "absent:1"),
        ("starting", job(script(env=ABSENT_SECRET), **QUICK), "MissingSecret", 'secret "absent" not found'),
        ("starting", job(script(), serviceAccountName="absent", **QUICK), "PodRefused", '"absent" not found'),
        ("silent", job(script("echo loss=1; sleep 600"), **QUICK), "Silent", "has printed nothing for"),
    ],
    ids=["unschedulable", "image-pull", "missing-secret", "refused-pod", "silent"],
)
@pytest.mark.timeout(240)
def test_a_job_past_a_threshold_fails_with_no_retry_and_its_reason_is_kept(
    namespace, threshold, workload, reason, cause
):
    end_after(namespace, **{threshold: "30s" if reason == "MissingSecret" else "5s"})
    created = kube.create(workload, namespace)
    assert pods.outcome(created, 150) == "Failed"
    until(lambda: not pods.of(created), 90, "its pod to go")
    [shown] = results.shown(namespace)
    assert (shown["state"], shown["reason"], shown["attempts"]) == ("Failed", reason, int(reason != "PodRefused"))
    assert f"`stuck.{threshold}: " in shown["notes"][0]
    assert cause in shown["notes"][0]
    assert any(cause in message for message in results.events(namespace, reason))
    kube.delete(created)
    assert results.stored_status(namespace, "fit")["reason"] == reason


def test_a_bare_pod_and_one_index_of_a_sweep_are_ended_alone(namespace):
    end_after(namespace, unschedulable="2s", silent="10s")
    marks = {"trialhook.dev/sweep": "HANG: [0, 600]"}
    trainer = script("trap 'exit 0' TERM; echo loss=1; sleep $HANG & wait")
    sweep = kube.create(job(trainer, metadata={"annotations": marks}, job_spec={"parallelism": 2}, **QUICK), namespace)
    bare = kube.create(pod(script(), name="bare", **QUICK, **NOWHERE), namespace)
    assert pods.outcome(sweep) == "Failed"
    status = kube.get(sweep)["status"]
    assert (status["completedIndexes"], status["failedIndexes"], len(pods.of(sweep))) == ("0", "1", 2)
    assert kube.get(bare)["status"]["phase"] == "Failed"
    assert {each["name"]: (each["state"], each["reason"]) for each in results.shown(namespace)} == {
        "fit-0": ("Succeeded", None),
        "fit-1": ("Failed", "Silent"),
        "bare": ("Failed", "Unschedulable"),
    }


def test_a_pod_that_waits_for_a_volume_or_an_init_container_is_ended_at_once(namespace):
    end_after(namespace, starting="15s")
    volumes = [{"name": "keys", "secret": {"secretName": "absent"}}]
    mounting = script(volumeMounts=[{"name": "keys", "mountPath": "/keys"}])
    marks = {"trialhook.dev/sweep": "LR: [1]"}
    sweep = kube.create(job(mounting, volumes=volumes, metadata={"annotations": marks}, **QUICK), namespace)
    download = script("sleep 600", name="download")
    bare = kube.create(pod(script(), name="bare", initContainers=[download], **QUICK), namespace)
    assert (pods.outcome(sweep), len(pods.of(sweep))) == ("Failed", 1)
    pods.wait(
        bare, lambda pod: pod["status"]["phase"] == "Failed" and "running" not in pods.status(pod, "download")["state"]
    )
    assert {each["name"]: (each["state"], each["reason"]) for each in results.shown(namespace)} == {
        "fit-0": ("Failed", "MissingSecret"),
        "bare": ("Failed", "Starting"),
    }


def test_time_in_a_queue_does_not_count_and_katibs_trials_are_left_alone(namespace):
    end_after(namespace, unschedulable="8s", starting="8s", silent="8s")
    queued = kube.create(job(script(), name="queued", job_spec={"suspend": True}, **QUICK), namespace)
    gated = kube.create(pod(script(), name="gated", schedulingGates=[{"name": "queue"}], **QUICK, **NOWHERE), namespace)
    katibs = job(script(), name="katibs", labels={"katib.kubeflow.org/trial": "katibs"}, **QUICK, **NOWHERE)
    katibs = kube.create(katibs, namespace)
    # This one shows that the others have been there for longer than every threshold.
    assert pods.outcome(kube.create(job(script(), name="clock", **QUICK, **NOWHERE), namespace)) == "Failed"
    states = {each["name"]: (each["state"], each["reason"]) for each in results.shown(namespace)}
    assert (states["queued"], states["gated"]) == (("Suspended", None), ("Pending", "Queued"))
    assert states["katibs"] == ("Pending", "Unschedulable")
    assert "activeDeadlineSeconds" not in kube.get(katibs)["spec"] | kube.get(queued)["spec"]

    lifted = datetime.now(UTC).replace(microsecond=0)
    kube.patch(gated, {"spec": {"schedulingGates": None}})
    ended = pods.wait(gated, lambda pod: pod["status"]["phase"] == "Failed")
    [mark] = (each for each in ended["status"]["conditions"] if each["type"] == "trialhook.dev/Stuck")
    assert (datetime.fromisoformat(mark["lastTransitionTime"]) - lifted).total_seconds() >= 8


def test_reasons_show_with_no_threshold_set(namespace):
    volumes = [{"name": "keys", "secret": {"secretName": "absent"}}]
    mounting = script(volumeMounts=[{"name": "keys", "mountPath": "/keys"}])
    kube.create(job(mounting, name="mounting", volumes=volumes, **QUICK), namespace)
    crashed = kube.create(pod(script("touch /f; chown 1 /f"), name="chown", **QUICK), namespace)
    evicted = kube.create(pod(script("sleep 600"), name="evicted", **QUICK), namespace)
    pods.running(evicted)
    kube.request("POST", f"{kube.path(evicted)}/eviction", manifest("policy/v1", "Eviction", "evicted"))

    assert 'secret "absent" not found' in results.events(namespace, "MissingSecret")[0]
    assert "`trialhook.dev/security: compatible`" in results.events(namespace, "Error")[0]
    assert "Eviction API" in results.events(namespace, "Evicted")[0]
    until(lambda: not kube.get(evicted), 60)
    pods.finished(crashed)  # the Event comes when the trainer exits, and its collector ends later
    assert {each["name"]: (each["state"], each["reason"]) for each in results.shown(namespace)} == {
        "mounting": ("Pending", "MissingSecret"),
        "chown": ("Failed", "Error"),
        "evicted": ("Failed", "Evicted"),
    }


def test_where_the_controller_has_no_rights_it_stores_results_and_says_what_it_cannot_do(new_namespace):
    namespace = new_namespace(controlled=False)
    end_after(namespace, unschedulable="1s")
    kube.create(job(script(), name="stuck", **QUICK, **NOWHERE), namespace)
    kube.create(job(script(), **QUICK), namespace)
    assert f"`trialhook enable {namespace}`" in results.events(namespace, "CannotStop")[0]
    assert results.stored_status(namespace, "fit")["metrics"]["loss"]["last"] == 0.1
