"""What the Job and the pod get: Job defaults, a timeout, the account, the priority class and the image's pulling."""

import pytest

from tests.support.objects import container, job, manifest, pod, profile, template
from tests.support.previewing import preview
from tests.support.registry import registry
from webhook.errors import Denial

JOB = {"backoffLimit": 0, "ttlSecondsAfterFinished": 60, "restartPolicy": "Never"}
CHOICES = [("serviceAccount", "serviceAccountName"), ("priorityClass", "priorityClassName")]


def account(name, *pull_secrets, **rest):
    return manifest("v1", "ServiceAccount", name, imagePullSecrets=[{"name": each} for each in pull_secrets], **rest)


def pull_secrets(result):
    return [entry["name"] for entry in result.spec.get("imagePullSecrets", ())]


@pytest.mark.parametrize(
    ("written", "policy", "expected"),
    [
        ({}, None, (0, 60, "Never")),
        ({"backoffLimit": 6}, "Always", (0, 60, "Never")),
        ({"backoffLimit": 3, "ttlSecondsAfterFinished": 0}, "OnFailure", (3, 0, "OnFailure")),
        ({"backoffLimitPerIndex": 1}, "Never", (None, 60, "Never")),
    ],
)
def test_job_defaults_fill_what_is_unset_or_the_api_servers_own(written, policy, expected):
    result = preview(job(job_spec=written, restartPolicy=policy), profile(job=JOB))
    spec = result.object["spec"]
    assert (spec.get("backoffLimit"), spec["ttlSecondsAfterFinished"], result.spec["restartPolicy"]) == expected


@pytest.mark.parametrize(("written", "timeout", "seconds"), [(None, "1h30m", 5400), (None, "1.2s", 2), (9, "24h", 9)])
def test_the_timeout_is_the_pods_deadline(written, timeout, seconds):
    result = preview(job(activeDeadlineSeconds=written), profile(timeout=timeout))
    assert result.spec["activeDeadlineSeconds"] == seconds


def test_a_deployment_gets_no_timeout_since_that_would_be_invalid():
    pods = template(labels={"trialhook.dev/trial": "server"}, restartPolicy="Always")
    result = preview(
        manifest("apps/v1", "Deployment", "server", spec={"template": pods}), profile(timeout="1h", job=JOB)
    )
    assert result.env["TRIAL_NAME"]
    assert (result.spec.get("activeDeadlineSeconds"), result.spec["restartPolicy"]) == (None, "Always")


def test_pod_templates_inside_any_custom_resource_get_the_defaults():
    volcano = manifest("batch.volcano.sh/v1alpha1", "Job", "fit", spec={"tasks": [{"template": template()}] * 2})
    tasks = preview(volcano, profile(nodeSelector={"pool": "a"}, job=JOB)).object["spec"]["tasks"]
    assert [task["template"]["spec"]["nodeSelector"] for task in tasks] == [{"pool": "a"}] * 2
    assert [task.keys() for task in tasks] == [{"template"}] * 2


@pytest.mark.parametrize(("block", "field"), CHOICES)
def test_a_name_is_defaulted_kept_or_denied(block, field):
    rules = profile(**{block: {"default": "batch", "allowed": ["batch", "urgent"]}})
    assert preview(job(), rules).spec[field] == "batch"
    assert preview(job(**{field: "urgent"}), rules).spec[field] == "urgent"
    with pytest.raises(
        Denial, match=f"spec.template.spec.{field}: 'admin' is not allowed by .*team; use one of: batch, urg"
    ):
        preview(job(**{field: "admin"}), rules)


