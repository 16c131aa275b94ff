"""The sidecar that a trial's pod gets. The golden cases show it whole."""

import pytest

from tests.support.objects import container, job, profile
from tests.support.previewing import denial, preview

METRICS = {"trialhook.dev/metrics": "loss"}


def collector_of(*objects):
    return next(each for each in preview(*objects).spec["initContainers"] if each["name"] == "trialhook-collector")


def env_of(collector):
    return {entry["name"]: entry.get("value", entry.get("valueFrom")) for entry in collector["env"]}


@pytest.mark.parametrize(("containers", "share"), [(1, "3072"), (9, "1024")])
def test_the_result_is_held_to_the_collectors_share_of_the_pods_termination_messages(containers, share):
    workload = job(*(container(name=f"part-{index}") for index in range(containers)), annotations=METRICS)
    assert env_of(collector_of(workload))["TRIALHOOK_RESULT_BYTES"] == share


def test_a_profiles_settings_reach_the_collector_unexpanded():
    stop = {"name": "loss", "comparison": "less", "value": 1, "startStep": 2}
    metrics = {"names": ["loss"], "patterns": [r"$(x)? (\d+)$"], "stopWhen": [stop]}
    assert collector_of(job(), profile(metrics=metrics))["args"] == [
        "--metrics=loss",
        r"--pattern=$$(x)? (\d+)$$",
        '--stop-when={"name":"loss","comparison":"less","value":1,"startStep":2}',
    ]


def test_a_metrics_file_on_the_trainers_own_volume_is_read_through_it():
    mount = {"name": "data", "mountPath": "/data", "subPath": "runs"}
    workload = job(container(volumeMounts=[mount]), annotations=METRICS, volumes=[{"name": "data", "emptyDir": {}}])
    collector = collector_of(workload, profile(metrics={"path": "/data/out/metrics.log"}))
    assert "--path=/var/lib/trialhook/source/out/metrics.log" in collector["args"]
    assert mount | {"mountPath": "/var/lib/trialhook/source", "readOnly": True} in collector["volumeMounts"]


def test_only_with_mlflow_does_the_collector_get_credentials_and_never_the_trainers_other_settings():
    env = {"MLFLOW_TRACKING_TOKEN": "t", "MLFLOW_TRACKING_SERVER_CERT_PATH": "/ca/ca.crt", "PYTHONHOME": "/conda"}
    trainer = container(
        env=[{"name": name, "value": value} for name, value in env.items()],
        envFrom=[{"secretRef": {"name": "login"}, "prefix": "MLFLOW_"}, {"configMapRef": {"name": "holds-a-path"}}],
        volumeMounts=[{"name": "ca", "mountPath": "/ca"}],
    )
    workload = job(trainer, annotations=METRICS, volumes=[{"name": "ca", "configMap": {"name": "ca"}}])
    without = collector_of(workload)
    assert "envFrom" not in without
    assert not env.keys() & env_of(without).keys()

    collector = collector_of(workload, profile(metrics={"mlflow": {"uri": "https://mlflow.invalid"}}))
    assert env.keys() - env_of(collector).keys() == {"PYTHONHOME"}
    assert [entry["prefix"] for entry in collector["envFrom"]] == ["TRAINER_MLFLOW_", "TRAINER_"]
    assert {"name": "ca", "mountPath": "/ca", "readOnly": True} in collector["volumeMounts"]


def test_a_container_that_takes_the_collectors_name_is_refused():
    workload = job(container(), container(name="trialhook-collector"), annotations=METRICS)
    assert "the name trialhook-collector is ours; rename it" in denial(workload)
