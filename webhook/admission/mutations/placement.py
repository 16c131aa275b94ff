"""Where a trial may run: node selector, affinity, tolerations and preemptible nodes."""

import msgspec

from webhook.admission.mutations import kueue
from webhook.admission.mutations.notes import WRITTEN, Notes, changed, left_out, warning
from webhook.admission.trial import Trial
from webhook.contract import limits
from webhook.contract.profile.settings import Settings
from webhook.kube import Json, node_terms
from webhook.kube.workloads import Workload, copy

_BYTES_PER_TERM = 64  # about what a requirement adds to it
_AGAINST_THE_MODE = "it contradicts the preemption mode"


def mutate(workload: Workload, trial: Trial) -> Notes:
    wanted = trial.defaults
    if wanted.node_selector or wanted.preemption.node_labels or wanted.affinity.node_affinity:
        _require_small_affinity(workload, trial)
    if wanted.tolerations:
        yield from _tolerate(workload.spec, wanted.tolerations, "a default toleration")
    if wanted.node_selector:
        yield from _select_nodes(workload, trial)
    if wanted.affinity:
        yield from _set_affinity(workload, trial)


def _require_small_affinity(workload: Workload, trial: Trial) -> None:
    """Denies a pod whose node affinity is too large to compare with, and copy for, each of the profiles' labels."""
    wanted, spec = trial.defaults, workload.spec
    terms, spot = node_terms.required(spec), wanted.preemption.node_labels if trial.preemption else {}
    labels = len(wanted.node_selector) + len(spot) * (1 + 2 * len(spot.keys() & wanted.node_selector.keys()))
    if default := wanted.affinity.node_affinity:
        terms = terms + node_terms.required({"affinity": {"nodeAffinity": default.value}})
        labels += len(spec.get("nodeSelector", ()))
    size = len(msgspec.json.encode(terms)) + _BYTES_PER_TERM * max(len(terms), 1)
    what = f"{workload.path}spec.affinity.nodeAffinity: its bytes, times the node labels that profiles hold against it"
    limits.require(size * labels, limits.PLACEMENT_BYTES, what, "use fewer terms, or fewer labels")


def _set_affinity(workload: Workload, trial: Trial) -> Notes:
    wanted = trial.defaults.affinity
    for part, setting in (
        ("nodeAffinity", wanted.node_affinity),
        ("podAffinity", wanted.pod_affinity),
        ("podAntiAffinity", wanted.pod_anti_affinity),
    ):
        if not setting or not setting.value:
            continue
        value, source = setting
        field, written = f"{workload.path}spec.affinity.{part}", workload.spec.get("affinity", {}).get(part)
        if written:
            if written != value:
                yield left_out(field, WRITTEN, source)
        elif part == "nodeAffinity" and (why := _against_node_affinity(workload.spec, value, trial)):
            yield left_out(field, why, source)
        elif trial.has_queued_owner:
            yield from kueue.hold_back(field, source, trial)
        else:
            workload.spec.setdefault("affinity", {})[part] = copy(value)
            yield changed("the default affinity", source)


def _select_nodes(workload: Workload, trial: Trial) -> Notes:
    spec = workload.spec
    for key, (value, source) in trial.defaults.node_selector.items():
        if spec.get("nodeSelector", {}).get(key) == value:
            continue
        field = f"{workload.path}spec.nodeSelector[{key}]"
        if why := _against_node_label(spec, key, value, trial):
            yield left_out(field, why, source)
        elif trial.has_queued_owner:
            yield from kueue.hold_back(field, source, trial)
        else:
            spec.setdefault("nodeSelector", {})[key] = value
            yield changed("the default node selector", source)


def _against_node_label(spec: Json, key: str, value: str, trial: Trial) -> str | None:
    selector, terms = spec.get("nodeSelector", {}), node_terms.required(spec)
    if key in selector:
        return WRITTEN
    if spec.get("nodeName"):
        return node_terms.PINNED
    if not node_terms.may_run_on(terms, {key: value}):
        return "the workload's node affinity rules it out"
    if key in trial.defaults.preemption.node_labels and all(_contradictions(trial, selector | {key: value}, terms)):
        return None if all(_contradictions(trial, selector, terms)) else _AGAINST_THE_MODE
    return None


def _against_node_affinity(spec: Json, affinity: Json, trial: Trial) -> str | None:
    selector, terms = spec.get("nodeSelector", {}), node_terms.required({"affinity": {"nodeAffinity": affinity}})
    if spec.get("nodeName"):
        return node_terms.PINNED
    if not node_terms.may_run_on(terms, selector):
        return "the node selector rules it out"
    if any(_contradictions(trial, selector, terms)) and not any(_contradictions(trial, selector, [])):
        return _AGAINST_THE_MODE
    return None


