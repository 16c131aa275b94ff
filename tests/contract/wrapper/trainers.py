"""Containers for the wrapper to run."""

import sys

from tests.support.objects import container, profile

STOP_RULE = profile(metrics={"stopWhen": [{"name": "loss", "comparison": "greater", "value": 1}]})
# Says when it is ready, and on a signal saves, slowly, and exits with 7.
SAVER = """
import os, signal, sys, time
def save(number, _):
    time.sleep(0.3); os.write(1, f"saved after {signal.Signals(number).name}\\n".encode()); sys.exit(7)
for name in "TERM HUP INT QUIT USR1 USR2".split():
    signal.signal(getattr(signal, "SIG" + name), save)
os.write(1, b"ready\\n")
for _ in range(600): time.sleep(0.1)
"""


def script(text, **fields):
    return container(command=["/bin/sh", "-c", text.replace("$", "$$")], **fields)


def python(text, under_shell=False):
    shell = ["/bin/sh", "-c", '"$$@"; echo never', "sh"] if under_shell else []
    return container(command=[*shell, sys.executable, "-Sc", text])


def started(place, admitted, **options):
    process = place.start(admitted, **options)
    assert process.stdout.readline() == b"ready\n"
    return process
