import csv
import io
import os
import signal
import socket
import subprocess

import pytest
import urllib3

from tests.cluster.support import kube, lab, pods
from tests.cluster.support.results import shown, wait_for_profile
from tests.cluster.support.trainers import METRICS, ONCE, script
from tests.pod.collector.event_files import event, record, scalar
from tests.support.cli import trialhook
from tests.support.objects import job, manifest, profile
from tests.support.waiting import until


def test_a_workload_asks_for_event_files_and_a_patience_with_no_profile(namespace):
    data = b"".join(record(event(step * 10, scalar("loss", loss))) for step, loss in enumerate([2, 1, 3, 4]))
    octal = "".join(f"\\{byte:03o}" for byte in data)
    trainer = script(f"mkdir /out/tb/val; printf '{octal}' > /out/tb/val/events.out.tfevents.1; sleep 300")
    options = "{format: tensorboard, path: /out/tb, stopWhen: [{name: val/loss, patience: 2}]}"
    annotations = {"trialhook.dev/metrics": "val/loss", "trialhook.dev/metrics-options": options}
    result = pods.result(pods.finished(kube.create(job(trainer, annotations=annotations), namespace)))
    assert (result["metrics"]["val/loss"]["steps"], result["stoppedBy"]["comparison"]) == ([0, 10, 20, 30], "patience")


def test_a_metrics_file_that_is_mounted_by_itself_is_read(namespace):
    mount = {"name": "out", "mountPath": "/out"}
    prepare = script(": >/out/m.log; chmod 666 /out/m.log", name="prepare", volumeMounts=[mount])
    trainer = script("echo loss=3 >/out/m.log", volumeMounts=[mount | {"mountPath": "/out/m.log", "subPath": "m.log"}])
    annotations = METRICS | {"trialhook.dev/metrics-options": "path: /out/m.log"}
    workload = job(
        trainer, annotations=annotations, initContainers=[prepare], volumes=[{"name": "out", "emptyDir": {}}]
    )
    assert pods.result(pods.finished(kube.create(workload, namespace)))["metrics"]["loss"]["last"] == 3


def test_a_crash_loop_fails_and_is_no_early_stop(namespace):
    options = {"trialhook.dev/metrics-options": "stopWhen: [{name: loss, comparison: greater, value: 9, startStep: 3}]"}
    trainer = script("echo loss=99; echo loss=99; sleep 2; exit 1")
    workload = job(trainer, annotations=METRICS | options, job_spec={"backoffLimit": 2}, restartPolicy="OnFailure")
    assert pods.outcome(kube.create(workload, namespace)) == "Failed"


def test_a_running_trial_shows_its_metrics_and_a_restarted_collector_counts_nothing_twice(namespace):
    trainer = script("echo loss=3; echo loss=2; until [ -e /tmp/go ]; do sleep 0.2; done; echo loss=1")
    workload = kube.create(job(trainer, annotations=METRICS), namespace)
    pod = pods.printed(workload, '"last":2', pods.COLLECTOR)
    [row] = csv.DictReader(io.StringIO(trialhook("results", "-n", namespace, "-o", "csv").stdout))
    assert (row["state"], row["loss"]) == ("Running", "2.0")

    inside = ["exec", "-n", namespace, pod["metadata"]["name"], "-c"]
    kube.kubectl(*inside, pods.COLLECTOR, "--", "/bin/busybox", "kill", "1", check=False)  # may die with its target
    pods.wait(workload, lambda pod: (now := pods.status(pod, pods.COLLECTOR))["restartCount"] and now["started"])
    kube.kubectl(*inside, "train", "--", "touch", "/tmp/go", check=False)
    assert pods.result(pods.finished(workload))["metrics"]["loss"]["curve"] == [3, 2, 1]


