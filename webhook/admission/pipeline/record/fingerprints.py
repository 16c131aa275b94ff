"""Short hashes of the values that we write, each with its place, such as pod.spec.containers.train.env.

A value in a copy that still has its fingerprint is ours, and can be taken out. One that has none was written or edited
by the user, and stays. Stored workloads hold these hashes, so the text that is hashed must never change.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import msgspec

from webhook.contract import keys, neighbours, wrapper
from webhook.kube import Json, defaults, quantities
from webhook.kube.workloads import Workload, metadata

_IsOurs: TypeAlias = Callable[[str, Any], bool]  # takes a place and the value there

OF_WHOLE_WORKLOAD = "="  # starts the fingerprints of a workload's identity and of its inputs

_CONTAINERS = ("containers", "initContainers")
# Lists in which our entries stand beside the user's, so that each entry has a fingerprint of its own.
_SHARED_LISTS = ("env", "envFrom", "volumes", "volumeMounts", "imagePullSecrets", "tolerations", "drop", "rules")
_NEVER_OURS = ("template", "managedFields", "status", keys.ORIGINAL)
_LONGEST_PLACE = 512  # a longer place is the user's, and is not worth hashing
_LONGEST_REMEMBERED = 2048  # bytes
_PLAIN_VARIABLE = {"name", "value"}
_QUANTITIES = ("sizeLimit", "storage")
_FILLED_IN = ("apiVersion", "divisor", "defaultMode", "expirationSeconds", "volumeMode")  # by the API server
_INPUT_KEYS = [key for key in (*keys.ANNOTATIONS, keys.EXPERIMENT) if key != keys.SWEEP_OPTIONS]
# The keys that a Job hands down to its template, by their places there.
_HANDED_DOWN = {f"pod.metadata.annotations.{key}": ("annotations", key) for key in keys.ANNOTATIONS}
_HANDED_DOWN[f"pod.metadata.labels.{keys.INJECT}"] = ("labels", keys.INJECT)


def of_additions(before: Workload, after: Workload) -> set[str]:
    """The fingerprint of each value that `after` has and `before` lacks."""
    found: set[str] = set()
    _add_new_values(after.pod, before.pod, "pod", found)
    if after.job is not None and before.job is not None:
        _add_new_values(after.job, before.job, "job", found)
    return found


def of_identity(workload: Workload, *, with_namespace: bool = True) -> str:
    """Returns the fingerprint of the workload's name and namespace."""
    own = metadata(workload.root)
    return OF_WHOLE_WORKLOAD + _fingerprint("name", [own.get("name"), own.get("namespace") if with_namespace else None])


def of_inputs(workload: Workload, containers: list[str]) -> str:
    """One fingerprint of all the fields that we derive values from. The API server's defaults do not change it."""
    job, spec = (workload.job or {}).get("spec", {}), workload.spec
    found: list[object] = [
        job.get("parallelism", 1),
        job.get("completions", 1),
        job.get("completionMode") == "Indexed",
        spec.get("terminationGracePeriodSeconds", defaults.GRACE_SECONDS),
        metadata(workload.pod).get("labels"),
        _our_keys(workload.pod),
        _our_keys(workload.outermost),
    ]
    for container in spec["containers"]:
        if container["name"] in containers:
            found += _container_inputs(container)
    text = msgspec.json.encode([each or None for each in found], order="sorted").decode()
    return OF_WHOLE_WORKLOAD + _fingerprint("inputs", text)


def _our_keys(holder: Json) -> list[str | None]:
    """The values of the labels and annotations with which a workload asks for something."""
    own = metadata(holder)
    present = own.get("annotations", {}) | own.get("labels", {})
    values = list(map(present.get, _INPUT_KEYS))
    if keys.SWEEP_OPTIONS in present:  # only where it is set, so that older workloads keep their fingerprints
        values.append(present[keys.SWEEP_OPTIONS])
    return values


