"""Runs the installed `trialhook` command as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
TRIALHOOK = str(Path(sys.executable).parent / "trialhook")


def environment(**extra):
    """This process's environment, less whatever would configure trialhook behind a test's back."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TRIALHOOK_")}
    return kept | {"DOCKER_CONFIG": os.devnull} | {name: str(value) for name, value in extra.items()}


def trialhook(*args, stdin="", env=None, timeout=100):
    command = [TRIALHOOK, *map(str, args)]
    result = subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=environment(**(env or {})), timeout=timeout
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def preview(*objects, flags=(), env=None):
    """`trialhook preview -o json` of some objects; on success, `.items` holds what it printed."""
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    result = trialhook("preview", "-", "-o", "json", *flags, stdin=text, env=env)
    if result.returncode == 0:
        result.items = json.loads(result.stdout)["items"]
    return result
