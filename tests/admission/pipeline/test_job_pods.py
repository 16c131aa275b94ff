"""The Pods of an admitted Job, and what other injectors do to them."""

import shlex

import pytest

from tests.support.objects import container, job, limit_range, pod, pod_from, profile
from tests.support.previewing import once, preview
from tests.support.server import serve

METRICS = {"trialhook.dev/metrics": "loss"}
RULE = {"name": "loss", "comparison": "greater", "value": 100}
FIRST = {"batch.kubernetes.io/job-completion-index": "0"}
BEFORE = profile(metrics={"stopWhen": [RULE], "patterns": ["(a)(b)"]}, serviceAccount={"default": "trainer"})
EDITS = {
    "deleted": [],
    "a new rule": [profile(metrics={"stopWhen": [RULE | {"value": 1}], "path": "/bin/m"})],
    "an allow-list": [profile(serviceAccount={"allowed": ["other"]}, priorityClass={"default": "high"})],
    "another trainer": [profile(primary={"container": "absent"}, command={"shell": "none"})],
    "more defaults": [profile(resources={"limits": {"nvidia.com/gpu": 1}}, env=[{"name": "A", "value": "1"}])],
    "stricter": [profile(security={"level": "restricted", "runAsUser": 5, "override": True})],
}


@pytest.mark.parametrize("with_proxy", [False, True])
@pytest.mark.parametrize("profiles", EDITS.values(), ids=EDITS)
def test_no_edit_of_a_profile_changes_or_denies_an_admitted_jobs_pod(profiles, with_proxy):
    stored = preview(job(annotations=METRICS), BEFORE).object
    made = pod_from(stored)
    made["spec"]["containers"] += [container(name="istio-proxy", securityContext={"runAsUser": 1337})] * with_proxy
    result = preview(made, *profiles).object
    if with_proxy:
        assert result["spec"]["containers"].pop()["securityContext"]["capabilities"] == {"drop": ["ALL"]}
        made["spec"]["containers"].pop()
    assert result == made


def test_what_only_a_pods_labels_can_show_is_still_done_for_that_pod():
    profiles = (
        profile("a", primary={"podLabels": FIRST}, metrics={"names": ["loss"]}),
        profile("b", selector={"matchLabels": FIRST}, nodeSelector={"pool": "big"}),
    )
    stored = preview(job(job_spec={"completionMode": "Indexed", "completions": 2}), *profiles).object
    first, second = (preview(pod_from(stored, index), stored, *profiles).spec for index in (0, 1))
    assert (first["nodeSelector"], first["initContainers"][0]["args"]) == ({"pool": "big"}, ["--metrics=loss"])
    assert second == stored["spec"]["template"]["spec"]


def test_such_a_profile_cannot_deny_the_pod_either():
    stored = preview(job(serviceAccountName="mine")).object
    made = pod_from(stored, 0)
    result = once(made, stored, profile(selector={"matchLabels": FIRST}, serviceAccount={"allowed": []}))
    assert (result.object, "a new Job would be denied" in result.warnings[0]) == (made, True)


def test_a_gpu_that_a_later_limit_range_gives_the_collector_is_taken_back():
    stored = preview(job(annotations=METRICS)).object
    made = pod_from(stored)
    made["metadata"]["annotations"]["kubernetes.io/limit-ranger"] = (
        "LimitRanger plugin set: nvidia.com/gpu limit for init container trialhook-collector"
    )
    made["spec"]["initContainers"][0]["resources"] = {"limits": {"nvidia.com/gpu": "4"}}
    result = preview(made, stored, limit_range(max={"nvidia.com/gpu": "4"}))
    assert result.spec["initContainers"][0]["resources"]["limits"] == {"nvidia.com/gpu": "0"}


def test_where_nobody_may_opt_out_only_the_job_controller_is_believed(tmp_path):
    (tmp_path / "profile.json").write_text(str(profile(serviceAccount={"allowed": ["trainer"]})))
    made = pod_from(preview(job(serviceAccountName="admin")).object)
    with serve(tmp_path, "--no-opt-out", "--profile", tmp_path / "profile.json") as server:
        controller = {"username": "system:serviceaccount:kube-system:job-controller"}
        assert (server.admit(made).allowed, server.admit(made, userInfo=controller).allowed) == (False, True)


def admitted_pods():
    stored = preview(job(annotations=METRICS)).object
    return [pod_from(stored), preview(pod(annotations=METRICS)).object]


def test_a_restart_policy_that_an_old_webhook_dropped_is_put_back():
    for made in admitted_pods():
        del made["spec"]["initContainers"][0]["restartPolicy"]
        assert preview(made).spec["initContainers"][0]["restartPolicy"] == "Always"


@pytest.mark.parametrize(
    "rewrap",
    [
        lambda words: {"command": ["/vault/vault-env"], "args": words},
        lambda words: {"command": ["/secrets/run", "--", *words]},
        lambda words: {"command": ["sh", "-c", f". /secrets/env && exec {shlex.join(words)}"]},
    ],
)
def test_our_wrapper_is_recognised_behind_a_secrets_injector(rewrap):
    for made in admitted_pods():
        trainer = made["spec"]["containers"][0]
        trainer |= rewrap(trainer["command"])
        assert preview(made).container == trainer


@pytest.mark.parametrize(
    "setup",
    [container(name="linkerd-init"), container(name="net", securityContext={"capabilities": {"add": ["NET_ADMIN"]}})],
)
def test_a_profiles_user_does_not_reach_a_meshs_init_container(setup):
    user = profile(security={"runAsUser": 1000})
    made = pod_from(stored := preview(job(), user).object)
    made["spec"]["initContainers"] = [setup, container(name="download")]
    for result in (preview(made, stored, user), preview(pod(initContainers=[setup, container(name="download")]), user)):
        assert [each["securityContext"].get("runAsUser") for each in result.spec["initContainers"]] == [0, None]


def test_the_collector_is_shown_a_secret_that_another_webhook_gives_the_trainer():
    made = pod_from(preview(job(annotations=METRICS)).object)
    made["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "injected"}}]
    spec = preview(made).spec
    [volume] = (each for each in spec["volumes"] if each.get("secret", {}).get("secretName") == "injected")
    assert volume["name"] in [mount["name"] for mount in spec["initContainers"][-1]["volumeMounts"]]
