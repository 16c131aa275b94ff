"""A Job that is created again is judged alone, unless a label puts it into one experiment with its earlier runs."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from webhook.contract import sweep
from webhook.outcomes.status import objects, reasons
from webhook.outcomes.status.model import SweepPoint, TrialStatus


def latest_runs(trials: Sequence[TrialStatus]) -> list[TrialStatus]:
    """The trials, without those of any Job that has been replaced by a later one of its name."""
    trials = _with_sweeps_recognised(trials)
    latest: dict[tuple[str, str, str], TrialStatus] = {}
    for trial in sorted(trials, key=_recency):
        if job := _job_of(trial):
            latest[job] = trial
    return [trial for trial in trials if not (job := _job_of(trial)) or _run_of(latest[job]) == _run_of(trial)]


def _job_of(trial: TrialStatus) -> tuple[str, str, str] | None:
    """What the runs of a trial's Job have in common; None if they all belong to its experiment."""
    if not trial.key.experiment:
        return trial.key.namespace, "trial", trial.name
    return (trial.key.namespace, "sweep", trial.key.experiment) if trial.sweep and trial.sweep.stands_alone else None


def _run_of(trial: TrialStatus) -> str:
    return trial.comparison_group[2] or trial.result_name


def _recency(trial: TrialStatus) -> tuple[datetime, bool, bool]:
    """Times are whole seconds. Within one, a run that has ended or was deleted is the earlier."""
    return (
        trial.created or objects.LONG_AGO,
        not trial.has_ended,
        trial.reason not in (reasons.DELETED, reasons.NOT_STARTED),
    )


def _with_sweeps_recognised(trials: Sequence[TrialStatus]) -> list[TrialStatus]:
    """Marks the stored results that lack `sweep`, but share a Job with others and are named like its points."""
    trials_of_job = Counter(trial.owners[:1] for trial in trials)
    found = []
    for trial in trials:
        index = trial.name.rpartition("-")[2][:6]
        is_named_so = index.isdecimal() and trial.name == sweep.trial_name(trial.key.experiment, int(index))
        if not trial.sweep and is_named_so and trial.owners and trials_of_job[trial.owners[:1]] > 1:
            trial = dataclasses.replace(trial, sweep=SweepPoint(int(index), stands_alone=True))
        found.append(trial)
    return found
