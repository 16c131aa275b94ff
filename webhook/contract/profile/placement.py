"""Selectors, affinity and tolerations, as a pod takes them, and the preemption modes."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from webhook.contract.profile.settings import ByKey, Combine, Section, Settings, Whole, Written, as_json, entries
from webhook.contract.profile.text import LabelKey, Labels, LabelSettings, LabelValue, Name, ShortName
from webhook.contract.schema import Block, Rule, Syntax, optional, required
from webhook.kube import Json, names

_MAX_TERMS = 32  # the API server asks for a bound on each list that a rule looks into
_Weight = Annotated[int, Field(ge=1, le=100)]

_VALUES_FIT_THE_OPERATOR = Rule(
    "Exists and DoesNotExist take no values, and the other operators need some",
    "(self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)",
    lambda self: (self.operator in ("Exists", "DoesNotExist")) != bool(self.values),
)


def _terms(description: str) -> Any:
    return optional(description, max_length=_MAX_TERMS)


class LabelRequirement(Block):
    key: LabelKey = required("The label.")
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"] = required("How the label relates to the values.")
    values: list[LabelValue] | None = optional("The values, for In and NotIn.")

    rules = (_VALUES_FIT_THE_OPERATOR,)


class LabelSelector(Block):
    match_labels: Labels | None = optional("Labels that must all have these values.")
    match_expressions: list[LabelRequirement] | None = _terms("Requirements that must all hold.")


class NodeRequirement(Block):
    key: LabelKey = required("The node's label.")
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"] = required("How it relates to the values.")
    values: list[LabelValue] | None = optional("The values: one whole number for Gt and Lt.")

    rules = (
        _VALUES_FIT_THE_OPERATOR,
        Rule(
            "Gt and Lt take one value, a whole number in quotes",
            "!(self.operator in ['Gt', 'Lt']) || "
            "has(self.values) && size(self.values) == 1 && self.values[0].matches('^[0-9]+$')",
            lambda self: self.operator not in ("Gt", "Lt") or (len(self.values) == 1 and self.values[0].isdigit()),
        ),
    )


class NodeFieldRequirement(Block):
    key: Literal["metadata.name"] = required("The node's field.")
    operator: Literal["In", "NotIn"] = required("How it relates to the value.")
    values: list[Name] = required("One node's name.", min_length=1, max_length=1)


class NodeTerm(Block):
    match_expressions: list[NodeRequirement] | None = _terms("Requirements on the node's labels; all must hold.")
    match_fields: list[NodeFieldRequirement] | None = _terms("Requirements on the node's name; all must hold.")


class NodeSelector(Block):
    node_selector_terms: list[NodeTerm] = required(
        "A node must meet one of these.", min_length=1, max_length=_MAX_TERMS
    )


class PreferredNodeTerm(Block):
    weight: _Weight = required("How much the preference counts, from 1 to 100.")
    preference: NodeTerm = required("The nodes to prefer.")


class NodeAffinity(Block):
    required_during_scheduling_ignored_during_execution: NodeSelector | None = optional("The only nodes to run on.")
    preferred_during_scheduling_ignored_during_execution: list[PreferredNodeTerm] | None = _terms("Nodes to prefer.")


def _keys_are_distinct(term: "PodTerm") -> bool:
    selector = term.label_selector or LabelSelector()
    selected = {*(selector.match_labels or ()), *(each.key for each in selector.match_expressions or ())}
    keys = [*(term.match_label_keys or ()), *(term.mismatch_label_keys or ())]
    return len(set(keys) - selected) == len(keys)


class PodTerm(Block):
    topology_key: LabelKey = required("The node label whose value makes a place, such as kubernetes.io/hostname.")
    label_selector: LabelSelector | None = optional("The other pods.")
    match_label_keys: list[LabelKey] | None = optional("Labels that they must share with this pod.")
    mismatch_label_keys: list[LabelKey] | None = optional("Labels that they must not share with this pod.")
    namespaces: list[ShortName] | None = optional("Their namespaces; by default this pod's.")
    namespace_selector: LabelSelector | None = optional("Further namespaces, by label.")

    rules = (
        Rule(
            "matchLabelKeys and mismatchLabelKeys need a labelSelector, which may be {}",
            "has(self.labelSelector) || !has(self.matchLabelKeys) && !has(self.mismatchLabelKeys)",
            lambda self: self.label_selector or (self.match_label_keys is None and self.mismatch_label_keys is None),
        ),
        Rule("name each key once in labelSelector, matchLabelKeys and mismatchLabelKeys", None, _keys_are_distinct),
    )


class PreferredPodTerm(Block):
    weight: _Weight = required("How much the preference counts, from 1 to 100.")
    pod_affinity_term: PodTerm = required("The pods, and what counts as the same place.")


class PodAffinity(Block):
    required_during_scheduling_ignored_during_execution: list[PodTerm] | None = _terms("Terms that must all hold.")
    preferred_during_scheduling_ignored_during_execution: list[PreferredPodTerm] | None = _terms("Terms to prefer.")


def _without_empty_lists(affinity: Block) -> Json:
    """The API server drops an empty list, so a second pass would find the gap that it filled open again."""
    return {kind: terms for kind, terms in as_json(affinity).items() if terms}


_NodeAffinity = Annotated[Json, Written(NodeAffinity, _without_empty_lists)]
_PodAffinity = Annotated[Json, Written(PodAffinity, _without_empty_lists)]
_NOT_EMPTY = Combine(lambda written, _: next((each for each in written if each.value), written[0]))


class Affinity(Section):
    node_affinity: Annotated[Whole[_NodeAffinity], _NOT_EMPTY] = optional("The nodes to run on.")
    pod_affinity: Annotated[Whole[_PodAffinity], _NOT_EMPTY] = optional("The pods to run near.")
    pod_anti_affinity: Annotated[Whole[_PodAffinity], _NOT_EMPTY] = optional("The pods to keep away from.")


_TaintKey = Annotated[str, Syntax(f"(?:{names.LABEL_KEY})?", "a taint's key, such as nvidia.com/gpu", names.MAX_NAME)]


class Toleration(Block):
    key: _TaintKey | None = optional("The taint's key; without one, every taint is tolerated.")
    operator: Literal["Equal", "Exists"] | None = optional("Equal, the default, compares the value; Exists takes any.")
    value: LabelValue | None = optional("The taint's value.")
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute", ""] | None = optional("By default, every effect.")
    toleration_seconds: int | None = optional("How long to stay on a node with the taint.", ge=-(2**53), le=2**53)

    rules = (
        Rule(
            "without a key the operator must be Exists",
            "has(self.key) && self.key != '' || has(self.operator) && self.operator == 'Exists'",
            lambda self: self.key or self.operator == "Exists",
        ),
        Rule(
            "the operator Exists takes no value; remove it, or use Equal",
            "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || self.value == ''",
            lambda self: self.operator != "Exists" or not self.value,
        ),
        Rule(
            "tolerationSeconds needs the effect NoExecute",
            "!has(self.tolerationSeconds) || has(self.effect) && self.effect == 'NoExecute'",
            lambda self: self.toleration_seconds is None or self.effect == "NoExecute",
        ),
    )


Tolerations = Annotated[Settings[Json], ByKey(Annotated[list[Toleration], Field(max_length=256)])]
PreemptionMode: TypeAlias = Literal["none", "allow", "constrain", "prevent"]


class Preemption(Section):
    mode: Whole[PreemptionMode] = optional(
        "allow adds the tolerations; constrain also requires one of the node labels; prevent excludes them all; none "
        "does nothing. A workload can choose its own with the annotation trialhook.dev/preemption."
    )
    node_labels: LabelSettings = entries("A node with any one of these labels is preemptible.")
    tolerations: Tolerations = entries("What a pod needs to run on preemptible nodes.")
