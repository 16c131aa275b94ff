"""Lines as a terminal would show them, and what a line says of the run: its step, its epoch, whether it is a bar."""

import itertools
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.pod.collector.reports import BAR, BATCH, COUNTER, EPOCH, STEP, Position, Repeat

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
_LEADING_NUMBER = re.compile(r" {0,3}\[?([0-9]{1,4})[\]:] ")
_EPOCH = re.compile(rf"{_NOT_A_POSITION}epoch{_BEFORE_COUNT}([0-9]{{1,9}}+(?:\.[0-9]++)?){_AFTER_COUNT}", re.IGNORECASE)
_ANOTHER_EPOCH = re.compile(r"\b(?:at|from|to|until|after|of|every|last) $|\($", re.IGNORECASE)
# Other things that a line counts: 3/78 in brackets or after a word for it, `batch 3`, `Train: 3 [`, and `[1, 200]`.
BATCH_NAMES = ("batch", "batch_id", "batch_idx", "minibatch")
COUNT_NAMES = (
    *BATCH_NAMES,
    "it",
    "itr",
    "iters",
    "idx",
    "ep",
    "episode",
    "round",
    "generation",
    "timestep",
    "timesteps",
)
_MOST_COUNTS = 4
_WHOLE = "[0-9]{1,15}+"
_FRACTION = re.compile(
    rf"(?:^\r?|[\[|]|(?<![0-9%])(?<![0-9%] )\(|\b(?:{'|'.join((*STEP_NAMES, *COUNT_NAMES))}"
    r"|train|val|valid|test|eval):?"
    rf"|[0-9\]], |[0-9] -) *+({_WHOLE}) ?/ *+({_WHOLE})(?![/\w]|\.[0-9]| [0-9]++:)",
    re.IGNORECASE,
)
_COUNT = re.compile(
    rf"{_NOT_A_POSITION}({'|'.join(COUNT_NAMES)}){_BEFORE_COUNT}({_WHOLE}){_AFTER_COUNT}"
    rf"|\b(?:train|val|valid|test|eval):? ({_WHOLE})(?=,? \[|, [a-z])"
    rf"|^\r?\[({_WHOLE}), *+({_WHOLE})\](?!<)"
    rf"|(?<=[0-9\]] )\[ *+({_WHOLE})\]|(?<=\])\[ *+({_WHOLE})\](?=[ :\t])",
    re.IGNORECASE,
)
_LETTER_COUNT = re.compile(rf"(?<![\w/.-])(?:i ?[=:] ?|E(?=[0-9]{{1,3}} ))({_WHOLE}){_AFTER_COUNT}")
_WITHIN_EPOCH = re.compile(rf"(?:/[0-9]++)?[\])]?[ ,:|(]++({_WHOLE})(?:%|/({_WHOLE})(?![/\w]))")  # follows the epoch
_AMOUNT = re.compile(rf"(?<![\w.,/])({_WHOLE}) (?:batches|steps|iters|iterations|samples|examples)\b")
# Who printed the line: a word and its number, or a launcher's `[2]`, `[1,2]<stdout>:` or `2:` before the epoch.
SPEAKER = re.compile(
    r"(?<![\w/.-])(?<!mean )(?:(?:local_|global_)?(rank|worker|replica|client|fold)[ _:=#]{0,3}([0-9]{1,3})"
    r"|(gpu|cuda|default)[ _:=]{0,2}([0-9])(?!/)|(pid)[ =:]([0-9]{1,7}))(?![\w%]|\.[0-9])"
    r"|^\r?(?:\[[0-9],()([0-9]{1,3})\]<std| ?\[?()([0-9])[\]:] (?=.{0,60}?epoch\W{1,3}[0-9]))",
    re.IGNORECASE,
)

PERCENT_BAR = re.compile(r"[0-9]{1,3}%(?:\|[^|A-Za-z]{0,400}+(?:\||$)| *+[━─╸]| ++[0-9]++/[0-9]++ *+\[)")
_BAR = re.compile(rf"{PERCENT_BAR.pattern}|━━|██|\[[=>.]{{5,200}}+\]|\[[0-9:]{{5,9}}<|it \[[0-9]++:")


@dataclass(slots=True)
class ReaderContext:
    """What a reader remembers of the lines that it has read."""

    after_return: bool = False  # the last line ended in \r
    last_line: str = ""  # of the chunk before
    open_row: list[str] = field(default_factory=list)  # the lines so far of a row with a line break in quotes
    after_values: bool = False  # the last line had values
    among_settings: bool = False  # the last line was part of a list of settings
    epoch: float | None = None
    doubted_epoch: float | None = None  # see note_epoch
    fold: int | None = None
    data_set: str = ""  # the phase of the last line such as `Evaluating on the test set`
    # By name and wording: whether the statement first reported after such a line, and so may serve several sets.
    serves_data_sets: dict[str, bool] = field(default_factory=dict)
    captions: dict[str, str] = field(default_factory=dict)  # by layout: the wording of each open table's caption
    headers: dict[str, list[str]] = field(default_factory=dict)  # by layout: the columns of each open table
    # By name and wording: whether the 2 in `1 (2)` is a running mean, or None if that is in doubt.
    has_mean: dict[str, bool | None] = field(default_factory=dict)
    # By column: all the columns of the first table that had it.
    first_tables: dict[str, list[str]] = field(default_factory=dict)
    title: str = ""  # the phase of the section that is open
    title_indent: int = 0
    after_title: bool = False  # the last line was that title
    has_announced_training: bool = False  # with a bare `Training`, since the last bare `Validating` or the like
    passes_due: int | None = None  # `Epoch 2/9` lines so far, less the progress counters that have finished
    counter: str = ""  # the last progress counter, such as 3/88
    is_unannounced: bool = False  # that counter belongs to no announced epoch

    def start_over(self) -> None:
        self.epoch = self.doubted_epoch = self.passes_due = self.fold = None
        self.title, self.open_row = "", []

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
    counts: tuple[slice, ...] = ()  # see Position
    fraction: tuple[slice, slice] | None = None
    counts_batches: bool = False
    speakers: tuple[tuple[str, slice], ...] = ()  # such as "rank", and where its number is
    fold: slice | None = None
    bar_start: int = sys.maxsize
    leading_number: slice | None = None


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


