"""What `doctor` makes of states that take a real cluster minutes to reach."""

import asyncio

import pytest

from tests.support.apiserver import api_server
from tests.support.cli import trialhook
from tests.support.objects import job, manifest, owned_by, pod
from webhook.kube.client.api import connect
from webhook.operations import manifests
from webhook.operations.doctor import trials, webhooks
from webhook.operations.doctor.findings import Inspection


@pytest.fixture
def cluster(tmp_path):
    with api_server(tmp_path) as server:
        yield server


def ask(cluster, question):
    async def run():
        async with connect(str(cluster.kubeconfig)) as api:
            return await question(api)

    return asyncio.run(run())


@pytest.mark.parametrize(("injection", "tried"), [("enabled", True), ("annotated", True), ("disabled", False)])
def test_doctor_expects_a_plain_pod_to_become_a_trial_only_in_an_enabled_namespace(cluster, injection, tried):
    labels = {"trialhook.dev/injection": injection, "katib.kubeflow.org/metrics-collector-injection": "enabled"}
    namespace = {"metadata": {"name": "research", "labels": labels}}
    registration = manifests.find(manifests.render(manifests.InstallOptions()), manifests.REGISTRATION_KIND)

    async def findings(api):
        found = Inspection(api, "trialhook", registration, deployment=None, only_namespace=namespace)
        return [finding.text async for finding in webhooks.check_dry_run(found)]

    assert any("a Pod in research" in text for text in ask(cluster, findings)) == tried


def doctor_on_a_pod(cluster, owner_labels, namespace_label="trialhook.dev/injection", switches=()):
    """What doctor says of an untouched pod of a PyTorchJob."""
    rendered = manifests.render(manifests.InstallOptions(switches=frozenset(switches)))
    registration = cluster.put(manifests.find(rendered, manifests.REGISTRATION_KIND), namespace=None)
    registration["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
    cluster.put(manifest("v1", "Namespace", "research", {"labels": {namespace_label: "enabled"}}))
    owner = cluster.put(manifest("kubeflow.org/v1", "PyTorchJob", "run", {"labels": owner_labels}))
    cluster.put(pod(metadata=owned_by(owner) | {"creationTimestamp": "2026-01-02T00:00:00Z"}))
    return trialhook("doctor", "research", "pod/fit", "--kubeconfig", cluster.kubeconfig)


def test_doctor_names_an_opt_out_on_an_owner(cluster):
    result = doctor_on_a_pod(cluster, {"trialhook.dev/inject": "false"})
    assert result.returncode == 0, result.stdout + result.stderr
    assert 'PyTorchJob research/run: metadata.labels[trialhook.dev/inject] is "false"' in result.stdout


def test_doctor_does_not_count_an_opt_out_that_the_webhook_ignores(cluster):
    result = doctor_on_a_pod(cluster, {"trialhook.dev/inject": "false"}, switches=["no-opt-out"])
    assert (result.returncode, "it was created before" in result.stdout) == (1, True), result.stdout + result.stderr


def test_doctor_follows_the_owners_in_a_namespace_of_katibs(cluster):
    result = doctor_on_a_pod(cluster, {}, "katib.kubeflow.org/metrics-collector-injection")
    assert (result.returncode, "no Katib Trial owns it" in result.stdout) == (0, True), result.stdout + result.stderr


def test_doctor_gives_kueues_reason_for_a_job_that_waits(cluster):
    metadata = {"labels": {"trialhook.dev/trial": "fit"}, "creationTimestamp": "2026-01-01T00:00:00Z"}
    waiting = cluster.put(job(metadata=metadata, job_spec={"suspend": True}) | {"status": {}})
    status = {"conditions": [{"type": "QuotaReserved", "status": "False", "message": "insufficient quota for cpu"}]}
    cluster.put(manifest("kueue.x-k8s.io/v1beta2", "Workload", "job-fit", owned_by(waiting), status=status))

    async def findings(api):
        found = Inspection(api, "trialhook", None, deployment=None, only_namespace=None)
        return [(finding.level, finding.text) async for finding in trials.check_trials(found)]

    expected = "research/fit is Suspended: it waits in Kueue: insufficient quota for cpu"
    assert ask(cluster, findings) == [("warning", expected)]


def test_doctor_finds_the_stored_trial_of_a_job_that_is_gone(cluster):
    cluster.put(manifest("v1", "Namespace", "research", {"labels": {"trialhook.dev/injection": "enabled"}}))
    cluster.put(
        manifests.find(manifests.render(manifests.InstallOptions()), manifests.REGISTRATION_KIND), namespace=None
    )
    status = {"state": "Failed", "reason": "SharedMemoryFull", "message": "its /dev/shm was full", "fix": "raise it"}
    labels = {"labels": {"trialhook.dev/trial": "fit"}}
    cluster.put(manifest("trialhook.dev/v1alpha1", "TrialResult", "fit-1", labels, status=status))
    known, unknown = (
        trialhook("doctor", "research", f"job/{name}", "--kubeconfig", cluster.kubeconfig) for name in ("fit", "other")
    )
    for words in ("its trial is stored as Failed", "results -n research --trial fit", "its /dev/shm was full"):
        assert words in known.stdout, known.stdout + known.stderr
    assert "there is no Job" in unknown.stderr


@pytest.mark.parametrize(("key", "level"), [("kubernetes.azure.com/managedby", "ok"), ("team", "warning")])
def test_doctor_accepts_the_selectors_that_aks_adds_and_no_others(key, level):
    registration = manifests.find(manifests.render(manifests.InstallOptions()), manifests.REGISTRATION_KIND)
    added = [
        {"key": "control-plane", "operator": "NotIn", "values": ["true"]},
        {"key": key, "operator": "NotIn", "values": ["aks"]},
    ]
    for entry in registration["webhooks"]:
        entry["namespaceSelector"]["matchExpressions"] += added

    async def levels():
        found = Inspection(None, "trialhook", registration, deployment=None, only_namespace=None)
        return [finding.level async for finding in webhooks.check_registration(found)]

    assert asyncio.run(levels()) == [level]