def _tolerate(spec: Json, wanted: Settings[Json], why: str) -> Notes:
    """Adds the `wanted` tolerations that the pod lacks, at the front, since Kubernetes appends its own."""
    present = {_toleration_key(toleration) for toleration in spec.get("tolerations", ())}
    position = 0
    for toleration, source in wanted.values():
        if (meaning := _toleration_key(toleration)) not in present:
            present.add(meaning)
            spec.setdefault("tolerations", []).insert(position, toleration)
            position += 1
            yield changed(why, source)


def _toleration_key(toleration: Json) -> tuple[object, ...]:
    """Returns what makes two tolerations the same. The API server's automatic five-minute ones count as distinct."""
    get = toleration.get
    key = get("key") or ""
    is_automatic = get("tolerationSeconds") == 300 and key.startswith("node.kubernetes.io/")
    return key, get("operator") or "Equal", get("value") or "", get("effect") or "", is_automatic


def apply_preemption(workload: Workload, trial: Trial) -> Notes:
    """Whether a trial may, must or must not run on nodes that can be taken away."""
    if trial.preemption is None or trial.preemption.value == "none":
        return
    spec, (mode, source) = workload.spec, trial.preemption
    spot = _spot_labels(trial)
    if mode != "prevent":
        yield from _tolerate(spec, trial.defaults.preemption.tolerations, f"preemption mode {mode}")
    if not spot and (mode != "allow" or not trial.defaults.preemption.tolerations):
        yield warning(f"{source}: preemption mode {mode} does nothing until a TrialProfile sets preemption.nodeLabels")
    if mode == "allow" or not spot:
        return
    if spec.get("nodeName"):
        yield warning(f"{workload.path}spec.nodeName: preemption mode {mode} ({source}) cannot apply to a placed pod")
        return

    selector, narrow = spec.get("nodeSelector", {}), _NARROW[mode]
    written = node_terms.required(spec)
    terms: list[Json] = []
    is_contradicted = False
    for term in written or [{}]:
        # An empty term that the user wrote matches no node; adding to it would make it match some.
        narrowed = [term] if written and node_terms.is_empty(term) else narrow(term, selector, spot)
        is_contradicted |= not narrowed
        terms += narrowed or [term]
    is_narrowed = terms != (written or [{}])
    if is_narrowed and trial.has_queued_owner:
        yield from kueue.hold_back(f"{workload.path}spec.affinity.nodeAffinity", source, trial)
    elif is_narrowed:
        node_terms.require(spec, terms)
        yield changed(f"preemption mode {mode}", source)
    if is_contradicted:
        choice = f"{workload.path}spec: the pod's own choice of nodes"
        yield warning(f"{choice} contradicts preemption mode {mode} ({source}), and wins")


def _contradictions(trial: Trial, selector: Json, terms: list[Json]) -> list[bool]:
    """For each term, whether it and the selector leave only nodes that the mode forbids."""
    narrow = trial.preemption and trial.defaults.preemption.node_labels and _NARROW.get(trial.preemption.value)
    if not narrow:
        return [False]
    spot = _spot_labels(trial)
    return [not narrow(term, selector, spot) for term in terms or [{}]]


def _spot_labels(trial: Trial) -> dict[str, str]:
    return {key: label.value for key, label in trial.defaults.preemption.node_labels.items()}


def _require_spot(term: Json, selector: Json, spot: dict[str, str]) -> list[Json]:
    """Returns a copy of the term for each spot label that it allows. Terms are ORed, so any one label will do."""
    possible = [
        (key, value)
        for key, value in spot.items()
        if selector.get(key, value) == value and node_terms.permits(term, key, value)
    ]
    if any(node_terms.forces(term, selector, key, value) for key, value in possible):
        return [term]
    return [node_terms.extended(term, [{"key": key, "operator": "In", "values": [value]}]) for key, value in possible]


def _exclude_spot(term: Json, selector: Json, spot: dict[str, str]) -> list[Json]:
    """Returns the term with spot nodes ruled out, or no term if it allows only spot nodes."""
    if any(node_terms.forces(term, selector, key, value) for key, value in spot.items()):
        return []
    exclusions = [
        {"key": key, "operator": "NotIn", "values": [value]}
        for key, value in spot.items()
        if node_terms.permits(term, key, value)
    ]
    return [node_terms.extended(term, exclusions) if exclusions else term]


_NARROW = {"constrain": _require_spot, "prevent": _exclude_spot}