@pytest.mark.parametrize(("block", "field"), CHOICES)
def test_allow_lists_intersect_and_bind_other_profiles_defaults(block, field):
    site = profile("site", **{block: {"allowed": ["a", "b"]}})
    team = profile("team", "default", **{block: {"default": "c", "allowed": ["b", "c"]}})
    assert preview(job(**{field: "b"}), site, team).spec[field] == "b"
    for name in "ac":
        with pytest.raises(Denial, match=r"use one of: b$"):
            preview(job(**{field: name}), site, team)
    result = preview(job(), site, team)
    assert field not in result.spec
    assert ["c is not allowed" in warning for warning in result.warnings] == [True]


@pytest.mark.parametrize(("block", "field"), CHOICES)
def test_a_default_that_is_not_allowed_gives_way_to_the_next_that_is(block, field):
    team = profile("team", "default", **{block: {"default": "c"}})
    site = profile("site", **{block: {"default": "b"}})
    assert preview(job(), team, site, profile("the-rules", **{block: {"allowed": ["a", "b"]}})).spec[field] == "b"
    assert preview(job(), team, site).spec[field] == "c"


def test_the_accounts_older_field_does_not_get_past_the_allow_list():
    with pytest.raises(Denial, match="'admin' is not allowed"):
        preview(job(serviceAccount="admin"), profile(serviceAccount={"allowed": ["trainer"]}))


def test_a_pod_loses_what_came_with_the_default_account():
    token = {"name": "kube-api-access-x7k2p"}
    admitted = pod(
        container(volumeMounts=[token | {"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}]),
        serviceAccountName="default",
        serviceAccount="default",
        imagePullSecrets=[{"name": "old"}],
        volumes=[token | {"projected": {}}],
    )
    accounts = account("default", "old"), account("trainer", automountServiceAccountToken=False)
    result = preview(admitted, *accounts, profile(serviceAccount={"default": "trainer"}, sharedMemory="none"))
    assert (result.spec["serviceAccountName"], result.spec["serviceAccount"]) == ("trainer", "trainer")
    assert (pull_secrets(result), result.spec["volumes"], result.container["volumeMounts"]) == ([], [], [])


def test_a_pod_loses_the_priority_of_the_clusters_default_class():
    usual = manifest("scheduling.k8s.io/v1", "PriorityClass", "usual", value=5, globalDefault=True)
    admitted = pod(priorityClassName="usual", priority=5, preemptionPolicy="PreemptLowerPriority")
    spec = preview(admitted, usual, profile(priorityClass={"default": "batch", "allowed": ["batch"]})).spec
    assert (spec["priorityClassName"], spec.keys() & {"priority", "preemptionPolicy"}) == ("batch", set())


def test_pull_secrets_join_the_users_or_else_the_accounts():
    rest = account("default", "accounts"), profile(image={"pullSecrets": ["team", "mine"]})
    assert pull_secrets(preview(job(imagePullSecrets=[{"name": "mine"}]), *rest)) == ["mine", "team"]
    assert pull_secrets(preview(job(), *rest)) == ["accounts", "team", "mine"]


@pytest.mark.parametrize(
    ("image", "written", "expected"),
    [
        ("fit:1", None, "Never"),
        ("fit:1", "IfNotPresent", "Never"),
        ("fit", "Always", "Never"),
        ("fit:1", "Always", "Always"),
    ],
)
def test_the_pull_policy_replaces_only_the_api_servers_own(image, written, expected):
    result = preview(job(container(image=image, imagePullPolicy=written)), profile(image={"pullPolicy": "Never"}))
    assert result.container["imagePullPolicy"] == expected


def test_the_digest_is_pinned_except_on_a_pod_with_no_owner(tmp_path):
    pin = profile(image={"pinDigest": True})
    with registry(tmp_path) as images:
        image = images.push("fit:1", entrypoint=["fit"])
        assert preview(job(container(image=image)), pin, env=images.env).container["image"] == (
            f"{image}@{images.digest('fit:1')}"
        )
        assert preview(pod(container(image=image)), pin, env=images.env).container["image"] == image
        with pytest.raises(Denial, match=r"containers\[0\].image"):
            preview(job(container(image=f"{image}-gone")), pin, env=images.env)
