"""Recovers a trial's values and last lines from the trainer's own log, where its collector did not read to the end."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from msgspec.structs import replace

from webhook.contract import curve
from webhook.contract.collector import Arguments
from webhook.contract.curve import Metric
from webhook.contract.result import Ending, Result
from webhook.kube import Json
from webhook.outcomes.status import objects


class LogReader(Protocol):
    """Reads metrics from a log as the collector would. The collector's code is in another room, so it is handed in."""

    def feed(self, chunk: bytes) -> None: ...

    def result(self) -> Result: ...


NewLogReader: TypeAlias = Callable[[Arguments], LogReader]


def is_possible(arguments: Arguments) -> bool:
    """A file is gone with its pod, and a tenant's pattern must run nowhere but in that tenant's collector."""
    return bool(arguments.metrics) and not arguments.path and not arguments.patterns


def may_quote_log(pod: Json, known: Result | None) -> bool:
    """Whether a failed trainer's last lines are to come from its log, since no collector has a copy of that.

    Only a collector is shown the trainer's Secrets, so nobody else may quote a trainer that has any.
    """
    if not objects.trainer_end(pod).get("exitCode") or objects.may_have_secrets(pod):
        return False
    if known is None:
        return not objects.collector_status(pod)
    return not known.last_lines and known.ending in (Ending.CRASHED, None)


def recovered(known: Result, from_log: Result, exit_code: int) -> Result | None:
    """The collector's result, completed from the log; None if the log may lack some of what the collector missed."""
    metrics = dict(from_log.metrics)
    for name, metric in known.metrics.items():
        if name not in metrics or not (whole := _continued(metric, metrics[name])):
            return None
        metrics[name] = whole
    if not metrics:
        return None
    # A hint may quote the log, and only the collector knows which Secrets to take out of it.
    missing = {name: known.missing.get(name, "") for name in from_log.missing}
    problem = "its collector did not read to the end, so its values were recovered from the container's log"
    problems = [*known.problems, problem]
    code = exit_code if known.exit_code is None else known.exit_code
    return replace(known, metrics=metrics, missing=missing, problems=problems, exit_code=code, incomplete=False)


def _continued(known: Metric, from_log: Metric) -> Metric | None:
    """The kubelet drops the start of a long log. What is left must begin where the collector had still been reading."""
    has_start = known.curve and from_log.curve and f"{known.curve[0]:.5g}" == f"{from_log.curve[0]:.5g}"
    if (has_start or not known.curve) and (from_log.count or 0) >= (known.count or 0):
        return from_log
    joined = curve.join(known, from_log)
    return replace(joined, resumed=known.resumed) if (joined.resumed or 0) <= (known.count or 0) else None
