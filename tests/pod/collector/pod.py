"""The real `trialhook collect`, with the test in the parts of the wrapper and the kubelet."""

import json
import subprocess

from tests.support.cli import TRIALHOOK, environment
from tests.support.waiting import until


def rule(name, comparison, value, **rest):
    return "--stop-when=" + json.dumps({"name": name, "comparison": comparison, "value": value, **rest})


def strict_json(text):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


class Pod:
    def __init__(self, folder):
        self.folder = folder
        self.volume = folder / "volume"
        self.volume.mkdir(parents=True)
        self.message = folder / "termination-log"
        self.process = None

    def start(self, *flags, metrics="loss", env=None, prefix=()):
        command = [*prefix, TRIALHOOK, "collect", f"--metrics={metrics}", f"--dir={self.volume}", *flags]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*command, f"--result={self.message}"], stdout=log, stderr=log, env=environment(**(env or {}))
            )
        until(self.log, what="the collector's first line")

    def log(self):
        return (self.folder / "log").read_text()

    def print(self, data):
        with (self.volume / "output.log").open("ab") as log:
            log.write(data.encode() if isinstance(data, str) else data)

    def exit(self, code):
        (self.volume / "exit").write_text(f"{code}\n")

    def result(self):
        return strict_json(self.message.read_text())

    def wait(self, condition):
        """The result, once it meets a condition."""

        def met():
            assert self.process.poll() is None, self.log()
            try:
                result = self.result()
            except ValueError:  # unlike the kubelet, we may read in the middle of a write
                return None
            return condition(result) and result

        return until(met)

    def counted(self, count, name="loss"):
        return self.wait(lambda result: result["metrics"].get(name, {}).get("count", 0) >= count)["metrics"][name]

    def finish(self, code=0):
        """End the pod. With `code` None, the trainer was killed and the wrapper with it."""
        self.exit("running" if code is None else code)
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log()
        assert "Traceback" not in self.log()
        return self.result()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
