"""Why a trial waits or has failed. tests/cluster/test_controller_stuck.py has what a real cluster can show."""

import json

import pytest

from tests.outcomes.controller.trials import ago
from tests.outcomes.leaderboard.namespace import message
from tests.support import objects

HARDENED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
WAY_OUT = "`trialhook.dev/security: compatible`"


def failed(namespace, result=None, *, ending, **fields):
    pod = namespace.pod("fit", result, phase="Failed", **fields)
    pod["status"]["containerStatuses"][0]["state"]["terminated"] |= ending
    return pod


def only(namespace):
    [trial] = namespace.trials().values()
    return trial


def test_out_of_memory_is_named_with_the_limit_and_not_blamed_on_hardening(namespace):
    limits = {"limits": {"memory": "2Gi"}}
    failed(namespace, ending={"exitCode": 137, "reason": "OOMKilled"}, resources=limits, securityContext=HARDENED)
    shown = namespace.results()
    assert shown.stdout.splitlines()[1].split()[:3] == ["fit", "Failed", "OutOfMemory"]
    assert shown.stderr == (
        "fit: the container train ran out of memory at its limit of 2Gi; give it more, or use smaller batches\n"
    )


@pytest.mark.parametrize(
    ("crash", "reason"), [({"exitCode": 3}, "Error"), ({"exitCode": 137, "reason": "OOMKilled"}, "OutOfMemory")]
)
def test_a_crash_loop_keeps_its_cause_although_its_job_deletes_the_pod(namespace, crash, reason):
    pod = namespace.pod("fit", phase="Running", restarts=1, labels=namespace.job("fit", "FailureTarget"))
    pod["metadata"]["deletionTimestamp"] = "2020-01-01T10:01:00Z"
    pod["status"]["containerStatuses"][0]["lastState"] = {"terminated": crash}
    [job] = namespace.api.objects["jobs"].values()
    pod["metadata"]["labels"]["batch.kubernetes.io/controller-uid"] = job["metadata"]["uid"]
    job["status"]["conditions"][0] |= {"reason": "BackoffLimitExceeded", "message": "Job has reached the limit"}
    assert (only(namespace)["state"], only(namespace)["reason"]) == ("Failed", reason)


def test_an_eviction_by_the_kubelet_is_named(namespace):
    pod = failed(namespace, ending={"exitCode": 137})
    pod["status"] |= {"reason": "Evicted", "message": "The node was low on resource: ephemeral-storage."}
    assert only(namespace)["notes"][0].startswith(
        "its pod was evicted: The node was low on resource: ephemeral-storage;"
    )


@pytest.mark.parametrize(
    ("context", "touched", "is_named"),
    [
        (HARDENED, {"securityContext": "-"}, True),
        (HARDENED | {"runAsUser": 0}, {"securityContext": {"capabilities": "-"}}, True),
        (HARDENED | {"runAsUser": 1000}, {"securityContext": "-"}, False),
        (HARDENED | {"runAsNonRoot": True}, {"securityContext": "-"}, False),
        (HARDENED, {"env": "-"}, False),  # the user's own choice, which the annotation would not undo
        ({"capabilities": {"drop": ["NET_RAW", "MKNOD"]}}, {"securityContext": "-"}, False),
    ],
)
def test_hardening_is_named_only_where_it_is_ours_and_the_container_may_be_root(namespace, context, touched, is_named):
    original = {"v": 1, "pod": {"spec": {"containers": {"train": touched}}}}
    pod = failed(namespace, ending={"exitCode": 100}, securityContext=context)
    pod["metadata"]["annotations"] = {"trialhook.dev/original": json.dumps(original)}
    [note] = only(namespace)["notes"]
    assert (note.startswith("the container train exited with 100"), WAY_OUT in note) == (True, is_named)


@pytest.mark.parametrize("ending", [{"exitCode": 128, "reason": "StartError"}, {"exitCode": 127}])
def test_a_trainer_that_did_not_start_gets_no_hint_about_its_output(namespace, ending):
    failed(namespace, message() | {"missing": {"loss": "nothing was printed; use python -u"}}, ending=ending)
    assert only(namespace)["notes"][1:] == ["loss is missing: the trainer did not start"]


