"""`argv: katib`. Katib joins a command's words with spaces and has a shell read them; experiments rely on that."""

import re
import shlex

from msgspec import Struct

from webhook.contract.parameters import SHELLS
from webhook.kube import Json
from webhook.kube.expansion import expand

_LONGEST_SCRIPT = 128 * 1024  # Linux passes no longer word to a shell
_OPTIONS_WITH_VALUE = re.compile(r"[-+][^-oO]*[oO].*|--(rcfile|init-file)")
_USES_PARAMETERS = re.compile(r"\$\{?[!#]?[0-9@*]|\$\{?#(?![A-Za-z_])|\bfor\s++\w++[\s;]++do\b|\bgetopts\b")
_PLAIN_WORD = re.compile(r"(?![#~])[^\s|&;<>()$`\\\"'*?\[]+")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_OPERATOR = re.compile(r"[|&;()\n]")
_ASSIGNMENT = re.compile(r"\w+=")
_ONLY_IN_A_SHELL = frozenset(
    "! . : alias case cd command eval exec exit export for if read readonly set source time trap ulimit umask unset"  # noqa: SIM905
    " until wait while {".split()
)


class Argv(Struct, frozen=True):
    command: list[str]  # the container's `args` follow, as written
    join_after: int | None = None  # the wrapper keeps this many words and joins the rest into one
    caveat: str | None = None
    is_from_image: bool = False  # the command holds the image's ENTRYPOINT or CMD


def as_katib_reads(from_image: list[str], container: Json, shell: list[str]) -> Argv:
    """Returns the command that runs the container as Katib would. `from_image` goes first, and is taken literally."""
    command = container.get("command") or []
    own = command + container.get("args", [])
    words = from_image + own
    exact = Argv(from_image + command)
    if not own or sum(map(len, words)) > _LONGEST_SCRIPT:
        return exact
    if (script := _script_position(words)) is not None:
        if script == len(words) - 1 or _uses_parameters(words[script]) or len(from_image) > script + 1:
            return exact
        return Argv(exact.command, script, "the words after the script are appended to it")
    if not _needs_shell(words[0]) and _read_the_same(own, container):
        return exact
    # Without `exec`, some shells stay in front of the trainer and swallow its signals.
    is_simple = not _needs_shell(words[0]) and not _OPERATOR.search(
        _QUOTED.sub("", expand(" ".join(own), lambda _: "x"))
    )
    joined = [*shell, "-c", *(["exec"] if is_simple else []), *map(shlex.quote, from_image), *command]
    return Argv(joined, len(shell) + 1, "the command's words are joined with spaces and read by a shell")


def _script_position(words: list[str]) -> int | None:
    """Where the script is, if this is a shell that is given one."""
    position = 1 if _program(words[0]) in ("env", "busybox") else 0
    while 0 < position < len(words) and (words[position].startswith("-") or "=" in words[position]):
        position += 1
    if position == len(words) or _program(words[position]) not in SHELLS:
        return None
    takes_script = False
    position += 1
    while position < len(words) and words[position].startswith(("-", "+")):
        option = words[position]
        takes_script |= not option.startswith(("--", "+")) and "c" in option
        position += 2 if _OPTIONS_WITH_VALUE.fullmatch(option) else 1
        if option in ("-", "--"):
            break
    return position if takes_script and position < len(words) else None


def _uses_parameters(script: str) -> bool:
    """Whether a script reads its positional parameters. A $1 in single quotes, such as awk's, does not count."""
    unquoted = _QUOTED.sub(lambda quoted: quoted[0] if quoted[0].startswith('"') else "", script)
    return _USES_PARAMETERS.search(unquoted) is not None


def _program(word: str) -> str:
    return word.rpartition("/")[2]


def _needs_shell(first_word: str) -> bool:
    first = next(iter(first_word.split()), "")
    return first in _ONLY_IN_A_SHELL or _ASSIGNMENT.match(first) is not None


def _read_the_same(words: list[str], container: Json) -> bool:
    if "$" in "".join(words):
        values = {entry["name"]: _likely_value(entry) for entry in container.get("env", ())}
        words = [expand(word, values.get) for word in words]
    return all(map(_PLAIN_WORD.fullmatch, words))


def _likely_value(entry: Json) -> str | None:
    """What the kubelet makes of $(NAME), as far as it matters here; None if there is no telling."""
    field = entry.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
    if field and not field.startswith("metadata.annotations"):
        return "name"
    value = entry.get("value")
    return value and (value[:1] if _PLAIN_WORD.fullmatch("x" + value) else " ")
