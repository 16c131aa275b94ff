"""How wrapper.sh reaches the trainer through the volume, and what happens when it is late or never comes."""

import signal

import pytest

from tests.contract.wrapper.sandbox import children
from tests.contract.wrapper.trainers import SAVER, python, script
from tests.support import previewing
from tests.support.cli import trialhook
from tests.support.objects import container, pod
from tests.support.waiting import until
from webhook.contract import wrapper

METRICS = {"trialhook.dev/metrics": "loss"}


def script_of(admitted):
    return wrapper.parse(admitted["command"]).script


def test_a_late_collector_loses_no_output_and_changes_no_signal(node):
    node.has_collector = False
    process = node.start(node.admit(python(SAVER)), env={"PATH": "/nowhere"})
    until(lambda: children(process.pid), what="the stub to sleep")
    node.copy_wrapper()
    assert process.stdout.readline() == b"ready\n"
    process.terminate()
    assert process.wait(30) == 7
    assert (node.volume / "output.log").read_text() == "ready\nsaved after SIGTERM\n"


def test_a_term_ends_the_wait_of_a_containers_first_process(node, sandbox):
    node.has_collector = False
    process = sandbox.start(node.admit(script("echo trained")))

    def is_waiting():
        try:
            return children(sandbox.first_pid(process))
        except ValueError:  # the container has not started yet
            return False

    until(is_waiting)
    sandbox.signal(process, signal.SIGTERM)
    assert (process.wait(20), process.stdout.read()) == (143, b"")


def test_the_trainer_runs_bare_if_the_script_never_comes(node):
    node.has_collector = False
    admitted = node.admit(script('read -r line; printf "[%s]" "$line" "$@"; exit 5', args=["sh", "--", "a b"]))
    admitted["command"][2] = admitted["command"][2].replace("_th_seconds=30", "_th_seconds=1")
    code, output, errors = node.run(admitted, stdin=b"typed\n")
    assert (code, output) == (5, b"[typed][--][a b]")
    assert b"the collector did not start" in errors


def test_any_user_can_read_the_script(node):
    node.copy_wrapper()
    assert (node.volume / "wrapper.sh").stat().st_mode & 0o444 == 0o444


def test_a_collector_that_restarts_on_a_full_volume_starts_and_leaves_the_script_whole(node):
    node.copy_wrapper()
    whole = (node.volume / "wrapper.sh").read_bytes()
    (node.volume / "wrapper.sh.new").symlink_to(node.volume / "nowhere/file")  # fails the copy, and needs no root
    assert node.copy_wrapper() == 0
    assert (node.volume / "wrapper.sh").read_bytes() == whole


def test_only_katibs_pods_get_its_handshake(node):
    assert "early-stopped" in script_of(node.admit(container(), as_katib=True))
    assert "early-stopped" not in wrapper.SCRIPT


def test_words_that_must_be_joined_get_the_whole_script(node):
    joined = node.admit(container(command=["cd", "/", "&&", "pwd"]), annotations={"trialhook.dev/argv": "katib"})
    assert script_of(joined) == wrapper.SCRIPT


@pytest.mark.parametrize("text", [wrapper.STUB, wrapper.SCRIPT, wrapper.KATIB_SCRIPT], ids=["stub", "whole", "katib"])
def test_each_script_is_recognised_inside_another_injectors_script(text):
    assert wrapper.is_among(["sh", "-c", f"load-secrets && /bin/sh -c '{text}' trialhook dir=/d -- fit"])


def test_a_command_holds_one_line_before_the_users_words():
    assert "\n" not in script_of(previewing.once(pod(container(), annotations=METRICS)).container)
    assert len(trialhook("preview", "examples/job.yaml").stdout.splitlines()) <= 150
