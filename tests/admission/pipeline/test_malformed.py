"""A workload with a wrong type in any place is admitted or denied, and never breaks the pipeline."""

import copy

from tests.support.objects import container, job, profile
from tests.support.previewing import denial, once
from tests.support.profiles import EVERYTHING, places
from webhook.errors import Denial


def test_a_prefix_that_is_no_text_is_denied_by_its_field():
    workload = job(container(envFrom=[{"prefix": 1, "secretRef": {"name": "keys"}}]))
    said = denial(workload, profile(metrics={"names": ["loss"], "mlflow": {"uri": "http://mlflow.invalid"}}))
    assert "spec.template.spec.containers[0].envFrom[0].prefix: must be a string, not a whole number" in said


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
