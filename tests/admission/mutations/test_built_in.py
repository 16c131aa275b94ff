"""What every trial gets with no profile: shared memory, threads, and evictions that are no failures."""

import pytest

from tests.support import katib
from tests.support.objects import container, job, limit_range, owned_by, pod, pod_from, profile
from tests.support.previewing import once, preview
from tests.support.server import serve
from webhook.contract.wrapper import LAUNCHERS
from webhook.errors import BadInput

METRICS = {"trialhook.dev/metrics": "loss"}
SWEEP = {"trialhook.dev/sweep": "LR: [1, 2]"}
RETRY = profile(job={"retryDisruptions": True})
IGNORE = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}
SHARED = {"name": "trialhook-shm", "mountPath": "/dev/shm"}


def limited(fields=None, **limits):
    return container(resources={"limits": limits}, **(fields or {}))


def shared_memory(result):
    volumes = {each["name"]: each for each in result.spec.get("volumes", ())}
    return volumes.get("trialhook-shm", {}).get("emptyDir", {}).get("sizeLimit")


def threads(result):
    return next((word for word in result.container["command"] if word.startswith("threads=")), None)


def rules(result):
    return result.object["spec"].get("podFailurePolicy", {}).get("rules", [])


@pytest.mark.parametrize(
    ("objects", "size"),
    [
        ([job()], "2Gi"),
        ([job(container(resources={"requests": {"memory": "64Gi"}}))], "2Gi"),
        ([job(limited(memory="16Gi"))], "8Gi"),
        ([job(limited(memory="1G"))], "476Mi"),
        ([job(limited(memory="128Mi"))], None),
        ([job(resources={"limits": {"memory": "1Gi"}})], "512Mi"),
        ([job(), limit_range(default={"memory": "512Mi"})], "256Mi"),
        ([job(), profile(resources={"limits": {"memory": "6Gi"}})], "3Gi"),
        ([job(limited(memory="16Gi")), profile(sharedMemory="12Gi")], "12Gi"),
        ([job(), profile(sharedMemory="none")], None),
        ([job(hostIPC=True), profile(sharedMemory="1Gi")], None),
        ([job(os={"name": "windows"})], None),
        ([job(container(volumeMounts=[{"name": "own", "mountPath": "/dev/shm/"}]))], None),
        ([job(container(volumeMounts=[{"name": "own", "mountPath": "/dev"}]))], None),
        ([job(), profile(volumes=[{"name": "own"}], volumeMounts=[{"name": "own", "mountPath": "/dev/shm"}])], None),
    ],
)
def test_the_size_of_shared_memory(objects, size):
    assert shared_memory(preview(*objects)) == size


@pytest.mark.parametrize(("flags", "is_given"), [((), False), (("--no-jobs",), True)])
def test_a_job_that_exists_already_runs_on_as_it_is_unless_only_pods_are_mutated(tmp_path, flags, is_given):
    with serve(tmp_path, *flags) as server:
        mounts = server.admit(pod_from(job())).object["spec"]["containers"][0].get("volumeMounts", ())
    assert (SHARED in mounts) == is_given


@pytest.mark.parametrize("size", [0, 8, "lots", True])
def test_a_bad_size_is_refused(size):
    with pytest.raises(BadInput, match="sharedMemory: must be a size of at least 1Mi"):
        once(job(), profile(sharedMemory=size))


def test_the_pods_containers_go_on_sharing_their_memory_even_one_that_is_injected_later():
    own = container(name="own", volumeMounts=[{"name": "own", "mountPath": "/dev/shm"}])
    workload = job(container(), container(name="server"), own, initContainers=[container(name="stage")])
    made = pod_from(preview(workload).object)
    made["spec"]["containers"] += [container(name="profiler"), container(name="istio-proxy")]
    spec = preview(made).spec
    sharing = [
        each["name"] for each in spec["initContainers"] + spec["containers"] if SHARED in each.get("volumeMounts", ())
    ]
    assert sharing == ["stage", "train", "server", "profiler"]


def test_a_job_that_was_admitted_without_the_defaults_keeps_its_pods_as_they_are():
    before = profile(sharedMemory="none", threads=False)
    made = pod_from(preview(job(limited(cpu=1), annotations=METRICS), before).object)
    made["spec"]["containers"].append(container(name="injected"))
    result = preview(made)
    assert (shared_memory(result), threads(result)) == (None, None)


