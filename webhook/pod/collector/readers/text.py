"""Metrics in a log of any form.

Working out what a line holds is slow, and a log repeats a few lines with other digits. So it is done once for each
shape of line, and gives a plan by which the other lines of that shape are only sliced.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.pod.collector.hints import Clues
from webhook.pod.collector.readers import lines, naming, sections, tables
from webhook.pod.collector.readers.fields import ONE_SETTING, Field, fields_in
from webhook.pod.collector.readers.lines import Marks, Memory
from webhook.pod.collector.readers.numbers import value_at
from webhook.pod.collector.reports import RECALLED, Batch, Form, Origin, Reports

_PLANNED_CHARACTERS = 200_000  # of the shapes whose plans are kept
_FEWEST_IN_BULK = 20
_NO_MARKS = Marks()
_WORD_WITH_DIGIT = r"(?<![\w/.@'=-])[^\W\d][\w/.@'-]{0,128}0|(?<=')[^\W\d][\w/.@-]{0,128}0"


class _Take(NamedTuple):
    origin: Origin
    span: slice
    convert: Callable[[str], float]
    bracketed: slice | None
    repeat: int


@dataclass(slots=True, eq=False)
class _Plan:
    takes: tuple[_Take, ...] = ()
    marks: Marks = _NO_MARKS
    is_header: bool = False
    is_row: bool = False
    cue: sections.Cue | None = None
    setting: str = ""  # for a line of one key: "text", "number", or "listed" if it is indented or ends in a comma


_NOTHING = _Plan()


class TextReader:
    def __init__(self, names: Sequence[str], memory: Memory, reports: Reports, clues: Clues) -> None:
        self._names, self._memory, self._reports, self._clues = names, memory, reports, clues
        self._endings = tuple(name.rpartition(" ")[2] for name in names)
        endings = set(map(lines.shape_of, self._endings))
        self._mention = re.compile("|".join(map(re.escape, [*sorted(endings), "poch", "POCH"])))
        with_digits = [re.escape(shape) for shape in map(lines.shape_of, names) if "0" in shape]
        self._digits_in_names = re.compile("|".join([*with_digits, _WORD_WITH_DIGIT]))
        self._plans: dict[str | tuple[str, ...], _Plan] = {}
        self._name_spans: dict[str, list[slice]] = {}
        self._planned = 0

    def read(self, data: bytes) -> None:
        clean = lines.cleaned(data, self._memory)
        texts, shapes = lines.split(clean), lines.shapes(clean)
        if b"\r" in clean or len(texts) < _FEWEST_IN_BULK or not self._read_in_bulk(texts, shapes):
            self._read_each(texts, shapes)

    def _read_each(self, texts: list[str], shapes: list[str]) -> None:
        memory, report, planned = self._memory, self._reports.add, self._plans.get
        for line, shape in zip(texts, shapes, strict=True):
            plan = planned(shape) or self._plan(line, shape)
            if plan.cue or memory.title:
                plan = self._plan_in_section(line, shape, plan)
            if plan is _NOTHING:
                memory.after_values = memory.among_settings = False
                continue
            takes, setting = plan.takes, plan.setting
            if plan.is_header:
                self._note_header(line)
            step, epoch, redrawn = lines.position(line, plan.marks, memory)
            memory.after_values = bool(takes)
            memory.among_settings = setting != "" and (setting != "number" or memory.among_settings)
            if memory.among_settings and epoch is None:
                takes = tuple(take._replace(origin=_as_opening(take.origin)) for take in takes)
            for origin, span, convert, bracketed, repeat in takes:
                try:
                    value = convert(line[span])
                except ValueError:
                    self._clues.note_unreadable(origin, line, span.start)
                    continue
                if bracketed:
                    value = self._mean_or(value, float(line[bracketed]), origin)
                report(origin, value, step, epoch, redrawn or repeat)

    def _read_in_bulk(self, texts: list[str], shapes: list[str]) -> bool:
        """Read lines that do not bear on each other series by series, at twice the speed. False if they might."""
        memory, planned = self._memory, self._plans.get
        every = [planned(shape) or self._plan(line, shape) for line, shape in zip(texts, shapes, strict=True)]
        plans = [plan for plan in every if plan is not _NOTHING]
        texts = [line for line, plan in zip(texts, every, strict=True) if plan is not _NOTHING]
        distinct = set(plans)
        if memory.title or not all(map(_is_routine, distinct)):
            return False
        if len({tuple(map(bool, plan.marks)) for plan in distinct}) > 1:
            return False
        if plans and plans[0].marks.is_heading and memory.epoch is None:
            return False
        origins = dict.fromkeys(take.origin for plan in distinct for take in plan.takes)
        if not self._reports.add_all([self._batch(origin, texts, plans, distinct) for origin in origins]):
            return False
        if plans:
            lines.position(texts[-1], plans[-1].marks, memory)
        memory.after_values, memory.among_settings = bool(every[-1].takes), False
        return True

    def _batch(self, origin: Origin, texts: list[str], plans: list[_Plan], distinct: set[_Plan]) -> Batch:
        spans = {plan: take.span for plan in distinct for take in plan.takes if take.origin == origin}
        if len(spans) < len(distinct):
            has_value = list(map(spans.__contains__, plans))
            texts, plans = list(itertools.compress(texts, has_value)), list(itertools.compress(plans, has_value))
        values = [float(line[spans[plan]]) for line, plan in zip(texts, plans, strict=True)]
        return Batch(origin, values, lambda at: lines.position(texts[at], plans[at].marks, self._memory)[:2])

    def _mean_or(self, value: float, bracketed: float, origin: Origin) -> float:
        """A running mean starts near its first value. A spread, as in `0.85 (0.02)`, is far below it."""
        is_mean = self._memory.has_mean.setdefault(origin.name, not abs(bracketed) < abs(value) / 4)
        return bracketed if is_mean else value

    def _note_header(self, line: str) -> None:
        """A header with none of our names only ends the table that has its layout."""
        headers = self._memory.headers
        before = list(headers.items())
        for layout, columns in tables.headers_in(line).items():
            if any(ending in column for ending in self._endings for column in columns):
                tables.remember(headers, layout, columns)
            else:
                headers.pop(layout, None)
        if list(headers.items()) != before:
            self._forget_plans()

    def _forget_plans(self) -> None:
        self._plans.clear()
        self._name_spans.clear()
        self._planned = 0

    def _plan_in_section(self, line: str, shape: str, plan: _Plan) -> _Plan:
        """The line's plan, with the phase that the lines above give it."""
        memory = self._memory
        if plan.cue and (phase := sections.follow(line, plan.cue, memory)):
            return self._plan(line, shape, phase)
        if not memory.title or (plan.cue and plan.cue.title):
            return plan
        titled = self._plan(line, shape, memory.title)
        # A line that counts for itself is one of training, which may follow a section that printed nothing.
        is_counted = not titled.is_row and (titled.marks.step or titled.marks.epoch or titled.cue)
        is_covered = sections.is_under_title(line, memory, is_of_table=titled.is_row)
        return titled if is_covered and not is_counted else plan

    def _plan(self, line: str, shape: str, phase: str = "") -> _Plan:
        """The digits within a name such as `Acc@5` matter, so they are part of the key to the line's plan."""
        is_of_interest = bool(self._memory.headers or self._mention.search(shape))
        if (spans := self._name_spans.get(shape)) is None:
            spans = [slice(*each.span()) for each in self._digits_in_names.finditer(shape)] if is_of_interest else []
        key = (shape, phase, *(line[span] for span in spans)) if spans or phase else shape
        if plan := self._plans.get(key):
            return plan
        if self._clues.wants(line):
            self._clues.note_line(line, labels_in(line))
        row = tables.row_in(line, self._memory.headers) if self._memory.headers else None
        plan = self._work_out(line, row, phase) if is_of_interest else _Plan()
        plan.setting, plan.cue = (
            _kind_of_setting(line),
            sections.cue_in(line, may_have_values=bool(self._mention.search(shape))),
        )
        if not (plan.takes or plan.marks.is_heading or plan.is_header or plan.is_row or plan.setting or plan.cue):
            plan = _NOTHING
        if row and any(re.search("[0-9]", field.label.heading) for field in row.fields[:1]):
            return plan  # the row's own digits name its series
        if self._planned > _PLANNED_CHARACTERS:
            self._forget_plans()
        self._planned += len(shape) + 100 * (1 + len(plan.takes))
        self._plans[key] = plan
        if spans or phase:
            self._name_spans[shape] = spans
        return plan

    def _work_out(self, line: str, row: tables.Row | None, phase: str) -> _Plan:
        marks = lines.marks_of(line)
        fields = fields_in(line) if self._mention.search(lines.shape_of(line)) else []
        takes = list(self._takes(field.under(phase) for field in fields))
        row = None if any(take.origin.form == Form.ASSIGNED for take in takes) else row
        if row:
            cells = (field.under(phase) for field in row.fields if field.label.text.endswith(self._endings))
            takes += self._takes(tables.told_apart(cell, row.columns, self._memory.first_tables) for cell in cells)
            marks = marks._replace(step=row.step, epoch=row.epoch, is_heading=bool(row.epoch))
        is_header = not takes and self._changes_tables(line)
        return _Plan(tuple(takes), marks if takes or marks.is_heading else _NO_MARKS, is_header, bool(row))

    def _changes_tables(self, line: str) -> bool:
        layouts = tables.headers_in(line).keys()
        return bool(layouts & self._memory.headers.keys() or (layouts and self._mention.search(lines.shape_of(line))))

    def _takes(self, fields: Iterable[Field]) -> Iterator[_Take]:
        for label, value, is_recalled in fields:
            for name in self._names:
                if origin := naming.origin_of(name, label):
                    yield _Take(origin, value.span, value.convert, value.bracketed, RECALLED * is_recalled)


def labels_in(line: str) -> list[str]:
    """The shortest name of each value in the line, or of each column if it is a header."""
    labels = [field.label for field in fields_in(line)]
    columns = [column for header in tables.headers_in(line).values() if len(header) > 1 for column in header]
    return list(filter(None, dict.fromkeys([*(label.last_word for label in labels), *columns])))


def _is_routine(plan: _Plan) -> bool:
    are_plain = all(take.convert is float and not (take.bracketed or take.repeat) for take in plan.takes)
    are_apart = len({take.origin for take in plan.takes}) == len(plan.takes)
    return are_plain and are_apart and not (plan.is_header or plan.setting or plan.cue or plan.marks.redrawn)


def _kind_of_setting(line: str) -> str:
    if not (found := ONE_SETTING.match(line)):
        return ""
    if not value_at(line, found.start("value")):
        return "text"
    return "listed" if line[0] in " \t" or line.rstrip().endswith(",") else "number"


def _as_opening(origin: Origin) -> Origin:
    return origin._replace(form=Form.OPENING) if origin.form == Form.ASSIGNED else origin
