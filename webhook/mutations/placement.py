"""Where a trial may run: node selector, affinity and tolerations."""

from webhook.kube import Json, node_terms
from webhook.kube.workloads import Workload, copy
from webhook.mutations.notes import WRITTEN, Notes, changed, left_out
from webhook.mutations.preemption import contradictions
from webhook.mutations.tolerations import tolerate
from webhook.trial import Trial

_AGAINST_THE_MODE = "it contradicts the preemption mode"


def mutate(workload: Workload, trial: Trial) -> Notes:
    wanted = trial.defaults
    if wanted.tolerations:
        yield from tolerate(workload.spec, wanted.tolerations, "a default toleration")
    if wanted.node_selector:
        yield from _select_nodes(workload, trial)
    for part, (value, source) in wanted.affinity.items():
        field, written = f"{workload.path}spec.affinity.{part}", workload.spec.get("affinity", {}).get(part)
        if written:
            if written != value:
                yield left_out(field, WRITTEN, source)
        elif part == "nodeAffinity" and (why := _against_node_affinity(workload.spec, value, trial)):
            yield left_out(field, why, source)
        else:
            workload.spec.setdefault("affinity", {})[part] = copy(value)
            yield changed("the default affinity", source)


def _select_nodes(workload: Workload, trial: Trial) -> Notes:
    spec = workload.spec
    for key, (value, source) in trial.defaults.node_selector.items():
        if spec.get("nodeSelector", {}).get(key) == value:
            continue
        if why := _against_node_label(spec, key, value, trial):
            yield left_out(f"{workload.path}spec.nodeSelector[{key}]", why, source)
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
    if key in trial.defaults.spot_labels and all(contradictions(trial, selector | {key: value}, terms)):
        return None if all(contradictions(trial, selector, terms)) else _AGAINST_THE_MODE
    return None


def _against_node_affinity(spec: Json, affinity: Json, trial: Trial) -> str | None:
    selector, terms = spec.get("nodeSelector", {}), node_terms.required({"affinity": {"nodeAffinity": affinity}})
    if spec.get("nodeName"):
        return node_terms.PINNED
    if not node_terms.may_run_on(terms, selector):
        return "the node selector rules it out"
    if any(contradictions(trial, selector, terms)) and not any(contradictions(trial, selector, [])):
        return _AGAINST_THE_MODE
    return None
