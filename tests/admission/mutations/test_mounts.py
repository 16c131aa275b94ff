"""Our mounts hide and break nothing, and the collector borrows nothing that could harm it."""

import pytest

from tests.support import katib
from tests.support.objects import container, job, owned_by, pod, profile
from tests.support.previewing import denial, preview

METRICS = {"trialhook.dev/metrics": "loss"}
DATA = [{"name": "data", "emptyDir": {}}]


def mounted(path, **options):
    return container(volumeMounts=[{"name": "data", "mountPath": path, **options}])


def paths(target):
    return [mount["mountPath"] for mount in target["volumeMounts"] if mount["name"] != "trialhook-shm"]


def at(path):
    return profile(metrics={"path": path})


@pytest.mark.parametrize("path", ["/var", "/var/log", "/var/log/trialhook"])
def test_the_wrapper_meets_the_collector_outside_the_users_mounts(path):
    result = preview(job(mounted(path, readOnly=True), annotations=METRICS, volumes=DATA))
    assert paths(result.container) == [path, "/trialhook-metrics"]
    assert {"dir=/trialhook-metrics", "log=/trialhook-metrics/output.log"} <= set(result.container["command"])
    assert result.spec["initContainers"][0]["volumeMounts"] == [
        {"name": "trialhook-metrics", "mountPath": "/var/log/trialhook"}
    ]


def test_so_do_the_injected_shell_and_katibs_log():
    owner, shell = katib.trial(), {"trialhook.dev/shell": "injected"}
    workload = pod(mounted("/var", readOnly=True), metadata=owned_by(owner) | {"annotations": shell}, volumes=DATA)
    result = preview(workload, owner, katib.suggestion(), katib.config())
    assert paths(result.container) == ["/var", "/metrics-volume", "/trialhook-shell"]
    assert {"/trialhook-shell/busybox", "log=/metrics-volume/metrics.log", "echo completed > /var/log/katib"} <= set(
        result.container["command"]
    )
    assert paths(result.spec["containers"][1]) == ["/var/log/katib"]


@pytest.mark.parametrize("directory", ["/bin", "/etc", "/usr/lib/x", "/opt/conda", "/root"])
def test_a_volume_on_a_system_directory_is_refused_with_the_fix(directory):
    said = denial(job(annotations=METRICS), at(f"{directory}/m.log"))
    assert "would hide a system directory; have the trainer write to a directory of its own" in said


@pytest.mark.parametrize("directory", ["/results", "/tmp", "/app", "/usr/src/app/out"])
def test_a_new_volume_is_filled_from_the_trainers_image_before_the_collector_starts(directory):
    limits = {"cpu": "2", "memory": "1Gi"}
    trainer = container(resources={"limits": limits | {"nvidia.com/gpu": 1}}, securityContext={"runAsUser": 7})
    result = preview(job(trainer, annotations=METRICS), at(f"{directory}/m.log"))
    seeder, collector = result.spec["initContainers"]
    assert (paths(result.container)[-1], seeder["command"][-2:]) == (directory, [directory, *paths(seeder)])
    assert (seeder["image"], seeder["resources"]) == (trainer["image"], {"limits": limits})
    assert seeder["securityContext"] == result.container["securityContext"]
    assert "--path=/var/lib/trialhook/source/m.log" in collector["args"]


@pytest.mark.parametrize("shell", ["injected", "none"])
def test_an_image_that_may_have_no_shell_is_copied_with_ours(shell):
    result = preview(job(annotations=METRICS | {"trialhook.dev/shell": shell}), at("/model/m.log"))
    copier, seeder, _ = result.spec["initContainers"]
    assert (copier["name"], seeder["command"][0]) == ("trialhook-shell", f"{paths(seeder)[1]}/busybox")


def test_the_users_own_volume_hides_nothing_new():
    result = preview(job(mounted("/app") | {"workingDir": "/app"}, annotations=METRICS, volumes=DATA), at("/app/m.log"))
    assert paths(result.container) == ["/app", "/var/log/trialhook"]


