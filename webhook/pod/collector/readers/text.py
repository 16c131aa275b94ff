"""Metrics in a log of any form.

Parsing a line is slow, but a log repeats a few lines with other digits. A line's shape is the line with 0 for every
digit. Each shape is parsed once into a template, which says where the values are in any line of that shape.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.pod.collector.diagnostics import Diagnostics
from webhook.pod.collector.readers import lines, naming, sections, tables, wording
from webhook.pod.collector.readers.fields import ONE_SETTING, LabelledValue, fields_in
from webhook.pod.collector.readers.lines import PositionSpans, ReaderContext
from webhook.pod.collector.readers.numbers import value_at
from webhook.pod.collector.reports import BRACKETED, Notation, Position, ReportSink, StatementKey

_CACHED_CHARACTERS = 200_000  # roughly, the size of the cache of templates
_MOST_LINES_IN_ROW = 50
_LONGEST_CAPTION = 200
_MOST_NEIGHBOURS = 8
_MOST_STATEMENTS = 200
_NO_POSITION = PositionSpans()
_WORD_WITH_DIGIT = r"(?<![\w/.@'=-])[^\W\d][\w/.@'-]{0,128}0|(?<=')[^\W\d][\w/.@-]{0,128}0"


class _Extractor(NamedTuple):
    """Where one metric's value is in a line, and how to read it."""

    key: StatementKey
    span: slice
    convert: Callable[[str], float]
    bracketed: slice | None


@dataclass(slots=True)
class _LineTemplate:
    """What all lines of one shape hold."""

    extractors: tuple[_Extractor, ...] = ()
    position: PositionSpans = _NO_POSITION
    is_header: bool = False
    is_row: bool = False
    data_set: str = ""  # the one that it announces
    opens_quote: bool = False  # see tables.leaves_quote_open
    marker: sections.SectionMarker | None = None
    setting: str = ""  # see _kind_of_setting

    @property
    def is_relevant(self) -> bool:
        """Whether the line has values, or changes how later lines are read."""
        is_of_table = self.is_header or self.is_row or self.opens_quote
        is_heading = self.position.is_heading or self.position.fold or self.data_set
        return bool(self.extractors or is_heading or is_of_table or self.setting or self.marker)


_IRRELEVANT = _LineTemplate()


