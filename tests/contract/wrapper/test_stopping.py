"""Whatever stands between the wrapper and a stopped trainer, the trainer hears it once, and gets to save."""

import signal
import sys

import pytest

from tests.contract.wrapper.trainers import STOP_RULE, script, started
from tests.support.objects import profile

PATIENT = {"terminationGracePeriodSeconds": 600}
# Like a real trainer, it is ended by a second TERM, and fails if its data loader is ended under it.
TRAINER = """
import os, signal, subprocess, sys, time
def save(*_):
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    subprocess.run(["sleep", os.environ.get("SECONDS_TO_SAVE", "0.3")], check=True)
    assert loader.poll() is None
    os.write(1, b"saved\\n"); loader.kill(); sys.exit(7)
loader = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL)
signal.signal(signal.SIGTERM, save)
os.write(1, b"ready\\n")
while True: time.sleep(0.1)
"""
# As torchrun: each worker has a session of its own, and is told by the launcher.
LAUNCHER = """
import signal, subprocess, sys
signal.signal(signal.SIGTERM, lambda *_: worker.terminate())
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
unblock = lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
worker = subprocess.Popen(sys.argv[1:], start_new_session=True, preexec_fn=unblock)
unblock()
sys.exit(worker.wait() and 1)
"""
SLOW_FILTER = "import sys, time; print(input()); rest = sys.stdin.read(); time.sleep(0.3); sys.stdout.write(rest)"
SHAPES = {
    "setsid": "setsid train; echo never",
    "detached": "setsid -f train; exec sleep 600",
    "timeout": "timeout 600 train; echo never",
    "timeout-that-kills": "exec timeout -k 0.01 600 train",
    "timeout-in-the-foreground": "exec timeout --foreground 600 sh -c 'train; echo never'",
    "nohup": "nohup train & wait",
    "nested-shells": "sh -c 'bash -c \"setsid train; echo never\"; echo never'; echo never",
    "shell-with-a-trap": "sh -c 'trap exit TERM; train; echo never'; echo never",
    "shell-that-leaves": "trap 'exit 143' TERM; setsid train & wait",
    "launcher": "launch train; echo never",
    "tee": "train | tee /dev/null",
    "filters": "train 2>&1 | tee /dev/null | grep --line-buffered . | while read -r line; do echo $line; done",
    "fed-by-a-pipe": "yes 2>/dev/null | train | cat",
    "tee-under-timeout": "exec timeout 600 sh -c 'train | tee /dev/null'",
    "tee-by-substitution": "exec bash -c 'exec > >(tee /dev/null); train; echo never'",
}


@pytest.fixture
def shell_script(tmp_path):
    """Makes a container whose script can run `train` and `launch`."""
    for name, text in (("train", TRAINER), ("launch", LAUNCHER)):
        (tmp_path / name).write_text(f"#!{sys.executable} -S\n{text}")
        (tmp_path / name).chmod(0o755)
    return lambda text: script(f"PATH=/bin:/usr/bin:{tmp_path}; {text}")


@pytest.mark.parametrize("text", SHAPES.values(), ids=SHAPES)
def test_a_trainer_saves_after_the_kubelets_term(node, sandbox, shell_script, text):
    process = started(sandbox, node.admit(shell_script(text), **PATIENT))
    sandbox.signal(process, signal.SIGTERM)
    assert process.wait(60) == (7 if "-k" in text else 143)
    assert (node.volume / "output.log").read_text() == "ready\nsaved\n"


def test_a_trainer_that_a_rule_stops_may_take_its_time(node, sandbox, shell_script):
    trainer = shell_script("SECONDS_TO_SAVE=4 setsid train | tee /dev/null; echo never")
    process = started(sandbox, node.admit(trainer, STOP_RULE, **PATIENT))
    (node.volume / "stop").touch()
    assert process.wait(60) == 0
    assert (node.volume / "output.log").read_text() == "ready\nsaved\n"
    assert (node.volume / "exit").read_text() == "143 stopped\n"


def test_a_filter_finishes_although_the_metrics_come_from_a_file(node, sandbox, shell_script):
    trainer = shell_script(f"train | {sys.executable} -Suc '{SLOW_FILTER}'")
    process = started(sandbox, node.admit(trainer, profile(metrics={"path": "/results/metrics.log"})))
    sandbox.signal(process, signal.SIGTERM)
    assert (process.stdout.read(), process.wait()) == (b"saved\n", 143)


@pytest.mark.parametrize("pids", ["pod", "host"])
def test_no_process_of_another_container_is_signalled(node, sandbox, shell_script, pids):
    process = started(sandbox, node.admit(shell_script(SHAPES["detached"]), **PATIENT), pids=pids)
    # Its `cat` is an orphan, as the detached trainer is.
    neighbour = sandbox.start_beside("sh", "-c", "setsid -f sh -c 'trap exit TERM; echo; cat'; exec sleep 600")
    neighbour.stdout.readline()
    sandbox.signal(process, signal.SIGTERM)
    assert process.wait(60) == 143
    assert (node.volume / "output.log").read_text() == "ready\nsaved\n"
    neighbour.stdin.write(b"alive\n")
    neighbour.stdin.flush()
    assert (neighbour.stdout.readline(), neighbour.poll()) == (b"alive\n", None)


def test_what_kubectl_exec_started_is_neither_signalled_nor_awaited(node, sandbox):
    process = started(sandbox, node.admit(script("echo ready; exec sleep 600"), **PATIENT), pids="pod")
    visitor = sandbox.exec(process, "sh", "-c", "trap 'echo signalled' TERM; echo; read -r _; echo left")
    visitor.stdout.readline()
    sandbox.signal(process, signal.SIGTERM)
    assert process.wait(60) == 143
    assert visitor.communicate(b"\n")[0] == b"left\n"


@pytest.mark.parametrize("daemon", ["echo ready", "trap '' TERM; echo ready"])
def test_a_daemon_does_not_make_a_terminated_trainer_wait_out_its_grace_period(node, sandbox, daemon):
    trainer = script(f'setsid sh -c "{daemon}; exec sleep 600 >/dev/null 2>&1" & exec sleep 600')
    process = started(sandbox, node.admit(trainer, **PATIENT))
    sandbox.signal(process, signal.SIGTERM)
    assert process.wait(60) == 143


def test_what_goes_to_the_output_of_pid_1_is_collected(node, sandbox):
    paths = ["/proc/1/fd/1", "/proc/1/fd/2", "/dev/stdout", "/dev/stderr"]
    process = sandbox.start(node.admit(script("; ".join(f"echo {path} >{path}" for path in paths))))
    output = process.communicate(timeout=60)[0]
    assert output.decode().split() == paths
    assert (node.volume / "output.log").read_bytes() == output
