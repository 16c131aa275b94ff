"""Lines as a terminal would show them, and what a line says of the run: its step, its epoch, whether it is a bar."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.pod.collector.reports import Repeat

# A colour may change within a word, so it is removed. Any other escape ends a word, so it becomes a space.
_COLOUR = re.compile(rb"\x1b\[[0-9;:]*+m")
_OTHER_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\r\n]*+|\(B)")
# A bar leaves its line open, so what is printed next lands behind it.
_BAR_BEFORE_TEXT = re.compile(rb"\[[0-9:]{5,9}+<(?>(?:[^][\n]++|\[[^][\n]*+\])*)\](?=[\w{[]| {4,}+\S)")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# What a logger puts before each line: anything up to a level, and then times, brackets and names.
_LEVEL = r"\r?(?:.{0,80}?\b(?:INFO|DEBUG|WARNING)\b(?:\]|:[\w.]++:|:| - [\w.]++ -(?= )| -(?= ))?)?"
_INDENT = re.compile(rf"{_LEVEL}(?:(?<=\S) )?([ \t]*+)")  # the space after a logger's prefix is no indent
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
_ROUND = re.compile(r"\r?\[?([0-9]{1,15})[\]:]\t")  # `[12]` or `12:` and a tab, as boosting libraries print
_EPOCH = re.compile(rf"{_NOT_A_POSITION}epoch{_BEFORE_COUNT}([0-9]{{1,9}}+(?:\.[0-9]++)?){_AFTER_COUNT}", re.IGNORECASE)
_ANOTHER_EPOCH = re.compile(r"\b(?:at|from|to|until|after|of|every|last) $|\($", re.IGNORECASE)

PERCENT_BAR = re.compile(r"[0-9]{1,3}%(?:\|[^|A-Za-z]{0,400}+(?:\||$)| *+[━─╸]| ++[0-9]++/[0-9]++ *+\[)")
_BAR = re.compile(rf"{PERCENT_BAR.pattern}|━━|██|\[[=>.]{{5,200}}+\]|\[[0-9:]{{5,9}}<|it \[[0-9]++:")


@dataclass(slots=True)
class ReaderContext:
    """What a reader remembers of the lines that it has read."""

    after_return: bool = False  # the last line ended in \r
    after_values: bool = False  # the last line had values
    among_settings: bool = False  # the last line was part of a list of settings
    epoch: float | None = None
    doubted_epoch: float | None = None  # see note_epoch
    headers: dict[str, list[str]] = field(default_factory=dict)  # by layout: the columns of each open table
    has_mean: dict[str, bool] = field(default_factory=dict)  # by name: whether the 2 in `1 (2)` is a running mean
    # By column: all the columns of the first table that had it.
    first_tables: dict[str, list[str]] = field(default_factory=dict)
    title: str = ""  # the phase of the section that is open
    title_indent: int = 0
    after_title: bool = False  # the last line was that title
    passes_due: int | None = None  # `Epoch 2/9` lines so far, less the progress counters that have finished
    counter: str = ""  # the last progress counter, such as 3/88
    is_unannounced: bool = False  # that counter belongs to no announced epoch

    def start_over(self) -> None:
        self.epoch = self.doubted_epoch = self.passes_due = None
        self.title = ""

    def note_epoch(self, epoch: float) -> None:
        """Sets the current epoch. A first one above 1 may be a setting, so it is doubted until another follows."""
        if self.epoch is not None or epoch <= 1 or self.doubted_epoch not in (None, epoch):
            self.epoch = epoch
        else:
            self.doubted_epoch = epoch


class PositionSpans(NamedTuple):
    """Where a line has its step and its epoch, and whether it is a progress bar."""

    step: slice | None = None
    epoch: slice | None = None
    is_heading: bool = False  # its epoch is also that of the lines below
    redrawn: Repeat = Repeat.NO


def cleaned(data: bytes, context: ReaderContext) -> bytes:
    """The lines without escapes, each preceded by \\n. A line that is drawn over the one before begins with \\r."""
    data = (b"\r" if context.after_return else b"\n") + data
    context.after_return = data.endswith(b"\r")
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
    """Where the line's own text begins, after a logger's time, level and name."""
    return found.end() if (found := _PREFIX.match(line)) else 0


def indent_of(line: str) -> int:
    return len(found[1]) if (found := _INDENT.match(line)) else 0


def position_spans(line: str) -> PositionSpans:
    step, epoch = _STEP.search(line) or _ROUND.match(line), _EPOCH.search(line)
    return PositionSpans(
        step=step and slice(*step.span(1)),
        epoch=epoch and slice(*epoch.span(1)),
        is_heading=bool(epoch and not _ANOTHER_EPOCH.search(line, max(epoch.start() - 8, 0), epoch.start())),
        redrawn=Repeat.NO if not _BAR.search(line) else Repeat.REDRAWN if epoch else Repeat.REDRAWN_WITHIN_EPOCH,
    )


def position(line: str, spans: PositionSpans, context: ReaderContext) -> tuple[int | None, float | None, Repeat]:
    """The step and the epoch of a line's values, and whether they are redrawn."""
    step_span, epoch_span, is_heading, redrawn = spans
    epoch = float(line[epoch_span]) if epoch_span else context.epoch
    if is_heading and epoch is not None and epoch != context.epoch:
        context.note_epoch(epoch)
    if not redrawn and line[0] == "\r" and context.after_values:
        redrawn = Repeat.REDRAWN
    return int(line[step_span].replace(",", "")) if step_span else None, epoch, redrawn
