import base64
import re

import pytest

from tests.cluster.support import installation, kube, lab, pods
from tests.cluster.support.stream import held
from tests.cluster.support.trainers import ONCE, script
from tests.support import tls
from tests.support.cli import trialhook
from tests.support.objects import container, job, manifest, pod, pod_of, profile, template
from tests.support.waiting import until


def failures(*args):
    """The failed checks, each with its fix."""
    result = trialhook("doctor", *args)
    found = re.findall(r"^FAILED +(.*)\n +fix: (.+)$", result.stdout, re.MULTILINE)
    assert len(found) == result.stdout.count("FAILED"), result.stdout
    assert result.returncode == bool(found), result.stdout + result.stderr
    return [f"{text} -> {fix}" for text, fix in found]


def assert_names(found, *patterns):
    assert len(found) == len(patterns), found
    for line, pattern in zip(found, patterns, strict=True):
        assert re.search(pattern, line), line


def test_enable_and_disable_work_per_namespace_and_doctor_follows_them(new_namespace):
    name = new_namespace({"trialhook.dev/injection": "true"}, enabled=False, secrets=False)
    assert_names(
        failures(name),
        f"namespaces: {name} .*=true, and only `enabled` and `annotated` count -> trialhook enable {name}",
    )

    installation.succeeds("enable", name)
    installation.until_admitting(name)
    assert [line.split()[0] for line in installation.succeeds("enable", name).splitlines()] == [
        *["unchanged"] * 3,
        "mode",
    ]
    report = installation.succeeds("doctor", name)
    assert f"a Pod in {name} came back a trial" in report
    assert "a review needs the secret path" in report

    kube.kubectl("-n", name, "delete", "rolebinding", "trialhook-pull-secrets")
    assert_names(failures(name), f"may not read the pull secrets in {name}.* -> trialhook enable {name}")

    installation.succeeds("enable", name)
    kube.kubectl("-n", name, "delete", "rolebinding", "trialhook-controller-trials")
    assert_names(
        failures(name), f"controller: it may not read logs or stop trials in {name} -> trialhook enable {name}"
    )

    installation.succeeds("enable", name)
    installation.succeeds("disable", name)
    until(lambda: installation.outcome(held("Pod"), name) == "untouched")
    assert kube.kubectl("-n", name, "get", "rolebindings", "-o", "name").stdout == ""


def test_enable_switches_to_a_shared_namespace_and_back(namespace):
    asking = {"trialhook.dev/experiment": "sweep"}
    assert "the others never reach the webhook" in installation.succeeds("enable", namespace, "--annotated")

    def is_trial(workload):
        labels = pod_of(kube.create(workload, namespace, dry_run=True))["metadata"].get("labels", {})
        return "trialhook.dev/trial" in labels

    until(lambda: not is_trial(job()))
    on_the_job = job()
    on_the_job["metadata"]["annotations"] = {"trialhook.dev/security": "compatible"}
    assert not is_trial(pod())
    assert all(map(is_trial, (pod(labels=asking), job(labels=asking), held("Pod"), on_the_job)))
    assert f"a Pod in {namespace} came back a trial" in installation.succeeds("doctor", namespace)
    kube.create(job(name="backup", job_spec={"suspend": True}), namespace)
    assert "its namespace is shared" in installation.succeeds("doctor", namespace, "job/backup")

    assert f"every new Job and Pod in {namespace}" in installation.succeeds("enable", namespace)
    until(lambda: is_trial(job()))


def test_doctor_says_why_a_trial_is_stuck_and_that_hardening_may_be_why_one_failed(namespace):
    kube.create(job(script(), name="waits", nodeSelector={"no": "node"}), namespace)
    fails = kube.create(job(script("touch /tmp/a && chown 1000 /tmp/a"), name="fails", job_spec=ONCE), namespace)
    assert pods.outcome(fails) == "Failed"
    assert_names(failures(namespace, "job/fails"), "fails is Failed.*trialhook.dev/security: compatible")
    assert_names(failures(namespace, "job/waits"), "waits is Pending.*node")
    assert re.findall(r"warning +trials: \S+/(\w+) is", installation.succeeds("doctor", namespace)) == [
        "waits",
        "fails",
    ]


@pytest.mark.parametrize(("name", "message"), [("kube-system", "never covers"), ("defautl", "did you mean default")])
def test_enable_refuses_a_namespace_that_cannot_be_covered(name, message):
    result = trialhook("enable", name)
    assert (result.returncode, message in result.stderr) == (1, True), result.stderr


