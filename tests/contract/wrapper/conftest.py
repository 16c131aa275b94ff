"""Runs what `preview` makes of a container on this machine's real shells, with a folder for its volumes."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.contract.wrapper.sandbox import Sandbox
from tests.contract.wrapper.shells import SHELLS
from tests.support import katib, kubelet, previewing
from tests.support.objects import owned_by, pod
from webhook.contract import wrapper

# A runtime starts a container with no signal ignored, which is not how `nohup` or `&` starts these tests.
DEFAULT_SIGNALS = (shutil.which("env"), "--default-signal")
PACKAGES = Path(wrapper.__file__).parents[3]


@dataclass
class Node:
    shell_name: str
    shell: Path  # named sh, as in an image
    volume: Path
    started: list
    has_collector: bool = True

    def admit(self, container, *others, as_katib=False, annotations=None, flags=(), **spec):
        """The primary container, once admitted. `as_katib` is True, or the Trial."""
        annotations = {"trialhook.dev/metrics": "loss"} | (annotations or {})
        if as_katib:
            trial = katib.trial() if as_katib is True else as_katib
            others = (*others, trial, katib.suggestion(), katib.config())
            spec["metadata"] = owned_by(trial)
        return previewing.once(pod(container, annotations=annotations, **spec), *others, flags=flags).container

    def argv(self, container):
        words = kubelet.argv(container)
        end = words.index("--")
        for mounted in ("/var/log/trialhook", "/var/log/katib"):
            words[:end] = [word.replace(mounted, str(self.volume)) for word in words[:end]]
        assert words[0] == "/bin/sh"
        return [str(self.shell), *words[1:]]

    def copy_wrapper(self):
        """Runs the collector's command up to where Python would start, and returns its exit code."""
        _, _, _, copy, *_ = kubelet.argv({"command": wrapper.COLLECTOR_COMMAND})
        copy = re.sub(r"/opt/\S+/site-packages", str(PACKAGES), copy).replace("/var/log/trialhook", str(self.volume))
        return subprocess.run([self.shell, "-c", copy, "true"], umask=0o077).returncode

    def start(self, container, env=None, prefix=(), **options):
        if self.has_collector and wrapper.STUB in container["command"] and not (self.volume / "wrapper.sh").exists():
            self.copy_wrapper()
        env = {"PATH": os.environ["PATH"]} | kubelet.environment(container) | (env or {})
        options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        command = [*DEFAULT_SIGNALS, *prefix, *self.argv(container)]
        process = subprocess.Popen(command, env=env, start_new_session=True, **options)
        self.started.append(process)
        return process

    def run(self, container, stdin=b"", **options):
        """(exit code, stdout, stderr)"""
        process = self.start(container, **options)
        stdout, stderr = process.communicate(stdin, timeout=60)
        return process.returncode, stdout, stderr


@pytest.fixture(params=SHELLS)
def node(request, tmp_path):
    assert shutil.which(request.param), f"{request.param} is not installed"
    (tmp_path / "sh").symlink_to(shutil.which(request.param))
    (tmp_path / "volume").mkdir()
    node = Node(request.param, tmp_path / "sh", tmp_path / "volume", [])
    yield node
    for process in node.started:  # as the runtime ends all of a container
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass


@pytest.fixture
def sandbox(node):
    with contextlib.closing(Sandbox(node)) as sandbox:
        yield sandbox
