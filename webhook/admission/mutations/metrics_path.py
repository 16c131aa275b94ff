"""The volume under `metrics.path`. A new one hides what the image has there, so it is refused where that matters."""

import itertools
import posixpath
import re
from collections.abc import Iterator

from webhook.admission.mutations.notes import Notes, warning
from webhook.admission.trial import Trial
from webhook.contract import keys, wrapper
from webhook.contract.profile.metrics import Metrics
from webhook.contract.profile.text import MAX_PATH
from webhook.errors import Denial
from webhook.kube import Json, mounts
from webhook.kube.expansion import expand, references
from webhook.kube.images import ImageConfig
from webhook.kube.workloads import Workload, named

_SYSTEM = re.compile(
    r"/(?:etc|opt|var|var/lib|var/run|run|home|home/[^/]+|root|usr|usr/local|usr/share|usr/src|opt/(?:conda|venv))"
    r"|/(?:dev|proc|sys|boot|etc/ssl|usr/local/cuda[^/]*|(?:usr/(?:local/)?|opt/[^/]+/)?(?:s?bin|lib\w*))(?:/.*)?"
)
_WORD = re.compile(r"""[^\s"'`=;&|<>():,]+""")
_PROGRAM = re.compile(r".*\.(?:pyc?|pyz|ipynb|sh|bash|[rR]|jl|js|jar|lua|pl|rb)")
_SEPARATOR = re.compile(r"[;|\n]|&&")
# What may stand before a program: a launcher or an interpreter, its options and numbers, and assignments.
_PREFIX = re.compile(
    r"(?:/\S*/)?(?:env|timeout|time|nice|nohup|setsid|stdbuf|sudo|tini|dumb-init|mpirun|torchrun|(?:ba|da)?sh|python[\d.]*)"
    r"|source|\.|if|then|else|do|-\S*|\d[\d.]*[smhd]?|\w+=\S*"
)
_LONGEST_VALUE = 256  # of a variable in the command
_LONGEST_COMMAND = 64 * 1024  # that is searched for programs
_MOST_PROGRAMS = 16
_SHARED_VOLUMES = ("persistentVolumeClaim", "nfs", "hostPath", "csi")


def needs_image(workload: Workload, trial: Trial) -> bool:
    """Whether the image's working directory must be looked up, since a new volume could hide it."""
    if not (wanted := trial.collection) or not wanted.is_primary_pod or not wanted.options.path:
        return False
    trainer = workload.spec["containers"][trial.container.value]
    return not trainer.get("workingDir") and not mounts.holding(trainer, wanted.options.path.value)


def warn_of_variables(options: Metrics) -> Notes:
    if options.path and references(options.path.value):
        yield warning(
            f"metrics.path ({options.path.source}): $(...) in it is not expanded; for a folder of each trial's own,"
            " give a fixed path, on a mount with `subPathExpr: $(TRIAL_RUN_ID)`"
        )


def find_or_mount(workload: Workload, trial: Trial, options: Metrics) -> tuple[Json, str] | None:
    """The trainer's mount that holds `metrics.path`, and the path from there. None if there is no such path."""
    if not options.path:
        return None
    path = posixpath.normpath(options.path.value)
    directory = path if options.reads_events else posixpath.dirname(path)
    _, trainer = workload.container(trial.container.value)
    if found := mounts.holding(trainer, path):  # which may be a mount of the file alone
        mount = found[0]
        if trial.sweep and (kind := _shared_volume_kind(workload.spec, trainer, mount)):
            raise Denial(
                "bad_metrics",
                f"metrics.path ({options.path.source}): it is on the {kind} volume {mount['name']}, so each trial of"
                " the sweep would report the others' values; give that mount `subPathExpr: $(TRIAL_RUN_ID)`",
            )
    elif hidden := next(_hidden_by_volume(directory, trainer, trial.images.get(trainer["name"], ImageConfig())), None):
        raise Denial(
            "hides_files",
            f"metrics.path ({options.path.source}): {directory} is on no volume, and a new one there would hide"
            f" {hidden}; have the trainer write to a directory of its own, such as /results, or mount a volume there",
        )
    else:
        mount = mounts.add(
            workload.spec, trainer, {"name": "trialhook-source", "emptyDir": {}}, {"mountPath": directory}
        )
    return mount, posixpath.relpath(options.path.value, "/" + mount["mountPath"].lstrip("/"))


def _shared_volume_kind(spec: Json, trainer: Json, mount: Json) -> str | None:
    """The kind of the mount's volume, if all of a Job's pods see the same files there."""
    volume = named(spec.get("volumes"), mount["name"]) or {}
    variables = references(mount.get("subPathExpr", "")[:MAX_PATH])
    for entry in reversed(trainer.get("env", ())):
        if entry["name"] in variables and "valueFrom" not in entry:
            variables = variables - {entry["name"]} | references(entry.get("value", "")[:MAX_PATH])
    is_own_folder = variables - {keys.EXPERIMENT_VARIABLE, keys.NAMESPACE_VARIABLE}
    return None if is_own_folder else next((kind for kind in _SHARED_VOLUMES if kind in volume), None)


def _hidden_by_volume(directory: str, trainer: Json, image: ImageConfig) -> Iterator[str]:
    """Describes each thing that the trainer needs and that a new volume at `directory` would hide."""

    def is_hidden(path: str) -> bool:
        whole = posixpath.normpath(posixpath.join(start, path))
        return f"{whole}/".startswith(f"{directory}/") and not mounts.holding(trainer, whole)

    start = (trainer.get("workingDir") or image.working_dir or "/")[:MAX_PATH]
    if directory == "/" or _SYSTEM.fullmatch(directory):
        yield "a system directory"
    if is_hidden("."):
        yield f"the working directory {start[:256]}"
    command, args = trainer.get("command", []), trainer.get("args", [])
    words = command + args if command else [*image.entrypoint, *(args or image.cmd)]
    env = {entry["name"]: entry["value"][:MAX_PATH] for entry in trainer.get("env", ()) if "value" in entry}
    text = " ".join(wrapper.without(words))[:_LONGEST_COMMAND].replace("\\\n", " ")
    text = expand(text, lambda name: env[name][:_LONGEST_VALUE] if name in env else None)[:_LONGEST_COMMAND]
    programs = itertools.islice(_programs(text), _MOST_PROGRAMS)
    yield from (f"the program at {word[:256]}" for word in programs if is_hidden(word))
    for name in ("PATH", "PYTHONPATH"):
        folders = env.get(name, "").split(":")[:_MOST_PROGRAMS]
        yield from (f"{each[:256]}, which is on its {name}" for each in folders if each[:1] == "/" and is_hidden(each))


def _programs(text: str) -> Iterator[str]:
    """The paths that a command line runs or enters, less the folders that it makes first."""
    made = set[str]()
    for command in _SEPARATOR.split(text):
        words = _WORD.findall(command)
        if "mkdir" in words:
            made.update(each.rstrip("/") for each in words)
        first = next(itertools.filterfalse(_PREFIX.fullmatch, command.split()), "")
        if "/" in first and _WORD.fullmatch(first):
            yield first
        for before, word in itertools.pairwise(["", *words]):
            is_entered = before == "cd" and word.rstrip("/") not in made
            if is_entered or (before in ("exec", "-c") and "/" in word) or _PROGRAM.fullmatch(word):
                yield word
