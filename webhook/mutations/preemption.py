"""Whether a trial may, must or must not run on nodes that can be taken away."""

from webhook.kube import Json, node_terms
from webhook.kube.workloads import Workload
from webhook.mutations.notes import Notes, changed, warning
from webhook.mutations.tolerations import tolerate
from webhook.trial import Trial


def mutate(workload: Workload, trial: Trial) -> Notes:
    if trial.preemption is None or trial.preemption.value == "none":
        return
    spec, (mode, source) = workload.spec, trial.preemption
    spot = _spot_labels(trial)
    if mode != "prevent":
        yield from tolerate(spec, trial.defaults.spot_tolerations, f"preemption mode {mode}")
    if not spot and (mode != "allow" or not trial.defaults.spot_tolerations):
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
    if terms != (written or [{}]):
        node_terms.require(spec, terms)
        yield changed(f"preemption mode {mode}", source)
    if is_contradicted:
        choice = f"{workload.path}spec: the pod's own choice of nodes"
        yield warning(f"{choice} contradicts preemption mode {mode} ({source}), and wins")


def contradictions(trial: Trial, selector: Json, terms: list[Json]) -> list[bool]:
    """For each term, whether it and the selector leave only nodes that the mode forbids."""
    narrow = trial.preemption and trial.defaults.spot_labels and _NARROW.get(trial.preemption.value)
    if not narrow:
        return [False]
    spot = _spot_labels(trial)
    return [not narrow(term, selector, spot) for term in terms or [{}]]


def _spot_labels(trial: Trial) -> dict[str, str]:
    return {key: label.value for key, label in trial.defaults.spot_labels.items()}


def _onto_spot(term: Json, selector: Json, spot: dict[str, str]) -> list[Json]:
    """Terms are ORed, so "any one of the labels" takes a copy of the term for each."""
    possible = [
        (key, value)
        for key, value in spot.items()
        if selector.get(key, value) == value and node_terms.permits(term, key, value)
    ]
    if any(node_terms.forces(term, selector, key, value) for key, value in possible):
        return [term]
    return [node_terms.extended(term, [{"key": key, "operator": "In", "values": [value]}]) for key, value in possible]


def _off_spot(term: Json, selector: Json, spot: dict[str, str]) -> list[Json]:
    if any(node_terms.forces(term, selector, key, value) for key, value in spot.items()):
        return []
    exclusions = [
        {"key": key, "operator": "NotIn", "values": [value]}
        for key, value in spot.items()
        if node_terms.permits(term, key, value)
    ]
    return [node_terms.extended(term, exclusions) if exclusions else term]


_NARROW = {"constrain": _onto_spot, "prevent": _off_spot}
