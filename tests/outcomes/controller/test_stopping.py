import json

from tests.outcomes.controller.trials import ago, losses
from tests.support import objects
from tests.support.waiting import until

MEDIAN = '--stop-when={"name":"loss","median":{"minTrials":3},"startStep":2}'
WHOLE_RUN = ("--whole-run", '--stop-when={"name":"loss","comparison":"greater","value":5}')
FIRED = {"name": "loss", "comparison": "greater", "value": 5, "step": 1, "observed": 9}
INDEX = "batch.kubernetes.io/job-completion-index"


def running(trials, name, result, *flags, labels=None, **fields):
    job = trials.job(name, *flags, **fields)
    pod = trials.pod(job, labels)
    trials.logs[pod["metadata"]["name"]] = result
    return pod


def test_the_median_rule_stops_only_a_trial_that_is_behind_enough_others_at_the_same_step(trials):
    for index, curve in enumerate([(9, 3, 1), (9, 4, 1), (9, 8, 1)]):
        trials.finished(f"peer-{index}", losses(*curve), MEDIAN, experiment="m")
        trials.status(f"peer-{index}", "Succeeded")
    spared = [
        running(trials, "too-early", losses(99), MEDIAN, experiment="m"),
        running(trials, "was-good", losses(4, 50), MEDIAN, experiment="m"),
        running(trials, "late-bloomer", losses(9, 4, 4, 4, 0.5), MEDIAN, experiment="m"),
        running(trials, "alone", losses(9, 9), MEDIAN, experiment="other"),
        running(trials, "a-neighbours", losses(9, 9), MEDIAN, experiment="m", namespace="other"),
        running(trials, "no-rule", losses(9, 4), experiment="m"),
    ]
    until(lambda: all(pod["metadata"]["name"] in trials.followed for pod in spared[:-1]))
    behind = running(trials, "behind", losses(9, 5), MEDIAN, experiment="m")
    breach = {"name": "loss", "comparison": "median", "value": 4, "step": 2, "observed": 5}
    assert until(lambda: trials.stop_of(behind)) == breach
    diverged = {"version": 1, "metrics": {"loss": dict.fromkeys(("last", "min", "max"), "NaN") | {"count": 2}}}
    lost = running(trials, "diverged", diverged, MEDIAN, experiment="m")
    assert until(lambda: trials.stop_of(lost))["observed"] == "NaN"
    assert list(map(trials.stop_of, spared)) == [None] * len(spared)
    assert spared[-1]["metadata"]["name"] not in trials.followed


def test_trials_are_compared_at_the_same_epoch_whatever_their_rate_or_their_attempts(trials):
    rule = '--stop-when={"name":"loss","median":{"minTrials":1},"startStep":2}'
    job = trials.job("resumed", rule, experiment="epochs")
    trials.end(trials.pod(job, age=90), losses(9, 7, first_epoch=1), code=1, age=80)
    trials.end(trials.pod(job), losses(3, 2, first_epoch=3))
    trials.complete(job)
    trials.status("resumed", "Succeeded")
    ahead = running(trials, "ahead", losses(8, 6, first_epoch=1), rule, experiment="epochs")
    until(lambda: ahead["metadata"]["name"] in trials.followed)
    seldom = running(trials, "seldom", losses(7, 2.5, first_epoch=2, every=2), rule, experiment="epochs")
    assert (until(lambda: trials.stop_of(seldom))["value"], trials.stop_of(ahead)) == (2, None)


def test_a_sweep_that_is_created_again_is_not_pruned_against_its_earlier_run(trials):
    def point(job, index, result):
        pod = trials.pod(job, {INDEX: str(index), "trialhook.dev/trial": f"again-{index}"})
        trials.logs[pod["metadata"]["name"]] = result
        return pod

    def sweep():
        flags = ["--metrics=loss", '--stop-when={"name":"loss","median":{"minTrials":1}}']
        collector = objects.container(name="trialhook-collector", args=flags, restartPolicy="Always")
        template = objects.template(annotations={"trialhook.dev/sweep": "index"}, initContainers=[collector])
        return trials.job("again", experiment="again", template=template, completionMode="Indexed", completions=2)

    old = sweep()
    trials.api.delete(trials.end(point(old, 0, None), losses(1)))
    trials.api.delete(old)
    trials.status("again-0", "Succeeded")
    new = sweep()
    first = point(new, 0, losses(5))
    until(lambda: first["metadata"]["name"] in trials.followed)
    second = point(new, 1, losses(7))
    assert (until(lambda: trials.stop_of(second))["value"], trials.stop_of(first)) == (5, None)


def test_a_rule_that_fires_on_a_rank_with_no_real_value_stops_nothing(trials):
    job = trials.job("pipelined", *WHOLE_RUN)
    first, last = (trials.pod(job, {INDEX: index}) for index in "01")
    trials.logs[first["metadata"]["name"]] = losses(-1, -1, ruleFired=FIRED)
    trials.logs[last["metadata"]["name"]] = losses(3, 2)
    until(lambda: {first["metadata"]["name"], last["metadata"]["name"]} <= trials.followed)
    trials.settle()
    assert trials.stop_of(last) is None
    trials.logs[last["metadata"]["name"]] = losses(3, 2, 9, ruleFired=FIRED)
    until(lambda: trials.stop_of(first))


