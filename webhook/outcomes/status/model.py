"""A trial's status, and the observations of logs and Events that go into it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from webhook.contract.collector import Objective, goal_of
from webhook.contract.curve import Metric
from webhook.contract.direction import Goal
from webhook.contract.parameters import Parameter
from webhook.contract.result import Ending, Result, Usage
from webhook.contract.sweep import Repeat
from webhook.kube import Json

UNFINISHED = ("Pending", "Suspended", "Running", "Retrying")
SUCCESSFUL = ("Succeeded", "EarlyStopped")
STATES = (*UNFINISHED, *SUCCESSFUL, "Failed", "Unknown")


class TrialKey(NamedTuple):
    namespace: str
    name: str
    experiment: str  # empty if it has none


class Reason(NamedTuple):
    """Why a trial waits or has failed. The message may quote a tenant's text."""

    code: str  # such as "Unschedulable"
    message: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.message}; {self.fix}" if self.fix else self.message


class WarningEvent(NamedTuple):
    reason: str
    message: str


class OwnerReference(NamedTuple):
    api_version: str
    kind: str
    name: str
    uid: str


class Owner(NamedTuple):
    """The topmost object above a trial whose status we know how to read, such as a JobSet."""

    reference: OwnerReference
    obj: Json | None  # None if it is gone, or may not be read
    is_forbidden: bool = False


@dataclass(frozen=True, slots=True)
class Observations:
    """What was read of logs, Events and owners. The maps are by the uid of a Pod or a Job."""

    now: datetime
    results: Mapping[str, Result] = field(default_factory=dict)  # what the collector reported
    last_output: Mapping[str, datetime] = field(default_factory=dict)  # when the pod last printed or reported
    warnings: Mapping[str, WarningEvent] = field(default_factory=dict)
    unread: frozenset[str] = frozenset()  # the ended pods whose logs have more to tell, and are about to be read
    owner: Owner | None = None  # of the one trial whose status is being derived


class Attempt(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """One pod's run of the trainer. Restarts within the pod are joined by its collector."""

    pod: str
    uid: str = ""
    start_time: datetime | None = None
    completion_time: datetime | None = None
    ending: Ending | None = None  # None while it runs, or if nobody saw it end
    reason: str = ""  # why it did not finish: the code of a Reason
    exit_code: int | None = None
    usage: Usage | None = None
    read_to_end: bool = False  # whether its metrics are all that the trainer reported
    metrics: dict[str, Metric] = {}
    folded: bool = False  # whether its metrics are joined with those of its neighbours, to bound what is stored


class SweepPoint(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """A trial's place in a sweep."""

    index: int
    points: int = 0  # how many the sweep has; 0 if that is not known
    stands_alone: bool = False  # its experiment is only named after its Job, so no other Job belongs to it
    variables: tuple[str, ...] = ()  # the parameters that the sweep sets
    logarithmic: tuple[str, ...] = ()  # those of them that are drawn from a logarithmic range
    repeat: Repeat | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialStatus:
    key: TrialKey
    result_name: str  # the name of its TrialResult
    owners: tuple[str, ...]  # the uids of its Jobs or other owners, which tell it from a later trial of the same name
    owner: OwnerReference | None = None  # the object that says when it has ended, if that is no Job
    run_id: str = ""  # its TRIAL_RUN_ID
    sweep: SweepPoint | None = None
    state: str  # one of STATES
    reason: Reason | None = None
    attempts: int = 0  # in a distributed trial, the most that any member needed
    history: tuple[Attempt, ...] = ()  # the attempts of the member that speaks for it, the oldest first
    member: str = ""  # the name of that member
    created: datetime | None = None
    started: datetime | None = None
    ended: datetime | None = None
    pod: str = ""  # the pod that the result, the image and the parameters come from
    failed_step: str = ""  # the step of an Argo or Tekton workflow that failed
    image: str = ""
    parameters: tuple[Parameter, ...] = ()
    requested_metrics: tuple[str, ...] = ()  # the metrics' names, in the user's order
    objective: Objective | None = None
    ranked_by: str = ""  # "last", "min" or "max", where a Katib Experiment says which of its values counts
    user: str = ""  # who created it
    requests: Mapping[str, str] = field(default_factory=dict)  # the trainer's, by resource
    limits: Mapping[str, str] = field(default_factory=dict)
    result: Result  # of all attempts together; empty if no pod gave one

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def has_ended(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def main_metric(self) -> str:
        """The objective, or else the first metric that was asked for; empty if there is none."""
        return self.objective.name if self.objective else next(iter(self.requested_metrics), "")

    @property
    def was_pruned(self) -> bool:
        """Whether the median rule stopped it, so that its values are from earlier in training than the others'."""
        return self.result.stopped_by is not None and self.result.stopped_by.comparison == "median"

    @property
    def pods_read_to_end(self) -> set[str]:
        """The uids of the pods whose logs have nothing to add to this status."""
        return {attempt.uid for attempt in self.history if attempt.read_to_end}

    @property
    def comparison_group(self) -> tuple[str, str, str]:
        """Trials are compared within their experiment; a sweep that no label puts into one, within its own Job."""
        stands_alone = self.sweep and self.sweep.stands_alone and self.owners
        return self.key.namespace, self.key.experiment, self.owners[0] if stands_alone else ""

    @property
    def repeat(self) -> Repeat | None:
        return self.sweep.repeat if self.sweep else None

    @property
    def configuration(self) -> tuple[str, int]:
        """What it has in common with its repeats, and with no other trial. One that has none stands for itself."""
        if self.repeat and self.owners:
            return self.owners[0], self.repeat.configuration
        return f"{self.key.namespace}/{self.result_name}", 0

    def best(self, name: str, goal: Goal | None = None) -> float | None:
        """The best value that a metric has had. None if it has none, or if nothing says which end is best."""
        metric, goal = self.result.metrics.get(name), goal or goal_of(name, self.objective)
        if not metric or not goal:
            return None
        return metric.min if goal == "minimize" else metric.max

    def seconds(self, now: datetime) -> int | None:
        """How long the trial ran, or has run by `now`; None if that is not known."""
        until = self.ended if self.has_ended else now
        return max(int((until - self.started).total_seconds()), 0) if self.started and until else None
