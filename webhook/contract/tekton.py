"""A Tekton step. Its container runs Tekton's entrypoint, which runs the step's own command in a new process group:

    /tekton/bin/entrypoint -wait_file FILE -post_file FILE ... -entrypoint PROGRAM -- ARGUMENT...

For a `script:`, PROGRAM is a file that an init container writes.
"""

import base64
import binascii
import re

from webhook.contract import parameters
from webhook.contract.wrapper import wrapper_length
from webhook.kube import Json
from webhook.kube.workloads import named

_SCRIPTS = "/tekton/scripts/"
_SCRIPT_WRITER = "place-scripts"
_SCRIPT_TEXT = re.compile(r"<< '_EOF_'\n([A-Za-z0-9+/=]*+)\n_EOF_")
_PREAMBLE = re.compile(r"(?>(?:[ \t]*+(?:#.*+|set [-+][-+a-z ]*+)?\n)*)")
# `exec` with a program, and not only with a redirection; or a trap for TERM.
_OUTLIVES_TERM = re.compile(
    r"(?:^|[;&|]|\b(?:then|else|do)\b)[ \t]*+(?>(?:\w++=\S*+ ++){0,20})exec[ \t]++(?!\d*[<>&])"
    r"|(?:^|[;&|])[ \t]*+trap\s[^\n]{1,500}?\b(?:(?:SIG)?TERM|15)\b",
    re.MULTILINE,
)


def is_step(container: Json) -> bool:
    return _split(container) is not None


def as_written(spec: Json, container: Json) -> Json:
    """The container with the step's own command in place of Tekton's. Any other container is returned as it is."""
    if (parts := _split(container)) is None:
        return container
    program, arguments = parts
    if program and program[0].startswith(_SCRIPTS):
        program = _script_command(_script_text(spec, program[0]))
    return container | {"command": [*program, *arguments], "args": []}


def shell_dies_on_term(spec: Json, container: Json) -> bool:
    """Whether a step runs under a shell that TERM kills, which fails the step however its trainer ends."""
    if not is_step(container):
        return False
    words = as_written(spec, container)["command"]
    if (flag := parameters.script_flag(words)) is None:
        return False
    script = words[flag + 1]
    bash_execs_it = words[0].endswith("bash") and parameters.plain_command(script.strip(), {})
    return not bash_execs_it and not _OUTLIVES_TERM.search(script)


def _split(container: Json) -> tuple[list[str], list[str]] | None:
    """A step's program, which is missing if it is the image's, and its arguments. None if the container is no step."""
    if "-post_file" not in container.get("args", ()):
        return None
    words = container["args"][wrapper_length(container["args"]) :]
    if "--" not in words:
        return None
    flags, arguments = words[: words.index("--")], words[words.index("--") + 1 :]
    return flags[flags.index("-entrypoint") + 1 :][:1] if "-entrypoint" in flags else [], arguments


def _script_text(spec: Json, file: str) -> str:
    """What the init container writes to `file`; empty if that cannot be told."""
    writer = named(spec.get("initContainers"), _SCRIPT_WRITER) or {}
    found = _SCRIPT_TEXT.search("\n".join(writer.get("args", ())).partition(f'"{file}"')[2])
    try:
        return base64.b64decode(found[1]).decode(errors="replace") if found else ""
    except binascii.Error:
        return ""


def _script_command(text: str) -> list[str]:
    """A command that stands for a script, such as `sh -c TEXT`. Tekton starts each script with a #! line."""
    words = text.partition("\n")[0].removeprefix("#!").split()
    programs = (word.rpartition("/")[2] for word in words if not word.startswith("-"))
    if not (interpreter := next((each for each in programs if each not in ("env", "busybox")), None)):
        return []
    return (
        ["sh", "-c", _PREAMBLE.sub("", text, count=1)]
        if interpreter in parameters.SHELLS
        else [interpreter, "-c", text]
    )