def test_katibs_trials_get_only_what_a_profile_asks_for():
    trial = katib.trial()
    objects = pod(limited(cpu=2), metadata=owned_by(trial)), trial, katib.suggestion(), katib.config()
    plain, asked = preview(*objects), preview(*objects, profile(sharedMemory="1Gi", threads=True))
    assert [(shared_memory(each), threads(each)) for each in (plain, asked)] == [(None, None), ("1Gi", "threads=2")]


@pytest.mark.parametrize(
    ("trainer", "others", "setting"),
    [
        (limited(cpu=4), [], "threads=4"),
        (limited(cpu="100m"), [], "threads=1"),
        (container(), [limit_range(default={"cpu": "2500m"})], "threads=3"),
        (container(resources={"requests": {"cpu": 4}}), [], None),
        (limited(cpu=4), [profile(threads=False)], None),
        (limited({"env": [{"name": "OMP_NUM_THREADS", "value": "9"}]}, cpu=4), [], None),
    ],
)
def test_the_wrapper_is_told_the_cpu_limit(trainer, others, setting):
    result = preview(job(trainer, annotations=METRICS), *others)
    assert (threads(result), "TF_NUM_INTRAOP_THREADS" in result.env) == (setting, False)


def test_with_no_wrapper_the_threads_are_set_only_on_request():
    assert "OMP_NUM_THREADS" not in preview(job(limited(cpu=2))).env
    assert "OMP_NUM_THREADS" not in preview(job(), profile(threads=True)).env
    assert preview(job(limited(cpu=2)), profile(threads=True)).env["OMP_NUM_THREADS"] == "2"
    for launcher in LAUNCHERS:
        trainer = limited({"command": ["sh", "-c", f"{launcher} fit.py"]}, cpu=2)
        assert "OMP_NUM_THREADS" not in once(job(trainer), profile(threads=True)).env


def test_each_default_is_explained():
    said = once(job(limited(cpu=2), annotations=SWEEP), flags=["--explain"]).stderr
    for reason in ("more shared memory", "as many threads", "does not count toward backoffLimit", "who created"):
        assert reason in said


def test_a_sweep_ignores_disruptions_after_the_stuck_rule_and_the_users_own():
    own = {"action": "FailIndex", "onExitCodes": {"containerName": "train", "operator": "In", "values": [42]}}
    stuck, *rest = rules(preview(job(annotations=SWEEP, job_spec={"podFailurePolicy": {"rules": [own]}})))
    assert (stuck["onPodConditions"][0]["type"], rest) == ("trialhook.dev/Stuck", [own, IGNORE])


def test_the_users_own_rule_for_disruptions_wins():
    own = IGNORE | {"action": "Count"}
    assert rules(preview(job(annotations=SWEEP, job_spec={"podFailurePolicy": {"rules": [own]}})))[1:] == [own]


@pytest.mark.parametrize("annotations", [{}, METRICS])
def test_a_plain_job_ignores_disruptions_on_request_and_is_then_wrapped(annotations):
    workload = job(annotations=annotations, job_spec={"podReplacementPolicy": "TerminatingOrFailed"})
    assert rules(preview(workload)) == []
    result = preview(workload, RETRY)
    assert (rules(result), result.object["spec"]["podReplacementPolicy"]) == ([IGNORE], "Failed")
    assert "retry" in result.container["command"]


def test_a_pod_that_gets_its_collector_late_is_still_retried_and_keeps_its_threads():
    first = {"batch.kubernetes.io/job-completion-index": "0"}
    collecting = profile("first", primary={"podLabels": first}, metrics={"names": ["loss"]}, threads=False)
    workload = job(limited(cpu=2), job_spec={"completionMode": "Indexed", "completions": 2})
    stored = preview(workload, collecting, RETRY).object
    result = preview(pod_from(stored, 0), stored, collecting, RETRY)
    assert ({"retry", "log=/var/log/trialhook/output.log"} <= set(result.container["command"]), threads(result)) == (
        True,
        None,
    )


@pytest.mark.parametrize(
    ("workload", "cause"),
    [
        (job(restartPolicy="OnFailure"), "needs restartPolicy: Never"),
        (job(annotations={"trialhook.dev/shell": "none"}), "needs the wrapper"),
        (job(container(command=["/init"])), "needs the wrapper"),
        (job(os={"name": "windows"}), "needs the wrapper"),
    ],
)
def test_a_plain_job_gets_no_rule_under_which_an_interrupted_trainer_could_complete_it(workload, cause):
    result = preview(workload, RETRY)
    assert (rules(result), "trialhook" in result.container["command"]) == ([], False)
    assert cause in result.warnings[-1]
