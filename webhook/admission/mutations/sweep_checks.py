"""The mistakes that would let a sweep run and give wrong results, or fail only later. Each is refused with its fix."""

import itertools
import re
from collections.abc import Collection, Iterator

from webhook.admission.mutations import shared_folders
from webhook.admission.mutations.notes import Notes, warning
from webhook.admission.trial import Trial, bad_sweep
from webhook.contract import wrapper
from webhook.contract.parameters import SHELLS
from webhook.kube import Json, defaults, names
from webhook.kube.workloads import Workload, metadata

# What the kubelet reads as an escape or a reference, and what only a shell would expand.
_DOLLAR = re.compile(r"\$\$|\$\((?P<kubelet>\w{1,128})\)|\$\{(?P<braced>\w{1,128})\}|\$(?P<bare>\w{1,128}+)")
_NAME_OF_OPTION = re.compile(r"(?:[-+~\w./@]{1,128}=)?")
# After one of these words comes a script, or the arguments of a program that hands them to a shell.
_STARTS_SCRIPT = re.compile(r"-[a-z]{0,8}c|--command|eval|envsubst|ssh|make|parallel")
_TAKE_SCRIPTS = SHELLS | {"fish", "csh", "tcsh", "su", "runuser", "script", "flock"}  # after an option such as -c
_MOST_TEXTS = 200
_LONGEST_TEXT = 1024
_RANDOM_ENDING = "x" * 5  # of a generateName
_SCHEDULED_ENDING = "-00000000"  # of a CronJob's Job


def check(workload: Workload, trial: Trial) -> Notes:
    """Raises Denial for what is certainly a mistake in a sweep's Job, and warns of what only may be one."""
    if not trial.sweep or workload.job is None:
        return
    source = trial.sweep.source
    path, trainer = workload.container(trial.container.value)
    _require_host_names(workload, source)
    for entry in trainer.get("env", ()):
        if entry["name"] in trial.points.variables:
            fix = "remove it there"
            raise bad_sweep(source, f"{path}.env sets {entry['name']} too, and would hide the sweep's values; {fix}")
    if trial.points.size:
        yield from _check_references(path, trainer, trial, source)
    if workload.outermost["spec"]["completions"] > 1:
        yield from shared_folders.check_outputs(workload, trial, source)


def require_one_pod_for_each_point(workload: Workload, points: int, source: str) -> None:
    """Checks the `completions` that the Job came with, before the sweep sets it."""
    spec, path = workload.outermost["spec"], f"{workload.outermost_path}spec"
    completions, parallelism = spec.get("completions"), spec.get("parallelism", defaults.PARALLELISM)
    if completions is None or (completions, parallelism) == (1, 1):  # the API server's default
        return
    # Ranks must all run at once, and none can be retried alone.
    if 1 < completions <= parallelism and "backoffLimitPerIndex" not in spec:
        raise bad_sweep(
            source,
            f"{path}.completions and parallelism run {completions} pods together, as the ranks of one run, but each"
            " point of a sweep is a single pod. Start the ranks inside one pod, as `torchrun --standalone` does, or"
            " write a Job for each point and give them one trialhook.dev/experiment label. If the pods are no ranks,"
            " leave it to the sweep to set completions",
        )
    if completions != points:
        raise bad_sweep(source, f"it has {points} points, but {path}.completions is {completions}; remove completions")


def _require_host_names(workload: Workload, source: str) -> None:
    """Kubernetes calls each pod of an Indexed Job JOB-INDEX, and refuses the Job if that is no DNS label."""
    own = metadata(workload.root)
    field = "name" if own.get("name") else "generateName"
    name = own.get("name") or own.get("generateName", "")[: names.MAX_LABEL - len(_RANDOM_ENDING)] + _RANDOM_ENDING
    ending = _SCHEDULED_ENDING if workload.root.get("kind") == "CronJob" else ""
    ending += f"-{workload.outermost['spec']['completions'] - 1}"
    cause = f"each pod of a sweep takes its host name from metadata.{field}"
    if "." in name:
        raise bad_sweep(source, f"{cause}, so that can have no dot; write {own[field].replace('.', '-')[:64]}")
    if len(name + ending) > names.MAX_LABEL:
        most = names.MAX_LABEL - len(ending) - (0 if field == "name" else len(_RANDOM_ENDING))
        raise bad_sweep(source, f"{cause}, with its index added; shorten it to {most} characters")


def _check_references(path: str, trainer: Json, trial: Trial, source: str) -> Notes:
    """Finds `$LR`, `${LR}` and `$(lr)` where no shell will read them, so that every point would get the same text."""
    defined = {entry["name"] for entry in trainer.get("env", ())}
    # An ENTRYPOINT that we could not look up may be a shell.
    knows_command = bool(trainer.get("command")) or trainer["name"] in trial.images
    for field, text in itertools.islice(_texts_that_no_shell_reads(trainer, trial), _MOST_TEXTS):
        for found, variable in _misspelt(text, trial.points.variables, defined):
            problem = (
                f"{path}.{field} has {found[0]}, which Kubernetes does not replace, so every point would get that very"
                f" text; write $({variable}). If the program expands it itself, write ${found[0]}"
            )
            # Within a longer text it may well be meant for the program, as in a path or a template.
            is_whole_value = found.end() == len(text) and _NAME_OF_OPTION.fullmatch(text[: found.start()])
            if (is_whole_value or found["kubelet"]) and (knows_command or field.startswith("env")):
                raise bad_sweep(source, problem)
            yield warning(f"{source}: {problem}")
            break


def _misspelt(text: str, variables: Collection[str], defined: Collection[str]) -> Iterator[tuple[re.Match[str], str]]:
    """Each reference that is meant for one of the `variables` and that the kubelet leaves alone, with that variable."""
    spellings = {name.lower(): name for name in variables}
    for found in _DOLLAR.finditer(text):
        if (name := found["braced"] or found["bare"]) in variables:
            yield found, name
        elif (name := found["kubelet"]) and name not in variables and name not in defined and name.lower() in spellings:
            yield found, spellings[name.lower()]


def _texts_that_no_shell_reads(trainer: Json, trial: Trial) -> Iterator[tuple[str, str]]:
    """The variables' values and the words before any script, each with its field. Any with a space may be a script."""
    texts = [(f"env[{entry['name']}]", entry.get("value", "")) for entry in trainer.get("env", ())]
    command = wrapper.without(trainer.get("command", []))
    if not command and (image := trial.images.get(trainer["name"])):
        command = [word.replace("$", "") for word in image.entrypoint]  # only to see whether it starts a script
    words = [("command", word) for word in command] + [("args", word) for word in trainer.get("args", ())]
    if trial.argv.value != "katib":  # which joins the words into a script
        texts += words[: _start_of_script([word for _, word in words])]
    return (
        (field, text) for field, text in texts if "$" in text and len(text) <= _LONGEST_TEXT and not text.split()[1:]
    )


def _start_of_script(words: list[str]) -> int:
    """The index of the first word after which a shell may read the rest; the number of words if there is none."""
    has_shell = False
    for place, word in enumerate(words):
        program = word.rpartition("/")[2]
        if _STARTS_SCRIPT.fullmatch(program) and (has_shell or not program.startswith("-")):
            return place
        has_shell |= program in _TAKE_SCRIPTS
    return len(words)
