"""A Helm release from install to uninstall. Each test makes the state it needs, most cheaply in this order."""

import shutil

import pytest

from tests.cluster.support import helm, installation, katib, kube, lab
from tests.cluster.support.helm import HOME
from tests.cluster.support.installation import REGISTRATION, REGISTRATIONS, outcome, succeeds
from tests.cluster.support.stream import held, stream
from tests.support.cli import trialhook
from tests.support.objects import manifest, pod_of, profile

pytestmark = [pytest.mark.disruptive, pytest.mark.timeout(240)]

KATIB = f"{REGISTRATIONS}/katib.kubeflow.org"
INJECTOR = "mutator.pod.katib.kubeflow.org"
SECRET = f"/api/v1/namespaces/{HOME}/secrets/trialhook-tls"
RESULTS_DEFINITION = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/trialresults.trialhook.dev"
KEPT = {
    *(
        f"customresourcedefinition.apiextensions.k8s.io/trial{plural}.trialhook.dev"
        for plural in ("profiles", "results")
    ),
    *(f"clusterrole.rbac.authorization.k8s.io/trialhook-results-{verb}" for verb in ("view", "edit")),
}
KINDS = (
    "validatingadmissionpolicies,validatingadmissionpolicybindings,"
    "mutatingwebhookconfigurations,crds,clusterroles,clusterrolebindings,roles,rolebindings,"
    "serviceaccounts,services,deployments,jobs,poddisruptionbudgets,secrets,configmaps"
)


@pytest.fixture(scope="module", autouse=True)
def _instead_of_the_usual_installation(tenants):
    succeeds("uninstall")
    service = {"namespace": "kubeflow", "name": "katib-controller"}
    injector = {
        "name": INJECTOR,
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": service},
        "namespaceSelector": {"matchLabels": katib.INJECTION},
    }
    kind = ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
    kube.create(manifest(*kind, "katib.kubeflow.org", webhooks=[injector]))
    yield
    helm.run("uninstall", "trialhook", "--ignore-not-found", "--no-hooks")
    kube.request("DELETE", KATIB)
    kube.kubectl("delete", "namespace", HOME, "--ignore-not-found", "--wait=false")
    lab.redeploy()
    kube.patch(kube.get(f"/api/v1/namespaces/{tenants['by hand']}"), {"metadata": {"labels": kube.ENABLED}})
    installation.until_admitting(tenants["by hand"])


@pytest.fixture(scope="module")
def tenants():
    roles = ("enabled", "annotated", "dropped", "by hand")
    names = {role: kube.create_namespace(enabled=False, secrets=False, controlled=False) for role in roles}
    yield names
    kube.kubectl("delete", "namespace", *names.values(), "--wait=false")


@pytest.fixture
def values(tenants):
    return {
        "image": lab.webhook_image(),
        "registryCa": (lab.STATE / "tls.crt").read_text(),
        "replaceKatib": True,
        "namespaces": {"enabled": [tenants["enabled"]], "annotated": [tenants["annotated"], tenants["dropped"]]},
    }


@pytest.fixture(autouse=True)
def _installed(values):
    if not kube.get(REGISTRATION):
        # It takes over the CRDs that the usual installation left.
        flags = ["--install", "--create-namespace", "--take-ownership"]
        helm.run("upgrade", "trialhook", helm.CHART, *flags, values=values)


def mode(name):
    return kube.get(f"/api/v1/namespaces/{name}")["metadata"]["labels"].get("trialhook.dev/injection")


def katibs_entries():
    return [entry["name"] for entry in kube.get(KATIB).get("webhooks", [])]


def ours(namespace):
    """Whatever has our name, in the cluster as a whole or in that namespace."""
    names = kube.kubectl("get", KINDS, "-n", namespace, "-o", "name").stdout.split()
    return {name for name in names if "trialhook" in name}


def test_install_returns_with_the_namespaces_enabled_and_doctor_content(tenants):
    modes = [mode(tenants[role]) for role in ("enabled", "annotated", "dropped", "by hand")]
    assert modes == ["enabled", "annotated", "annotated", None]
    assert [outcome(held("Job"), tenants[role]) for role in ("enabled", "annotated")] == ["trial", "trial"]
    assert katibs_entries() == []
    assert [name for name in ours(HOME) if name.endswith("/trialhook-hook")] == []
    report = succeeds("doctor", tenants["annotated"])
    assert "as this release installs it" in report
    assert [line for line in report.splitlines() if line.startswith("warning")] == [], report

    refused = trialhook("install", "--namespace", HOME, "--image", lab.webhook_image())
    assert (refused.returncode, "belongs to the Helm release trialhook" in refused.stderr) == (1, True)


def test_an_upgrade_fails_no_admission_and_keeps_the_certificate(tenants, values, tmp_path):
    newer = shutil.copytree(helm.CHART, tmp_path / "chart")
    definition = newer / "templates/generated/crd-results.yaml"
    definition.write_text(definition.read_text().replace("name: Best\n", "name: Finest\n"))
    succeeds("enable", tenants["by hand"])
    before = installation.ca_bundle(), kube.get(SECRET)
    old = {each["metadata"]["name"] for each in installation.replicas(HOME)}
    changes = {
        "collectorImage": lab.BUSYBOX,
        "replaceKatib": False,
        "noKatib": True,
        "namespaces": {"enabled": [tenants["enabled"], tenants["annotated"]]},
    }

    with stream(tenants["enabled"], "helm upgrade") as tally:
        # The usual installation still shares the fields of the CRDs that it left.
        helm.run("upgrade", "trialhook", newer, "--force-conflicts", values=values | changes)

    assert tally.failed == []
    assert [each["metadata"]["name"] in old for each in installation.replicas(HOME)] == [False, False]
    assert pod_of(tally.created[-1])["spec"]["initContainers"][-1]["image"] == lab.BUSYBOX
    assert (installation.ca_bundle(), kube.get(SECRET)) == before
    assert "Finest" in str(kube.get(RESULTS_DEFINITION)["spec"])
    assert "katib.trialhook.dev" not in [entry["name"] for entry in kube.get(REGISTRATION)["webhooks"]]
    assert katibs_entries() == [INJECTOR]
    assert [mode(tenants[role]) for role in ("annotated", "dropped", "by hand")] == ["enabled", None, "enabled"]
    assert kube.kubectl("-n", tenants["dropped"], "get", "rolebindings", "-o", "name").stdout == ""


def test_uninstall_keeps_profiles_and_results_blocks_nothing_and_a_new_release_adopts_them(tenants, values):
    tenant = tenants["enabled"]
    result = manifest("trialhook.dev/v1alpha1", "TrialResult", "old", status={"state": "Succeeded"})
    stored = [kube.create(result, tenant), *(kube.create(profile(timeout="1h"), where) for where in (tenant, HOME))]

    assert kube.create(held("Pod"), tenant)["metadata"]["name"] in installation.held_pods()

    helm.run("uninstall", "trialhook")

    assert installation.held_pods() == []
    assert ours(HOME) == ours(tenant) == KEPT
    assert all(map(kube.get, stored))
    assert katibs_entries() == [INJECTOR]
    for name in tenants.values():
        metadata = kube.get(f"/api/v1/namespaces/{name}")["metadata"]
        assert set(metadata) & {"annotations", "deletionTimestamp"} == set()
        assert list(metadata["labels"]) == ["kubernetes.io/metadata.name"]
    assert outcome(held("Pod"), tenant) == "untouched"
    # Even a dry run is refused if an object that exists is not the release's own.
    helm.run("install", "trialhook", helm.CHART, "--dry-run=server", values=values)
