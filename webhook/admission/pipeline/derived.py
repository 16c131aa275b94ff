"""Lets a copy of a trial be a trial of its own: what we derived for its source is taken out, to be derived again.

We keep a short fingerprint of each value that we write, with its place. A value in a copy that still has its
fingerprint is ours. One that has none was written, or edited, by the user, and stays.
"""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import msgspec

from webhook.contract import collector, keys, wrapper
from webhook.kube import Json, defaults, names, quantities
from webhook.kube.workloads import Workload, metadata

_IsOurs: TypeAlias = Callable[[str, Any], bool]  # of a place and the value there

ABOUT_THE_WHOLE = "="  # starts the fingerprints of a workload's identity and inputs, which are of no one value

_CONTAINERS = ("containers", "initContainers")
_ADDED_TO = ("env", "envFrom", "volumes", "volumeMounts", "imagePullSecrets", "tolerations", "drop", "rules")
_NEVER_OURS = ("template", "managedFields", "status", keys.ORIGINAL)
_LONGEST_PLACE = 512  # no key of ours comes near
_PLAIN_VARIABLE = {"name", "value"}
_QUANTITIES = ("sizeLimit", "storage")
_FILLED_IN = ("apiVersion", "divisor", "defaultMode", "expirationSeconds", "volumeMode")  # by the API server
# Keys that a Job hands down to its template. A copy of the template alone keeps them.
_HANDED_DOWN = {f"pod.metadata.annotations.{key}": ("annotations", key) for key in keys.ANNOTATIONS}
_HANDED_DOWN[f"pod.metadata.labels.{keys.INJECT}"] = ("labels", keys.INJECT)


class Undone(NamedTuple):
    workload: Workload  # without what we derived
    kept: set[str]  # the fingerprints of what is ours, but could not be derived again


def fingerprints(before: Workload, after: Workload) -> set[str]:
    """Of each value that we put into `after`."""
    found = [*_additions(after.pod, before.pod, "pod")]
    if after.job is not None and before.job is not None:
        found += _additions(after.job, before.job, "job")
    return {_fingerprint(place, value) for place, value in found}


def of_values(recorded: set[str] | None) -> set[str]:
    return {each for each in recorded or () if not each.startswith(ABOUT_THE_WHOLE)}


def identity(workload: Workload, *, with_namespace: bool = True) -> str:
    own = metadata(workload.root)
    return ABOUT_THE_WHOLE + _fingerprint("name", [own.get("name"), own.get("namespace") if with_namespace else None])


def inputs(workload: Workload, containers: list[str]) -> str:
    """One fingerprint of all that we derive from in the workload itself, which the API server's defaults keep."""
    job, spec = (workload.job or {}).get("spec", {}), workload.spec
    found: list[object] = [job.get("parallelism", 1), job.get("completions", 1), job.get("completionMode") == "Indexed"]
    found.append(spec.get("terminationGracePeriodSeconds", defaults.GRACE_SECONDS))
    found.append(metadata(workload.pod).get("labels"))
    for holder in (workload.pod, workload.outermost):
        own = metadata(holder).get("annotations", {}) | metadata(holder).get("labels", {})
        found.append([own.get(key) for key in (*keys.ANNOTATIONS, keys.EXPERIMENT)])
    for container in (each for each in spec["containers"] if each["name"] in containers):
        resources = container.get("resources", {})
        amounts = [resources.get("limits", {}), resources.get("limits", {}) | resources.get("requests", {})]
        found += ({name: _amount(amount) for name, amount in each.items()} for each in amounts)
        found += (container.get(key) for key in ("image", "command", "args", "securityContext"))
        found.append([(each["name"], each.get("value") or None) for each in container.get("env", ())])
        found.append([each["mountPath"] for each in container.get("volumeMounts", ())])
    return ABOUT_THE_WHOLE + _fingerprint(
        "inputs", msgspec.json.encode([each or None for each in found], order="sorted").decode()
    )


