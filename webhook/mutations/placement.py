"""Where a trial may run: node selector, affinity and tolerations."""

from webhook.kube import Json, node_terms
from webhook.kube.workloads import Workload, copy
from webhook.mutations.notes import WRITTEN, Notes, changed, left_out
from webhook.trial import Settings, Trial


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
        elif part == "nodeAffinity" and (why := _against_node_affinity(workload.spec, value)):
            yield left_out(field, why, source)
        elif value:
            workload.spec.setdefault("affinity", {})[part] = copy(value)
            yield changed("the default affinity", source)


def _select_nodes(workload: Workload, trial: Trial) -> Notes:
    spec = workload.spec
    avoided = trial.defaults.spot_labels if trial.preemption and trial.preemption.value == "prevent" else {}
    for key, (value, source) in trial.defaults.node_selector.items():
        written, why = spec.get("nodeSelector", {}).get(key), None
        if written is not None:
            why = WRITTEN
        elif spec.get("nodeName"):
            why = node_terms.PINNED
        elif not node_terms.may_run_on(node_terms.required(spec), {key: value}):
            why = "the workload's node affinity rules it out"
        elif key in avoided and avoided[key].value == value:
            why = "the preemption mode is prevent"
        if why is None:
            spec.setdefault("nodeSelector", {})[key] = value
            yield changed("the default node selector", source)
        elif written != value:
            yield left_out(f"{workload.path}spec.nodeSelector[{key}]", why, source)


def _against_node_affinity(spec: Json, affinity: Json) -> str | None:
    if spec.get("nodeName"):
        return node_terms.PINNED
    terms = node_terms.required({"affinity": {"nodeAffinity": affinity}})
    return None if node_terms.may_run_on(terms, spec.get("nodeSelector", {})) else "the node selector rules it out"


def tolerate(spec: Json, wanted: Settings, why: str) -> Notes:
    """Ours go first: Kubernetes lets a Pod's tolerations only grow, and appends its own."""
    present = {_meaning(toleration) for toleration in spec.get("tolerations", ())}
    position = 0
    for toleration, source in wanted.values():
        if (meaning := _meaning(toleration)) not in present:
            present.add(meaning)
            spec.setdefault("tolerations", []).insert(position, toleration)
            position += 1
            yield changed(why, source)


def _meaning(toleration: Json) -> tuple[object, ...]:
    """Less `tolerationSeconds`: one that the user wrote for the same taint stands."""
    get = toleration.get
    return (
        get("key") or "",
        get("operator") or "Equal",
        get("value") or "",
        get("effect") or "",
        _own_seconds(toleration),
    )


def _own_seconds(toleration: Json) -> bool:
    """False for the two five-minute tolerations that the API server gives every Pod."""
    return toleration.get("tolerationSeconds") != 300 or not toleration.get("key", "").startswith("node.kubernetes.io/")
