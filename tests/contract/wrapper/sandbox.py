"""A pod made of Linux namespaces, which needs no root. What runs in it can signal nothing outside."""

import os
import subprocess
from pathlib import Path

PIPES = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
# How a runtime starts a container's first process, by whose process namespace it is in.
RUNTIMES = {
    "own": ["unshare", "--pid", "--fork", "--mount-proc", "setsid"],
    "pod": ["unshare", "--mount", "setsid"],
    "host": ["/bin/sh", "-c", '"$@"; exit', "shim", "unshare", "--mount", "setsid"],
}


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Sandbox:
    def __init__(self, node):
        self._node = node
        namespaces = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
        self._pause = subprocess.Popen([*namespaces, "/bin/sh", "-c", "echo; read -r _"], **PIPES)
        assert self._pause.stdout.readline(), "these tests need unprivileged user namespaces"
        [pause] = children(self._pause.pid)
        self._enter = ["nsenter", f"--target={pause}", "--user", "--pid", "--mount", "--preserve-credentials"]

    def start(self, container, pids="own"):
        """Start an admitted container."""
        return self._node.start(container, prefix=self._enter + RUNTIMES[pids])

    def start_beside(self, *command):
        """Start another container that shares the pod's processes."""
        return self._start(*RUNTIMES["pod"], *command)

    def exec(self, process, *command):
        """As `kubectl exec` does, in a container that shares the pod's processes."""
        return self._start(f"--target={self.first_pid(process)}", "setsid", *command)

    def first_pid(self, process):
        """Of a container's first process, as this machine numbers it."""
        pid = process.pid
        while not Path(f"/proc/{pid}/cmdline").read_bytes().startswith(bytes(self._node.shell)):
            [pid] = children(pid)
        return pid

    def signal(self, process, number):
        """As the kubelet does."""
        os.kill(self.first_pid(process), number)

    def close(self):
        self._pause.communicate()

    def _start(self, *words):
        process = subprocess.Popen([*self._enter, *words], start_new_session=True, **PIPES)
        self._node.started.append(process)
        return process
