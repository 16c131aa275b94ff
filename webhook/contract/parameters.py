"""A trial's parameters: its trainer's arguments and literal variables, bounded in size and with secrets masked."""

import hashlib
import itertools
import re
import shlex
import string
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from webhook.contract.masking import is_secret, masked_text, masked_value, masked_words
from webhook.contract.wrapper import wrapper_length
from webhook.errors import shortened
from webhook.kube import Json
from webhook.kube.expansion import expand

SCRIPT = "#script"

_MOST_READ = 64 * 1024  # characters, of the variables and again of the command line
_MOST_VARIABLES_READ = 500
_MOST_KEPT = 8 * 1024
_MOST_PARAMETERS = 100
_LONGEST_VALUE = 256
_LONGEST_WORD = 2048

_OPTION = re.compile(r"--?[^\W\d][^\s=]{0,127}")
# Hydra's `+model.depth=2` and `model/optimizer=adam` are assignments. A path such as s3://b/date=7 is not.
_ASSIGNMENT = re.compile(
    rf"({_OPTION.pattern}|[+~]{{0,2}}(?:[^\W\d][\w.@-]{{0,127}}|[a-z_]{{1,32}}(?:/[a-z_]{{1,32}}){{1,2}}))=(.*)",
    re.DOTALL,
)
SHELLS = frozenset({"sh", "ash", "bash", "dash", "ksh", "mksh", "zsh"})
_SCRIPT_FOLLOWS = re.compile(r"-[a-z]{0,8}c[a-z]{0,8}")
_SHELL_SYNTAX = re.compile(r"[;&|<>(`\n]|(?<!\S)#")
# A script may also follow another program's option, as in `python -c`, or be a variable, or any word of several lines.
_CODE_OPTION = re.compile(r"-[ce]|-Command|--(?:eval|command|cmd|script)")
_CODE_VARIABLE = re.compile(r"(?:^|_)(?:SCRIPT|COMMANDS?|CMD|CODE)$", re.IGNORECASE)
_CODE = re.compile(r"\S[ \t]*+\n\s*+\S|&&|\|\|| \| ")
# What trialhook and the training operators tell a pod of itself.
_DERIVED = re.compile(
    r"TRIAL_(?:NAME|EXPERIMENT|NAMESPACE|RUN_ID|CPUS|GPUS|MEMORY_BYTES)|WANDB_(?:NAME|RUN_GROUP|RUN_ID|RESUME)"
    r"|PYTHONUNBUFFERED|MASTER_(?:ADDR|PORT)|TF_CONFIG|TEKTON_PLATFORM_COMMANDS|V[CK]_TASK_INDEX|(?:PET|ARGO|TRIALHOOK)_.*"
)


class Parameter(NamedTuple):
    name: str  # a variable's, an option such as "--lr", a place among the other words such as "#2", or SCRIPT
    value: str  # "true" for an option that has none
    written: str  # such as "LR=0.1", "--lr 0.1" or "--amp"


def read_parameters(container: Json, swept: Container[str] = ()) -> dict[str, str]:
    """The value of each parameter, by its name."""
    return {each.name: each.value for each in parameters_of(container, swept)}


def parameters_of(container: Json, swept: Container[str] = ()) -> list[Parameter]:
    """The variables, then the arguments. What a `valueFrom` refers to is never read.

    `swept` are the variables that a sweep sets. They are never masked.
    """
    env = _literal_variables(container, swept)
    # RANK is an operator's only beside MASTER_ADDR. Elsewhere it is the user's, such as the rank of a LoRA.
    own = (name for name in env if not _DERIVED.fullmatch(name) and (name != "RANK" or "MASTER_ADDR" not in env))
    variables = (Parameter(name, env[name], f"{name}={env[name]}") for name in own)
    swept_values = {env[name] for name in env if name in swept}
    return [*_bounded(variables), *_bounded(_command_line(container, env, swept_values))]


def _literal_variables(container: Json, swept: Container[str]) -> dict[str, str]:
    """Returns the variables that have a literal value. Each is masked before another can refer to it."""
    env: dict[str, str] = {}
    entries, left = container.get("env", ())[:_MOST_VARIABLES_READ], _MOST_READ
    for entry, text in zip(entries, _within_budget(each.get("value", "") for each in entries), strict=False):
        name = entry["name"][:_LONGEST_VALUE]
        if "valueFrom" in entry:
            env.pop(name, None)
            continue
        if left <= 0:  # references can make the variables far longer than they were written
            break
        value = expand(text, env.get)[:left]
        left -= len(value)
        if name not in swept:
            is_script = _CODE.search(value) or (_CODE_VARIABLE.search(name) and " " in value)
            value = _hashed(text) if is_script else masked_value(name, value)
        env[name] = shortened(value, _LONGEST_VALUE)
    return env


