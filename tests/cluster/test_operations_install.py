"""`install` and `uninstall`, in another namespace. Each test makes the state it needs, most cheaply in this order."""

import base64
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.support import installation, katib, kube, lab, pods
from tests.cluster.support.installation import REGISTRATION, REGISTRATIONS, outcome, succeeds
from tests.cluster.support.stream import METRICS, held, stream
from tests.support import tls
from tests.support.cli import TRIALHOOK, environment, trialhook
from tests.support.objects import container, job, manifest, profile
from tests.support.waiting import until

pytestmark = [pytest.mark.disruptive, pytest.mark.timeout(240)]

HOME = "ml-platform"
FLAGS = ("--namespace", HOME, "--registry-ca", lab.STATE / "tls.crt")
MISSING_IMAGE = f"{lab.REGISTRY}/trialhook:never-pushed"
KATIB = f"{REGISTRATIONS}/katib.kubeflow.org"
INJECTOR = "mutator.pod.katib.kubeflow.org"
KINDS = (
    "validatingadmissionpolicies,validatingadmissionpolicybindings,"
    "mutatingwebhookconfigurations,crds,namespaces,clusterroles,clusterrolebindings,roles,rolebindings,"
    "serviceaccounts,services,deployments,replicasets,pods,poddisruptionbudgets,secrets,configmaps"
)


@pytest.fixture(scope="module", autouse=True)
def _instead_of_the_usual_installation():
    with installation.removed():
        yield


@pytest.fixture
def namespace(new_namespace):
    """Enabled in an installation that `install` made."""
    if not kube.get(REGISTRATION):
        install()
    name = new_namespace(enabled=False, secrets=False)
    succeeds("enable", name)
    installation.until_admitting(name)
    return name


def install(*flags):
    return installation.install(*FLAGS, *flags)


def ours():
    """Whatever has our name or our label, but for what stays in the lab's usual namespace."""
    found = json.loads(kube.kubectl("get", KINDS, "--all-namespaces", "-o", "json").stdout)["items"]
    return {
        (obj["kind"], obj["metadata"]["name"]): obj["metadata"].get("generation") or obj["metadata"]["resourceVersion"]
        for obj in found
        if "trialhook" in obj["metadata"]["name"] + obj["metadata"].get("labels", {}).get("app.kubernetes.io/name", "")
        and obj["metadata"].get("namespace", HOME) == HOME
        and (obj["kind"], obj["metadata"]["name"]) != ("Namespace", "trialhook")
    }


def assert_fails(result, *phrases):
    first_words = [line.split()[0] for line in result.stderr.splitlines()]
    assert (result.returncode, first_words) == (1, ["context", "error:"]), result.stdout + result.stderr
    assert all(phrase in result.stderr for phrase in phrases), result.stderr


def test_a_missing_right_stops_install_before_any_change(tmp_path):
    token = kube.kubectl("-n", "default", "create", "token", "default").stdout.strip()
    config = json.loads(kube.kubectl("config", "view", "-o", "json").stdout)
    config["users"][0]["user"] = {"token": token}
    (tmp_path / "config").write_text(json.dumps(config))
    before = ours()
    result = trialhook("install", "--image", lab.webhook_image(), *FLAGS, "--kubeconfig", tmp_path / "config")
    assert_fails(result, f"you may not get namespaces/{HOME}", "nothing was changed")
    assert ours() == before


def test_an_image_that_never_becomes_ready_leaves_no_registration():
    if kube.get(REGISTRATION):
        succeeds("uninstall")
    result = trialhook("install", "--image", MISSING_IMAGE, *FLAGS, "--timeout", 6)
    assert_fails(result, f"{MISSING_IMAGE} did not become ready", "nothing is blocked")
    assert kube.get(REGISTRATION) is None