def test_a_trainer_that_ends_before_its_collector_can_hear_sigterm_keeps_its_metrics_and_ends(namespace):
    workload = job(script("printf loss=0.5"), annotations=METRICS, terminationGracePeriodSeconds=600)
    workload = kube.create(workload, namespace, dry_run=True)
    template = workload["spec"]["template"]
    [collector] = template["spec"]["initContainers"]
    # A start so slow that SIGTERM comes first. The shell hears it for us, where Python would only have lost it.
    wait = "trap 'heard=1' TERM; until [ $heard ]; do sleep 0.2; done"
    collector["command"][3] = collector["command"][3].replace("exec ", f"{wait}; exec ")
    slow = manifest("v1", "Pod", "slow", {"annotations": METRICS}, spec=template["spec"])
    pod = pods.finished(kube.create(slow, namespace))
    assert pod["spec"]["initContainers"][0]["command"] == collector["command"]
    assert (pod["status"]["phase"], pods.last_values(pod)) == ("Succeeded", {"loss": 0.5})


def test_the_result_of_a_crowded_pod_is_not_cut_by_the_kubelet(namespace):
    names = [f"{index:02}{'n' * 60}" for index in range(32)]
    trainer = script(f"for name in {' '.join(names)}; do echo $name=0.123456; done")
    others = [script("true", name=f"other-{index}") for index in range(4)]
    workload = job(trainer, *others, annotations={"trialhook.dev/metrics": ",".join(names)})
    result = pods.result(pods.finished(kube.create(workload, namespace)))
    assert (result["partial"], result["metrics"][names[0]]) == (True, {"last": 0.123456})
    assert list(shown(namespace)[0]["metrics"]) == names


@pytest.fixture
def mlflow(tmp_path):
    """The address of a real MLflow server, which `tests/cluster/lab mlflow` installed."""
    with socket.create_server((lab.NODE_IP, 0)) as free:
        port = free.getsockname()[1]
    flags = [f"--host={lab.NODE_IP}", f"--port={port}", "--workers=1", f"--backend-store-uri=sqlite:///{tmp_path}/db"]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    log = tmp_path / "mlflow.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [lab.TOOLS / "mlflow/bin/mlflow", "server", *flags],
            cwd=tmp_path,
            env=os.environ | quiet,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        until(lambda: "Application startup complete" in log.read_text() or server.poll() is not None, 150)
        assert server.poll() is None, log.read_text()
        yield f"http://{lab.NODE_IP}:{port}"
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)  # with its worker
        server.wait()


def ask(mlflow, endpoint, body=None, **query):
    url = f"{mlflow}/api/2.0/mlflow/{endpoint}"
    reply = urllib3.request("POST", url, json=body) if body else urllib3.request("GET", url, fields=query)
    assert reply.status == 200, reply.data
    return reply.json()


