"""The wrapper's scripts, and its place in a command: SHELL -c SCRIPT trialhook SETTING... -- PROGRAM ARGUMENT...

The scripts are in this room because two others ship them: admission writes them into a command, and the collector's
container copies them to the trainer. `_th_read_settings` in wrapper.sh says what each setting means.
"""

from pathlib import Path

from msgspec import Struct

from webhook.contract.collector import COMMAND, DIRECTORY

_NAME = "trialhook"  # the wrapper's $0
_END_OF_SETTINGS = "--"
_FIXED_WORDS = 4  # -c, the script, $0 and the end of the settings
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
SCRIPT = _for_kubelet(_code_of("wrapper.sh"), _code_of("collector.sh"), '_th_main "$@"')
KATIB_SCRIPT = _for_kubelet(_code_of("wrapper.sh"), _code_of("katib.sh"), '_th_main "$@"')
_SEED = _for_kubelet(_code_of("seed.sh"))

# The collector's command copies the script to the volume before Python starts, which can take long on a busy node.
# The trainer waits for that copy, so inherited.sh sees metrics.path as it was before the trainer.
# The rename means that the stub never reads half a file, even if the volume is full or the collector restarts.
_IN_IMAGE = "/opt/trialhook/lib/python3*/site-packages/webhook/contract/wrapper"
_PRINT_SCRIPT = f"(cd {_IN_IMAGE} && cat wrapper.sh collector.sh)"
_ON_VOLUME = f"{DIRECTORY}/wrapper.sh"
_PREPARE = (
    f"umask 022; (cd {DIRECTORY} && . {_IN_IMAGE}/inherited.sh);"
    f' {_PRINT_SCRIPT} >{_ON_VOLUME}.new && mv {_ON_VOLUME}.new {_ON_VOLUME}; exec "$0" "$@"'
)
COLLECTOR_COMMAND = ("/bin/busybox", "sh", "-c", _for_kubelet(_PREPARE), *COMMAND)


def copier_command(directory: str, *, with_script: bool) -> list[str]:
    """The command of the init container that copies busybox to `directory`, and the script if no collector does."""
    if with_script:
        copy = f"umask 022; cp /bin/busybox {directory} && {_PRINT_SCRIPT} >{directory}/wrapper.sh"
        return ["/bin/busybox", "sh", "-c", copy]
    return ["/bin/busybox", "cp", "/bin/busybox", f"{directory}/busybox"]


def seeder_command(directory: str, volume: str, busybox: str | None) -> list[str]:
    """The command that copies the image's `directory` to `volume`, with the image's own tools or with `busybox`."""
    if busybox:
        return [busybox, "sh", "-c", _SEED, "seed", directory, volume, busybox]
    return ["/bin/sh", "-c", _SEED, "seed", directory, volume]


class Wrapped(Struct, frozen=True):
    """The parts of a wrapped command."""

    shell: list[str]
    script: str
    settings: list[str]
    command: list[str]

    def to_words(self) -> list[str]:
        return [*self.shell, "-c", self.script, _NAME, *self.settings, _END_OF_SETTINGS, *self.command]

    def setting(self, name: str) -> str | None:
        return next((word.partition("=")[2] for word in self.settings if word.partition("=")[0] == name), None)


def parse(words: list[str], start: int = 0) -> Wrapped | None:
    """The parts of a command that has our wrapper, of any release, at `start`; None for any other command."""
    is_busybox = words[start + 1 : start + 2] == ["sh"] and "busybox" in words[start]
    shell = words[start : start + (2 if is_busybox else 1)]
    match words[start + len(shell) : start + _LONGEST_WRAPPER]:
        case ["-c", script, name, *rest] if name == _NAME and _END_OF_SETTINGS in rest and rest[0].startswith("dir="):
            settings = rest[: rest.index(_END_OF_SETTINGS)]
            return Wrapped(shell, script, settings, words[start + len(shell) + len(settings) + _FIXED_WORDS :])
    return None


def retries(words: list[str]) -> bool:
    """Whether `words` hold our wrapper, and that fails the container of an interrupted trainer."""
    _, wrapped = _find(words)
    return wrapped is not None and RETRY in wrapped.settings


def without(words: list[str]) -> list[str]:
    """`words` less our wrapper, wherever it stands: another injector may have put its own program in front."""
    in_front, wrapped = _find(words)
    return in_front + wrapped.command if wrapped else words


def is_among(words: list[str]) -> bool:
    """Whether our wrapper is anywhere in `words`, even joined with others into a shell's script."""
    _, wrapped = _find(words)
    return wrapped is not None or _MARK in " ".join(words)


def wrapper_length(words: list[str]) -> int:
    """How many of the first words are our wrapper; 0 if the command is bare."""
    return len(words) - len(wrapped.command) if (wrapped := parse(words)) else 0


def _find(words: list[str]) -> tuple[list[str], Wrapped | None]:
    """The words in front of the first wrapper, and that wrapper, if there is one."""
    if _NAME in words:
        for start in range(len(words)):
            if wrapped := parse(words, start):
                return words[:start], wrapped
    return words, None
