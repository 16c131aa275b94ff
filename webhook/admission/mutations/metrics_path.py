"""The volume under `metrics.path`. A new one gets a copy of what the image has there, so that it hides nothing."""

import posixpath
import re

from webhook.admission.mutations import shared_folders, shell
from webhook.admission.mutations.notes import Notes, warning
from webhook.admission.trial import Trial
from webhook.contract import keys, wrapper
from webhook.contract.profile.metrics import Metrics
from webhook.errors import Denial
from webhook.kube import Json, mounts
from webhook.kube.expansion import literal, references
from webhook.kube.workloads import Workload, copy

_SYSTEM = re.compile(
    r"/(?:etc|opt|var|var/lib|var/run|run|home|home/[^/]+|root|usr|usr/local|usr/share|usr/src|opt/(?:conda|venv))"
    r"|/(?:dev|proc|sys|boot|etc/ssl|usr/local/cuda[^/]*|(?:usr/(?:local/)?|opt/[^/]+/)?(?:s?bin|lib\w*))(?:/.*)?"
)
_SEEDER_VOLUME = "/trialhook-source"
_SEEDER_SHELL = "/trialhook-shell"
_SEEDER_RESOURCES = ("cpu", "memory", "ephemeral-storage")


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
        if trial.sweep and (kind := shared_folders.shared_kind(workload, trial, mount)):
            raise Denial(
                "bad_metrics",
                f"metrics.path ({options.path.source}): it is on the {kind} volume {mount['name']}, so each trial of"
                f" the sweep would report the others' values; {shared_folders.OWN_FOLDER}",
            )
    elif directory == "/" or _SYSTEM.fullmatch(directory):
        raise Denial(
            "hides_files",
            f"metrics.path ({options.path.source}): {directory} is on no volume, and a new one there would hide a"
            " system directory; have the trainer write to a directory of its own, such as /results, or mount a volume"
            " there",
        )
    else:
        mount = mounts.add(
            workload.spec, trainer, {"name": "trialhook-source", "emptyDir": {}}, {"mountPath": directory}
        )
        _add_seeder(workload.spec, trainer, mount, trial)
    return mount, posixpath.relpath(options.path.value, "/" + mount["mountPath"].lstrip("/"))


def _add_seeder(spec: Json, trainer: Json, mount: Json, trial: Trial) -> None:
    """Adds an init container that copies to the new volume what the trainer's image has beneath it.

    It has the trainer's rights, to read what the trainer could, and its resources, which the pod has room for.
    """
    seeder: Json = {"name": keys.SEED_CONTAINER}
    seeder |= {key: copy(trainer[key]) for key in ("image", "imagePullPolicy", "securityContext") if key in trainer}
    for part in ("requests", "limits"):
        amounts = trainer.get("resources", {}).get(part, {})
        if compute := {name: amounts[name] for name in _SEEDER_RESOURCES if name in amounts}:
            seeder.setdefault("resources", {})[part] = compute
    seeder["volumeMounts"] = [{"name": mount["name"], "mountPath": _SEEDER_VOLUME}]
    busybox = None
    if trial.shell.value != "image":
        seeder["volumeMounts"].append(shell.inject(spec, trainer, trial) | {"mountPath": _SEEDER_SHELL})
        busybox = f"{_SEEDER_SHELL}/busybox"
    seeder["command"] = wrapper.seeder_command(literal(mount["mountPath"]), _SEEDER_VOLUME, busybox)
    spec.setdefault("initContainers", []).append(seeder)
