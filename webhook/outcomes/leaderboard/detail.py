"""`results --trial NAME`: one trial in full, for people."""

from collections.abc import Iterator
from datetime import datetime

from webhook.errors import printable
from webhook.outcomes.leaderboard.table import duration, format_number, notes_on, start_of
from webhook.outcomes.status import objects
from webhook.outcomes.status.model import Attempt, TrialStatus

_LABEL_WIDTH = 12


def detail(trial: TrialStatus, now: datetime) -> str:
    """A line for each fact that is known of the trial, and a block for each list."""
    lines = []
    for label, value in _facts(trial, now):
        texts = [value] if isinstance(value, str) else value
        labels = [label] + [""] * len(texts)
        lines += [
            f"{each:{_LABEL_WIDTH}}{printable(text)}\n"
            for each, text in zip(labels, texts, strict=False)
            if texts != [""]
        ]
    return "".join(lines)


def _facts(trial: TrialStatus, now: datetime) -> Iterator[tuple[str, str | list[str]]]:
    yield "Trial", trial.name
    yield "Experiment", trial.key.experiment
    yield "State", trial.state + (f" ({trial.reason.code})" if trial.reason else "")
    yield "Run id", trial.run_id
    yield "User", trial.user
    yield "Started", start_of(trial)
    yield "Duration", duration(trial.seconds(now))
    yield "Image", trial.image
    yield "Requests", " ".join(f"{name}={amount}" for name, amount in trial.requests.items())
    yield "Used", ", ".join(_usage(trial))
    yield (
        "Parameters",
        [each.name if each.written == each.name else f"{each.name}={each.value}" for each in trial.parameters],
    )
    yield "Metrics", list(_metrics(trial))
    yield "Attempts", [_attempt(attempt) for attempt in trial.history]
    yield "Notes", notes_on(trial)
    yield "Last lines", trial.result.last_lines


def _usage(trial: TrialStatus) -> Iterator[str]:
    if not (usage := trial.result.usage):
        return
    if usage.peak_memory_bytes is not None:
        yield f"{usage.peak_memory_bytes / 2**20:,.0f} MiB of memory at its peak"
    if usage.cpu_seconds is not None:
        yield f"{usage.cpu_seconds:,.1f} s of CPU"


def _metrics(trial: TrialStatus) -> Iterator[str]:
    for name, metric in trial.result.metrics.items():
        figures = {"last": metric.last, "min": metric.min, "max": metric.max}
        text = ", ".join(f"{label} {format_number(value)}" for label, value in figures.items() if value is not None)
        yield f"{name}: {text}" + (f", up to {metric.unit or 'step'} {metric.steps[-1]:g}" if metric.steps else "")


def _attempt(attempt: Attempt) -> str:
    started = f"{objects.timestamp(attempt.start_time)}  " if attempt.start_time else ""
    how = [attempt.reason, "" if attempt.exit_code is None else f"exit code {attempt.exit_code}"]
    why = f" ({', '.join(filter(None, how))})" if any(how) else ""
    return f"{started}{attempt.pod}  {attempt.ending or 'not seen to end'}{why}"
