"""Finds the folders that several points of a sweep would write to, on a volume that all of its pods share."""

import posixpath
import re

from webhook.admission.mutations.notes import Notes, warning
from webhook.admission.trial import Trial, bad_sweep
from webhook.contract import keys, wrapper
from webhook.contract.profile.text import MAX_PATH
from webhook.kube import Json, mounts
from webhook.kube.expansion import expand, references
from webhook.kube.workloads import Workload, command_line, named

OWN_FOLDER = f"give that mount `subPathExpr: $({keys.RUN_ID_VARIABLE})`"

_SHARED_VOLUMES = ("persistentVolumeClaim", "nfs", "hostPath", "csi")
_SAME_FOR_ALL = {keys.EXPERIMENT_VARIABLE, keys.NAMESPACE_VARIABLE}
_IDS_OF_A_POINT = {keys.RUN_ID_VARIABLE, keys.NAME_VARIABLE, "JOB_COMPLETION_INDEX"}
_MOST_READ = 64 * 1024  # characters of the command line
_MOST_OUTPUTS = 16
_MOST_MOUNTS = 64
_REFERENCE = re.compile(r"\$[({]?(\w+)")
_NOT_PLAIN = re.compile(r"[`%]|(?<!\$)\{")  # a command's output, or a pattern that the program fills in
# `--name value`, `--name=value` and `name=value`, in arguments or in a script.
_SETTING = re.compile(
    r"""(?<![^\s"'+])(--?[\w.-]{1,64}+(?=[ =])|[\w.-]{1,64}+(?==))[ =]["']?([^\s"';&|-][^\s"';&|]*)"""
)
_OUTPUT = re.compile(
    r"(?:^|[-_.])(?:out|outputs?|save[-_]?to"
    r"|(?:out|outputs?|save|checkpoints?|ckpt|log|logs|logging|run|results?|default[-_]root)[-_.]?(?:dir|folder|root)"
    r"|(?:out|output|save)[-_.]?(?:path|file))$",
    re.IGNORECASE,
)
_INPUT = re.compile(r"load|init|pretrain|base|teacher|from|input|source|data|cache|held|hold", re.IGNORECASE)
_FOLDER_OF_OUTPUTS = re.compile(r"out|outputs?|checkpoints?|ckpts?|results|runs")


def shared_kind(workload: Workload, trial: Trial, mount: Json, path: str = "") -> str | None:
    """The kind of the mount's volume, if two points would see the same files at `path` on it."""
    volume = named(workload.spec.get("volumes"), mount["name"]) or {}
    kind = next((kind for kind in _SHARED_VOLUMES if kind in volume), None)
    _, trainer = workload.container(trial.container.value)
    written = references(mount.get("subPathExpr", "")[:MAX_PATH]) | set(_REFERENCE.findall(path))
    variables = _sources_of(written, trainer) - _SAME_FOR_ALL
    # Any variable that is not swept, such as the run id or one from a field, is taken to differ.
    differs_by_point = variables - set(trial.points.variables) or (variables and trial.points.differs_in(variables))
    return None if differs_by_point else kind


def check_outputs(workload: Workload, trial: Trial, source: str) -> Notes:
    """Refuses an output path that points share. Where the program may yet keep them apart, it warns."""
    path, trainer = workload.container(trial.container.value)
    shared = [mount for mount in trainer.get("volumeMounts", ())[:_MOST_MOUNTS] if _is_writable(workload.spec, mount)]
    if not shared:
        return
    settings = _settings(trainer)
    text = " ".join([*_bare_command(trainer), *(value for _, value in settings)])
    outputs = [(name, value) for name, value in settings if _OUTPUT.search(name) and not _INPUT.search(name)]
    for name, value in outputs[:_MOST_OUTPUTS]:
        mount, inner = mounts.holding(trainer, _absolute(value, trainer)) or ({}, "")
        if mount in shared and not _NOT_PLAIN.search(value) and (kind := shared_kind(workload, trial, mount, inner)):
            problem = (
                f"in {path}, {name} gives several points the same place on the {kind} volume"
                f" {mount['name']}, so they would overwrite or resume from each other's files; put"
                f" $({keys.RUN_ID_VARIABLE}) into that path, or {OWN_FOLDER}"
            )
            if not _passes_on_an_id(trainer):
                raise bad_sweep(source, problem)
            yield warning(f"{source}: {problem}")
    for mount in shared:
        is_for_outputs = _FOLDER_OF_OUTPUTS.fullmatch(posixpath.basename(mount["mountPath"].rstrip("/")))
        if is_for_outputs and mount["mountPath"] not in text and shared_kind(workload, trial, mount):
            yield warning(
                f"{path}.volumeMounts[{mount['mountPath']}]: all points of the sweep share this folder; unless each"
                f" writes to a place of its own in it, {OWN_FOLDER}, or `readOnly: true`"
            )


def _is_writable(spec: Json, mount: Json) -> bool:
    volume = named(spec.get("volumes"), mount["name"]) or {}
    sources = [volume[kind] for kind in _SHARED_VOLUMES if isinstance(volume.get(kind), dict)]
    return bool(sources) and not any(each.get("readOnly") for each in (mount, *sources))


def _bare_command(trainer: Json) -> list[str]:
    return wrapper.without(command_line(trainer))


def _passes_on_an_id(trainer: Json) -> bool:
    """Whether the command passes on an id of the trial, from which the program may make a folder of its own."""
    return not _IDS_OF_A_POINT.isdisjoint(_REFERENCE.findall(" ".join(_bare_command(trainer))[:_MOST_READ]))


def _settings(trainer: Json) -> list[tuple[str, str]]:
    """The name and the value of each option on the command line, and of each variable."""
    line = " ".join(_bare_command(trainer))[:_MOST_READ]
    variables = [(entry["name"], entry.get("value", "")[:MAX_PATH]) for entry in trainer.get("env", ())]
    # A variable that another text refers to may be only the start of a path.
    parts = {name for text in (line, *(value for _, value in variables)) for name in _REFERENCE.findall(text)}
    return [(name, value) for name, value in (*_SETTING.findall(line), *variables) if value and name not in parts]


def _absolute(path: str, trainer: Json) -> str:
    """The path, with the trainer's literal variables filled in. Empty if it is not known where it starts."""
    values = {entry["name"]: entry.get("value", "")[:MAX_PATH] or None for entry in trainer.get("env", ())}
    path = expand(path[:MAX_PATH], values.get)[:MAX_PATH]
    start = "" if path.startswith("$") or "://" in path else trainer.get("workingDir", "")
    return joined if (joined := posixpath.join(start, path)).startswith("/") else ""


def _sources_of(names: set[str], trainer: Json) -> set[str]:
    """The variables, with each literal one of the trainer's replaced by those that it refers to."""
    variables = set(names)
    for entry in reversed(trainer.get("env", ())):
        if entry["name"] in variables and "valueFrom" not in entry:
            variables.remove(entry["name"])
            variables.update(_REFERENCE.findall(entry.get("value", "")[:MAX_PATH]))
    return variables
