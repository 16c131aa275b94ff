"""Reads the files in which the wrapper reports on the trainer, and the one that holds the controller's stop order."""

from pathlib import Path
from typing import NamedTuple

from webhook.contract.collector import ATTEMPTS_FILE, EXIT_FILE, UNASKED
from webhook.contract.result import Breach, decode_breach

_LONGEST_REASON = 4096


class TrainerExit(NamedTuple):
    code: int
    time: int  # the exit file's mtime, which tells one attempt's end from the next
    is_crash: bool  # it failed before anyone asked it to stop


def has_started(directory: Path) -> bool:
    return (directory / EXIT_FILE).exists()


def read_exit(directory: Path) -> TrainerExit | None:
    """How the trainer ended; None if it has not."""
    path = directory / EXIT_FILE
    try:
        with path.open(errors="replace") as file:
            code, *rest = file.read(32).split()
        return TrainerExit(int(code[:4]), path.stat().st_mtime_ns, UNASKED in rest)
    except (OSError, ValueError):  # not started, or "running"
        return None


def read_attempts(directory: Path) -> int:
    """How often the trainer has started in this pod; at least 1."""
    try:
        with (directory / ATTEMPTS_FILE).open("rb") as file:
            return max(file.read(1024 * 1024).count(b"\n"), 1)
    except OSError:
        return 1


def read_stop_order(control: Path) -> Breach | None:
    """Why the controller stops this pod, once it does."""
    try:
        with control.open(errors="replace") as file:
            text = file.read(_LONGEST_REASON)
    except OSError:
        return None
    return decode_breach(text) if text else None
