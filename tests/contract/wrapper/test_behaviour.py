import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.contract.wrapper.sandbox import children
from tests.contract.wrapper.trainers import SAVER, STOP_RULE, python, script, started
from tests.support import kubelet
from tests.support.objects import container, profile
from tests.support.waiting import until
from webhook.contract.collector import ATTEMPT_MARK, ATTEMPTS_FILE


@pytest.mark.parametrize(("text", "code"), [("exit 0", 0), ("exit 3", 3), ("exit 255", 255), ("kill -KILL $$", 137)])
def test_the_exit_code_is_the_trainers(node, text, code):
    assert node.run(node.admit(script(text))) == (code, b"", b"")
    assert (node.volume / "exit").read_text() == (f"{code} crashed\n" if code else "0 finished\n")


def test_output_goes_both_to_the_log_and_to_the_collector(node):
    code, output, _ = node.run(node.admit(script("seq 30000; echo problem >&2; printf 'no newline'")))
    assert code == 0
    assert output.endswith(b"30000\nproblem\nno newline")
    assert (node.volume / "output.log").read_bytes() == output


def test_stdin_reaches_the_trainer(node):
    assert node.run(node.admit(container(command=["cat"])), stdin=b"a\0b\n")[1] == b"a\0b\n"


def test_with_metrics_in_a_file_stdout_and_stderr_stay_apart(node):
    admitted = node.admit(script("echo out; echo err >&2"), profile(metrics={"path": "/results/metrics.log"}))
    assert node.run(admitted) == (0, b"out\n", b"err\n")


def test_the_environment_is_unchanged_whatever_the_path(node):
    env = {"PATH": "/nowhere", "code": "1", "dir": "a b", "log": "x\ny", "EMPTY": ""}
    admitted = node.admit(container(command=[shutil.which("env"), "-0"]))
    seen = dict(line.split("=", 1) for line in node.run(admitted, env=env)[1].decode().split("\0")[:-1])
    assert {name: seen[name] for name in seen.keys() - {"PWD", "SHLVL", "_"}} == kubelet.environment(admitted) | env


def test_the_trainer_inherits_the_umask_and_no_extra_file(node):
    probe = "import os; print(os.umask(0), sorted(os.listdir('/dev/fd')))"
    bare = subprocess.run([sys.executable, "-Sc", probe], capture_output=True, umask=0o027).stdout
    assert node.run(node.admit(python(probe)), umask=0o027)[1] == bare


@pytest.mark.parametrize("name", ["echo", "tee"])
def test_the_images_program_runs_and_not_the_shells_own_of_that_name(node, tmp_path, name):
    (tmp_path / name).write_text("#!/bin/sh\necho the image\n")
    (tmp_path / name).chmod(0o755)
    assert node.run(node.admit(container(command=[name])), env={"PATH": f"/nowhere:{tmp_path}"})[1] == b"the image\n"


def test_a_missing_program_exits_127_and_is_named(node):
    code, output, _ = node.run(node.admit(container(command=["no-such-trainer"])))
    assert code == 127
    assert b"no-such-trainer" in output


@pytest.mark.parametrize("name", ["TERM", "HUP", "INT", "QUIT", "USR1", "USR2"])
def test_signals_reach_the_trainer_and_its_last_words_are_kept(node, name):
    process = started(node, node.admit(python(SAVER)))
    process.send_signal(getattr(signal, f"SIG{name}"))
    assert (process.stdout.read(), process.wait()) == (f"saved after SIG{name}\n".encode(), 7)
    assert (node.volume / "output.log").read_text() == f"ready\nsaved after SIG{name}\n"


def test_where_the_image_has_gnu_env_the_trainer_does_not_start_with_int_and_quit_ignored(node):
    status = node.run(node.admit(container(command=["cat", "/proc/self/status"])))[1].decode()
    ignored = int(status.partition("SigIgn:")[2].split()[0], 16)
    assert [ignored >> (number - 1) & 1 for number in (signal.SIGINT, signal.SIGQUIT)] == [0, 0]


