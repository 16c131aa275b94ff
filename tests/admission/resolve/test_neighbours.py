"""The pods of other controllers, and the namespaces that are shared with other work."""

import pytest

from tests.support import katib
from tests.support.objects import container, job, manifest, owned_by, pod, pod_from, profile
from tests.support.previewing import denial, once, preview

METRICS = {"trialhook.dev/metrics": "loss"}
RULE = {"name": "loss", "comparison": "greater", "value": 100}
LEVEL = "trialhook.dev/security"
COMPATIBLE = {"capabilities": {"drop": ["NET_RAW", "MKNOD"]}, "seccompProfile": {"type": "RuntimeDefault"}}
HARDENED = COMPATIBLE | {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
GPU = profile(resources={"limits": {"nvidia.com/gpu": 1}}, resourceEnv=True)


def owner(kind, name="run", above=None, **metadata):
    return manifest(
        "example.com/v1", kind, name, {"uid": f"uid-of-{name}", **metadata} | (owned_by(above) if above else {})
    )


def shared(**labels):
    return manifest("v1", "Namespace", "default", {"labels": {"trialhook.dev/injection": "annotated"} | labels})


def test_in_a_shared_namespace_only_what_asks_or_is_katibs_is_a_trial():
    assert preview(job(), shared()).object == job()
    assert preview(job(metadata={"annotations": METRICS}), shared()).container["securityContext"] == COMPATIBLE
    trial = katib.trial()
    katibs = preview(job(metadata=owned_by(trial)), shared(), trial, katib.suggestion(), katib.config())
    assert ("KATIB_TRIAL_NAME" in katibs.env, "securityContext" in katibs.container) == (True, False)
    restricted = shared(**{"pod-security.kubernetes.io/enforce": "restricted"})
    assert preview(job(annotations=METRICS), restricted).container["securityContext"] == HARDENED


@pytest.mark.parametrize(
    ("asked", "least", "expected", "warned"),
    [
        ("compatible", None, COMPATIBLE, 0),
        ("none", None, None, 0),
        ("hardened", "none", HARDENED, 0),
        ("none", "compatible", COMPATIBLE, 1),
    ],
)
def test_the_annotation_replaces_the_built_in_level_and_can_only_tighten_a_profiles(asked, least, expected, warned):
    result = preview(job(annotations={LEVEL: asked}), profile(security={"level": least} if least else {}))
    assert (result.container.get("securityContext"), len(result.warnings)) == (expected, warned)


def test_compatible_drops_nothing_that_the_workload_adds():
    trainer = container(securityContext={"capabilities": {"add": ["NET_RAW"]}})
    context = preview(job(trainer, annotations={LEVEL: "compatible"})).container["securityContext"]
    assert context["capabilities"] == {"add": ["NET_RAW"], "drop": ["MKNOD"]}
    assert "(did you mean compatible?)" in denial(job(annotations={LEVEL: "compatable"}))


def test_pods_that_need_sshd_default_to_compatible():
    mpi = owner("MPIJob")
    for workload in (pod(metadata=owned_by(mpi)), job(metadata=owned_by(mpi)), pod(labels={"parent": "skypilot"})):
        assert preview(workload, mpi).container["securityContext"] == COMPATIBLE


def test_a_tekton_step_is_found_by_its_authors_name_and_a_guess_is_said_to_be_one():
    run, steps = owner("TaskRun"), [container(name="step-clone"), container(name="step-train")]
    named = {"annotations": {"trialhook.dev/primary-container": "train"}}
    result = preview(pod(*steps, metadata=owned_by(run) | named), run, GPU)
    assert (["resources" in each for each in result.spec["containers"]], result.warnings) == ([False, True], [])
    (warning,) = once(pod(*steps, metadata=owned_by(run)), run, GPU).warnings
    assert "none of the steps (clone, train) is named as the trainer" in warning


def test_each_run_of_a_cron_workflow_is_its_own_trial():
    cron = owner("CronWorkflow", "nightly", labels={"trialhook.dev/experiment": "nights"})
    run = owner("Workflow", "nightly-17", cron)
    labels = preview(pod(metadata=owned_by(run)), run, cron).pod["metadata"]["labels"]
    assert labels == {"trialhook.dev/trial": "nightly-17", "trialhook.dev/experiment": "nights"}


@pytest.mark.parametrize(("kind", "deadline"), [("RayService", None), ("RayJob", 3600)])
def test_a_ray_services_pods_get_no_timeout(kind, deadline):
    cluster = owner("RayCluster", "cluster", top := owner(kind))
    assert (
        preview(pod(metadata=owned_by(cluster)), cluster, top, profile(timeout="1h")).spec.get("activeDeadlineSeconds")
        == deadline
    )


@pytest.mark.parametrize("step", ["dataset-initializer", "model-initializer", "trainer"])
def test_a_train_jobs_initializers_are_no_trainers(step):
    top = owner("TrainJob", annotations=METRICS | {"trialhook.dev/primary-container": "node"})
    job_set, trains = owner("JobSet", "set", top), step == "trainer"
    others = job_set, top, GPU, profile("rules", metrics={"stopWhen": [RULE]}, command={"default": ["fit"]})
    labelled = owned_by(job_set) | {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": step}}
    stored = preview(job(container(name="node" if trains else step, command=None), metadata=labelled), *others).object
    made = preview(pod_from(stored), stored, *others)
    has = "resources" in made.container, "command" in made.container, "initContainers" in made.spec
    assert (has, made.pod["metadata"]["labels"]["trialhook.dev/trial"]) == ((trains,) * 3, "run")


def test_volcanos_pods_are_the_ranks_of_one_run_that_a_rule_stops_together():
    run = manifest("batch.volcano.sh/v1alpha1", "Job", "bert", {"uid": "run", "annotations": METRICS})
    rules = profile(metrics={"stopWhen": [RULE]}, primary={"podLabels": {"volcano.sh/task-spec": "master"}})

    def rank(task, **spec):
        labels = {"volcano.sh/job-name": "bert", "volcano.sh/task-spec": task, "volcano.sh/task-index": "0"}
        return preview(pod(name=f"bert-{task}-0", labels=labels, metadata=owned_by(run), **spec), run, rules)

    ranks = master, worker = rank("master"), rank("worker")
    ids = [
        {each.pod["metadata"]["annotations"][f"trialhook.dev/{key}-id"] for each in ranks} for key in ("run", "rank")
    ]
    assert (ids[0], len(ids[1])) == ({"run"}, 2)
    assert ["peers" in each.container["command"] for each in ranks] == [True, True]
    assert ("--whole-run" in master.spec["initContainers"][0]["args"], "initContainers" in worker.spec) == (True, False)
    with_ssh_plugin = rank("worker", volumes=[{"name": "bert-ssh", "secret": {"secretName": "bert-ssh"}}])
    assert (worker.container["securityContext"], with_ssh_plugin.container["securityContext"]) == (HARDENED, COMPATIBLE)


@pytest.mark.parametrize(
    "gang",
    [
        {"schedulingGroup": {"podGroupName": "all"}},
        {"workloadRef": {"name": "fit", "podGroup": "all"}},
        {"annotations": {"scheduling.k8s.io/group-name": "all"}},
        {"labels": {"scheduling.x-k8s.io/pod-group": "all"}},
    ],
)
@pytest.mark.parametrize("make", [pod, job])
def test_a_gangs_pods_keep_their_groups_priority(make, gang):
    result = preview(make(**gang), profile(priorityClass={"default": "low"}))
    assert ("priorityClassName" in result.spec, "their group's priority" in result.warnings[0]) == (False, True)


@pytest.mark.parametrize(
    ("codes", "warns"),
    [
        ({"operator": "NotIn", "values": [42]}, True),
        ({"operator": "In", "values": [137]}, True),
        ({"operator": "In", "values": [42]}, False),
        ({"operator": "In", "values": [1], "containerName": "train"}, False),
    ],
)
def test_a_failure_rule_that_would_match_the_collector_gets_a_warning(codes, warns):
    policy = {"podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": codes}]}}
    warnings = preview(job(annotations=METRICS, job_spec=policy)).warnings
    assert ["add containerName: train" in each for each in warnings] == [True] * warns