class TextReader:
    def __init__(
        self, names: Sequence[str], context: ReaderContext, sink: ReportSink, diagnostics: Diagnostics
    ) -> None:
        self._names, self._context, self._sink, self._diagnostics = names, context, sink, diagnostics
        self._endings = tuple(name.rpartition(" ")[2] for name in names)  # the last word of each name
        self._mention = lines.mentions(sorted(set(map(lines.shape_of, self._endings))))
        with_digits = [re.escape(shape) for shape in map(lines.shape_of, names) if "0" in shape]
        self._digits_in_names = re.compile("|".join([*with_digits, _WORD_WITH_DIGIT]))
        self._templates: dict[str | tuple[str, ...], _LineTemplate] = {}
        self._name_spans: dict[str, list[slice]] = {}  # by shape: where it has names with digits
        self._cached_characters = 0

    def read(self, data: bytes) -> None:
        """Reports the values in some whole lines."""
        clean = lines.cleaned(data, self._context)
        self._read_lines(lines.split(clean), lines.shapes(clean))

    def _read_lines(self, texts: list[str], shapes: list[str]) -> None:
        context, above = self._context, self._context.last_line
        for line, shape in zip(texts, shapes, strict=True):
            if context.open_row:
                self._continue_row(line)
                continue
            template = self._templates.get(shape) or self._template_for(line, shape)
            if template.marker or context.title:
                template = self._template_in_section(line, shape, template)
            if template is _IRRELEVANT:
                context.after_values = context.among_settings = False
            elif template.opens_quote:
                context.open_row = [line]
            else:
                if template.is_header:
                    self._note_header(line, above)
                if template.data_set and template.data_set != context.data_set:
                    context.data_set = template.data_set
                    self._forget_templates()
                self._read_line(line, template)
            above = line
        context.last_line = above[-_LONGEST_CAPTION:]

    def _continue_row(self, line: str) -> None:
        """Adds a line to a row that broke off within quotes, and reads the row once they close."""
        parts = [*self._context.open_row, line]
        self._context.open_row = []
        if line.count('"') % 2:
            whole = [" ".join(parts)]
        elif len(parts) > _MOST_LINES_IN_ROW:  # it was a stray quote
            whole = parts[1:]
        else:
            self._context.open_row = parts
            return
        self._read_lines(whole, list(map(lines.shape_of, whole)))

    def _read_line(self, line: str, template: _LineTemplate) -> None:
        context, extractors = self._context, template.extractors
        at = lines.position(line, template.position, context)
        context.after_values = bool(extractors)
        context.among_settings = template.setting != "" and (template.setting != "number" or context.among_settings)
        if context.among_settings and at.epoch is None:
            extractors = tuple(extractor._replace(key=_as_maybe_setting(extractor.key)) for extractor in extractors)
        for key, span, convert, bracketed in extractors:
            try:
                value = convert(line[span])
            except ValueError:
                self._diagnostics.note_unreadable(key, line, span.start)
                continue
            if bracketed:
                self._report_pair(key, value, float(line[bracketed]), at)
            else:
                self._sink.add(key, value, at)

    def _report_pair(self, key: StatementKey, value: float, bracketed: float, at: Position) -> None:
        """Of `value (bracketed)`, reports the bracketed number if it is a running mean, and `value` if it is a spread.

        The statement's first line decides. If that leaves a doubt, each of the two is a series.
        """
        known, statement = self._context.has_mean, f"{key.full_name} {key.wording}"
        if statement not in known and len(known) < _MOST_STATEMENTS:
            is_small = abs(bracketed) < abs(value) / 4
            known[statement] = False if is_small else True if at.fraction or at.repeat or bracketed == value else None
        if is_mean := known.get(statement):
            self._sink.add(key._replace(is_running_mean=True), bracketed, at)
            return
        self._sink.add(key, value, at)
        if is_mean is None:
            self._sink.add(key._replace(wording=wording.joined([*key.wording.split(), BRACKETED])), bracketed, at)

    def _note_header(self, line: str, above: str) -> None:
        """Starts a table if the header has one of our names. Otherwise it ends any table of the same layout."""
        headers, captions = self._context.headers, self._context.captions
        before = list(headers.items()), dict(captions)
        for layout, columns in tables.headers_in(line).items():
            if any(ending in column for ending in self._endings for column in columns):
                tables.remember(headers, layout, columns)
                captions[layout] = wording.of_caption(above[-_LONGEST_CAPTION:]) or captions.get(layout, "")
            else:
                headers.pop(layout, None)
        for layout in captions.keys() - headers.keys():
            del captions[layout]
        if (list(headers.items()), captions) != before:
            self._forget_templates()

    def _forget_templates(self) -> None:
        self._templates.clear()
        self._name_spans.clear()
        self._cached_characters = 0

    def _template_in_section(self, line: str, shape: str, template: _LineTemplate) -> _LineTemplate:
        """The line's template, with the phase that the lines above give it."""
        context = self._context
        if template.marker and (phase := sections.follow(line, template.marker, context)):
            return self._template_for(line, shape, phase)
        if not context.title or (template.marker and (template.marker.title or template.marker.activity)):
            return template
        titled = self._template_for(line, shape, context.title)
        # A line with its own step, epoch or counter is from training, which may follow an empty section.
        is_counted = not titled.is_row and (titled.position.step or titled.position.epoch or titled.marker)
        is_covered = sections.is_under_title(line, context, is_of_table=titled.is_row)
        return titled if is_covered and not is_counted else template

    def _template_for(self, line: str, shape: str, phase: str = "") -> _LineTemplate:
        """The line's template, from the cache if it is there. The digits of `Acc@5` or `rank 2` are in its key."""
        is_of_interest = bool(self._context.headers or self._mention.search(shape))
        if (spans := self._name_spans.get(shape)) is None:
            patterns = (self._digits_in_names, lines.SPEAKER) if is_of_interest else ()
            spans = [slice(*each.span()) for pattern in patterns for each in pattern.finditer(shape)]
        cache_key = (shape, phase, *(line[span] for span in spans)) if spans or phase else shape
        if template := self._templates.get(cache_key):
            return template
        if self._diagnostics.should_inspect(line):
            self._diagnostics.note_line(line, labels_in(line))
        row = tables.row_in(line, self._context.headers) if self._context.headers else None
        template = self._parse(line, row, phase) if is_of_interest else _LineTemplate()
        template.data_set = wording.data_set_in(line)
        template.opens_quote = tables.leaves_quote_open(line, self._context.headers)
        template.setting = _kind_of_setting(line)
        template.marker = sections.marker_in(line, may_have_values=bool(self._mention.search(shape)))
        if not template.is_relevant:
            template = _IRRELEVANT
        if row and any(re.search("[0-9]", field.label.heading) for field in row.fields[:1]):
            return template  # not cached, since the digits in the row's heading name its series
        if self._cached_characters > _CACHED_CHARACTERS:
            self._forget_templates()
        self._cached_characters += len(shape) + 100 * (1 + len(template.extractors))
        self._templates[cache_key] = template
        if spans or phase:
            self._name_spans[shape] = spans
        return template

    def _parse(self, line: str, row: tables.TableRow | None, phase: str) -> _LineTemplate:
        position = lines.position_spans(line)
        fields = fields_in(line) if self._mention.search(lines.shape_of(line)) else []
        extractors = [
            extractor._replace(key=_in_line(extractor.key, line, field, fields, position))
            for field in fields
            for extractor in self._extractors(field.under(phase))
        ]
        row = None if any(extractor.key.notation == Notation.ASSIGNED for extractor in extractors) else row
        if row:
            counts = tuple(span for span in (row.counter, row.step) if span)
            position = position._replace(
                step=row.step,
                epoch=row.epoch,
                is_heading=bool(row.epoch),
                counts=counts,
                fraction=None,
                counts_batches=bool(row.batch),
            )
            caption = self._context.captions.get(row.layout, "").split()
            words = wording.joined([*lines.words_of_position(line, position), *caption, tables.kind_of(row.layout)])
            cells = (field.under(phase) for field in row.fields if field.label.text.endswith(self._endings))
            extractors += (
                extractor._replace(key=extractor.key._replace(wording=words))
                for cell in cells
                for extractor in self._extractors(
                    tables.with_unique_name(cell, row.columns, self._context.first_tables)
                )
            )
        if not position.epoch and not position.counts:
            extractors = [each._replace(key=self._with_data_set(each.key)) for each in extractors]
        is_header = not extractors and self._changes_tables(line)
        has_position = extractors or position.is_heading or position.fold
        return _LineTemplate(tuple(extractors), position if has_position else _NO_POSITION, is_header, bool(row))

    def _with_data_set(self, key: StatementKey) -> StatementKey:
        """The key of a line with no position, told apart by the data set that was announced last."""
        context, statement = self._context, f"{key.full_name} {key.wording}"
        if len(context.serves_data_sets) < _MOST_STATEMENTS:
            context.serves_data_sets.setdefault(statement, bool(context.data_set))
        if naming.has_phase(key.full_name) or not context.serves_data_sets.get(statement):
            return key
        return key._replace(wording=wording.joined([*key.wording.split(), context.data_set]))

    def _changes_tables(self, line: str) -> bool:
        """Whether the line is a header that starts a table of ours, or ends one."""
        layouts = tables.headers_in(line).keys()
        return bool(layouts & self._context.headers.keys() or (layouts and self._mention.search(lines.shape_of(line))))

    def _extractors(self, field: LabelledValue) -> Iterator[_Extractor]:
        """One for each wanted name that the field's label matches."""
        for name in self._names:
            if key := naming.statement_key_of(name, field.label):
                yield _Extractor(key, field.value.span, field.value.convert, field.value.bracketed)