def test_the_exit_code_survives_a_signal_that_arrives_as_the_trainer_ends(node):
    admitted = node.admit(script("trap '' TERM; sleep 0.1; kill 0; exit 9"))
    assert [node.run(admitted)[0] for _ in range(4)] == [9] * 4


def test_an_unhandled_term_ends_the_trainer_with_143(node):
    process = started(node, node.admit(script("echo ready; exec sleep 60")))
    process.terminate()
    assert process.wait(30) == 143


def test_a_trainer_under_a_shell_hears_the_term_that_ended_the_shell(node):
    process = started(node, node.admit(python(SAVER, under_shell=True)))
    process.terminate()
    assert process.wait(30) == 143
    assert (node.volume / "output.log").read_text() == "ready\nsaved after SIGTERM\n"


def test_a_daemon_that_keeps_the_output_open_does_not_keep_the_pod(node):
    assert node.start(node.admit(script("sleep 100 & exit 4"))).wait(60) == 4


def test_a_restart_adds_to_the_log_of_an_attempt_that_was_killed(node):
    first = node.start(node.admit(script("printf loss=1; sleep 60")))
    until(lambda: (node.volume / "output.log").exists() and (node.volume / "output.log").read_text())
    os.killpg(first.pid, signal.SIGKILL)
    first.wait()
    assert node.run(node.admit(script("echo loss=2"))) == (0, b"loss=2\n", b"")
    assert (node.volume / "output.log").read_bytes() == b"loss=1\n" + ATTEMPT_MARK + b"\nloss=2\n"
    assert (node.volume / ATTEMPTS_FILE).read_text().count("\n") == 2


def test_a_full_volume_does_not_harm_the_trainer(node):
    for name in ("output.log", "exit"):
        (node.volume / name).symlink_to("/dev/full")
    code, output, _ = node.run(node.admit(script("seq 100000")))
    assert (code, len(output.split())) == (0, 100000)


def test_a_volume_that_takes_no_file_is_reported_and_the_trainer_runs(node):
    (node.volume / ".trialhook-pipe").mkdir()  # fails as a full volume does, and needs no root
    code, output, errors = node.run(node.admit(script("echo trained; exit 5")))
    assert (code, output) == (5, b"trained\n")
    assert b"metrics are lost" in errors
    assert (node.volume / "exit").read_text() == "5 crashed lost-output\n"


@pytest.mark.parametrize("under_shell", [False, True])
def test_our_collector_stops_a_trainer_which_saves_and_succeeds(node, under_shell):
    process = started(node, node.admit(python(SAVER, under_shell), STOP_RULE))
    (node.volume / "stop").touch()
    assert process.wait(30) == 0
    assert (node.volume / "output.log").read_text() == "ready\nsaved after SIGTERM\n"


def test_a_trainer_that_will_not_stop_is_killed_after_the_grace_period(node):
    stubborn = script("trap '' TERM; echo ready; exec sleep 100")
    process = started(node, node.admit(stubborn, STOP_RULE, terminationGracePeriodSeconds=0))
    (node.volume / "stop").touch()
    assert process.wait(60) == 0


@pytest.mark.parametrize("microseconds", range(0, 800, 100))
def test_a_term_close_behind_the_order_to_kill_does_not_spare_the_trainer(node, microseconds):
    """With no grace period the two signals race, too rarely to wait for, so this sends them itself."""
    process = started(node, node.admit(script("trap '' TERM; echo ready; exec sleep 100"), STOP_RULE))
    [keeper] = children(process.pid)
    until(lambda: len(children(keeper)) == 2, what="the keeper to watch for a stop")
    (node.volume / "stop").touch()
    os.kill(keeper, signal.SIGXCPU)
    time.sleep(microseconds / 1e6)
    with contextlib.suppress(ProcessLookupError):
        os.kill(keeper, signal.SIGTERM)
    assert process.wait(20) == 0
    assert (node.volume / "exit").read_text() == "137 stopped\n"