def is_rewrapped(workload: Workload) -> bool:
    """Whether another injector has put its own program in front of our wrapper, which only that one can undo."""
    commands = ((each.get("command", []), each.get("args", [])) for each in workload.spec["containers"])
    return any(wrapper.is_among(command + args) and not wrapper.parse(command) for command, args in commands)


def undo(workload: Workload, recorded: set[str]) -> Undone:
    """A copy of the workload without the values whose fingerprints are `recorded`."""
    undone = Undone(workload.copy(), set())
    outer = metadata(workload.job or {})

    def is_ours(place: str, value: Any) -> bool:
        if (fingerprint := _fingerprint(place, value)) not in recorded:
            return False
        part, key = _HANDED_DOWN.get(place, ("", ""))
        if stays := bool(key) and key not in outer.get(part, ()):
            undone.kept.add(fingerprint)
        return not stays

    _remove_ours(undone.workload, is_ours)
    return undone


def undo_unrecorded(workload: Workload, touched: Json) -> Undone | None:
    """`undo` for a renamed copy of what 0.1.0 made, which kept only where a field had been absent. Else None."""
    name = metadata(workload.root).get("name")
    label = metadata(workload.pod).get("labels", {}).get(keys.TRIAL)

    def was_absent(*steps: str) -> bool:
        node: object = touched
        for step in steps:
            node = node.get(step) if isinstance(node, dict) else node
        return node == "-"

    if not name or label == names.label_safe(name) or not was_absent("pod", "metadata", "labels", keys.TRIAL):
        return None
    collected = ",".join(collector.Arguments.of(collector.container_in(workload.spec) or {}).metrics)

    def is_ours(place: str, value: Any) -> bool:
        _, _, container, field = (*place.split(".", 4), "", "", "")[1:5] if ".containers." in place else ("",) * 4
        if place.endswith(f"labels.{keys.TRIAL}"):
            return bool(value == label)
        if place == f"pod.metadata.annotations.{keys.METRICS}":
            is_handed_down = keys.METRICS in metadata(workload.job or {}).get("annotations", ())
            return is_handed_down and value.replace(" ", "") == collected
        if field == "env":
            return value["name"] in _DERIVED_VARIABLES
        if place == "pod.spec.initContainers":
            return value in keys.CONTAINERS
        if field.startswith("securityContext.") and value in (False, "ALL", "RuntimeDefault"):
            return was_absent("pod", "spec", "containers", container, "securityContext") and not field.endswith("User")
        return field == "command" and was_absent("pod", "spec", "containers", container, "command")

    undone = Undone(workload.copy(), set())
    _remove_ours(undone.workload, is_ours)
    return undone


_DERIVED_VARIABLES = (
    "TRIAL_CPUS",
    "TRIAL_GPUS",
    "TRIAL_MEMORY_BYTES",
    keys.RUN_ID_VARIABLE,
    "WANDB_NAME",
    "WANDB_RUN_GROUP",
)


def _additions(new: Json, old: Json, path: str) -> Iterator[tuple[str, Any]]:
    for key, value in new.items():
        if (was := old.get(key)) == value or key in _NEVER_OURS:
            continue
        place = f"{path}.{key}"
        if type(value) is dict:
            yield from _additions(value, was or {}, place)
        elif key in _CONTAINERS:
            known = {container["name"]: container for container in was or ()}
            for container in value:
                if (name := container["name"]) in known:
                    yield from _additions(container, known[name], f"{place}.{name}")
                else:  # it is taken out by its name; the whole only tells whether it would come out the same
                    yield from ((place, name), (f"{place}.{name}", msgspec.json.encode(container).decode()))
        elif key in _ADDED_TO:
            present = set(map(msgspec.json.encode, was or ()))
            yield from ((place, item) for item in value if not present or msgspec.json.encode(item) not in present)
        elif key == "command":
            if wrapped := wrapper.parse(value):
                yield f"{place}.wrapper", " ".join([*wrapped.shell, wrapped.script, *wrapped.settings])
            if not was:
                yield place, wrapper.without(value)
        elif key == "image":
            yield place, value.partition("@")[2]
        elif type(value) is not list or not was:
            yield place, value


