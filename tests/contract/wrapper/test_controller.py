"""Stops that the controller asks for, and how a stop is told from a crash."""

import time

import pytest

from tests.contract.wrapper.sandbox import children
from tests.contract.wrapper.shells import SHELLS
from tests.contract.wrapper.trainers import SAVER, STOP_RULE, python, script, started
from tests.support.waiting import until

BREACH = '{"name": "loss"}'


@pytest.fixture
def control(tmp_path):
    (tmp_path / "control").touch()
    return tmp_path / "control"


def with_settings(admitted, *settings):
    end = admitted["command"].index("--")
    admitted["command"][end:end] = settings
    return admitted


def crashed_peer(node, control):
    """A wrapper whose trainer has just ended with 3."""
    process = started(
        node, with_settings(node.admit(script("echo ready; read -r _; exit 3")), f"control={control}", "peers")
    )
    [keeper] = children(process.pid)
    trainer = children(keeper)[0]
    process.stdin.close()
    until(lambda: trainer not in children(keeper))
    return process


def test_the_controller_stops_a_trainer_which_saves_and_succeeds(node, control):
    process = started(node, with_settings(node.admit(python(SAVER, under_shell=True)), f"control={control}"))
    control.write_text(BREACH)
    assert (process.stdout.read(), process.wait()) == (b"saved after SIGTERM\n", 0)
    assert (node.volume / "exit").read_text() == "143\n"


def test_a_pod_of_a_run_that_is_stopped_already_does_not_train(node, control):
    control.write_text(BREACH)
    assert node.run(with_settings(node.admit(script("echo trained")), f"control={control}", "peers")) == (0, b"", b"")
    assert (node.volume / "exit").read_text() == "0\n"


def test_a_trainer_that_crashes_since_its_peer_was_stopped_first_succeeds(node, control):
    process = crashed_peer(node, control)
    control.write_text(BREACH)
    assert process.wait(60) == 0
    assert (node.volume / "exit").read_text() == "3\n"


@pytest.mark.parametrize("node", SHELLS[:1], indirect=True)  # it takes 15 seconds
def test_a_peer_that_nobody_stops_has_crashed(node, control):
    assert crashed_peer(node, control).wait(60) == 3
    assert (node.volume / "exit").read_text() == "3 unasked\n"


def test_a_crash_is_a_crash_although_a_rule_fires_just_after_it(node):
    # The daemon holds the wrapper, and plays the collector once the trainer is gone.
    late_rule = f"(while [ -e /proc/$$ ]; do sleep 0.05; done; : >{node.volume}/stop) & exit 3"
    assert node.run(node.admit(script(late_rule), STOP_RULE))[0] == 3
    assert (node.volume / "exit").read_text() == "3 unasked\n"


def test_a_stop_of_the_attempt_before_does_not_stop_this_one(node):
    (node.volume / "stop").touch()
    assert node.run(node.admit(script(f"ls {node.volume}; exit 3"), STOP_RULE))[0] == 3
    assert "stop" not in (node.volume / "output.log").read_text()


def test_a_trainer_that_ends_at_once_is_not_held_up(node, control):
    admitted = with_settings(node.admit(script("echo loss=1"), STOP_RULE), f"control={control}", "peers")

    def is_quick():
        start = time.monotonic()
        return node.run(admitted)[0] == 0 and time.monotonic() - start < 0.5

    until(is_quick)  # on a loaded machine, not every run is
