"""The checkpoint for a restarted collector. The cursor and the counts are saved together, so nothing counts twice."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from webhook.contract.result import Breach
from webhook.pod.collector.aggregator import Aggregates
from webhook.pod.collector.backlog import Backlog
from webhook.pod.collector.diagnostics import Diagnostics
from webhook.pod.collector.readers.lines import ReaderContext
from webhook.pod.collector.readers.tensorboard import RecordCursor
from webhook.pod.collector.tail import LineCursor

_MOST_PROBLEMS = 8


@dataclass(slots=True)
class CollectorState:
    cursor: LineCursor = field(default_factory=LineCursor)
    event_files: dict[str, RecordCursor] = field(default_factory=dict)
    context: ReaderContext = field(default_factory=ReaderContext)
    aggregates: Aggregates = field(default_factory=Aggregates)
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    pod: str = field(default_factory=lambda: os.urandom(6).hex())  # a random id for this pod, for MLflow
    attempts: int = 1  # of the trainer, within this pod
    read_up_to_exit: int | None = None  # the TrainerExit.time of the attempt whose output has been read to its end
    fired: Breach | None = None  # the rule that was acted on
    stop_order: Breach | None = None  # the rule for which the controller stops this pod
    problems: list[str] = field(default_factory=list)
    is_fresh: bool = True  # no collector has worked in this pod before
    incomplete: bool = False  # some of the trainer's output was never read
    exited_without_signal: bool = False  # see sidecar._follow

    def add_problem(self, problem: str) -> None:
        if problem not in self.problems and len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(problem)


def save(state: CollectorState, backlog: Backlog, path: Path) -> None:
    draft = path.with_suffix(".new")
    try:
        with draft.open("wb") as file:
            file.write(json.dumps(msgspec.to_builtins(state)).encode() + b"\n")  # unlike msgspec, it keeps a NaN
            backlog.write(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load(path: Path) -> tuple[CollectorState, Backlog]:
    """What was saved at `path`, or a fresh start if that is absent or damaged."""
    try:
        with path.open("rb") as file:
            return msgspec.convert(json.loads(file.readline()), CollectorState, str_keys=True), Backlog.read(file)
    except FileNotFoundError:
        return CollectorState(), Backlog()
    except (OSError, EOFError, ValueError, KeyError, TypeError, AttributeError):
        problem = f"{path} was damaged, so the counts begin again with what is left of the log"
        return CollectorState(problems=[problem], incomplete=True), Backlog()
