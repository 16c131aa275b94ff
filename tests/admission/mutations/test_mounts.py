"""Our mounts hide and break nothing, and the collector borrows nothing that could harm it."""

import pytest

from tests.support import katib
from tests.support.objects import container, job, owned_by, pod, profile
from tests.support.previewing import denial, preview
from tests.support.registry import registry

METRICS = {"trialhook.dev/metrics": "loss"}
DATA = [{"name": "data", "emptyDir": {}}]


def mounted(path, **options):
    return container(volumeMounts=[{"name": "data", "mountPath": path, **options}])


def paths(target):
    return [mount["mountPath"] for mount in target["volumeMounts"]]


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


@pytest.mark.parametrize(
    ("path", "fields", "hidden"),
    [
        *(
            (f"{each}/m.log", {}, "a system directory")
            for each in ("/bin", "/etc", "/usr/lib/x", "/opt/conda", "/root")
        ),
        ("/app/m.log", {"workingDir": "/app"}, "the working directory /app"),
        ("/app/m.log", {"workingDir": "/app/src"}, "the working directory /app/src"),
        ("/app/m.log", {"command": ["/app/train"]}, "the program at /app/train"),
        ("/app/m.log", {"command": ["python"], "args": ["/app/fit.py"]}, "the program at /app/fit.py"),
        ("/app/m.log", {"command": ["sh", "-c", "cd /app && make"]}, "the program at /app"),
        *(
            ("/app/m.log", {"command": command}, "the program at /app/train")
            for command in (
                ["timeout", "-k", "5", "2h", "/app/train"],
                ["/usr/bin/python3", "-u", "/app/train"],
                ["sh", "-c", "nvidia-smi && SEED=1 /app/train"],
                ["sh", "-c", "set -e\n/app/train | tee log"],
            )
        ),
        (
            "/app/m.log",
            {"command": ["$(APP)/train"], "env": [{"name": "APP", "value": "/app"}]},
            "the program at /app/train",
        ),
        ("/app/m.log", {"env": [{"name": "PYTHONPATH", "value": "/lib:/app"}]}, "/app, which is on its PYTHONPATH"),
        ("/app/src/m.log", {"workingDir": "/app", "command": ["python", "src/fit.py"]}, "the program at src/fit.py"),
    ],
)
def test_a_volume_that_would_hide_something_is_refused_with_the_fix(path, fields, hidden):
    said = denial(job(container(**fields), annotations=METRICS), at(path))
    assert f"would hide {hidden}; have the trainer write to a directory of its own" in said


@pytest.mark.parametrize("path", ["/results/m.log", "/tmp/m.log", "/app/out/m.log", "/usr/src/app/out/m.log"])
def test_a_directory_for_output_gets_its_volume(path):
    trainer = container(workingDir="/app", command=["python", "/app/fit.py", "--out", path.rpartition("/")[0], path])
    result = preview(job(trainer, annotations=METRICS), at(path))
    assert paths(result.container)[-1] == path.rpartition("/")[0]
    assert "--path=/var/lib/trialhook/source/m.log" in result.spec["initContainers"][0]["args"]


@pytest.mark.parametrize(
    "script",
    [
        "mkdir -p /out && cd /out && fit",
        "fit --to \\\n /out/model &>/out/m.log; OUT=/out/model publish",
        "python -m fit /out/model | tee /out/m.log\n>/out/done",
    ],
)
def test_what_a_script_only_makes_or_writes_is_not_taken_for_its_program(script):
    trainer = container(workingDir="/app", command=["sh", "-c", script])
    assert paths(preview(job(trainer, annotations=METRICS), at("/out/m.log")).container)[-1] == "/out"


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


def test_the_images_own_working_directory_and_entrypoint_count(tmp_path):
    with registry(tmp_path) as images:
        image = images.push("fit:1", entrypoint=["/srv/fit"], working_dir="/workspace")
        for path, command, hidden in (
            ("/workspace/m", ["fit"], "directory /workspace"),
            ("/srv/m", None, "at /srv/fit"),
        ):
            workload = job(container(image=image, command=command), annotations=METRICS)
            assert hidden in denial(workload, at(path), env=images.env)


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
    result = preview(job(volumes=volumes), profile(code={"claimName": "code"}))
    assert (result.spec["volumes"], result.container["volumeMounts"]) == (
        volumes,
        [{"name": "mine", "mountPath": "/mnt/code"}],
    )