@pytest.mark.timeout(300)
def test_a_retried_trial_is_one_run_in_a_real_mlflow_with_its_whole_series(namespace, mlflow):
    kube.create(profile(metrics={"mlflow": {"uri": mlflow, "experiment": "lab-${experiment}"}}), namespace)
    # The trainer's environment would keep our Python from starting, were it handed over as it is.
    kube.create(manifest("v1", "ConfigMap", "settings", data={"PYTHONHOME": "/nowhere", "PATH": "/bin"}), namespace)
    attempts = """
        if [ $FAILURES = 0 ]; then echo loss=9; echo loss=nan; exit 3; fi
        seq 1200 | sed s/^/loss=/; echo acc@1=0.75; echo step 70 Val Acc: 0.5
    """
    failures = {"fieldRef": {"fieldPath": "metadata.annotations['batch.kubernetes.io/job-index-failure-count']"}}
    trainer = script(
        attempts,
        env=[{"name": "FAILURES", "valueFrom": failures}, {"name": "LR", "value": "0.1"}],
        envFrom=[{"configMapRef": {"name": "settings"}}],
    )
    marks = {
        "labels": {"trialhook.dev/experiment": "e"},
        "annotations": {"trialhook.dev/metrics": "loss,acc@1,Val Acc"},
    }
    indexed = {"completionMode": "Indexed", "completions": 1, "backoffLimitPerIndex": 1}
    wait_for_profile(job(script(), **marks), namespace, mlflow)
    retried = kube.create(job(trainer, name="retried", job_spec=indexed, **marks), namespace)
    failed = kube.create(job(script("echo loss=1; exit 3"), name="failed", job_spec=ONCE, **marks), namespace)
    assert (pods.outcome(retried), pods.outcome(failed)) == ("Complete", "Failed")

    experiment = ask(mlflow, "experiments/get-by-name", experiment_name="lab-e")["experiment"]["experiment_id"]
    runs = ask(mlflow, "runs/search", {"experiment_ids": [experiment], "order_by": ["attributes.run_name"]})["runs"]
    ends = [(run["info"]["run_name"], run["info"]["status"]) for run in runs]
    assert ends == [("failed", "FAILED"), ("retried", "FINISHED")]
    tags = {tag["key"]: tag["value"] for tag in runs[1]["data"]["tags"]}
    assert (tags["trialhook.trial"], tags["trialhook.experiment"]) == ("retried", "e")
    assert tags["trialhook.run_id"] == retried["metadata"]["uid"]
    assert {"key": "LR", "value": "0.1"} in runs[1]["data"]["params"]
    history = ask(mlflow, "metrics/get-history", run_id=runs[1]["info"]["run_id"], metric_key="loss", max_results=5000)
    series = sorted((point["step"], point["value"]) for point in history["metrics"])
    assert series == list(enumerate([9, "NaN", *range(1, 1201)], 1))
    assert [each["value"] for each in runs[1]["data"]["metrics"] if each["key"].startswith("acc_1")] == [0.75]
    assert [each["step"] for each in runs[1]["data"]["metrics"] if each["key"] == "Val Acc"] == [70]
    assert {trial["name"]: trial["attempts"] for trial in shown(namespace)} == {"retried": 2, "failed": 1}


def test_the_volume_for_a_metrics_file_hides_nothing_of_the_image(namespace):
    image = lab.push("--user=1000", files={"/model/weights": "1\n", "/model/m.log": "loss=50\n"})
    trainer = script("echo loss=$(cat /model/weights) >>/model/m.log", image=image)
    annotations = METRICS | {"trialhook.dev/metrics-options": "path: /model/m.log"}
    created = [
        kube.create(job(trainer, name=shell, annotations=annotations | {"trialhook.dev/shell": shell}), namespace)
        for shell in ("image", "injected")
    ]
    assert [pods.result(pods.finished(each))["metrics"]["loss"]["max"] for each in created] == [1, 1]


def test_no_value_of_a_secret_is_quoted_and_an_optional_one_may_be_missing(namespace):
    for name, data in (("one", {"token": "plumtree"}), ("all", {"OTHER": "peartree"})):
        kube.create(manifest("v1", "Secret", name, stringData=data), namespace)
    trainer = script(
        "set -x; true $URL $OTHER loss mse",
        env=[
            {"name": "HUB", "valueFrom": {"secretKeyRef": {"name": "one", "key": "token"}}},
            {"name": "GONE", "valueFrom": {"secretKeyRef": {"name": "one", "key": "absent", "optional": True}}},
            {"name": "URL", "value": "hub/$(HUB)"},
        ],
        envFrom=[{"secretRef": {"name": "all"}}, {"secretRef": {"name": "absent", "optional": True}}],
    )
    result = pods.result(pods.finished(kube.create(job(trainer, annotations=METRICS), namespace)))
    assert '"+ true hub/*** *** loss mse"' in result["missing"]["loss"]


def test_a_point_without_metrics_that_saves_and_exits_with_0_when_deleted_runs_again(namespace):
    trainer = script("trap 'exit 0' TERM; echo ready; sleep 600 & wait")
    sweep = kube.create(job(trainer, metadata={"annotations": {"trialhook.dev/sweep": "LR: [1]"}}), namespace)
    first = pods.printed(sweep, "ready")["metadata"]
    kube.kubectl("delete", "pod", first["name"], "-n", namespace, "--wait=false")
    second = pods.wait(sweep, lambda pod: pod["metadata"]["uid"] != first["uid"])["metadata"]
    assert second["annotations"]["trialhook.dev/run-id"] == first["annotations"]["trialhook.dev/run-id"]
