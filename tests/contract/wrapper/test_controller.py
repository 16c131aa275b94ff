"""Stops that the controller asks for, and how a stop is told from a crash."""

import time

import pytest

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


def peer(node, control, text):
    return with_settings(node.admit(script(text)), f"control={control}", "peers")


def test_the_controller_stops_a_trainer_which_saves_and_succeeds(node, control):
    process = started(node, with_settings(node.admit(python(SAVER, under_shell=True)), f"control={control}"))
    control.write_text(BREACH)
    assert (process.stdout.read(), process.wait()) == (b"saved after SIGTERM\n", 0)
    assert (node.volume / "exit").read_text() == "143 stopped\n"


def test_a_pod_of_a_run_that_is_stopped_already_does_not_train(node, control):
    control.write_text(BREACH)
    assert node.run(with_settings(node.admit(script("echo trained")), f"control={control}", "peers")) == (0, b"", b"")
    assert (node.volume / "exit").read_text() == "0 stopped\n"


def test_a_trainer_that_crashes_since_its_peer_was_stopped_first_succeeds(node, control):
    assert node.run(peer(node, control, f"echo order >{control}; exit 3"))[0] == 0
    assert (node.volume / "exit").read_text() == "3 stopped\n"


def test_a_rank_that_crashes_before_the_stop_begins_has_crashed(node, control):
    late_order = f"(while [ -e /proc/$$ ]; do sleep 0.05; done; sleep 1; echo order >{control}) & exit 139"
    assert node.run(peer(node, control, late_order))[0] == 139
    assert (control.read_text(), (node.volume / "exit").read_text()) == ("order\n", "139 crashed\n")


@pytest.mark.parametrize("node", SHELLS[:1], indirect=True)  # it takes five seconds
def test_a_rank_is_signalled_only_when_its_peers_have_had_time_to_get_the_order(node, control):
    text = f"echo order >{control}; sleep 2; echo still training; exec sleep 600"
    assert node.run(peer(node, control, text))[:2] == (0, b"still training\n")
    assert (node.volume / "exit").read_text() == "143 stopped\n"


def test_a_crash_is_a_crash_although_a_rule_fires_just_after_it(node):
    # The daemon holds the wrapper, and plays the collector once the trainer is gone.
    late_rule = f"(while [ -e /proc/$$ ]; do sleep 0.05; done; : >{node.volume}/stop) & exit 3"
    assert node.run(node.admit(script(late_rule), STOP_RULE))[0] == 3
    assert (node.volume / "exit").read_text() == "3 crashed\n"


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