def mentions(names: Iterable[str]) -> re.Pattern[str]:
    """A quick test of whether a line may hold one of the names, an epoch or a fold."""
    return re.compile("|".join(map(re.escape, [*names, "poch", "POCH", "Fold", "fold", "FOLD"])))


def shape_of(text: str) -> str:
    return re.sub("[1-9]", "0", text)


def prefix_end(line: str) -> int:
    """Where the line's own text begins, after a logger's time, level and name."""
    return found.end() if (found := _PREFIX.match(line)) else 0


def indent_of(line: str) -> int:
    return len(found[1]) if (found := _INDENT.match(line)) else 0


def position_spans(line: str) -> PositionSpans:
    step, epoch, bar = _STEP.search(line) or _ROUND.match(line), _EPOCH.search(line), _BAR.search(line)
    speakers = {}
    for found in itertools.islice(SPEAKER.finditer(line), 4):
        assert found.lastindex
        speakers[found[found.lastindex - 1].lower() or "rank"] = slice(*found.span(found.lastindex))
    taken = {span.start for span in speakers.values()} | ({epoch.start(1)} if epoch else set())
    # A bar's counter starts over whenever it likes.
    fractions = [] if bar else [each for each in _FRACTION.finditer(line) if each.start(1) not in taken]
    within = _WITHIN_EPOCH.match(line, epoch.end()) if epoch and not bar else None
    fractions = fractions or ([within] if within and within[2] else [])
    letters = () if bar else _LETTER_COUNT.finditer(line)
    named = [] if bar else list(_COUNT.finditer(line))
    amounts = _AMOUNT.finditer(line) if epoch and not bar else ()
    counts = {each.span(group) for each in named for group in range(2, 8) if each[group]}
    counts |= {each.span(1) for each in (*fractions, *amounts, *letters, within, step) if each}
    # An episode or a round has steps within it, wherever it stands in the line.
    outer = {each.span(2) for each in named if each[1] and each[1].lower() in ("episode", "round", "generation")}
    ordered = sorted(counts, key=lambda span: (span not in outer, span))
    numbered = None if counts or epoch or bar or "rank" in speakers else _LEADING_NUMBER.match(line)
    return PositionSpans(
        step=step and slice(*step.span(1)),
        epoch=epoch and slice(*epoch.span(1)),
        is_heading=bool(epoch and not _ANOTHER_EPOCH.search(line, max(epoch.start() - 8, 0), epoch.start())),
        redrawn=Repeat.NO if not bar else Repeat.REDRAWN if epoch else Repeat.REDRAWN_WITHIN_EPOCH,
        counts=tuple(slice(*span) for span in ordered if span[0] not in taken)[:_MOST_COUNTS],
        fraction=(slice(*fractions[-1].span(1)), slice(*fractions[-1].span(2))) if fractions else None,
        counts_batches=any((each[1] or "").lower() in BATCH_NAMES for each in named),
        speakers=tuple(speakers.items()),
        fold=speakers.get("fold"),
        bar_start=bar.start() if bar else sys.maxsize,
        leading_number=numbered and slice(*numbered.span(1)),
    )


def words_of_position(line: str, spans: PositionSpans) -> set[str]:
    """The part of a line's wording that says which positions it has, and who printed it."""
    counts_more = any(span != spans.step for span in spans.counts) and not spans.counts_batches
    kinds = {
        STEP: spans.step,
        EPOCH: spans.epoch,
        COUNTER: counts_more,
        BATCH: spans.counts_batches,
        BAR: spans.redrawn,
    }
    return {word for word, has in kinds.items() if has} | {f"{word}{int(line[span])}" for word, span in spans.speakers}


def position(line: str, spans: PositionSpans, context: ReaderContext) -> Position:
    """The position of a line's values. An epoch or a fold that heads the lines below is noted in `context`."""
    step_span, epoch_span, is_heading, redrawn, count_spans, fraction, _, _, fold, _, number_span = spans
    epoch = float(line[epoch_span]) if epoch_span else context.epoch
    if is_heading and epoch is not None and epoch != context.epoch:
        context.note_epoch(epoch)
    if fold:
        context.fold = int(line[fold])
    if not redrawn and line[0] == "\r" and context.after_values:
        redrawn = Repeat.REDRAWN
    step = int(line[step_span].replace(",", "")) if step_span else None
    if step is not None and len(count_spans) == 1:
        counts: tuple[int, ...] = (step,)
    else:
        counts = tuple([int(line[span].replace(",", "")) for span in count_spans])
    done_of_all = fraction and (int(line[fraction[0]]), int(line[fraction[1]]))
    is_rounded = epoch_span is not None and "." in line[epoch_span]
    leading_number = int(line[number_span]) if number_span and not counts else None
    return Position(step, epoch, counts, done_of_all, context.fold, redrawn, is_rounded, leading_number)
