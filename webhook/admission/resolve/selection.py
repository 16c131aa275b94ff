"""Which profiles apply, and the labels that result: each depends on the other."""

import itertools

from msgspec import Struct, structs

from webhook.admission.resolve import identity, profiles
from webhook.admission.resolve.context import Request
from webhook.admission.resolve.profiles import Profile
from webhook.admission.trial import OWN_NAME
from webhook.contract import keys, limits
from webhook.contract.profile import merging
from webhook.contract.profile.model import Defaults
from webhook.contract.profile.settings import BUILT_IN, Section, Setting, Settings
from webhook.kube import names
from webhook.kube.workloads import Workload, metadata

_NO_PROFILES = merging.merge({})


class Subject(Struct, frozen=True):
    """What profiles are selected for."""

    workload: Workload
    request: Request
    labels: Settings[str]  # those that trialhook and Katib set
    container: Setting[str] | None  # the primary container, if the workload or Katib names one
    is_sweep: bool


class Selection(Struct, frozen=True):
    applied: frozenset[Profile]
    merged: merging.Merged
    defaults: Defaults  # with their macros filled in
    labels: Settings[str]
    experiment: str
    asked_container: Setting[str] | None
    container: Setting[int]
    passed_over: list[Profile]  # they match, but are invalid or in report mode


def select(subject: Subject, trying: Profile | None) -> Selection:
    """Returns the profiles that apply, merged. `trying` is a profile in report mode, to apply as if it were in force.

    A profile's labels can make other profiles match, so this repeats until no more join.
    """
    known, namespace = subject.request.context.profiles, subject.request.namespace
    if not known.may_reach(namespace):
        return _apply(frozenset(), subject)
    labels = subject.labels
    applied: frozenset[Profile] = frozenset()
    selection = None
    for round_number in itertools.count(1):
        matching = known.matching(namespace, final_labels(subject, labels))
        usable = [each for each in matching if not each.problem and (each.spec.mode != "report" or each is trying)]
        if applied.issuperset(usable):
            break
        applied = applied.union(usable)
        limits.require(len(applied), limits.APPLIED_PROFILES, "the profiles that select the trial", "merge some")
        chain = "the profiles that each select by the last one's labels"
        limits.require(round_number, limits.SELECTION_ROUNDS, chain, "merge some")
        selection = _apply(applied, subject)
        labels = selection.labels
        if len(labels) == len(subject.labels):
            break
    if len(applied) > len(usable):  # a label that one profile added rules another out
        selection = _apply(frozenset(usable), structs.replace(subject, labels=labels))
    selection = selection or _apply(applied, subject)
    return structs.replace(selection, passed_over=sorted(set(matching) - applied, key=profiles.precedence))


def narrow_to_pod(subject: Subject, chosen: Selection) -> Selection:
    """For the Pod of an admitted Job: the profiles that could not select the Job, since they ask for a Pod's labels.

    The others still say how a late collector, or a container that another webhook added, is to be set up.
    """
    late, every = _apply(frozenset(each for each in chosen.applied if each.tells_pods_apart), subject), chosen.defaults
    for_additions = {
        "primary": every.primary,
        "metrics": every.metrics,
        "command": _with_fields_of(every.command, late.defaults.command, "argv", "shell"),
        "security": _with_fields_of(every.security, late.defaults.security, "level"),
    }
    return structs.replace(late, defaults=late.defaults.model_copy(update=for_additions))


def _with_fields_of(giver: Section, section: Section, *fields: str) -> Section:
    """`section`, with those of the `fields` that `giver` sets."""
    return section.model_copy(update={name: getattr(giver, name) for name in giver.model_fields_set & {*fields}})


def final_labels(subject: Subject, labels: Settings[str]) -> dict[str, str]:
    """Returns the labels that the pod will have: ours override its own, and a profile's only fill gaps."""
    written: dict[str, str] = metadata(subject.workload.pod).get("labels", {})
    return written | {key: label.value for key, label in labels.items() if key in subject.labels or key not in written}


def _apply(applied: frozenset[Profile], subject: Subject) -> Selection:
    """Merges the `applied` profiles, expands their macros, and works out the labels and the primary container."""
    merged = profiles.merge(applied) if applied else _NO_PROFILES
    workload, request, labels = subject.workload, subject.request, dict(subject.labels)
    asked = subject.container or merged.defaults.primary.container
    container = identity.primary_container(workload, asked)
    name = labels[keys.TRIAL].value
    macros = {
        "trial": name,
        "experiment": name,
        "namespace": request.namespace,
        "image": workload.spec["containers"][container.value].get("image", ""),
        "user": request.user,
    }
    if keys.EXPERIMENT not in labels and (label := merged.defaults.labels.get(keys.EXPERIMENT)):
        labels[keys.EXPERIMENT] = Setting(names.label_safe(merging.expand(label.value, macros)), label.source)
    elif keys.EXPERIMENT not in labels and subject.is_sweep:
        labels[keys.EXPERIMENT] = Setting(names.label_safe(metadata(workload.root).get("name", name)), BUILT_IN)
    if keys.EXPERIMENT in labels:
        macros["experiment"] = labels[keys.EXPERIMENT].value or name
    defaults = merged.filled(macros, {"trial": OWN_NAME} if subject.is_sweep else {})
    for key, (value, source) in defaults.labels.items():
        if key not in labels:
            labels[key] = Setting(names.label_safe(value), source)
    return Selection(applied, merged, defaults, labels, macros["experiment"], asked, container, [])
