"""What a restarted collector needs. The place in the log and the counts are saved as one, so nothing counts twice."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from webhook.contract.result import Breach
from webhook.pod.collector.backlog import Backlog
from webhook.pod.collector.hints import Clues
from webhook.pod.collector.ledger import Book
from webhook.pod.collector.readers.lines import Memory
from webhook.pod.collector.readers.tensorboard import Place
from webhook.pod.collector.tail import Position

_MOST_PROBLEMS = 8


@dataclass(slots=True)
class State:
    position: Position = field(default_factory=Position)
    event_files: dict[str, Place] = field(default_factory=dict)
    memory: Memory = field(default_factory=Memory)
    book: Book = field(default_factory=Book)
    clues: Clues = field(default_factory=Clues)
    pod: str = field(default_factory=lambda: os.urandom(6).hex())  # tells this pod from the trial's others
    attempts: int = 1  # of the trainer, within this pod
    read_up_to_exit: int | None = None  # the time of the last exit before which everything was read
    fired: Breach | None = None  # the rule that was acted on
    stop_order: Breach | None = None  # the controller's
    problems: list[str] = field(default_factory=list)
    left_unasked: bool = False

    def complain(self, problem: str) -> None:
        if problem not in self.problems and len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(problem)


def save(state: State, backlog: Backlog, path: Path) -> None:
    draft = path.with_suffix(".new")
    try:
        with draft.open("wb") as file:
            file.write(json.dumps(msgspec.to_builtins(state)).encode() + b"\n")  # unlike msgspec, it keeps a NaN
            backlog.write(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load(path: Path) -> tuple[State, Backlog]:
    """What was saved at `path`, or a fresh start if that is absent or damaged."""
    try:
        with path.open("rb") as file:
            return msgspec.convert(json.loads(file.readline()), State, str_keys=True), Backlog.read(file)
    except FileNotFoundError:
        return State(), Backlog()
    except (OSError, EOFError, ValueError, KeyError, TypeError, AttributeError):
        problem = f"{path} was damaged, so the counts begin again with what is left of the log"
        return State(problems=[problem]), Backlog()
