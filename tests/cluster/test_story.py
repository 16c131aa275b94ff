"""An ordinary Job or Pod becomes a trial, through the webhook that runs in the cluster from its own image."""

import pytest
import yaml

from tests.cluster.support import kube, lab, pods
from tests.cluster.support.trainers import METRICS, ONCE, script
from tests.support.cli import ROOT
from tests.support.objects import container, job, pod

TRAINER = """#!/bin/sh
printf '<%s>' "$@"
echo
echo "I am $TRIAL_NAME in $TRIAL_NAMESPACE, run $TRIAL_RUN_ID"
grep -E 'CapEff|NoNewPrivs|Seccomp:' /proc/self/status
echo accuracy=0.5 loss=0.75
echo accuracy=0.875 loss=0.25 >&2
exit "${EXIT:-0}"
"""


@pytest.fixture(scope="module")
def image():
    return lab.push("--entrypoint=/train,$(TRIAL_NAME)", "--cmd=two words,$$", files={"/train": TRAINER})


@pytest.mark.parametrize("workload", [job, pod])
def test_a_workload_with_one_annotation_and_no_command_runs_as_a_trial(namespace, image, workload):
    created = kube.create(workload(container(image=image, command=None), annotations=METRICS), namespace)

    ended = pods.finished(created)

    assert pods.logs(ended).splitlines() == [
        "<$(TRIAL_NAME)><two words><$$>",
        f"I am fit in {namespace}, run {created['metadata']['uid']}",
        "CapEff:\t0000000000000000",
        "NoNewPrivs:\t1",
        "Seccomp:\t2",
        "accuracy=0.5 loss=0.75",
        "accuracy=0.875 loss=0.25",
    ]
    assert ended["status"]["phase"] == "Succeeded"
    assert pods.last_values(ended) == {"accuracy": 0.875, "loss": 0.25}
    assert created["metadata"]["labels"]["trialhook.dev/trial"] == "fit"
    assert ended["metadata"]["labels"]["trialhook.dev/trial"] == "fit"
    [collector] = ended["spec"]["initContainers"]
    assert (collector["image"], collector["restartPolicy"]) == (lab.webhook_image(), "Always")
    assert pods.exit_code(ended, pods.COLLECTOR) == 0


def test_a_trainer_that_exits_3_fails_its_job_with_3_and_keeps_its_metrics(namespace, image):
    trainer = container(image=image, command=None, args=["$(TRIAL_NAME)"], env=[{"name": "EXIT", "value": "3"}])
    created = kube.create(job(trainer, metadata={"annotations": METRICS}, job_spec=ONCE), namespace)

    ended = pods.finished(created)

    assert pods.outcome(created) == "Failed"
    assert pods.exit_code(ended) == 3
    assert pods.logs(ended).startswith("<$(TRIAL_NAME)><fit>\n")  # the image's text is never expanded; the pod's is
    assert pods.last_values(ended) == {"accuracy": 0.875, "loss": 0.25}


@pytest.mark.parametrize("name", ["job.yaml", "pod.yaml"])
def test_the_examples_run(namespace, name):
    text = (ROOT / "examples" / name).read_text().replace("busybox:1.37", lab.BUSYBOX)

    ended = pods.finished(kube.create(yaml.safe_load(text), namespace))

    assert pods.last_values(ended) == {"accuracy": 0.93, "loss": 0.1}


def test_a_mistake_in_a_job_is_refused_when_it_is_applied(namespace):
    mistaken = job(script(), annotations={"trialhook.dev/primary-container": "trian"})

    with pytest.raises(kube.Refused, match=r"denied the request.*trian.*train"):
        kube.create(mistaken, namespace)


def test_a_warning_reaches_the_user_on_a_dry_run(namespace):
    created = kube.create(job(script(), annotations={"trialhook.dev/metric": "loss"}), namespace, dry_run=True)

    assert any("trialhook.dev/metrics" in warning for warning in created.warnings)


@pytest.mark.parametrize(("enabled", "labels"), [(False, {}), (True, {"trialhook.dev/inject": "false"})])
def test_a_pod_that_did_not_ask_is_left_alone(new_namespace, enabled, labels):
    created = kube.create(
        pod(script(), annotations=METRICS, labels=labels), new_namespace(enabled=enabled), dry_run=True
    )

    assert created["metadata"].get("labels", {}) == labels
    assert created["spec"]["containers"][0]["command"] == script()["command"]
    assert "initContainers" not in created["spec"]
