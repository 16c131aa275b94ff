"""The wrapper's place in a container's command: SHELL -c SCRIPT trialhook SETTING... -- PROGRAM ARGUMENT...

The top of wrapper.sh says what each setting means.
"""

from pathlib import Path
from typing import NamedTuple

_NAME = "trialhook"  # the wrapper's $0
_END_OF_SETTINGS = "--"
_LONGEST_WRAPPER = 24  # words
_MARK = "_th_dir"  # in the script of each release
KATIB_WORDS = "echo completed > "  # Katib's collector looks for the process that has these in its command line

_LINES = (line.strip() for line in (Path(__file__).parents[1] / "pod/wrapper.sh").read_text().splitlines())
SCRIPT = "\n".join(line for line in _LINES if line and not line.startswith("#")).replace("$", "$$")


class Wrapped(NamedTuple):
    shell: list[str]
    script: str
    settings: list[str]
    command: list[str]

    def to_words(self) -> list[str]:
        return [*self.shell, "-c", self.script, _NAME, *self.settings, _END_OF_SETTINGS, *self.command]

    def setting(self, name: str) -> str | None:
        return next((word.partition("=")[2] for word in self.settings if word.partition("=")[0] == name), None)


def parse(words: list[str]) -> Wrapped | None:
    """The parts of a command that starts with our wrapper, of any version."""
    found = _find(words[:_LONGEST_WRAPPER])
    return found[1]._replace(command=words[found[2] :]) if found and found[0] == 0 else None


def without(words: list[str]) -> list[str]:
    """`words` less our wrapper, wherever it stands: another injector may have put its own program in front."""
    return words[: found[0]] + words[found[2] :] if (found := _find(words)) else words


def is_among(words: list[str]) -> bool:
    """Whether our wrapper is anywhere in `words`, even joined with others into a shell's script."""
    return _find(words) is not None or any(_MARK in word for word in words)


def wrapper_length(words: list[str]) -> int:
    """How many of the first words are our wrapper; 0 if the command is bare."""
    return len(words) - len(wrapped.command) if (wrapped := parse(words)) else 0


def _find(words: list[str]) -> tuple[int, Wrapped, int] | None:
    """Where the first wrapper starts, its parts, and where it ends."""
    for name in (index for index, word in enumerate(words) if word == _NAME) if _NAME in words else ():
        rest = words[name + 1 : name + _LONGEST_WRAPPER]
        if name >= 3 and words[name - 2] == "-c" and _END_OF_SETTINGS in rest and rest[0].startswith("dir="):
            start = name - 4 if name > 3 and words[name - 3] == "sh" and "busybox" in words[name - 4] else name - 3
            settings = rest[: rest.index(_END_OF_SETTINGS)]
            return start, Wrapped(words[start : name - 2], words[name - 1], settings, []), name + len(settings) + 2
    return None
