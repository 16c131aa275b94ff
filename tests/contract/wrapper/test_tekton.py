"""Tekton puts its entrypoint in a step's `command`, and the step's own command in `args`. The wrapper goes in front."""

import sys
from pathlib import Path

import pytest

from tests.contract.wrapper.trainers import STOP_RULE
from tests.support.objects import container

ENTRYPOINT = [sys.executable, "-S", str(Path(__file__).with_name("tekton_entrypoint.py"))]


@pytest.fixture
def run(tmp_path):
    """Where the steps post their ends."""
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


def waiting_step(node, sandbox, run, text, *others):
    flags = ["-wait_file", f"{run}/0", "-post_file", f"{run}/1", "-entrypoint", "/bin/sh"]
    step = container(name="step-train", command=ENTRYPOINT, args=[*flags, "--", "-c", text])
    process = sandbox.start(node.admit(step, *others, labels={"tekton.dev/taskRun": "fit"}))
    assert process.stdout.readline() == b"waiting\n"
    return process


@pytest.mark.parametrize(("code", "posted"), [(0, "1"), (3, "1.err")])
def test_a_step_runs_after_the_one_before_and_tells_the_next(node, sandbox, run, code, posted):
    process = waiting_step(node, sandbox, run, f"cat {run}/0; exit {code}")
    (run / "draft").write_text("loss=1\n")
    (run / "draft").rename(run / "0")
    assert process.wait(60) == code
    assert (node.volume / "output.log").read_text() == "waiting\nloss=1\n"
    assert {path.name for path in run.iterdir()} == {"0", posted}


def test_a_step_is_skipped_after_one_that_failed(node, sandbox, run):
    process = waiting_step(node, sandbox, run, "echo trained")
    (run / "0.err").touch()
    assert (process.stdout.read(), process.wait()) == (b"", 1)
    assert (run / "1.err").exists()


def test_the_next_step_runs_after_a_stopped_trainer_that_exits_with_0(node, sandbox, run):
    trainer = "trap 'echo saved; exit 0' TERM; echo ready; sleep 600 & wait"
    process = waiting_step(node, sandbox, run, trainer, STOP_RULE)
    (run / "0").touch()
    assert process.stdout.readline() == b"ready\n"
    (node.volume / "stop").touch()
    assert (process.stdout.read(), process.wait()) == (b"saved\n", 0)
    assert (run / "1").exists()