def test_a_mount_of_the_metrics_file_alone_is_shared_and_hides_nothing():
    trainer = mounted("/app/m.log", subPath="m.log") | {"workingDir": "/app"}
    result = preview(job(trainer, annotations=METRICS, volumes=DATA), at("/app/m.log"))
    (collector,) = result.spec["initContainers"]
    assert paths(result.container) == ["/app/m.log", "/var/log/trialhook"]
    assert collector["volumeMounts"][1].items() >= {"name": "data", "subPath": "m.log"}.items()
    assert f"--path={paths(collector)[1]}" in collector["args"]


@pytest.mark.parametrize(("path", "count"), [("/out/$(TRIAL_NAME)/m.log", 1), ("/out/$5/m.log", 0)])
def test_a_variable_in_the_path_gets_a_warning(path, count):
    warnings = preview(job(annotations=METRICS), at(path)).warnings
    assert sum("$(...) in it is not expanded" in each for each in warnings) == count


def test_the_collector_sees_just_the_secrets_that_the_trainer_has_and_waits_for_none():
    def key_of(secret, key):
        return {"name": key.upper(), "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}

    trainer = container(
        env=[key_of("hub", "token"), key_of("hub", "user"), key_of("all", "one")],
        envFrom=[{"secretRef": {"name": "all"}}, {"configMapRef": {"name": "settings"}}],
        volumeMounts=[{"name": name, "mountPath": f"/{name}"} for name in ("file", "both", "store")],
    )
    projected = [{"secret": {"name": "part", "items": [{"key": "a", "path": "x"}]}}, {"serviceAccountToken": {}}]
    volumes = [
        {"name": "file", "secret": {"secretName": "file", "defaultMode": 0o400}},
        {"name": "both", "projected": {"sources": projected}},
        {"name": "store", "csi": {"driver": "secrets-store.csi.k8s.io"}},
        {"name": "of-another-container", "secret": {"secretName": "other"}},
    ]
    spec = preview(job(trainer, annotations=METRICS, volumes=volumes)).spec
    mounted = {mount["name"] for mount in spec["initContainers"][0]["volumeMounts"] if mount.get("readOnly")}
    seen = [volume.get("secret") for volume in spec["volumes"] if volume["name"] in mounted]
    assert seen == [
        None,  # the store
        {"secretName": "hub", "optional": True, "items": [{"key": key, "path": key} for key in ("token", "user")]},
        {"secretName": "all", "optional": True},
        {"secretName": "file", "optional": True},
        {"secretName": "part", "optional": True, "items": [{"key": "a", "path": "a"}]},
    ]


def test_what_the_collector_borrows_of_the_trainers_variables_has_a_prefix():
    trainer = mounted("/results", subPathExpr="$(RUN)/$(PYTHONHOME)") | {
        "envFrom": [{"configMapRef": {"name": "settings"}}],
        "env": [{"name": "PYTHONHOME", "value": "/opt/$(TEAM)"}, {"name": "MLFLOW_WORKSPACE", "value": "$(TEAM)"}],
    }
    wanted = profile(metrics={"path": "/results/m.log", "mlflow": {"uri": "http://mlflow.invalid"}})
    (collector,) = preview(job(trainer, annotations=METRICS, volumes=DATA), wanted).spec["initContainers"]
    env = {entry["name"]: entry.get("value") for entry in collector["env"]}
    assert collector["envFrom"] == [{"configMapRef": {"name": "settings"}, "prefix": "TRAINER_"}]
    assert collector["volumeMounts"][1]["subPathExpr"] == "$(TRAINER_RUN)/$(TRAINER_PYTHONHOME)"
    assert (env["TRAINER_PYTHONHOME"], env["MLFLOW_WORKSPACE"]) == ("/opt/$(TRAINER_TEAM)", "$(TRAINER_TEAM)")
    assert "PYTHONHOME" not in env


def test_the_code_comes_from_the_pods_own_volume_if_it_has_that_claim():
    volumes = [{"name": "mine", "persistentVolumeClaim": {"claimName": "code"}}]
    result = preview(job(volumes=volumes), profile(code={"claimName": "code"}, sharedMemory="none"))
    assert (result.spec["volumes"], result.container["volumeMounts"]) == (
        volumes,
        [{"name": "mine", "mountPath": "/mnt/code"}],
    )
