"""Tekton puts its entrypoint in a step's `command`, and the step's own command in `args`. The wrapper goes in front."""

import shlex
import signal
import sys
from pathlib import Path

import pytest

from tests.contract.wrapper.trainers import STOP_RULE
from tests.support import tekton

ENTRYPOINT = [sys.executable, "-S", str(Path(__file__).with_name("tekton_entrypoint.py"))]

COUNTS_TERMS = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
os.write(1, b"ready\\n")
signal.sigwait([signal.SIGTERM])
os.write(1, b"twice\\n" if signal.sigtimedwait([signal.SIGTERM], 1) else b"once\\n")
"""
TRAINER = shlex.join([sys.executable, "-Sc", COUNTS_TERMS])


@pytest.fixture
def run(tmp_path):
    """Where the steps post their ends."""
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


def waiting_step(node, sandbox, run, text, *others):
    step = tekton.step("/bin/sh", "-c", text.replace("$", "$$"), run=run, entrypoint=ENTRYPOINT)
    process = sandbox.start(node.admit(step, *others, labels=tekton.LABELS))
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


@pytest.mark.parametrize(
    "script", [f"set -e; exec {TRAINER}", f"trap 'exit $?' TERM; {TRAINER}; echo never"], ids=["exec", "trap"]
)
def test_the_next_step_runs_after_a_stopped_trainer_that_exits_with_0(node, sandbox, run, script):
    process = waiting_step(node, sandbox, run, script, STOP_RULE)
    (run / "0").touch()
    assert process.stdout.readline() == b"ready\n"
    (node.volume / "stop").touch()
    assert (process.stdout.read(), process.wait()) == (b"once\n", 0)
    assert (run / "1").exists()


def test_a_trainer_under_a_scripts_shell_gets_the_kubelets_term_once(node, sandbox, run):
    process = waiting_step(node, sandbox, run, f"{TRAINER}; echo never")
    (run / "0").touch()
    assert process.stdout.readline() == b"ready\n"
    sandbox.signal(process, signal.SIGTERM)
    assert process.stdout.read() == b"once\n"