def _container_inputs(container: Json) -> list[object]:
    resources = container.get("resources", {})
    limits = _amounts(resources.get("limits", {}))
    return [
        limits,
        limits | _amounts(resources.get("requests", {})),
        *map(container.get, ("image", "command", "args", "securityContext")),
        [(each["name"], each.get("value") or None) for each in container.get("env", ())],
        [each["mountPath"] for each in container.get("volumeMounts", ())],
    ]


def without(workload: Workload, recorded: set[str], containers: list[str]) -> tuple[Workload, set[str]]:
    """Returns a copy of the workload without the `recorded` values, and the fingerprints of those that must stay.

    A key that a Job handed down to its template stays if the copy's Job lacks it, since it could not be derived again.
    `containers` are the names that the containers had when the values were recorded.
    """
    bare, kept = workload.copy(), set[str]()
    job_metadata = metadata(workload.job or {})

    def is_ours(place: str, value: Any) -> bool:
        if (fingerprint := _fingerprint(place, value)) not in recorded:
            return False
        part, key = _HANDED_DOWN.get(place, ("", ""))
        if key and key not in job_metadata.get(part, ()):
            kept.add(fingerprint)
            return False
        return True

    written = [name for name in containers if not any(is_ours(f"pod.spec.{group}", name) for group in _CONTAINERS)]
    with _under_earlier_names(bare, containers, written):
        _remove_ours(bare, is_ours)
    return bare, kept


@contextlib.contextmanager
def _under_earlier_names(workload: Workload, earlier: list[str], written: list[str]) -> Iterator[None]:
    """Gives each renamed container its earlier name for a while, since that name is part of its values' places.

    `written` are those of the `earlier` names that the user chose. One of ours would get the container taken out.
    """
    present = {each["name"]: each for _, each in workload.containers()}
    new_names = [name for name in present if name not in earlier]
    lost_names = [name for name in written if name not in present]
    for new_name, lost_name in zip(new_names, lost_names, strict=False):
        present[new_name]["name"] = lost_name
    yield
    for name in new_names:
        present[name]["name"] = name


def _add_new_values(new: Json, old: Json, path: str, found: set[str]) -> None:
    """Adds to `found` the fingerprint of all that one map has gained."""
    for key, value in new.items():
        if (was := old.get(key)) == value or key in _NEVER_OURS:
            continue
        place = f"{path}.{key}"
        if type(value) is dict:
            _add_new_values(value, was or {}, place, found)
        elif key in _CONTAINERS:
            _add_new_containers(value, was or [], place, found)
        elif key in _SHARED_LISTS:
            for entry in _new_entries(value, was) if was else value:
                found.add(_of_our_value(place, entry))
        elif key == "command":
            if wrapped := wrapper.parse(value):
                text = " ".join([*wrapped.shell, wrapped.script, *wrapped.settings])
                found.add(_of_our_value(f"{place}.wrapper", text))
            if not was:
                found.add(_fingerprint(place, wrapper.without(value)))
        elif key == "image":
            found.add(_fingerprint(place, value.partition("@")[2]))
        elif type(value) is not list or not was:
            found.add(_of_our_value(place, value))


def _new_entries(new: list[Any], old: list[Any]) -> list[Any]:
    grown = len(new) - len(old)
    if new[grown:] == old:  # ours mostly go in front
        return new[:grown]
    present = set(map(msgspec.json.encode, old))
    return [entry for entry in new if msgspec.json.encode(entry) not in present]


def _add_new_containers(new: list[Json], old: list[Json], place: str, found: set[str]) -> None:
    known = {container["name"]: container for container in old}
    for container in new:
        if (name := container["name"]) in known:
            _add_new_values(container, known[name], f"{place}.{name}", found)
        else:
            # The first finds the container in a copy. The second tells whether it would be derived the same again.
            found.add(_of_our_value(place, name))
            found.add(_fingerprint(f"{place}.{name}", msgspec.json.encode(container).decode()))


