"""Lines as a terminal would show them, and what a line says of the run: its step, its epoch, whether it is a bar."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.pod.collector.reports import REDRAWN, REDRAWN_WITHIN_EPOCH

# A colour may change within a word; a cursor's move ends one.
_COLOUR = re.compile(rb"\x1b\[[0-9;:]*+m")
_OTHER_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\r\n]*+|\(B)")
# A bar leaves its line open, so what is printed next lands behind it.
_BAR_BEFORE_TEXT = re.compile(rb"\[[0-9:]{5,9}+<(?>(?:[^][\n]++|\[[^][\n]*+\])*)\](?=[\w{[]| {4,}+\S)")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# What a logger puts before each line: anything up to a level, and then times, brackets and names.
_LEVEL = r"\r?(?:.{0,80}?\b(?:INFO|DEBUG|WARNING)\b(?:\]|:[\w.]++:|:| - [\w.]++ -(?= )| -(?= ))?)?"
_INDENT = re.compile(rf"{_LEVEL}(?:(?<=\S) )?([ \t]*+)")  # a logger's own space is none
_PREFIX = re.compile(
    rf"{_LEVEL}"
    r"(?>(?: *+(?:\[[^\]]*+\]:?|\([^)]*+\)(?= )|[0-9]++[-/:][0-9][0-9TZ:/.,+-]*+(?= )|[\w.]++:(?= )|(?:-|>>)(?= )))*)"
)

STEP_NAMES = ("global_step", "step", "_step", "iteration", "iter", "training_iteration", "num_updates", "update")
_NOT_A_POSITION = r"(?<![\w/.-])(?<!per )(?<!best )(?<!max )"
_BEFORE_COUNT = r"""(?:\([a-z]++\))?["']?[ \t]*+[=:]?[ \t]*+["'\[(#]? *+"""
_AFTER_COUNT = r"(?![\w%]|[.,][0-9])"
_STEP = re.compile(
    rf"{_NOT_A_POSITION}(?:{'|'.join(STEP_NAMES)}){_BEFORE_COUNT}([0-9]{{1,15}}+(?:,[0-9]{{3}}){{0,3}}){_AFTER_COUNT}",
    re.IGNORECASE,
)
_ROUND = re.compile(r"\r?\[?([0-9]{1,15})[\]:]\t")  # how boosting libraries count
_EPOCH = re.compile(rf"{_NOT_A_POSITION}epoch{_BEFORE_COUNT}([0-9]{{1,9}}+(?:\.[0-9]++)?){_AFTER_COUNT}", re.IGNORECASE)
_ANOTHER_EPOCH = re.compile(r"\b(?:at|from|to|until|after|of|every|last) $|\($", re.IGNORECASE)

PERCENT_BAR = re.compile(r"[0-9]{1,3}%(?:\|[^|A-Za-z]{0,400}+(?:\||$)| *+[━─╸]| ++[0-9]++/[0-9]++ *+\[)")
_BAR = re.compile(rf"{PERCENT_BAR.pattern}|━━|██|\[[=>.]{{5,200}}+\]|\[[0-9:]{{5,9}}<|it \[[0-9]++:")


@dataclass(slots=True)
class Memory:
    """What a reader must know of the lines before."""

    after_return: bool = False  # the last of them ended in \r
    after_values: bool = False
    among_settings: bool = False
    epoch: float | None = None
    doubted_epoch: float | None = None
    headers: dict[str, list[str]] = field(default_factory=dict)  # of the tables that may go on
    has_mean: dict[str, bool] = field(default_factory=dict)  # by full name: what its brackets hold
    first_tables: dict[str, list[str]] = field(default_factory=dict)  # by column: those of the first table to have it
    title: str = ""  # the phase of the section that is open
    title_indent: int = 0
    after_title: bool = False
    passes_due: int | None = None  # epochs that were announced, less the counters that have reached their end
    counter: str = ""
    is_unannounced: bool = False  # the pass of that counter

    def start_over(self) -> None:
        self.epoch = self.doubted_epoch = self.passes_due = None
        self.title = ""

    def note_epoch(self, epoch: float) -> None:
        """A first epoch far from the start may be a setting, so it counts only when another follows."""
        if self.epoch is not None or epoch <= 1 or self.doubted_epoch not in (None, epoch):
            self.epoch = epoch
        else:
            self.doubted_epoch = epoch


class Marks(NamedTuple):
    step: slice | None = None
    epoch: slice | None = None
    is_heading: bool = False  # its epoch is also that of the lines below
    redrawn: int = 0


def cleaned(data: bytes, memory: Memory) -> bytes:
    """The lines without escapes, each after a \\n. One that is drawn over the line before begins with \\r."""
    data = (b"\r" if memory.after_return else b"\n") + data
    memory.after_return = data.endswith(b"\r")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n\r")
    data = data.removesuffix(b"\r").removesuffix(b"\n")
    for escape, replacement in ((_COLOUR, b""), (_OTHER_ESCAPE, b" ")):
        if b"\x1b" in data:
            data = escape.sub(replacement, data)
    return _BAR_BEFORE_TEXT.sub(rb"\g<0>\n", data) if b"<" in data else data


def split(clean: bytes) -> list[str]:
    return clean.decode(errors="replace").split("\n")[1:]


def shapes(clean: bytes) -> list[str]:
    """Each line with 0 for every digit. A log has few shapes, however long it is."""
    return split(clean.translate(_ZEROS))


def shape_of(text: str) -> str:
    return re.sub("[1-9]", "0", text)


def prefix_end(line: str) -> int:
    return found.end() if (found := _PREFIX.match(line)) else 0


def indent_of(line: str) -> int:
    return len(found[1]) if (found := _INDENT.match(line)) else 0


def marks_of(line: str) -> Marks:
    step, epoch = _STEP.search(line) or _ROUND.match(line), _EPOCH.search(line)
    return Marks(
        step=step and slice(*step.span(1)),
        epoch=epoch and slice(*epoch.span(1)),
        is_heading=bool(epoch and not _ANOTHER_EPOCH.search(line, max(epoch.start() - 8, 0), epoch.start())),
        redrawn=0 if not _BAR.search(line) else REDRAWN if epoch else REDRAWN_WITHIN_EPOCH,
    )


def position(line: str, marks: Marks, memory: Memory) -> tuple[int | None, float | None, int]:
    """The step and the epoch of a line's values, and whether they are redrawn."""
    step_span, epoch_span, is_heading, redrawn = marks
    epoch = float(line[epoch_span]) if epoch_span else memory.epoch
    if is_heading and epoch is not None and epoch != memory.epoch:
        memory.note_epoch(epoch)
    if not redrawn and line[0] == "\r" and memory.after_values:
        redrawn = REDRAWN
    return int(line[step_span].replace(",", "")) if step_span else None, epoch, redrawn