def _remove_ours(workload: Workload, is_ours: _IsOurs) -> None:
    spec, job = workload.spec, (workload.job or {}).get("spec", {})
    retries = job.get("backoffLimitPerIndex")
    had_account = "serviceAccountName" in spec
    _prune(workload.pod, "pod", is_ours)
    _prune(workload.job or {}, "job", is_ours)
    if retries is not None and "backoffLimitPerIndex" not in job:
        job.setdefault("backoffLimit", retries)  # a sweep moved it there
    if had_account and "serviceAccountName" not in spec:
        spec.pop("serviceAccount", None)  # the API server's copy of it
    metadata(workload.pod).get("annotations", {}).pop(keys.STOP, None)
    if metadata(workload.root).get("annotations", {}).pop(keys.ENDED, None):  # the controller ended the source
        workload.root["spec"].pop("activeDeadlineSeconds", None)


def _prune(node: Json, path: str, is_ours: _IsOurs) -> None:
    for key, value in list(node.items()):
        place = f"{path}.{key}"
        if key in _NEVER_OURS or len(place) > _LONGEST_PLACE or (not value and type(value) in (dict, list)):
            continue
        is_known = path in ("pod.spec", "job.spec.podFailurePolicy") or "ontainers." in path
        if type(value) is dict:
            _prune(value, place, is_ours)
        elif key in _CONTAINERS and path == "pod.spec":
            value[:] = [container for container in value if not is_ours(place, container["name"])]
            for container in value:
                _prune(container, f"{place}.{container['name']}", is_ours)
                _unwrap(container, f"{place}.{container['name']}.command", is_ours)
        elif key in _ADDED_TO and type(value) is list and is_known:
            value[:] = [item for item in value if not is_ours(place, item)]
        elif key == "image" and type(value) is str:
            name, _, digest = value.partition("@")
            node[key] = name if digest and is_ours(place, digest) else value
        elif key != "command" and is_ours(place, value):
            del node[key]
        if not value and type(value) in (dict, list) and key not in ("metadata", "spec", "containers"):
            del node[key]


def _unwrap(container: Json, place: str, is_ours: _IsOurs) -> None:
    """A wrapper that joins its words stays, since they are no command without it."""
    command = container.get("command", [])
    wrapped = wrapper.parse(command)
    if command and is_ours(place, wrapped.command if wrapped else command):
        del container["command"]
    elif not wrapped or wrapped.setting("join") is None:
        for key in ("command", "args"):
            if key in container:
                container[key] = wrapper.without(container[key])


def _fingerprint(place: str, value: Any) -> str:
    if type(value) is dict and value.keys() <= _PLAIN_VARIABLE:  # the commonest by far, at a fifth of the cost
        text = f"{place}\0{value.get('name')}={value.get('value', '')}".encode()
    elif type(value) is str or ".resources." in place:
        text = f"{place}\0{_amount(value) if '.resources.' in place else value}".encode()
    else:
        text = place.encode() + msgspec.json.encode(_as_stored(value), order="sorted")
    return hashlib.sha256(text).hexdigest()[:10]


def _as_stored(value: Any) -> Any:
    """`value` without what the API server adds to it, drops from it or spells otherwise."""
    if type(value) is not dict:
        return [_as_stored(each) for each in value] if type(value) is list else value
    plain = {}
    for key, each in value.items():
        if key in _QUANTITIES:
            plain[key] = _amount(each)
        elif key not in _FILLED_IN and (kept := each if type(each) is str else _as_stored(each)):
            plain[key] = kept
    return plain


def _amount(quantity: Any) -> str:
    try:
        return str(quantities.parse(quantity))
    except ValueError:
        return str(quantity)
