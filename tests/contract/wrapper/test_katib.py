"""The wrapper beside a stand-in for Katib's collectors, which has their faults."""

import json
import signal
import sys
from pathlib import Path

import pytest

from tests.contract.wrapper.shells import SHELLS
from tests.contract.wrapper.trainers import SAVER, python, script, started
from tests.support import katib
from tests.support.waiting import until

COLLECTOR = Path(__file__).parents[2] / "cluster/support/katib_collector.py"
RULE = ("-stop-rule", "accuracy;0.3;less;0")
EXACT = {"trialhook.dev/argv": "exact"}


def start_collector(sandbox, path, *flags):
    return sandbox.start_beside(sys.executable, "-S", COLLECTOR, "-m", "accuracy", "-s-db", "db", "-path", path, *flags)


def watching(sandbox, path, *flags):
    collector = start_collector(sandbox, path, *flags)
    assert collector.stdout.readline() == b"watching\n"
    return collector


def report(collector):
    output = collector.communicate(timeout=60)[0]
    assert collector.returncode == 0, output
    found = json.loads(output.splitlines()[-1])
    return found["stopped"], found["series"]["accuracy"]


def reading(collector, **path):
    return katib.trial(metricsCollector={"collector": {"kind": collector}, "source": {"fileSystemPath": path}})


def test_a_trainer_in_another_session_is_stopped_early_and_saves(node, sandbox):
    trainer = python(SAVER, under_shell=True)
    trainer["command"].insert(4, "setsid")
    process = started(sandbox, node.admit(trainer, as_katib=True, annotations=EXACT), pids="pod")
    collector = watching(sandbox, log := node.volume / "metrics.log", "-format", "TEXT", *RULE)
    with log.open("a") as file:
        file.write("accuracy=0.1\n")
    assert report(collector) == (True, [0.1])
    assert (process.wait(60), process.stdout.read()) == (0, b"saved after SIGTERM\n")


def test_a_rule_may_fire_on_the_last_line(node, sandbox):
    trainer = script("echo ready; read -r _; echo accuracy=0.1")
    process = started(sandbox, node.admit(trainer, as_katib=True), pids="pod")
    collector = watching(sandbox, node.volume / "metrics.log", "-format", "TEXT", *RULE)
    process.stdin.close()
    assert (report(collector), process.wait(60)) == ((True, [0.1]), 0)


def test_only_the_last_attempt_is_reported_even_to_a_late_collector(node, sandbox):
    crash = node.admit(script("echo accuracy=0.99; exit 3"), as_katib=True)
    assert sandbox.start(crash, pids="pod").wait(60) == 3
    assert [path.name for path in node.volume.iterdir()] == ["metrics.log"]  # no marker
    process = started(sandbox, node.admit(script("echo ready; echo accuracy=0.5"), as_katib=True), pids="pod")
    collector = start_collector(sandbox, node.volume / "metrics.log", "-format", "TEXT")
    assert (report(collector), process.wait(60)) == ((False, [0.5]), 0)


def test_a_collector_that_has_died_is_not_waited_for(node, sandbox):
    trial = reading("File", kind="File", path="/var/log/katib/fit.json", format="JSON")
    trainer = script(f"echo 'not JSON' >{node.volume}/fit.json; read -r _; exit 0")
    process = sandbox.start(node.admit(trainer, as_katib=trial), pids="pod")
    until(lambda: any(node.volume.iterdir()))
    collector = start_collector(sandbox, node.volume / "fit.json", "-format", "JSON", *RULE)
    assert b"failed to unmarshal" in collector.communicate(timeout=60)[0]
    process.stdin.close()
    assert process.wait(60) == 0


@pytest.mark.parametrize("node", SHELLS[:1], indirect=True)  # it takes 17 seconds
def test_a_trainer_that_ends_at_once_waits_for_tensorflow_to_be_imported(node, sandbox):
    trial = reading("TensorFlowEvent", kind="Directory", path="/var/log/katib")
    trainer = script(f"echo accuracy=0.5 >{node.volume}/events.out.tfevents.1")
    process = sandbox.start(node.admit(trainer, as_katib=trial), pids="pod")
    collector = start_collector(sandbox, node.volume)
    assert (report(collector), process.wait(60)) == ((False, [0.5]), 0)


def test_the_kubelets_term_ends_the_wait_for_a_collector(node, sandbox):
    process = started(sandbox, node.admit(script("trap '' TERM; echo ready"), as_katib=True), pids="pod")
    until(lambda: not (node.volume / ".trialhook-pipe").exists())
    sandbox.signal(process, signal.SIGTERM)
    assert process.wait(60) == 0
