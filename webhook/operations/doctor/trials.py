"""Checks for trials that are stuck or have failed."""

from collections.abc import AsyncIterator, Iterable, Iterator

from webhook.operations.doctor.findings import Finding, Inspection, failed, warning
from webhook.outcomes.observer.trials import read_trials
from webhook.outcomes.status import reasons
from webhook.outcomes.status.model import TrialStatus
from webhook.pod.collector.replay import LogReplay

_MAX_SHOWN = 10
_HARMLESS_REASONS = ("Searching", "Deleted", "Lost", "NotStarted")


async def check_trials(inspection: Inspection) -> AsyncIterator[Finding]:
    """Warn of stuck trials, and also of failed ones if the user asked about one namespace.

    These are never failures of the check, since the installation itself may be healthy.
    """
    namespace = inspection.only_name
    trials = await read_trials(inspection.api, LogReplay, namespace)
    for finding in explain_problems(each for each in trials if namespace or not each.has_ended):
        yield finding._replace(level="warning")


def explain_problems(trials: Iterable[TrialStatus]) -> Iterator[Finding]:
    """Yield why each of these trials is stuck or has failed. Those that still run come first."""
    troubled = [each for each in trials if each.reason and each.reason.code not in _HARMLESS_REASONS]
    troubled = [each for each in troubled if each.reason != reasons.QUEUED]  # unless the queue has said why
    troubled.sort(key=lambda trial: trial.has_ended)
    for trial in troubled[:_MAX_SHOWN]:
        if reason := trial.reason:
            level = warning if reason.code in ("Silent", "Queued") and not trial.has_ended else failed
            yield level(f"{trial.key.namespace}/{trial.name} is {trial.state}: {reason.message}", reason.fix)
    if len(troubled) > _MAX_SHOWN:
        yield warning(f"so are {len(troubled) - _MAX_SHOWN} more", "`trialhook results` gives each its reason")
