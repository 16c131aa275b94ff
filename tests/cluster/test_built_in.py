"""The built-in defaults on a real node, and what a result says once its Job is gone."""

import pytest

from tests.cluster.support import kube, lab, pods, profiles, results
from tests.cluster.support.trainers import ONCE, script
from tests.support.objects import job, manifest, profile
from tests.support.waiting import until

USER = "trialhook.dev/user"
MARKS = {"trialhook.dev/metrics": "loss"}
MIB = 1024 * 1024


def evict(pod):
    kube.request("POST", f"{kube.path(pod)}/eviction", manifest("policy/v1", "Eviction", pod["metadata"]["name"]))


def shown_after_deleting(namespace, *jobs):
    for each in jobs:
        pods.outcome(each)
        kube.delete(each)
    until(lambda: not any(map(pods.of, jobs)), 90, "their pods to go")
    return {trial["name"]: trial for trial in results.shown(namespace)}


@pytest.mark.timeout(240)
def test_a_result_says_what_a_trial_got_and_used_and_why_it_failed(namespace):
    kube.create(manifest("v1", "Secret", "keys", stringData={"word": "open-sesame"}), namespace)
    secret = {"name": "WORD", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "word"}}}
    limited = {"resources": {"requests": {"cpu": "10m", "memory": "200Mi"}, "limits": {"cpu": 1, "memory": "200Mi"}}}
    fill = "dd if=/dev/zero of=/dev/shm/batch bs=1M count="
    fits = script(f"{fill}80 && echo loss=$OMP_NUM_THREADS", args=["sh", "--out=/runs/$(TRIAL_RUN_ID)"], **limited)
    own_threads = lab.push("--env=OMP_NUM_THREADS=7")
    overflows = script(f"echo $WORD $OMP_NUM_THREADS; {fill}101", image=own_threads, env=[secret], **limited)
    unwrapped = script("echo --password=hunter2; exit 3")
    jobs = [
        kube.create(workload, namespace)
        for workload in (
            job(fits, name="fits", annotations=MARKS | {USER: "forged"}),
            job(overflows, name="overflows", annotations=MARKS, job_spec=ONCE),
            job(unwrapped, name="unwrapped", labels={"trialhook.dev/experiment": "e"}, job_spec=ONCE),
        )
    ]
    review = manifest("authentication.k8s.io/v1", "SelfSubjectReview", "")
    creator = kube.create(review)["status"]["userInfo"]["username"]
    edited = kube.patch(pods.wait(jobs[0]), {"metadata": {"annotations": {USER: "forged"}}})
    assert edited["metadata"]["annotations"][USER] == creator

    trials = shown_after_deleting(namespace, *jobs)
    good, full, run_id = trials["fits"], trials["overflows"], jobs[0]["metadata"]["uid"]
    assert (good["state"], good["metrics"]["loss"]["last"], good["lastLines"]) == ("Succeeded", 1, [])
    assert (good["user"], good["runId"], good["parameters"]["--out"]) == (creator, run_id, f"/runs/{run_id}")
    assert good["requests"] == {"cpu": "10m", "memory": "200Mi"}
    assert 80 * MIB < good["usage"]["peakMemoryBytes"] < 120 * MIB
    assert 0 < good["usage"]["cpuSeconds"] < 30
    assert (full["reason"], full["lastLines"][0]) == ("SharedMemoryFull", "*** 7")
    assert (trials["unwrapped"]["lastLines"], trials["unwrapped"]["usage"]) == (["--password=***"], None)


@pytest.mark.timeout(240)
def test_an_evicted_trainer_that_exits_with_0_runs_again_and_has_not_failed(namespace):
    asks = {"checkpoints": "true"}
    profiles.install(namespace, profile(selector={"matchLabels": asks}, job={"retryDisruptions": True}))
    saver = script("trap 'exit 0' TERM; echo ready; sleep 600 & wait")
    jobs = [
        kube.create(job(saver, name="plain", labels=asks, job_spec=ONCE), namespace),
        kube.create(job(saver, name="sweep", annotations={"trialhook.dev/sweep": "LR: [1]"}, job_spec=ONCE), namespace),
    ]
    first = [pods.printed(each, "ready") for each in jobs]
    for pod in first:
        evict(pod)
    evicted = {pod["metadata"]["uid"] for pod in first}
    for each in jobs:
        pods.wait(each, lambda pod: pod["metadata"]["uid"] not in evicted)
        status = kube.get(each)["status"]
        assert (status.get("failed"), status.get("succeeded")) == (None, None)
        kube.delete(each)
