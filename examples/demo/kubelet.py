"""Runs a mutated pod as two local processes, doing the little of a kubelet's work that they need."""

import json
import os
import re
import shlex
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Whatever an image would hold, `python3` and `trialhook`, comes from this virtualenv.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
# The package comes from this checkout, and busybox's `sh` is this machine's.
PACKAGES_IN_IMAGE, CHECKOUT = "/opt/trialhook/lib/python3*/site-packages", Path(__file__).parents[2]


def run(pod: Json, namespace: str, scratch: Path) -> tuple[int, Json]:
    """The trainer's exit code and the collector's termination message. The trainer prints to our own output."""
    [trainer], [sidecar] = pod["spec"]["containers"], pod["spec"]["initContainers"]
    volume, message = scratch / "volume", scratch / "termination-log"
    volume.mkdir(parents=True)
    mount = sidecar["volumeMounts"][0]["mountPath"]
    env = {"PATH": PATH, "PYTHONUTF8": "1", **_variables(trainer, pod, namespace)}

    def start(container: Json, *flags: str, stdout: int | None = None) -> subprocess.Popen[bytes]:
        words = [
            _expand(word, env).replace(mount, str(volume)).replace(PACKAGES_IN_IMAGE, shlex.quote(str(CHECKOUT)))
            for word in container["command"] + container.get("args", [])
            if word != "/bin/busybox"
        ]
        # A session of its own, as in a container: the wrapper may signal its whole process group.
        return subprocess.Popen(
            [*words, *flags], env=env, cwd=Path(__file__).parent, stdout=stdout, start_new_session=True
        )

    with start(sidecar, f"--dir={volume}", f"--result={message}", stdout=subprocess.PIPE) as collector:
        try:
            assert collector.stdout
            collector.stdout.readline()  # its first report: it is up, and would hear SIGTERM
            exit_code = start(trainer).wait()
        finally:
            collector.terminate()  # what a native sidecar gets once the other containers have ended
            collector.communicate()
    return exit_code, json.loads(message.read_text())


def _variables(container: Json, pod: Json, namespace: str) -> dict[str, str]:
    fields = {f"metadata.labels['{key}']": value for key, value in pod["metadata"]["labels"].items()}
    uid = str(uuid.uuid4())
    fields["metadata.namespace"] = namespace
    fields["metadata.uid"] = fields["metadata.labels['batch.kubernetes.io/controller-uid']"] = uid

    def value(entry: Json) -> str:
        return entry["value"] if "value" in entry else fields.get(entry["valueFrom"]["fieldRef"]["fieldPath"], "")

    return {entry["name"]: value(entry) for entry in container["env"]}


def _expand(word: str, env: dict[str, str]) -> str:
    """`$$` is `$`, and `$(NAME)` is that variable if there is one."""
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda found: "$" if found[0] == "$$" else env.get(found[1], found[0]), word)
