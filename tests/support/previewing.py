"""`trialhook preview`, run in this process: there are too many rules to start a Python for each."""

import json
from dataclasses import dataclass

from click.testing import CliRunner

from tests.support.objects import manifest, pod_of
from webhook.cli.preview import command
from webhook.errors import Denial


@dataclass
class Previewed:
    items: list
    stderr: str

    @property
    def object(self):
        return self.items[0]

    @property
    def pod(self):
        return pod_of(self.object)

    @property
    def spec(self):
        return self.pod["spec"]

    @property
    def container(self):
        return self.spec["containers"][0]

    @property
    def env(self):
        """The first container's variables: each one's value, or else its source."""
        return {entry["name"]: entry.get("value", entry.get("valueFrom")) for entry in self.container["env"]}

    @property
    def warnings(self):
        return [line for line in self.stderr.splitlines() if line.startswith("warning")]


def once(*objects, flags=(), env=None):
    """Raises the Denial or BadInput that the command would print."""
    text = json.dumps(manifest("v1", "List", "", items=objects))
    result = CliRunner().invoke(
        command, ["-", "-o", "json", "--image=trialhook:test", *flags], input=text, env=env, catch_exceptions=False
    )
    if result.exit_code:
        raise Denial("previewed", result.stderr.strip())
    return Previewed(json.loads(result.stdout)["items"], result.stderr)


def preview(*objects, flags=(), env=None):
    """The workload comes first. Every use also checks that twice is once."""
    first = once(*objects, flags=flags, env=env)
    assert once(*first.items, flags=flags, env=env).items == first.items
    return first


def namespace(name, level):
    return manifest("v1", "Namespace", name, {"labels": {"pod-security.kubernetes.io/enforce": level}})


def denial(*objects, env=None):
    text = json.dumps(manifest("v1", "List", "", items=objects))
    result = CliRunner().invoke(command, ["-"], input=text, env=env, catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (1, "")
    return result.stderr