def labels_in(line: str) -> list[str]:
    """The shortest name of each value in the line, or of each column if it is a header."""
    labels = [field.label for field in fields_in(line)]
    columns = [column for header in tables.headers_in(line).values() if len(header) > 1 for column in header]
    return list(filter(None, dict.fromkeys([*(label.last_word for label in labels), *columns])))


def _in_line(
    key: StatementKey, line: str, field: LabelledValue, fields: list[LabelledValue], position: PositionSpans
) -> StatementKey:
    """The key of one of the line's `fields`, with what the rest of the line says of it."""
    if field.follows_best and not position.is_heading and not position.step:
        key = key._replace(notation=min(key.notation, Notation.SUMMARY))
    if position.fraction and (counter := position.fraction[0].start) < field.start:
        phases = [naming.phase_of(found[0]) for found in naming.PHASE.finditer(line, 0, counter)]
        key = key._replace(counts_evaluation=phases[-1:] in (["val"], ["test"]))
    neighbours = " ".join(each.label.last_word for each in fields[:_MOST_NEIGHBOURS])
    return key._replace(wording=wording.of_field(line, field, fields, position), neighbours=neighbours)


def _kind_of_setting(line: str) -> str:
    """How a line that holds just `key: value` looks like a setting; empty for any other line.

    "text" has no number. "listed" has one, and is indented or ends in a comma. "number" may just as well be a metric.
    """
    if not (found := ONE_SETTING.match(line)):
        return ""
    if not value_at(line, found.start("value")):
        return "text"
    return "listed" if line[0] in " \t" or line.rstrip().endswith(",") else "number"


def _as_maybe_setting(key: StatementKey) -> StatementKey:
    return key._replace(notation=Notation.MAYBE_SETTING) if key.notation == Notation.ASSIGNED else key
