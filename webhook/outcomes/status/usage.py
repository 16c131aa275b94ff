"""What a trial asked for, what it used, and what its last lines say of a failure."""

import math
import re
from collections.abc import Sequence

from msgspec.structs import replace

from webhook.contract import keys
from webhook.contract.result import Ending, Usage
from webhook.kube import Json, quantities
from webhook.outcomes.status import objects
from webhook.outcomes.status.members import Member
from webhook.outcomes.status.model import SUCCESSFUL, Reason, TrialStatus

_MIB = 1024 * 1024
_CLOSE_TO_LIMIT = 0.9
_HEADROOM = 1.5
# How PyTorch, NCCL and Python's own library fail when they can get no more shared memory.
_FULL_SHARED_MEMORY = re.compile(
    r"(?:insufficient|out of) shared memory|shared memory.*No space left|(?:/dev/shm|</torch_).*No space left"
    r"|No space left.*/dev/shm|Error while creating shared memory segment",
    re.IGNORECASE,
)


def amounts(trainer: Json, bound: str) -> dict[str, str]:
    """The trainer's "requests" or "limits". A limit with no request is also the request."""
    resources = trainer.get("resources", {})
    found = resources.get("limits", {}) | (resources.get("requests", {}) if bound == "requests" else {})
    return {name: str(amount) for name, amount in found.items()}


def total(members: Sequence[Member], stored: Usage | None) -> Usage | None:
    """The highest peak of any pod, and the CPU time of them all. What is stored covers pods that are gone."""
    known = Usage.of_all([attempt.usage for member in members for attempt in member.history if attempt.usage])
    if not known or not stored:
        return known or stored
    highest = max(known, stored, key=lambda each: each.peak_memory_bytes or 0)
    return replace(highest, cpu_seconds=max(known.cpu_seconds or 0, stored.cpu_seconds or 0) or None)


def last_lines(members: Sequence[Member], stored: list[str]) -> list[str]:
    """The last lines of the latest attempt that crashed. Of several ranks, of the one that crashed first."""
    crashes = []
    for member in members:
        crashed = [each for each in member.history if each.ending == Ending.CRASHED and each.uid in member.last_lines]
        crashes += [(each.completion_time, member.last_lines[each.uid]) for each in crashed[-1:]]
    return min(crashes, key=lambda crash: crash[0].timestamp() if crash[0] else math.inf)[1] if crashes else stored


def explained(reason: Reason | None, lines: list[str]) -> Reason | None:
    """The reason for an error, made more precise if the trainer's last lines tell its cause."""
    if reason and reason.code == "Error" and any(map(_FULL_SHARED_MEMORY.search, lines)):
        fix = "raise the profile's sharedMemory or the memory limit, or use fewer workers or smaller batches"
        return Reason("SharedMemoryFull", "its /dev/shm was full", fix)
    return reason


def advice(trial: TrialStatus) -> str | None:
    """A note if the trial asked for over twice the memory that it used, or came close to its limit."""
    used = trial.result.usage or Usage()
    peak = used.peak_memory_bytes
    if not peak or trial.state not in SUCCESSFUL:  # one that failed may not have reached its peak
        return None
    request, limit = (_bytes(each.get("memory")) for each in (trial.requests, trial.limits))
    # Reading a large data set fills any limit with cached files, and does no harm.
    if limit and peak - (used.cached_bytes or 0) >= _CLOSE_TO_LIMIT * limit:
        return f"it came close to its memory limit of {trial.limits['memory']}; {_roomy(limit)} would be safer"
    if request and request > 2 * peak and request > _bytes(_roomy(peak)):
        requested = trial.requests["memory"]
        return f"it used less than half of the {requested} of memory that it requested; {_roomy(peak)} would do"
    return None


def user_of(pod: Json) -> str:
    return objects.annotations(pod).get(keys.USER, "")[:256]


def _roomy(size: float) -> str:
    """Half as much again, rounded up to a round quantity, so that similar trials get the same note."""
    mebibytes = size * _HEADROOM / _MIB
    return f"{math.ceil(mebibytes / 1024)}Gi" if mebibytes > 896 else f"{math.ceil(mebibytes / 128) * 128}Mi"


def _bytes(quantity: str | None) -> float:
    try:
        return float(quantities.parse(quantity or 0))
    except ValueError:
        return 0
