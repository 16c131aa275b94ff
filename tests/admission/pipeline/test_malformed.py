"""A workload with a wrong type in any place is admitted or denied, and never breaks the pipeline."""

import copy

import pytest

from tests.support.objects import container, job, profile
from tests.support.previewing import denial, once
from tests.support.profiles import EVERYTHING, places
from webhook.errors import Denial


def test_a_prefix_that_is_no_text_is_denied_by_its_field():
    workload = job(container(envFrom=[{"prefix": 1, "secretRef": {"name": "keys"}}]))
    said = denial(workload, profile(metrics={"names": ["loss"], "mlflow": {"uri": "http://mlflow.invalid"}}))
    assert "spec.template.spec.containers[0].envFrom[0].prefix: must be a string, not a whole number" in said


@pytest.mark.parametrize(
    ("workload", "said"),
    [
        (job(job_spec={"completions": "4"}), "spec.completions: must be a whole number, not a string; correct it"),
        (job(job_spec={"parallelism": True}), "spec.parallelism: must be a whole number, not true or false"),
        (job(activeDeadlineSeconds=1.5), "spec.activeDeadlineSeconds: must be a whole number, not a number"),
        (job(container(securityContext={"privileged": "false"})), "privileged: must be true or false, not a string"),
        (job(hostIPC=1), "spec.hostIPC: must be true or false, not a whole number"),
        (job(container(resources={"limits": {"a.b/gpu": True}})), "limits.a.b/gpu: must be a string, not true or"),
        (job(labels={"seed": 3}), "labels.seed: must be a string, not a whole number; put it in quotes"),
        (job(container(args=["a", None])), "containers[0].args[1]: must be a string, not null"),
        (job(container(args="a")), "containers[0].args: must be a list, not a string"),
        (job(container(env=[["a"]])), "containers[0].env[0]: must be a map, not a list"),
        (job(container(env=[{"name": None, "value": None}])), "env[0].name: is missing or empty; add it"),
        (job(container(env=[{"name": ""}])), "env[0].name: is missing or empty; add it"),
    ],
)
def test_no_value_passes_for_one_of_another_type(workload, said):
    assert said in denial(workload)


def test_no_wrong_type_gives_a_traceback():
    everything = copy.deepcopy(EVERYTHING)
    del everything["spec"]["image"]["pinDigest"]
    trainer = container(
        env=[{"name": "MLFLOW_TRACKING_SERVER_CERT_PATH", "value": "/results/ca"}],
        envFrom=[{"prefix": "A", "secretRef": {"name": "a"}}],
        ports=[{"hostPort": 1}],
        volumeMounts=[{"name": "data", "mountPath": "/results", "subPath": "a", "readOnly": False}],
        resources={"requests": {"cpu": 1}, "limits": {"memory": "1Gi"}},
    )
    trial = once(job(trainer, labels={"team": "vision"}, nodeName="a"), everything).object
    trial["spec"]["template"]["spec"]["containers"][0]["command"] = ["fit"]
    denied = 0
    for index in range(len(list(places(trial)))):
        damaged = copy.deepcopy(trial)
        parent, key = list(places(damaged))[index]
        if key not in ("apiVersion", "kind"):
            parent[key] = [1, [[]], {"a": {}}][index % 3]
            try:
                once(damaged, everything)
            except Denial:
                denied += 1
    assert denied > 100