def test_doctor_names_an_invalid_profile_and_everything_missing_that_a_profile_refers_to(namespace):
    cpus = {"resourceFieldRef": {"resource": "limits.cpu", "divisor": "1Mi"}}
    kube.create(profile("broken", namespace, env=[{"name": "CPUS", "valueFrom": cpus}]))
    kube.create(manifest("v1", "Secret", "wandb", stringData={"token": "hunter2"}), namespace)
    needy = {
        "selector": {"matchLabels": {"team": "vision"}},
        "serviceAccount": {"default": "trainer"},
        "priorityClass": {"default": "no-such-class"},
        "image": {"pullSecrets": ["regcred"]},
        "envFrom": [{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "spare", "optional": True}}],
        "wandb": {"apiKeySecret": {"name": "wandb"}},
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "datasets"}}],
    }
    kube.create(profile("needy", namespace, **needy))
    assert_names(
        failures(namespace),
        r"broken is invalid.*spec\.env\[0\].*divisor.* -> kubectl .* edit trialprofile broken",
        rf"spec.serviceAccount.default refers to ServiceAccount {namespace}/trainer, which does not exist",
        "PriorityClass no-such-class",
        f"Secret {namespace}/regcred",
        rf"spec.envFrom\[0\].configMapRef refers to ConfigMap {namespace}/settings",
        f"PersistentVolumeClaim {namespace}/datasets",
        f"Secret {namespace}/wandb, which has no key password",
    )


def test_doctor_says_why_a_workload_was_or_was_not_made_a_trial(new_namespace):
    name = new_namespace(enabled=False)

    def why(obj):
        return trialhook("doctor", name, f"{obj['kind'].lower()}/{obj['metadata']['name']}").stdout

    early = kube.create(held("Job"), name)
    assert f"is no trial: the namespace {name} is not enabled" in why(early)
    kube.kubectl("label", "namespace", name, "trialhook.dev/injection=enabled")
    installation.until_admitting(name)
    assert "is no trial: it was created before" in why(early)

    trial = kube.create(held("Pod"), name)
    assert f"it is the trial {trial['metadata']['labels']['trialhook.dev/trial']}, because" in why(trial)
    assert "it opts out" in why(kube.create(held("Pod", {"trialhook.dev/inject": "false"}), name))

    body = template(
        container(image=lab.BUSYBOX), labels={"a": "b"}, restartPolicy="Always", nodeSelector={"no": "node"}
    )
    kube.create(
        manifest("apps/v1", "ReplicaSet", "web", spec={"selector": {"matchLabels": {"a": "b"}}, "template": body}), name
    )
    (web,) = until(lambda: kube.get(f"/api/v1/namespaces/{name}/pods?labelSelector=a")["items"])
    assert "it is long-running, and its pods lack the label" in why(web | {"kind": "Pod"})

    stuck = held("Job")
    stuck["spec"]["suspend"] = False
    stuck["spec"]["template"]["spec"]["priorityClassName"] = "no-such-class"
    stuck = kube.create(stuck, name)
    until(lambda: "no-such-class" in why(stuck))
    assert pods.of(stuck) == []


@pytest.mark.disruptive
def test_doctor_names_each_fault_of_the_installation(namespace, tmp_path):
    assert failures(namespace) == []
    try:
        # Without its rights the webhook cannot mend the caBundle, so that fault stays to be seen.
        kube.kubectl("delete", "clusterrolebinding", "trialhook-registration")
        assert_names(failures(namespace), "rights: the webhook may not get mutatingwebhookconfigurations.* -> install")

        foreign = base64.b64encode((tls.self_signed(tmp_path) / "tls.crt").read_bytes()).decode()
        change = [
            {"op": "add", "path": f"/webhooks/{index}/clientConfig/caBundle", "value": foreign} for index in (0, 1)
        ]
        kube.request("PATCH", installation.REGISTRATION, change, "application/json-patch+json")
        assert_names(
            failures(namespace),
            "certificate: the caBundle of mutate.trials.trialhook.dev does not vouch",
            "rights: ",
            f"dry run: a Pod in {namespace} did not reach the webhook: .*x509",
        )

        kube.request("DELETE", installation.REGISTRATION)  # the manual's command for an emergency
        until(lambda: installation.outcome(held("Pod"), namespace) == "untouched")
        installation.scale(0)
        assert_names(
            failures(namespace),
            "registration: MutatingWebhookConfiguration trialhook is missing",
            "endpoints: the Deployment is scaled to zero -> kubectl -n trialhook scale",
            "rights: ",
            "namespaces: .* is labelled, but no registration covers it",
        )
    finally:
        lab.redeploy()
    installation.until_admitting(namespace)
    assert failures(namespace) == []
