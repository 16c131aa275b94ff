"""Interruptions and lost output: what the exit file says of them, and what the container exits with."""

import shlex
from pathlib import Path

import pytest

from tests.contract.wrapper.trainers import STOP_RULE, script, started
from tests.support import previewing
from tests.support.objects import job
from tests.support.waiting import until


def saver(code, first=":"):
    return script(f"trap '{first}; exit {code}' TERM; echo ready; while :; do sleep 0.05; done")


def point(trainer, *others):
    """The container of a sweep's template."""
    annotations = {"trialhook.dev/sweep": "LR: [1]", "trialhook.dev/metrics": "loss"}
    return previewing.once(job(trainer, metadata={"annotations": annotations}), *others).container


@pytest.mark.parametrize(("in_sweep", "code", "expected"), [(True, 0, 143), (True, 7, 7), (False, 0, 0)])
def test_an_interrupted_trainer_fails_its_container_only_in_a_sweep(node, in_sweep, code, expected):
    process = started(node, (point if in_sweep else node.admit)(saver(code)))
    process.terminate()
    assert (process.wait(30), (node.volume / "exit").read_text()) == (expected, f"{code} interrupted\n")


def test_a_term_after_the_trainer_has_ended_changes_nothing(node):
    process = started(node, point(script("echo ready; read -r _; sleep 600 & exit 0")))
    process.stdin.close()
    until(lambda: not (node.volume / "exit").read_text().startswith("running") or is_waiting_for_output(process))
    process.terminate()
    assert (process.wait(30), (node.volume / "exit").read_text()) == (0, "0 finished\n")


def is_waiting_for_output(process):
    """Whether the wrapper has closed its end of the pipe, as it does once the trainer has ended."""
    return Path(f"/proc/{process.pid}/fd/1").resolve() == Path("/dev/null")


def test_a_rule_that_fires_while_an_interrupted_trainer_saves_changes_nothing(node):
    process = started(node, point(saver(0, f"trap - TERM; : >{node.volume}/stop; sleep 2"), STOP_RULE))
    process.terminate()
    assert (process.wait(30), (node.volume / "exit").read_text()) == (143, "0 interrupted\n")


def test_a_stopped_point_is_not_run_again(node):
    process = started(node, point(saver(0), STOP_RULE))
    (node.volume / "stop").touch()
    assert (process.wait(30), (node.volume / "exit").read_text()) == (0, "0 stopped\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("seq 10", "0 finished"),
        ("seq 100000", "0 finished lost-output"),
        ("seq 100000; sleep 600 &", "0 finished lost-output"),
        ("cat /dev/zero >{volume}/big; seq 10000; sleep 0.5; rm {volume}/big; seq 10", "0 finished lost-output"),
    ],
    ids=["room", "full", "full-with-a-daemon", "full-for-a-while"],
)
def test_output_that_a_full_volume_could_not_take_is_reported(node, tmp_path, text, expected):
    node.copy_wrapper()
    volume, outside = shlex.quote(str(node.volume)), shlex.quote(str(tmp_path))
    on_small_volume = (
        f"cp {volume}/wrapper.sh {outside} && mount -t tmpfs -o size=64k none {volume}"
        f' && cp {outside}/wrapper.sh {volume} && "$@" >/dev/null 2>&1 && cp {volume}/exit {outside}'
    )
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", on_small_volume, "sh"]
    assert node.start(node.admit(script(text.format(volume=volume))), prefix=prefix).wait(60) == 0
    assert (tmp_path / "exit").read_text() == f"{expected}\n"
