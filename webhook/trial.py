"""The Trial: all that a mutation may know, merged from Katib, annotations and profiles, with each value's source."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct

from webhook.kube import Json
from webhook.kube.images import Image
from webhook.kube.limit_ranges import Range

BUILT_IN = "trialhook"  # the source of what nobody had to ask for


class Setting(NamedTuple):
    value: Any
    source: str  # for --explain, such as "TrialProfile research/vision"


Settings: TypeAlias = Mapping[str, Setting]
_NONE: Mapping[str, Any] = MappingProxyType({})


class Defaults(NamedTuple):
    """The matching profiles as one. Each part is keyed by what it merges on; values are shared, so never edit them."""

    labels: Settings = _NONE
    annotations: Settings = _NONE
    primary_labels: Settings = _NONE
    job: Settings = _NONE
    service_account: Settings = _NONE
    image: Settings = _NONE
    pull_secrets: Settings = _NONE
    priority_class: Settings = _NONE
    node_selector: Settings = _NONE
    affinity: Settings = _NONE
    tolerations: Settings = _NONE
    spot_labels: Settings = _NONE
    spot_tolerations: Settings = _NONE
    requests: Settings = _NONE
    limits: Settings = _NONE
    env: Settings = _NONE
    env_from: Settings = _NONE
    volumes: Settings = _NONE
    mounts: Settings = _NONE
    command: Settings = _NONE
    metrics: Settings = _NONE
    security: Settings = _NONE
    single: Settings = _NONE  # container, preemption, timeout, resourceEnv, wandb, s3, code
    outranked: tuple[tuple[str, str, str], ...] = ()  # a profile's field, that profile, and the one that beat it


class Account(NamedTuple):
    pull_secrets: tuple[str, ...] = ()
    mounts_token: bool = True


class Surroundings(NamedTuple):
    """What the cluster says about the things that defaults refer to. Only what matters to this pod is looked up."""

    accounts: Mapping[str, Account] = _NONE
    missing: frozenset[tuple[str, str]] = frozenset()  # (kind, name) of what is known not to exist
    priority_is_global_default: bool = False
    pod_security: str = "privileged"  # the level that the namespace enforces
    limit_ranges: Mapping[str, Range] = _NONE  # by resource


class KatibCollector(NamedTuple):
    container: Json
    directory: str | None  # shared with the trainer
    log: str | None  # where the trainer's output must go
    wraps: bool
    waits_for_all: bool  # for every container's first process, not only the trainer
    is_custom: bool


class Katib(NamedTuple):
    name: str
    source: str
    labels: Settings
    container: Setting | None
    primary_labels: Mapping[str, str]
    kind: str  # of its collector
    collector: KatibCollector | None = None  # on primary pods, unless metrics are pushed
    checkpoints: tuple[Json, Json] | None = None  # the Suggestion's volume, and its mount


class Trial(Struct, frozen=True):
    name: str
    experiment: str
    labels: Settings  # what the pod ends up with, of those that we have a say in
    annotations: Settings
    run_id_field: str
    container: Setting  # the primary container's index
    is_primary_pod: bool
    metrics: Setting | None  # the names for our own collector, where it runs
    argv: Setting
    shell: Setting
    preemption: Setting | None
    security_level: Setting
    defaults: Defaults
    katib: Katib | None
    surroundings: Surroundings
    own_image: str
    warnings: tuple[str, ...]
    images: Mapping[str, Image]  # by container name, for those that had to be looked up

    @property
    def wraps_command(self) -> bool:
        if self.katib:
            return bool(self.katib.collector and self.katib.collector.wraps)
        return self.metrics is not None