def _command_line(container: Json, env: dict[str, str], swept_values: Container[str]) -> Iterator[Parameter]:
    """A shell's script is one parameter, which holds only its hash, unless it is a single plain command."""
    # Another injector may have moved the wrapper into `args`.
    parts = (part[wrapper_length(part) :] for part in (container.get("command", []), container.get("args", [])))
    written = list(_within_budget(itertools.chain(*parts)))
    words = list(_within_budget(expand(word, env.get) for word in written))
    if (flag := script_flag(words)) is None:
        yield from _arguments(words, swept_values)
        return
    command = plain_command(words[flag + 1].strip(), env)
    yield from _arguments([*words[:flag], *command, *words[flag + 2 :]], swept_values)
    if not command:
        digest = _hashed(written[flag + 1])  # as written, so that all points of a sweep have the same
        yield Parameter(SCRIPT, digest, digest)


def _hashed(script: str) -> str:
    """What stands for a script, whose text may hold a password in a form that no masker knows."""
    return f"script:{hashlib.sha256(script.strip().encode(errors='replace')).hexdigest()[:8]}"


def _without_scripts(words: list[str], swept_values: Container[str]) -> Iterator[str]:
    for before, word in itertools.pairwise(["", *words]):
        assignment = _ASSIGNMENT.fullmatch(word)
        name, value = (assignment[1], assignment[2]) if assignment and word.startswith("-") else (before, word)
        is_code = _CODE_OPTION.fullmatch(name) or _SCRIPT_FOLLOWS.fullmatch(name)
        is_script = _CODE.search(value) or (is_code and re.search(r"[\s;(]", value))
        yield word.removesuffix(value) + _hashed(value) if is_script and value not in swept_values else word


def script_flag(words: list[str]) -> int | None:
    """The place of a shell's -c. One after the name of a script file is that script's own option."""
    follows_shell = False
    for place, word in enumerate(words[:-1]):
        if follows_shell and _SCRIPT_FOLLOWS.fullmatch(word):
            return place
        is_option = follows_shell and (word.startswith(("-", "+")) or words[place - 1].endswith(("o", "O", "file")))
        follows_shell = is_option or word.rpartition("/")[2] in SHELLS
    return None


def plain_command(script: str, env: dict[str, str]) -> list[str]:
    """The words of a script that is one command with no pipe or redirection, and none for any other."""
    line = script.replace("\\\n", "")
    try:
        words = [] if _SHELL_SYNTAX.search(line) else shlex.split(line)
    except ValueError:
        return []
    return list(_within_budget(string.Template(word).safe_substitute(env) for word in words))


def _arguments(words: list[str], swept_values: Container[str]) -> Iterator[Parameter]:
    """`--lr=1`, `--lr 1` and `lr=1` have names; any other word has a place."""
    values: dict[str, list[str]] = {}
    separators: dict[str, str] = {}
    places = itertools.count(1)
    option = None
    words = list(_without_scripts(words, swept_values))
    for written, masked in zip(words, masked_words(words), strict=True):
        word = written if written in swept_values else masked
        # A token may look like anything, such as an assignment if it ends with base64's padding.
        if option and not values[option] and not word.startswith("--") and is_secret(option, word):
            values[option].append(word)
        elif _OPTION.fullmatch(word):
            values.setdefault(option := word, [])
        elif assignment := _ASSIGNMENT.fullmatch(word):
            option = None
            values.setdefault(assignment[1], []).append(assignment[2])
            separators[assignment[1]] = "="
        else:
            values.setdefault(option or f"#{next(places)}", []).append(word)
    for name, given in values.items():
        if name.startswith("#"):
            text = shortened(given[0] if given[0] in swept_values else masked_text(given[0]), _LONGEST_WORD)
            yield Parameter(name, text, text)
        elif given:
            value = " ".join(given)
            value = shortened(value if value in swept_values else masked_value(name, value), _LONGEST_VALUE)
            yield Parameter(name, value, name + separators.get(name, " ") + value)
        else:
            yield Parameter(name, "true", name)


def _within_budget(texts: Iterable[str]) -> Iterator[str]:
    left = _MOST_READ
    for text in texts:
        yield text[:left]
        if (left := left - len(text) - 1) <= 0:
            return


def _bounded(parameters: Iterable[Parameter]) -> Iterator[Parameter]:
    left = _MOST_KEPT
    for parameter in itertools.islice(parameters, _MOST_PARAMETERS):
        if (left := left - len(parameter.name) - len(parameter.value)) < 0:
            return
        yield parameter
