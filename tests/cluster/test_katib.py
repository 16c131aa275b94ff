"""Katib's trials, with trialhook in the place of Katib's injector."""

import itertools
import json

import pytest

from tests.cluster.support import katib, kube, lab, pods
from tests.cluster.support.trainers import ONCE, script
from tests.support.objects import job, manifest, owned_by, pod
from tests.support.server import serve
from tests.support.waiting import until

DIVERGES = """
trap 'echo saved a checkpoint; exit 1' TERM
for loss in 9 1 2 8; do echo accuracy=0.5 loss=$loss; done
sleep 600 & wait
"""
STOP_RULE = {"name": "loss", "comparison": "greater", "value": "5", "startStep": 2}


@pytest.fixture(scope="module", autouse=True)
def _katib():
    katib.install()


@pytest.fixture
def experiment(new_namespace):
    """A namespace that has only Katib's label, and an experiment in it."""
    return katib.create_experiment(new_namespace(katib.INJECTION, enabled=False))


@pytest.fixture(params=["/mutate-pod", "/mutate"])
def experiment_on_each_route(request, new_namespace):
    return katib.create_experiment(new_namespace(katib.INJECTION, enabled=request.param == "/mutate"))


def pod_of_a_new_trial(namespace, name, dry_run=False):
    """Create a Trial, its Job and that Job's Pod, with no pause between them. Nothing runs."""
    owner = kube.create(job(script(), metadata=katib.create_trial(namespace, name), job_spec={"suspend": True}))
    unscheduled = pod(script(), name=name, metadata=owned_by(owner), schedulerName="nobody")
    return kube.create(unscheduled, namespace, dry_run)


def test_a_trial_that_is_stopped_early_saves_its_work_reports_and_succeeds(experiment_on_each_route):
    trial = katib.create_trial(experiment_on_each_route, earlyStoppingRules=[STOP_RULE])
    created = kube.create(job(script(DIVERGES), metadata=trial, job_spec=ONCE))

    ended = pods.finished(created)

    series = {"accuracy": [0.5] * 4, "loss": [9, 1, 2, 8]}
    assert katib.report(ended) == {"trial": "tune-a", "stopped": True, "series": series}
    assert pods.logs(ended).endswith("loss=8\nsaved a checkpoint\n")
    assert pods.outcome(created) == "Complete"
    assert "initContainers" not in ended["spec"]
    assert katib.collectors(created["spec"]["template"]) == []


def test_a_trial_nested_too_deep_to_parse_keeps_no_replica_from_starting(experiment, tmp_path):
    deep = json.dumps(manifest(katib.API, "Trial", "deep", spec={"runSpec": "HERE", "text": '\\"]]'}))
    path = f"/apis/{katib.API}/namespaces/{experiment}/trials"
    kube.kubectl("create", "--raw", path, "-f", "-", stdin=deep.replace('"HERE"', "[" * 4000 + "]" * 4000))
    owned = pod(script(), metadata=katib.create_trial(experiment))

    with serve(tmp_path, "--kubeconfig", lab.STATE / "kubeconfig") as replica:
        assert katib.collectors(replica.admit(owned, namespace=experiment).object)
        assert replica.metric('trialhook_watch_staleness_seconds{resource="trials"}') == 0


def test_a_trial_that_fails_keeps_its_exit_code(experiment):
    created = kube.create(job(script("exit 3"), metadata=katib.create_trial(experiment), job_spec=ONCE))

    assert pods.exit_code(pods.finished(created)) == 3
    assert pods.outcome(created) == "Failed"


