"""The wrapper's scripts, and its place in a command: SHELL -c SCRIPT trialhook SETTING... -- PROGRAM ARGUMENT...

The scripts are in this room because two others ship them: admission writes them into a command, and the collector's
container copies wrapper.sh to the trainer. `_th_read_settings` in wrapper.sh says what each setting means.
"""

from pathlib import Path
from typing import NamedTuple

from webhook.contract.collector import COMMAND, DIRECTORY

_NAME = "trialhook"  # the wrapper's $0
_END_OF_SETTINGS = "--"
_LONGEST_WRAPPER = 24  # words
_MARK = "_th_dir"  # in the script of each release, and in the stub
KATIB_WORDS = "echo completed > "  # Katib's collector looks for the process that has these in its command line
THREADS = "threads"  # the setting that says how many threads the trainer should use
RETRY = "retry"  # the setting with which an interrupted trainer fails its container

# wrapper.sh has these two lists as well. MKL, OpenBLAS and NumExpr follow OMP_NUM_THREADS; their own variables would
# outrank it, also where the trainer sets it itself.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")
# These start several workers, which must not each have all of the threads.
LAUNCHERS = (
    *("torchrun", "torch.distributed.", "accelerate launch", "deepspeed", "tune run"),
    *("mpirun", "mpiexec", "horovodrun", "ray start"),
)


def _code_of(file: str) -> str:
    """A script without its comment lines and indentation."""
    lines = (line.strip() for line in Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("#"))


def _for_kubelet(*lines: str) -> str:
    """The lines as one word of a command, with each $ doubled so that the kubelet expands nothing."""
    return "\n".join(lines).replace("$", "$$")


# What stands for SCRIPT: in a pod with our collector, in one with no collector, and in one with Katib's.
STUB = _for_kubelet(_code_of("stub.sh").replace("; do\n", "; do ").replace("\n", "; "))
SCRIPT = _for_kubelet(_code_of("wrapper.sh"), '_th_main "$@"')
KATIB_SCRIPT = _for_kubelet(_code_of("wrapper.sh"), _code_of("katib.sh"), '_th_main "$@"')
_SEED = _for_kubelet(_code_of("seed.sh"))

# The collector's command copies wrapper.sh to the volume before Python starts, which can take long on a busy node.
# The trainer waits for that copy, so inherited.sh sees metrics.path as it was before the trainer.
# The rename means that the stub never reads half a file, even if the volume is full or the collector restarts.
_IN_IMAGE = "/opt/trialhook/lib/python3*/site-packages/webhook/contract/wrapper"
_ON_VOLUME = f"{DIRECTORY}/wrapper.sh"
_PREPARE = (
    f"umask 022; (cd {DIRECTORY} && . {_IN_IMAGE}/inherited.sh);"
    f' cp {_IN_IMAGE}/wrapper.sh {_ON_VOLUME}.new && mv {_ON_VOLUME}.new {_ON_VOLUME}; exec "$0" "$@"'
)
COLLECTOR_COMMAND = ("/bin/busybox", "sh", "-c", _for_kubelet(_PREPARE), *COMMAND)


def copier_command(directory: str, *, with_script: bool) -> list[str]:
    """The command of the init container that copies busybox to `directory`, and wrapper.sh if no collector does."""
    if with_script:
        return ["/bin/busybox", "sh", "-c", f"umask 022; cp /bin/busybox {_IN_IMAGE}/wrapper.sh {directory}"]
    return ["/bin/busybox", "cp", "/bin/busybox", f"{directory}/busybox"]


def seeder_command(directory: str, volume: str, busybox: str | None) -> list[str]:
    """The command that copies the image's `directory` to `volume`, with the image's own tools or with `busybox`."""
    if busybox:
        return [busybox, "sh", "-c", _SEED, "seed", directory, volume, busybox]
    return ["/bin/sh", "-c", _SEED, "seed", directory, volume]


class Wrapped(NamedTuple):
    """The parts of a wrapped command."""

    shell: list[str]
    script: str
    settings: list[str]
    command: list[str]

    def to_words(self) -> list[str]:
        return [*self.shell, "-c", self.script, _NAME, *self.settings, _END_OF_SETTINGS, *self.command]

    def setting(self, name: str) -> str | None:
        return next((word.partition("=")[2] for word in self.settings if word.partition("=")[0] == name), None)


class _Found(NamedTuple):
    start: int
    end: int  # the index of the first word after the wrapper
    parts: Wrapped


def parse(words: list[str]) -> Wrapped | None:
    """The parts of a command that starts with our wrapper, of any release; None for any other command."""
    found = _find(words[:_LONGEST_WRAPPER])
    return found.parts._replace(command=words[found.end :]) if found and found.start == 0 else None


def retries(words: list[str]) -> bool:
    """Whether `words` hold our wrapper, and that fails the container of an interrupted trainer."""
    return (found := _find(words)) is not None and RETRY in found.parts.settings


def without(words: list[str]) -> list[str]:
    """`words` less our wrapper, wherever it stands: another injector may have put its own program in front."""
    return words[: found.start] + words[found.end :] if (found := _find(words)) else words


def is_among(words: list[str]) -> bool:
    """Whether our wrapper is anywhere in `words`, even joined with others into a shell's script."""
    return _find(words) is not None or any(_MARK in word for word in words)


def wrapper_length(words: list[str]) -> int:
    """How many of the first words are our wrapper; 0 if the command is bare."""
    return len(words) - len(wrapped.command) if (wrapped := parse(words)) else 0


def _find(words: list[str]) -> _Found | None:
    """The first wrapper in `words`, with its `command` left empty."""
    for name_at in (index for index, word in enumerate(words) if word == _NAME):
        flag_at, rest = name_at - 2, words[name_at + 1 : name_at + _LONGEST_WRAPPER]
        if flag_at >= 1 and words[flag_at] == "-c" and _END_OF_SETTINGS in rest and rest[0].startswith("dir="):
            is_busybox = flag_at >= 2 and words[flag_at - 1] == "sh" and "busybox" in words[flag_at - 2]
            start = flag_at - (2 if is_busybox else 1)
            settings = rest[: rest.index(_END_OF_SETTINGS)]
            parts = Wrapped(words[start:flag_at], words[flag_at + 1], settings, [])
            return _Found(start, name_at + len(settings) + 2, parts)
    return None