def _remove_ours(workload: Workload, is_ours: _IsOurs) -> None:
    spec, job = workload.spec, (workload.job or {}).get("spec", {})
    retries, was_suspended = job.get("backoffLimitPerIndex"), job.get("suspend")
    had_account = "serviceAccountName" in spec
    _prune(workload.pod, "pod", is_ours)
    _prune(workload.job or {}, "job", is_ours)
    if retries is not None and "backoffLimitPerIndex" not in job:
        job.setdefault("backoffLimit", retries)  # a sweep moved it there
    if was_suspended and neighbours.QUEUE_LABEL in metadata(workload.job or {}).get("labels", ()):
        job["suspend"] = True  # the copy names a queue of its own, and must wait there
    if had_account and "serviceAccountName" not in spec:
        spec.pop("serviceAccount", None)  # the API server's copy of it
    metadata(workload.pod).get("annotations", {}).pop(keys.STOP, None)
    if metadata(workload.root).get("annotations", {}).pop(keys.ENDED, None):  # the controller ended the source
        workload.root["spec"].pop("activeDeadlineSeconds", None)


def _prune(node: Json, path: str, is_ours: _IsOurs) -> None:
    """Takes our values out of one map, and then each map or list that this leaves empty."""
    for key, value in list(node.items()):
        place = f"{path}.{key}"
        if key in _NEVER_OURS or len(place) > _LONGEST_PLACE or (not value and type(value) in (dict, list)):
            continue
        may_be_shared = path in ("pod.spec", "job.spec.podFailurePolicy") or "ontainers." in path
        if type(value) is dict:
            _prune(value, place, is_ours)
        elif key in _CONTAINERS and path == "pod.spec":
            value[:] = [container for container in value if not is_ours(place, container["name"])]
            for container in value:
                _prune(container, f"{place}.{container['name']}", is_ours)
                _unwrap(container, f"{place}.{container['name']}.command", is_ours)
        elif key in _SHARED_LISTS and type(value) is list and may_be_shared:
            value[:] = [item for item in value if not is_ours(place, item)]
        elif key == "image" and type(value) is str:
            name, _, digest = value.partition("@")
            node[key] = name if digest and is_ours(place, digest) else value
        elif key != "command" and is_ours(place, value):
            del node[key]
        if not value and type(value) in (dict, list) and key not in ("metadata", "spec", "containers"):
            del node[key]


def _unwrap(container: Json, place: str, is_ours: _IsOurs) -> None:
    """Takes the wrapper out, unless it joins its words into a script: those are no command without it."""
    command = container.get("command", [])
    wrapped = wrapper.parse(command)
    if command and is_ours(place, wrapped.command if wrapped else command):
        del container["command"]
    elif not wrapped or wrapped.setting("join") is None:
        for key in ("command", "args"):
            if key in container:
                container[key] = wrapper.without(container[key])


def _of_our_value(place: str, value: Any) -> str:
    """The value's fingerprint. Most trials get the same few values, so the short ones are remembered."""
    text = msgspec.json.encode(value)
    return _remembered(place, text) if len(text) < _LONGEST_REMEMBERED else _fingerprint(place, value)


@functools.lru_cache(maxsize=1024)
def _remembered(place: str, text: bytes) -> str:
    return _fingerprint(place, msgspec.json.decode(text))


def _fingerprint(place: str, value: Any) -> str:
    if type(value) is dict and value.keys() <= _PLAIN_VARIABLE:  # an env entry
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


def _amounts(by_resource: Json) -> dict[str, str]:
    return {name: _amount(quantity) for name, quantity in by_resource.items()}


def _amount(quantity: Any) -> str:
    """One spelling for each amount, since the API server rewrites 0.5 as 500m."""
    try:
        return str(quantities.parse(quantity))
    except ValueError:
        return str(quantity)
