"""The manual's recipes: the page quotes the examples, the Jobs are previewed, and the scripts read real results."""

import csv
import io
import re
import subprocess
import sys

import pytest
import yaml

from tests.outcomes.controller.trials import losses
from tests.outcomes.leaderboard.namespace import Namespace
from tests.support.apiserver import api_server
from tests.support.cli import ROOT
from tests.support.objects import pod_from
from tests.support.previewing import preview

EXAMPLES = ROOT / "examples"
RUN_ID = {"name": "TRIAL_RUN_ID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}}


def admitted(name, *flags):
    *_, job = yaml.safe_load_all((EXAMPLES / name / "job.yaml").read_text())
    result = preview(job, flags=flags)
    assert result.warnings == []
    return result


@pytest.fixture
def namespace(tmp_path):
    with api_server(tmp_path) as api:
        yield Namespace(api)


def test_the_page_quotes_the_examples():
    files = [path.read_text() for pattern in ("*/*.yaml", "*/*.py") for path in EXAMPLES.glob(pattern)]
    blocks = re.findall(r"```(?:yaml|python)\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
    assert (len(blocks), [block for block in blocks if not any(block in text for text in files)]) == (5, [])


def test_the_sweep_with_checkpoints_goes_to_spot_nodes_and_is_retried_after_an_eviction():
    result = admitted("checkpoints", "--profile", str(EXAMPLES / "profiles/spot.yaml"))
    assert "gke-spot" in str(result.spec["affinity"])
    assert "NotIn" not in str(result.spec["affinity"])
    assert result.object["spec"]["podFailurePolicy"]["rules"][-1]["action"] == "Ignore"


def test_the_two_pods_of_torchrun_are_one_trial():
    stored = admitted("torchrun").object
    pods = [preview(pod_from(stored, index), stored) for index in (0, 1)]
    assert [each.pod["metadata"]["labels"]["trialhook.dev/trial"] for each in pods] == ["ddp", "ddp"]
    assert "controller-uid" in str(pods[1].env["TRIAL_RUN_ID"])


def test_the_winners_checkpoint_is_printed_once_there_is_a_winner(namespace):
    def run():
        results = namespace.results("-o", "json").stdout
        return subprocess.run(
            [sys.executable, EXAMPLES / "results/winner.py"], input=results, text=True, capture_output=True
        )

    fields = {"env": [RUN_ID], "args": ["--checkpoint=/runs/$(TRIAL_RUN_ID)/model.pt"]}
    _, best = (namespace.pod(f"fit-{loss}", losses(loss, exitCode=0), **fields) for loss in (2, 1))
    assert run().stdout == f"/runs/{best['metadata']['uid']}/model.pt\n"
    namespace.pod("late", losses(3), phase="Running")
    assert "there is no winner" in run().stderr


def test_the_csv_has_each_column_that_the_pandas_script_reads(namespace):
    namespace.pod("fit", losses(1))
    header = next(csv.reader(io.StringIO(namespace.results("--all-runs", "-o", "csv").stdout)))
    read = set(re.findall(r'"([a-z ]+)"[,:]', (EXAMPLES / "results/who_used_what.py").read_text())) - {"count", "sum"}
    assert (len(read), read - set(header)) == (4, set())