def test_a_trial_in_a_restricted_namespace_reports_from_a_file(new_namespace):
    labels = katib.INJECTION | {"pod-security.kubernetes.io/enforce": "restricted"}
    namespace = katib.create_experiment(new_namespace(labels, enabled=False))
    source = {"fileSystemPath": {"kind": "File", "path": "/results/fit.log", "format": "TEXT"}}
    trial = katib.create_trial(namespace, metricsCollector={"collector": {"kind": "File"}, "source": source})
    trainer = script(
        "echo accuracy=0.9 >/results/fit.log",
        securityContext={"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    )
    user = {"runAsNonRoot": True, "runAsUser": 1234, "seccompProfile": {"type": "RuntimeDefault"}}

    ended = pods.finished(kube.create(job(trainer, metadata=trial, securityContext=user)))

    assert katib.report(ended)["series"] == {"accuracy": [0.9], "loss": []}


def test_only_the_primary_pod_of_a_pytorch_job_gets_the_collector(experiment):
    kube.define("PyTorchJob", version="v1")
    trial = katib.create_trial(experiment, primaryPodLabels={"role": "master"})
    owner = owned_by(kube.create(manifest("kubeflow.org/v1", "PyTorchJob", trial["name"], trial)))
    trainer = script("echo $KATIB_TRIAL_NAME accuracy=0.9")
    created = [pod(trainer, name=role, labels={"role": role}, metadata=owner) for role in ("master", "worker")]

    master, worker = map(pods.finished, [kube.create(each, experiment) for each in created])

    assert katib.report(master)["series"]["accuracy"] == [0.9]
    assert (katib.collectors(worker), worker["spec"]["containers"][0]["command"]) == ([], trainer["command"])
    for each in (master, worker):
        assert pods.logs(each) == "tune-a accuracy=0.9\n"
        assert each["metadata"]["labels"]["katib.kubeflow.org/experiment"] == "tune"


def test_only_the_first_pod_of_an_indexed_job_three_owners_down_gets_the_collector(experiment_on_each_route):
    namespace, index = experiment_on_each_route, "batch.kubernetes.io/job-completion-index"
    metadata = katib.create_trial(namespace, primaryPodLabels={index: "0"})
    for kind, group, version in (
        ("TrainJob", "trainer.kubeflow.org", "v1alpha1"),
        ("JobSet", "jobset.x-k8s.io", "v1alpha2"),
    ):
        kube.define(kind, group, version)
        metadata = owned_by(kube.create(manifest(f"{group}/{version}", kind, "tune-a", metadata), namespace))
    two = {"completionMode": "Indexed", "completions": 2, "parallelism": 2} | ONCE
    trainer = script("echo accuracy=0.9$JOB_COMPLETION_INDEX")
    created = kube.create(job(trainer, name="tune-a-node", metadata=metadata, job_spec=two), namespace)

    assert pods.outcome(created) == "Complete"
    first, second = sorted(pods.of(created), key=lambda each: each["metadata"]["labels"][index])
    assert katib.report(first) == {"trial": "tune-a", "stopped": False, "series": {"accuracy": [0.9], "loss": []}}
    assert (katib.collectors(second), pods.logs(second)) == ([], "accuracy=0.91\n")
    assert second["metadata"]["labels"]["katib.kubeflow.org/trial"] == "tune-a"


def test_a_hundred_trials_made_back_to_back_are_all_mutated(experiment):
    for name in (f"tune-{number}" for number in range(100)):
        created = pod_of_a_new_trial(experiment, name)

        assert created["metadata"]["labels"]["katib.kubeflow.org/trial"] == name
        assert [collector["args"][:2] for collector in katib.collectors(created)] == [["-t", name]]


def test_a_job_that_no_trial_owns_is_left_alone_in_katibs_namespace(experiment):
    owner = kube.create(job(script(), job_spec={"suspend": True}), experiment)

    created = kube.create(pod(script(), metadata=owned_by(owner)), experiment, dry_run=True)

    assert "labels" not in created["metadata"]
    assert [each["command"] for each in created["spec"]["containers"]] == [script()["command"]]


@pytest.mark.disruptive
def test_katib_may_be_installed_after_the_webhook_has_started(new_namespace):
    kube.kubectl("delete", "crd", *(f"{kind.lower()}s.kubeflow.org" for kind in katib.KINDS))
    kube.kubectl("delete", "configmap", "katib-config", "-n", "kubeflow")
    kube.kubectl("-n", "trialhook", "rollout", "restart", "deployment/trialhook")
    kube.kubectl("-n", "trialhook", "rollout", "status", "deployment/trialhook")

    katib.install()
    namespace = katib.create_experiment(new_namespace(katib.INJECTION, enabled=False))

    assert len(katib.collectors(pod_of_a_new_trial(namespace, "tune-a", dry_run=True))) == 1


@pytest.mark.disruptive
def test_a_change_to_katibs_config_is_seen_after_the_api_server_has_restarted(experiment):
    names = (f"tune-{number}" for number in itertools.count())

    def collector_image():
        return katib.collectors(pod_of_a_new_trial(experiment, next(names), dry_run=True))[0]["image"]

    assert collector_image() == katib.COLLECTOR_IMAGE
    lab.restart_apiserver()
    try:
        katib.configure(lab.BUSYBOX)
        until(lambda: collector_image() == lab.BUSYBOX)
    finally:
        katib.configure(katib.COLLECTOR_IMAGE)
