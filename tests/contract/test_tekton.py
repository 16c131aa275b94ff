"""What a Tekton step really runs, and whether a rule can stop it."""

import json

import pytest

from tests.outcomes.leaderboard.namespace import Namespace, message
from tests.support import tekton
from tests.support.apiserver import api_server
from tests.support.objects import pod, profile
from tests.support.previewing import denial, preview
from webhook.outcomes.controller import packing

RULES = {"stopWhen": [{"name": "loss", "comparison": "greater", "value": 1}]}
METRICS = {"trialhook.dev/metrics": "loss"}
WITH_RULE = METRICS | {"trialhook.dev/metrics-options": json.dumps(RULES)}


def task(written, annotations):
    """`written` is the step's `script`, or as a list its command."""
    if isinstance(written, list):
        return pod(tekton.step(*written), labels=tekton.LABELS, annotations=annotations)
    writer = tekton.script_writer(written)
    return pod(tekton.step(tekton.SCRIPT_FILE), labels=tekton.LABELS, annotations=annotations, initContainers=[writer])


@pytest.mark.parametrize(
    "written",
    [
        "python fit.py",
        "#!/usr/bin/env bash\npython fit.py",
        "exec 2>&1\npython fit.py --exec now\n# exec python fit.py",
        "trap cleanup EXIT\npython fit.py",
        ["sh", "-c", "python fit.py"],
        ["bash", "-ec", "python fit.py && upload"],
    ],
)
def test_a_rule_whose_stop_would_fail_the_step_is_refused_or_if_a_profiles_left_out(written):
    assert "the shell of the step train" in denial(task(written, WITH_RULE))
    result = preview(task(written, METRICS), profile(metrics=RULES))
    [warning] = result.warnings
    assert ("start the trainer with `exec`" in warning, "watch" in result.container["command"]) == (True, False)
    assert result.spec["initContainers"][-1]["args"] == ["--metrics=loss"]


@pytest.mark.parametrize(
    "written",
    [
        "pip install timm\nexec python fit.py",
        "cd /src && SEED=1 exec python fit.py",
        "trap 'exit $?' INT SIGTERM\npython fit.py",
        "#!/usr/bin/env python3\nimport fit",
        ["bash", "-c", "python fit.py"],
        ["python", "fit.py"],
    ],
)
def test_a_step_that_can_outlive_a_stop_keeps_its_rule(written):
    assert "watch" in preview(task(written, WITH_RULE)).container["command"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["python", "fit.py", "--lr", "0.1"], {"#1": "python", "#2": "fit.py", "--lr": "0.1"}),
        ("# trains\npython fit.py \\\n --lr 0.1\n", {"#1": "sh", "#2": "python", "#3": "fit.py", "--lr": "0.1"}),
        ("mysql -pletmein\npython fit.py", {"#1": "sh", "#script": "script:93079557"}),
    ],
)
def test_the_parameters_are_the_steps_in_results_the_controller_and_mlflow(tmp_path, written, expected):
    admitted = preview(task(written, METRICS), profile(metrics={"mlflow": {"uri": "http://mlflow.invalid"}}))
    sent = {entry["name"]: entry.get("value") for entry in admitted.spec["initContainers"][-1]["env"]}
    assert json.loads(sent["TRIALHOOK_PARAMETERS"]) == expected
    with api_server(tmp_path) as api:
        namespace = Namespace(api)
        whole, cached = (namespace.pod(name, message(loss=1)) for name in ("whole", "cached"))
        whole["spec"] = cached["spec"] = admitted.spec
        cached["spec"] = packing.trimmed(cached)["spec"]
        assert [each["parameters"] for each in namespace.trials().values()] == [expected, expected]
