import pytest

from tests.support import katib, previewing
from tests.support.objects import container, job, manifest, owned_by, pod


def objects(*containers, trial=None, **spec):
    trial = trial or katib.trial()
    return [pod(*containers, metadata=owned_by(trial), **spec), trial, katib.suggestion(), katib.config()]


def reading(kind, **path):
    return katib.trial(metricsCollector={"collector": {"kind": kind}, "source": {"fileSystemPath": path}})


def test_a_missing_suggestion_or_config_is_named():
    written, trial, suggestion, config = objects()
    assert "Suggestion default/tune, which Katib Trial default/tune-a1 needs" in previewing.denial(
        written, trial, config
    )
    assert "ConfigMap kubeflow/katib-config, which" in previewing.denial(written, trial, suggestion)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (katib.config({"kind": "File", "image": "a"}), "has no entry of kind StdOut; add one"),
        (katib.config({"kind": "StdOut", "image": " "}), "has no image"),
        (katib.config({"kind": "StdOut", "image": "a", "resources": {"limits": {"cpu": "two"}}}), "limits.cpu"),
        (katib.config() | {"data": {}}, "has no key katib-config.yaml"),
        (katib.config() | {"data": {"katib-config.yaml": "runtime: ["}}, "line"),
        (katib.config() | {"data": {"katib-config.yaml": "- 1"}}, "must be a map"),
    ],
)
def test_a_fault_in_katibs_config_names_the_config_map(config, message):
    denial = previewing.denial(*objects()[:-1], config)
    assert "ConfigMap kubeflow/katib-config: " in denial
    assert message in denial


@pytest.mark.parametrize(
    ("trial", "message"),
    [
        (reading("File"), "fileSystemPath.path is missing"),
        (reading("File", path="/"), "has no directory of its own"),
        (reading("File", path="/metrics.log"), "has no directory of its own"),
        (reading("File", path="out/metrics.log"), "use an absolute path"),
        (reading("TensorFlowEvent", path="/tmp/.."), "has no directory of its own"),
        (reading("Stdout"), "did you mean StdOut?"),
        (reading("Custom"), "customCollector is missing"),
        (katib.trial(objective={}), "objectiveMetricName is missing"),
        (katib.trial(primaryContainerName="fit"), "none is named 'fit'"),
        (katib.trial(primaryPodLabels=["master"]), "spec.primaryPodLabels: must be a map"),
    ],
)
def test_a_fault_in_the_trial_names_the_trial(trial, message):
    denial = previewing.denial(*objects(trial=trial))
    assert "Katib Trial default/tune-a1" in denial
    assert message in denial


def test_a_pod_that_is_not_primary_may_lack_the_primary_container():
    trial = katib.trial(primaryPodLabels={"role": "master"})
    result = previewing.preview(*objects(container(name="worker"), trial=trial))
    assert (len(result.spec["containers"]), "KATIB_TRIAL_NAME" in result.env) == (1, True)


def test_a_jobs_pods_get_only_what_its_template_could_not_show():
    trial = katib.trial(primaryPodLabels={"batch.kubernetes.io/job-completion-index": "0"})
    others = objects(trial=trial)[1:]
    stored = previewing.preview(job(metadata=owned_by(trial) | {"uid": "job"}), *others).object

    def containers(index):
        made = manifest("v1", "Pod", "fit-0") | stored["spec"]["template"]
        labels = made["metadata"]["labels"] | {"batch.kubernetes.io/job-completion-index": index}
        made["metadata"] = made["metadata"] | owned_by(stored) | {"labels": labels}
        return [each["name"] for each in previewing.preview(made, stored, *others).spec["containers"]]

    assert (containers("0"), containers("1")) == (["train", katib.COLLECTOR], ["train"])


def test_a_trial_is_found_behind_an_owner_that_is_not_the_controller():
    written, *others = objects()
    lease = manifest("coordination.k8s.io/v1", "Lease", "lock", {"uid": "lease"})
    del written["metadata"]["ownerReferences"][0]["controller"]
    written["metadata"]["ownerReferences"] += owned_by(lease)["ownerReferences"]
    assert previewing.preview(written, lease, *others).pod["metadata"]["labels"]["trialhook.dev/trial"] == "tune-a1"


@pytest.mark.parametrize(
    ("env", "address"),
    [
        ({"KATIB_DB_MANAGER_SERVICE_PORT": "1", "KATIB_DB_MANAGER_SERVICE_IP": "db"}, "db.kubeflow:1"),
        ({"KATIB_DB_MANAGER_SERVICE_NAMESPACE": ""}, "katib-db-manager:6789"),
    ],
)
def test_katibs_variables_place_its_database(env, address):
    args = previewing.once(*objects(), env=env).spec["containers"][1]["args"]
    assert args[args.index("-s-db") + 1] == address


def test_the_collector_takes_none_of_the_trainers_privileges():
    context = {"privileged": True, "runAsUser": 7, "capabilities": {"add": ["SYS_ADMIN"]}}
    result = previewing.preview(*objects(container(securityContext=context)))
    assert result.spec["containers"][1]["securityContext"] == {"runAsUser": 7}


def test_where_root_is_forbidden_katibs_root_image_gets_a_user():
    result = previewing.preview(*objects(securityContext={"runAsNonRoot": True}))
    assert result.spec["containers"][1]["securityContext"] == {"runAsUser": 65532}


def test_a_pod_with_host_pid_stays_valid_and_is_warned():
    result = previewing.preview(*objects(hostPID=True))
    assert "shareProcessNamespace" not in result.spec
    assert "remove hostPID" in result.warnings[0]


def test_what_katibs_own_injector_wrapped_is_not_wrapped_again():
    theirs = container(command=["sh", "-c"], args=["fit 1>/var/log/katib/metrics.log && echo completed > /x/$$$$.pid"])
    result = previewing.preview(*objects(theirs))
    assert result.container["command"] == ["sh", "-c"]
    assert "Katib's own injector" in result.warnings[0]


def test_the_templates_inside_katibs_own_objects_are_left_alone():
    trial = katib.trial(runSpec=job())
    assert previewing.once(trial).object == trial


def test_a_custom_collector_with_capabilities_of_its_own_is_restricted_too():
    custom = container(name="mine", securityContext={"capabilities": {"drop": ["ALL"]}})
    trial = katib.trial(metricsCollector={"collector": {"kind": "Custom", "customCollector": custom}})
    result = previewing.preview(*objects(container(securityContext={"allowPrivilegeEscalation": False}), trial=trial))
    assert (
        result.spec["containers"][1]["securityContext"]
        == {"allowPrivilegeEscalation": False} | custom["securityContext"]
    )


def test_a_container_that_only_has_the_collectors_name_is_denied():
    assert "rename one of them" in previewing.denial(*objects(container(), container(name=katib.COLLECTOR)))


def test_the_metrics_annotation_on_a_katib_trial_gives_a_warning():
    [warning] = previewing.preview(*objects(annotations={"trialhook.dev/metrics": "loss"})).warnings
    assert "is ignored: Katib Trial default/tune-a1 names the metrics" in warning
