"""Reads the files in which the wrapper reports on the trainer, and the one that holds the controller's stop order."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from webhook.contract.collector import (
    ATTEMPT_MARK,
    ATTEMPTS_FILE,
    EXIT_FILE,
    INHERITED_FILE,
    LOG_FILE,
    LOST_OUTPUT,
    USAGE_FILE,
)
from webhook.contract.result import READ_FOR_LAST_LINES, Breach, Ending, Usage, decode_breach

_LONGEST_REASON = 4096
_FIGURE = re.compile(r" ([\w.]+)=([0-9]{1,19})\b")


class TrainerExit(NamedTuple):
    code: int
    time: int  # the exit file's mtime, which tells one attempt's end from the next
    ending: Ending | None  # None if the file has only the code
    has_lost_output: bool


class Inherited(NamedTuple):
    """A file that metrics.path held before the trainer started."""

    size: int
    modified: int  # in seconds
    last_bytes: bytes


def has_started(directory: Path) -> bool:
    return (directory / EXIT_FILE).exists()


def read_exit(directory: Path) -> TrainerExit | None:
    """How the trainer ended; None if it has not."""
    path = directory / EXIT_FILE
    try:
        with path.open(errors="replace") as file:
            code, *rest = file.read(64).split()
        ending = next((each for each in Ending if each in rest), None)
        return TrainerExit(int(code[:4]), path.stat().st_mtime_ns, ending, LOST_OUTPUT in rest)
    except (OSError, ValueError):  # not started, or "running"
        return None


def read_attempts(directory: Path) -> int:
    """How often the trainer has started in this pod; at least 1."""
    try:
        with (directory / ATTEMPTS_FILE).open("rb") as file:
            return max(file.read(1024 * 1024).count(b"\n"), 1)
    except OSError:
        return 1


def read_usage(directory: Path) -> Usage | None:
    """What the attempts that have ended in this pod used; None if their cgroups told nothing."""
    try:
        with (directory / USAGE_FILE).open(errors="replace") as file:
            lines = file.read(1024 * 1024).split("\n")[:-1]  # a full volume may have cut the last one short
    except OSError:
        return None
    return Usage.of_all([_usage_in(line) for line in lines])


def _usage_in(line: str) -> Usage:
    figures = {name: int(number) for name, number in _FIGURE.findall(line)}
    peak = figures.get("memory.peak") or figures.get("memory.max_usage_in_bytes")
    seconds = figures.get("usage_usec", 0) / 1e6 or figures.get("cpuacct.usage", 0) / 1e9
    cached = figures.get("active_file", 0) + figures.get("inactive_file", 0)
    return Usage(peak or None, seconds or None, cached or None)


def read_end_of_output(directory: Path) -> bytes:
    """The last part of what the latest attempt printed."""
    try:
        with (directory / LOG_FILE).open("rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - READ_FOR_LAST_LINES, 0))
            return file.read(READ_FOR_LAST_LINES).rpartition(ATTEMPT_MARK)[2]
    except OSError:
        return b""


def read_inherited(directory: Path) -> dict[Path, Inherited]:
    """The files that another run left at metrics.path."""
    found = {}
    with contextlib.suppress(OSError):
        listing, _, last_bytes = (directory / INHERITED_FILE).read_bytes().partition(b"\n\n")
        for line in listing.splitlines():
            with contextlib.suppress(ValueError):
                size, modified, name = line.split(b" ", 2)
                found[Path(os.fsdecode(name))] = Inherited(int(size), int(modified), last_bytes)
    return found


def read_stop_order(control: Path) -> Breach | None:
    """Why the controller stops this pod, once it does."""
    try:
        with control.open(errors="replace") as file:
            text = file.read(_LONGEST_REASON)
    except OSError:
        return None
    return decode_breach(text) if text else None
