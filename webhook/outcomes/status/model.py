"""A trial's status, and the observations of logs and Events that go into it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from webhook.contract.collector import Objective
from webhook.contract.parameters import Parameter
from webhook.contract.result import Result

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


@dataclass(frozen=True, slots=True)
class Observations:
    """What was read of logs and Events. Each map is by the uid of a Pod or a Job."""

    now: datetime
    results: Mapping[str, Result] = field(default_factory=dict)  # what the collector reported
    last_output: Mapping[str, datetime] = field(default_factory=dict)  # when the pod last printed or reported
    warnings: Mapping[str, WarningEvent] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialStatus:
    key: TrialKey
    result_name: str  # the name of its TrialResult
    owners: tuple[str, ...]  # the uids of its Jobs or other owners, which tell it from a later trial of the same name
    state: str  # one of STATES
    reason: Reason | None = None
    attempts: int = 0  # in a distributed trial, the most that any member needed
    started: datetime | None = None
    ended: datetime | None = None
    pod: str = ""  # the pod that the result, the image and the parameters come from
    failed_step: str = ""  # the step of an Argo or Tekton workflow that failed
    image: str = ""
    parameters: tuple[Parameter, ...] = ()
    requested_metrics: tuple[str, ...] = ()  # the metrics' names, in the user's order
    objective: Objective | None = None
    result: Result  # empty if no pod gave one

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def has_ended(self) -> bool:
        return self.state not in UNFINISHED

    def seconds(self, now: datetime) -> int | None:
        """How long the trial ran, or has run by `now`; None if that is not known."""
        until = self.ended if self.has_ended else now
        return max(int((until - self.started).total_seconds()), 0) if self.started and until else None