def test_a_rule_stops_every_pod_of_a_run_and_those_that_come_later_but_never_katibs(trials):
    katibs = running(trials, "katibs", losses(9, ruleFired=FIRED), *WHOLE_RUN, labels={"katib.kubeflow.org/trial": "k"})
    until(lambda: katibs["metadata"]["name"] in trials.followed)
    job = trials.job("ranks", *WHOLE_RUN)
    ranks = [trials.pod(job, {INDEX: index}) for index in "01"]
    trials.logs[ranks[1]["metadata"]["name"]] = losses(9, ruleFired=FIRED)
    until(lambda: list(map(trials.stop_of, ranks)) == [FIRED] * 2)
    for pod in ranks:
        trials.end(pod, {"version": 1, "metrics": {}})
    later = trials.pod(job, {INDEX: "2"})
    assert until(lambda: trials.stop_of(later)) == FIRED
    assert trials.stop_of(katibs) is None


def waiting_pod(trials, name, owner_kind=None, **status):
    """A pod that was placed an hour ago, and has ten minutes to pull its image."""
    marks = {"labels": {"trialhook.dev/trial": name}, "annotations": {"trialhook.dev/stuck": '{"imagePull":600}'}}
    pod = objects.pod(name=name, nodeName="node", metadata={"creationTimestamp": ago(3600)}, **marks)
    if owner_kind:
        owner = objects.manifest(
            "batch/v1" if owner_kind == "Job" else "example.com/v1", owner_kind, name, {"resourceVersion": "1"}
        )
        pod["metadata"] |= objects.owned_by(trials.api.put(owner, silently=True))
    pulling = [{"name": "train", "state": {"waiting": {"reason": "ImagePullBackOff"}}}]
    pod["status"] = {"phase": "Pending", "startTime": ago(3600), "containerStatuses": pulling} | status
    return trials.api.put(pod)


def deadline(trials, obj):
    return trials.now(obj).get("spec", {}).get("activeDeadlineSeconds")


def test_a_stuck_pod_is_ended_unless_its_owner_would_only_make_it_again_or_it_waited_for_an_init_container(trials):
    served = waiting_pod(trials, "served", "ReplicaSet")
    download = [{"name": "download", "state": {"terminated": {"exitCode": 0, "finishedAt": ago(5)}}}]
    prepared = waiting_pod(trials, "prepared", initContainerStatuses=download)
    worker = waiting_pod(trials, "worker", "PyTorchJob")
    until(lambda: trials.now(worker)["status"]["phase"] == "Failed")
    [mark] = trials.now(worker)["status"]["conditions"]
    assert (mark["type"], mark["reason"]) == ("trialhook.dev/Stuck", "ImagePull")
    assert [trials.now(pod)["status"]["phase"] for pod in (served, prepared)] == ["Pending"] * 2


def test_a_stuck_pod_is_ended_again_if_its_kubelet_calls_it_pending_once_more(trials):
    pod = waiting_pod(trials, "raced")
    until(lambda: trials.now(pod)["status"]["phase"] == "Failed")
    ended = trials.now(pod)
    trials.api.put(ended | {"status": ended["status"] | {"phase": "Pending"}})
    until(lambda: trials.now(pod)["status"] == ended["status"])


def test_a_pod_whose_init_containers_run_again_has_waited_only_since_then(trials):
    def pending(name, statuses):
        scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": ago(12 * 3600)}
        marks = {"labels": {"trialhook.dev/trial": name}, "annotations": {"trialhook.dev/stuck": '{"starting":600}'}}
        pod = objects.pod(name=name, nodeName="node", metadata={"creationTimestamp": ago(12 * 3600)}, **marks)
        return trials.api.put(pod | {"status": {"phase": "Pending", "conditions": [scheduled], **statuses}})

    ended = {"name": "train", "state": {"waiting": {}}, "lastState": {"terminated": {"finishedAt": ago(5)}}}
    restarting, never = pending("restarting", {"containerStatuses": [ended]}), pending("never", {})
    until(lambda: trials.now(never)["status"]["phase"] == "Failed")
    assert trials.now(restarting)["status"]["phase"] == "Pending"


def test_a_stuck_pods_peers_end_with_it_but_not_those_that_its_operator_makes_afterwards(trials):
    def peer(name, age):
        labels = {"trialhook.dev/trial": "ranks-of-an-operator", "training.kubeflow.org/replica-index": name}
        pod = objects.pod(name=name, nodeName="node", metadata={"creationTimestamp": ago(age)}, labels=labels)
        return trials.api.put(pod | {"status": {"phase": "Running"}})

    earlier, later = peer("earlier", 60), peer("later", -600)
    waiting_pod(trials, "ranks-of-an-operator")
    until(lambda: deadline(trials, earlier) == 1)
    trials.settle()
    assert (deadline(trials, later), trials.now(later)["status"]) == (None, {"phase": "Running"})


def test_a_job_that_has_no_trial_label_is_ended_through_its_pod(trials):
    waiting_pod(trials, "unlabelled", "Job")
    job = trials.api.objects["jobs"]["research", "unlabelled"]
    until(lambda: deadline(trials, job) == 1)
    assert json.loads(trials.now(job)["metadata"]["annotations"]["trialhook.dev/ended"])[0] == "ImagePull"