@pytest.mark.parametrize(
    ("resources", "count"),
    [
        ({"limits": {"nvidia.com/gpu.shared": 2}}, "2"),
        ({"limits": {"nvidia.com/mig-1g.5gb": 3}}, "3"),
        ({"limits": {"gpu.intel.com/i915": 1, "nvidia.com/gpumem": 8000}}, "1"),
        ({"claims": [{"name": "gpus"}]}, None),
    ],
)
def test_other_kinds_of_gpu_are_counted_and_get_no_default_one_on_top(resources, count):
    result = preview(job(container(resources=resources)), GPU)
    assert (result.container["resources"], result.env.get("TRIAL_GPUS")) == (resources, count)


def test_a_variable_that_extends_the_images_own_gets_a_warning():
    (warning,) = once(job(), profile(env=[{"name": "PYTHONPATH", "value": "/mnt/code:$(PYTHONPATH)"}])).warnings
    assert "$(PYTHONPATH) in TrialProfile team stays as it is written" in warning


def test_the_collector_names_no_user_where_its_images_own_will_do():
    result = preview(job(annotations=METRICS, securityContext={"runAsNonRoot": True}))
    assert "runAsUser" not in result.spec["initContainers"][0]["securityContext"]


def test_restricted_knows_of_probes_hosts_apparmor_annotations_and_the_newer_sysctls():
    apparmor = "container.apparmor.security.beta.kubernetes.io/train"
    trainer = container(livenessProbe={"tcpSocket": {"host": "db", "port": 1}})
    context = {"runAsUser": 5, "sysctls": [{"name": "net.ipv4.tcp_notsent_lowat", "value": "1"}]}
    workload = pod(trainer, annotations={apparmor: "unconfined"}, securityContext=context)
    warnings = preview(workload, profile(security={"level": "restricted"})).warnings
    assert [each.split(": ")[2] for each in warnings] == [
        "spec.containers[0].livenessProbe.tcpSocket.host",
        f"metadata.annotations[{apparmor}]",
    ]
