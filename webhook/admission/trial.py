"""The Trial: all that a mutation may know, merged from Katib, annotations and profiles, with each value's source."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from msgspec import Struct, field

from webhook.contract import keys
from webhook.contract.collector import StopRule
from webhook.contract.profile.metrics import Metrics
from webhook.contract.profile.model import ArgvMode, Defaults, SecurityLevel, ShellMode
from webhook.contract.profile.placement import PreemptionMode
from webhook.contract.profile.settings import Setting, Settings
from webhook.contract.sweep import Sweep
from webhook.errors import Denial
from webhook.kube import Json
from webhook.kube.budgets import Budget
from webhook.kube.images import ImageConfig

OWN_NAME = f"$({keys.NAME_VARIABLE})"  # in a sweep's template, for the kubelet to fill in with each index's name
_NONE: Mapping[str, Any] = MappingProxyType({})


def bad_sweep(source: str, problem: str) -> Denial:
    """The denial of the sweep in the annotation at `source`."""
    return Denial("bad_sweep", f"{source}: {problem}")


class Account(Struct, frozen=True):
    pull_secrets: tuple[str, ...] = ()
    mounts_token: bool = True


class Surroundings(Struct, frozen=True):
    """What the cluster says about the things that defaults refer to. Only what matters to this pod is looked up."""

    accounts: Mapping[str, Account] = _NONE
    missing: frozenset[tuple[str, str]] = frozenset()  # (kind, name) of what is known not to exist
    priority_is_global_default: bool = False
    pod_security: str = "privileged"  # the level that the namespace enforces
    budget: Budget = field(default_factory=Budget)


class KatibCollector(Struct, frozen=True):
    container: Json
    directory: str | None  # shared with the trainer
    log: str | None  # where the trainer's output must go
    wraps: bool
    waits_for_all: bool  # for every container's first process, not only the trainer
    is_custom: bool


class Katib(Struct, frozen=True):
    name: str
    source: str
    labels: Settings[str]
    container: Setting[str] | None
    primary_labels: Mapping[str, str]
    kind: str  # of its collector
    collector: KatibCollector | None = None  # on primary pods, unless metrics are pushed
    checkpoints: tuple[Json, Json] | None = None  # the Suggestion's volume, and its mount
    wraps_later: bool = False  # on a template, whose Pods will get the wrapper


class Collection(Struct, frozen=True):
    """What our own collector and wrapper are to do."""

    names: Setting[list[str]]
    options: Metrics  # from the workload's annotation and the profiles
    rules: tuple[StopRule, ...]
    is_primary_pod: bool  # any other pod has no collector, and is wrapped only so that it can be stopped
    has_peers: bool  # a rule that fires must stop the run's other pods too
    has_median_rule: bool

    @property
    def obeys_controller(self) -> bool:
        return self.has_peers or self.has_median_rule


class Ids(Struct, frozen=True):
    """The downward API fields that identify a trial's run, and one pod of it with its retries."""

    run_field: str
    rank_field: str  # the same as `run_field` in a run of one pod
    annotations: Settings[str] = _NONE  # for those fields to read; an empty one is filled in on each Pod


class KueueOwner(Struct, frozen=True):
    """An owner of a kind that Kueue admits by its own templates, which we did not mutate."""

    title: str
    is_queued: bool


class Trial(Struct, frozen=True):
    name: str
    experiment: str
    labels: Settings[str]  # those that trialhook, Katib and the profiles give the pod
    annotations: Settings[str]
    ids: Ids
    container: Setting[int]  # the primary container's index
    is_primary_pod: bool
    is_long_running: bool
    is_initializer: bool  # it prepares the trial's data or model, and does not train
    kueue_owner: KueueOwner | None
    is_settled_by_job: bool  # it is a Job's Pod, and gets no built-in default that its template lacks
    sweep: Setting[str] | None  # the annotation
    points: Sweep  # none unless it is a sweep over variables
    collection: Collection | None
    retries_interruptions: bool  # the wrapper must fail an interrupted trainer's container, so that it runs again
    threads: Setting[bool] | None  # what the profiles tell the wrapper, even one that only a Job's Pod gets
    argv: Setting[ArgvMode]
    shell: Setting[ShellMode]
    preemption: Setting[PreemptionMode] | None
    security_level: Setting[SecurityLevel]
    hardened_already: frozenset[str]  # the containers that an admitted Job's Pod has from its template
    pod_user: Setting[int] | None  # the runAsUser that the profiles give the pod, or gave its template
    defaults: Defaults  # the profiles that select it, as one
    profiles: Mapping[str, Defaults]  # the same one by one: by source, in order of precedence
    katib: Katib | None
    surroundings: Surroundings
    own_image: str
    warnings: Sequence[str]
    images: Mapping[str, ImageConfig]  # by container name, for those that had to be looked up

    @property
    def has_queued_owner(self) -> bool:
        return self.kueue_owner is not None and self.kueue_owner.is_queued

    @property
    def wraps_command(self) -> bool:
        if self.katib:
            return bool(self.katib.collector and self.katib.collector.wraps)
        return (self.collection is not None or self.retries_interruptions) and self.shell.value != "none"

    @property
    def is_wrapper_optional(self) -> bool:
        """Whether no collector depends on the wrapper, so that a trainer which cannot have one runs bare."""
        return self.collection is None and self.katib is None