def test_an_interrupted_install_is_finished_by_two_at_once_and_a_further_one_changes_nothing():
    command = [TRIALHOOK, "install", "--image", lab.webhook_image(), *map(str, FLAGS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as interrupted:
        next(line for line in interrupted.stdout if "ClusterRoleBinding" in line)
        interrupted.kill()
    with ThreadPoolExecutor() as pool:
        for output in pool.map(lambda _: install(), range(2)):
            assert "came back a trial" in output

    before = ours()
    kept, *lines, _ = installation.install().splitlines()
    assert kept.startswith("kept      the option --registry-ca;")
    assert {line.split()[0] for line in lines} == {"unchanged", "checked"}
    assert ours() == before


def test_the_installation_runs_a_trial_from_an_image_that_it_must_look_up(namespace):
    image = lab.push("--entrypoint=echo,loss=0.5", "--cmd=done")
    trial = kube.create(job(container(image=image, command=None), annotations=METRICS), namespace)
    assert pods.last_values(pods.finished(trial)) == {"loss": 0.5}
    assert_fails(trialhook("install", "--image", image, "--namespace", "other"), f"installed in the namespace {HOME}")


def test_a_failed_upgrade_is_rolled_back_with_no_failed_admission(namespace):
    with stream(namespace, "failed upgrade") as tally:
        result = trialhook("install", "--image", lab.BUSYBOX, "--no-jobs", "--timeout", 6)
        assert_fails(result, "did not become ready", "keeps serving")
    assert tally.failed == []
    assert "changed" not in install().replace("unchanged", "")


@pytest.fixture
def katibs_entries(tmp_path):
    """Katib's registration. Its injector has no server here, so every pod that reaches it is refused."""

    def entry(name, group, resource):
        service = {"namespace": "kubeflow", "name": "katib-controller", "path": f"/mutate-{resource}"}
        return {
            "name": name,
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": service, "caBundle": bundle},
            "namespaceSelector": {"matchLabels": katib.INJECTION},
            "rules": [{"operations": ["CREATE"], "apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]}],
        }

    bundle = base64.b64encode((tls.self_signed(tmp_path) / "tls.crt").read_bytes()).decode()
    entries = [
        entry("defaulter.experiment.katib.kubeflow.org", "kubeflow.org", "experiments"),
        entry(INJECTOR, "", "pods"),
    ]
    kind = ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
    yield kube.create(manifest(*kind, "katib.kubeflow.org", webhooks=entries))["webhooks"]
    kube.request("DELETE", KATIB)


def test_the_katib_switch_and_the_way_back(namespace, new_namespace, katibs_entries):
    katib.install()
    theirs = new_namespace(katib.INJECTION, secrets=False)
    before = ours()
    assert_fails(trialhook("install", "--image", lab.webhook_image(), *FLAGS), INJECTOR, "--replace-katib")
    assert ours() == before

    install("--replace-katib")
    assert kube.get(KATIB)["webhooks"] == katibs_entries[:1]
    until(lambda: outcome(held("Pod"), theirs) == "trial")

    kube.patch(kube.get(KATIB), {"webhooks": katibs_entries})  # as an upgrade of Katib would
    report = trialhook("doctor", namespace)
    assert (report.returncode, f"{INJECTOR} is back" in report.stdout, "--replace-katib" in report.stdout) == (
        1,
        True,
        True,
    )

    # Katib's own certificate generator needs a second entry to write to.
    config = kube.get("/api/v1/namespaces/kubeflow/configmaps/katib-config")
    generating = json.loads(config["data"]["katib-config.yaml"]) | {"init": {"certGenerator": {"enable": True}}}
    kube.patch(config, {"data": {"katib-config.yaml": json.dumps(generating)}})
    install("--replace-katib")
    kube.patch(config, {"data": config["data"]})
    assert [bool(entry.get("rules")) for entry in kube.get(KATIB)["webhooks"]] == [True, False]

    install("--no-katib")
    assert kube.get(KATIB)["webhooks"] == katibs_entries
    until(lambda: INJECTOR in outcome(held("Pod"), theirs))
    assert outcome(held("Job"), theirs) == "untouched"


def test_the_switches_leave_jobs_alone_and_ignore_the_opt_out_label(namespace):
    opted_out = held("Pod", {"trialhook.dev/inject": "false"})
    assert (outcome(held("Job"), namespace), outcome(opted_out, namespace)) == ("trial", "untouched")
    old = {key for key in ours() if key[0] == "Pod"}
    assert kube.create(held("Pod"), namespace)["metadata"]["name"] in installation.held_pods()
    install("--no-jobs", "--no-opt-out", "--no-controller")
    kube.create(held("Pod"), namespace)
    assert installation.held_pods() == []
    assert ("Deployment", "trialhook-controller") not in ours()
    old = {key for key in old if "controller" not in key[1]}
    assert old & set(ours()) == set()  # so the closing dry run was answered by a new replica
    until(lambda: (outcome(held("Job"), namespace), outcome(opted_out, namespace)) == ("untouched", "trial"))
    report = succeeds("doctor", namespace)
    assert ("as this release installs it --no-jobs --no-opt-out" in report, "controller: there is none" in report) == (
        True,
        True,
    )
    assert "installed with --no-jobs" in outcome(job(annotations={"trialhook.dev/sweep": "A: [1]"}), namespace)


def test_uninstall_lifts_the_registration_first_restores_katib_and_keeps_what_users_stored(namespace, katibs_entries):
    kube.kubectl(
        "-n", namespace, "delete", "rolebinding", "trialhook-controller-trials"
    )  # as if the namespace was enabled before there was a controller
    said = install("--replace-katib", *(f"--unset={name}" for name in ("no-jobs", "no-opt-out", "no-controller")))
    assert f"created   RoleBinding {namespace}/trialhook-controller-trials" in said
    waiting = job(  # as an earlier release left it
        container(),
        container(name=katib.COLLECTOR),
        name="tune-1",
        labels={"katib.kubeflow.org/trial": "tune-1"},
        shareProcessNamespace=True,
        job_spec={"suspend": True},
    )
    kube.create(waiting, namespace)
    profiles = [kube.create(profile(namespace=where, timeout="1h")) for where in (namespace, HOME)]

    assert kube.create(held("Pod"), namespace)["metadata"]["name"] in installation.held_pods()

    said = succeeds("uninstall")
    assert installation.held_pods() == []
    assert next(line for line in said.splitlines() if line.startswith("deleted")).split()[1:] == [
        "MutatingWebhookConfiguration",
        "trialhook",
    ]
    assert f"Job {namespace}/tune-1 is suspended" in said
    assert f"`kubectl -n {namespace} delete job tune-1`" in said
    assert kube.get(KATIB)["webhooks"] == katibs_entries
    assert not kube.get(KATIB)["metadata"].get("annotations")
    assert set(ours()) == {
        *(("CustomResourceDefinition", f"{plural}.trialhook.dev") for plural in ("trialprofiles", "trialresults")),
        *(("ClusterRole", f"trialhook-results-{verb}") for verb in ("view", "edit")),
        ("Namespace", HOME),
    }
    assert "trialhook" not in str(kube.get(f"/api/v1/namespaces/{namespace}")["metadata"]["labels"])
    assert kube.kubectl("-n", namespace, "get", "rolebindings", "-o", "name").stdout == ""
    assert all(map(kube.get, profiles))

    succeeds("uninstall", "--namespace", HOME, "--delete-profiles", "--delete-results")
    until(lambda: not ours(), 90)