def test_a_running_trial_says_how_long_it_has_been_silent_unless_its_log_cannot_be_read(namespace):
    pod = namespace.pod("fit", phase="Running")
    pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"] = ago(9000)
    assert only(namespace)["reason"] is None
    namespace.logs[pod["metadata"]["name"]] = f"{ago(610)} epoch 3"
    assert only(namespace)["notes"][0].startswith("it has printed nothing for 10m;")


def test_a_full_quota_is_named(namespace):
    namespace.job("fit")
    [job] = namespace.api.objects["jobs"].values()
    fields = {"reason": "FailedCreate", "message": 'Error creating: pods "x" is forbidden: exceeded quota: gpus'}
    namespace.api.put(objects.manifest("v1", "Event", "e", involvedObject={"uid": job["metadata"]["uid"]}, **fields))
    assert (only(namespace)["state"], only(namespace)["reason"]) == ("Pending", "OverQuota")


def argo_step(namespace, step, result=None, **fields):
    pod = namespace.pod("wf", result, **fields)
    pod["metadata"]["annotations"] = {"workflows.argoproj.io/node-name": step}


def tekton_step(namespace, step, result=None, **fields):
    namespace.pod("wf", result, labels={"tekton.dev/taskRun": step.partition("(")[0]}, **fields)


@pytest.mark.parametrize("step", [argo_step, tekton_step])
def test_a_workflows_steps_are_no_retries_but_a_steps_own_retries_are(namespace, step):
    step(namespace, "wf.prepare")
    step(namespace, "wf.train(0)", message(loss=9), phase="Failed")
    step(namespace, "wf.onExit")
    trial = only(namespace)
    assert (trial["state"], trial["attempts"], trial["metrics"]["loss"]["last"]) == ("Failed", 1, 9)

    step(namespace, "wf.train(1)", message(loss=1))
    trial = only(namespace)
    assert (trial["state"], trial["attempts"], trial["metrics"]["loss"]["last"]) == ("Succeeded", 2, 1)


def test_workers_that_an_operator_deletes_after_success_do_not_fail_the_trial(namespace):
    namespace.pod("fit", message(loss=1), labels={"training.kubeflow.org/replica-type": "master"})
    worker = namespace.pod("fit", phase="Running", labels={"training.kubeflow.org/replica-type": "worker"})
    worker["metadata"]["deletionTimestamp"] = ago(0)
    assert only(namespace)["state"] == "Succeeded"


@pytest.mark.parametrize(
    "ending",
    [
        {
            "exitCode": 128,
            "reason": "StartError",
            "message": 'exec: "/bin/sh": stat /bin/sh: no such file or directory',
        },
        {"exitCode": 1, "reason": "Error"},
    ],
)
def test_a_seeder_that_lacks_a_shell_or_cp_points_to_the_injected_one(namespace, ending):
    pod = failed(namespace, ending={})
    pod["status"]["initContainerStatuses"] = [{"name": "trialhook-seed", "state": {"terminated": ending}}]
    trial = only(namespace)
    assert (trial["reason"], "`trialhook.dev/shell: injected`" in trial["notes"][0]) == ("CannotStart", True)


LEAK = "fit --password=letmein failed"


@pytest.mark.parametrize(
    "arrange",
    [
        lambda namespace: failed(namespace, ending={"exitCode": 128, "reason": "StartError", "message": LEAK}),
        lambda namespace: failed(namespace, ending={})["status"].update(reason="Evicted", message=LEAK),
        lambda namespace: namespace.pod("fit", message() | {"missing": {"loss": LEAK}}),
        lambda namespace: namespace.pod("fit", message(), phase="Running", log=message() | {"problems": [LEAK]}),
        lambda namespace: failed(namespace, message() | {"lastLines": [LEAK]}, ending={"exitCode": 1}),
    ],
    ids=["a container's message", "a pod's message", "a hint", "a problem in the log", "the last lines"],
)
def test_what_is_quoted_from_a_pod_is_masked(namespace, arrange):
    arrange(namespace)
    shown = json.dumps(only(namespace))
    assert ("--password=*** failed" in shown, "letmein" in shown) == (True, False)
