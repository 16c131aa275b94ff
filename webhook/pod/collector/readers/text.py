"""Metrics in a log of any form.

Parsing a line is slow, but a log repeats a few lines with other digits. A line's shape is the line with 0 for every
digit. Each shape is parsed once into a template, which says where the values are in any line of that shape.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.pod.collector.diagnostics import Diagnostics
from webhook.pod.collector.readers import lines, naming, sections, tables
from webhook.pod.collector.readers.fields import ONE_SETTING, LabelledValue, fields_in
from webhook.pod.collector.readers.lines import PositionSpans, ReaderContext
from webhook.pod.collector.readers.numbers import value_at
from webhook.pod.collector.reports import Notation, Repeat, ReportSink, SeriesKey

_CACHED_CHARACTERS = 200_000  # roughly, the size of the cache of templates
_NO_POSITION = PositionSpans()
_WORD_WITH_DIGIT = r"(?<![\w/.@'=-])[^\W\d][\w/.@'-]{0,128}0|(?<=')[^\W\d][\w/.@-]{0,128}0"


class _Extractor(NamedTuple):
    """Where one metric's value is in a line, and how to read it."""

    key: SeriesKey
    span: slice
    convert: Callable[[str], float]
    bracketed: slice | None
    repeat: Repeat


@dataclass(slots=True)
class _LineTemplate:
    """What all lines of one shape hold."""

    extractors: tuple[_Extractor, ...] = ()
    position: PositionSpans = _NO_POSITION
    is_header: bool = False
    is_row: bool = False
    marker: sections.SectionMarker | None = None
    setting: str = ""  # see _kind_of_setting

    @property
    def is_relevant(self) -> bool:
        """Whether the line has values, or changes how later lines are read."""
        is_of_table = self.is_header or self.is_row
        return bool(self.extractors or self.position.is_heading or is_of_table or self.setting or self.marker)


_IRRELEVANT = _LineTemplate()


class TextReader:
    def __init__(
        self, names: Sequence[str], context: ReaderContext, sink: ReportSink, diagnostics: Diagnostics
    ) -> None:
        self._names, self._context, self._sink, self._diagnostics = names, context, sink, diagnostics
        self._endings = tuple(name.rpartition(" ")[2] for name in names)  # the last word of each name
        endings = set(map(lines.shape_of, self._endings))
        # A quick test of whether a line is worth parsing. "poch" finds both epoch and Epoch.
        self._mention = re.compile("|".join(map(re.escape, [*sorted(endings), "poch", "POCH"])))
        with_digits = [re.escape(shape) for shape in map(lines.shape_of, names) if "0" in shape]
        self._digits_in_names = re.compile("|".join([*with_digits, _WORD_WITH_DIGIT]))
        self._templates: dict[str | tuple[str, ...], _LineTemplate] = {}
        self._name_spans: dict[str, list[slice]] = {}  # by shape: where it has names with digits
        self._cached_characters = 0

    def read(self, data: bytes) -> None:
        """Reports the values in some whole lines."""
        context, clean = self._context, lines.cleaned(data, self._context)
        for line, shape in zip(lines.split(clean), lines.shapes(clean), strict=True):
            template = self._templates.get(shape) or self._template_for(line, shape)
            if template.marker or context.title:
                template = self._template_in_section(line, shape, template)
            if template is _IRRELEVANT:
                context.after_values = context.among_settings = False
            else:
                self._read_line(line, template)

    def _read_line(self, line: str, template: _LineTemplate) -> None:
        context, extractors = self._context, template.extractors
        if template.is_header:
            self._note_header(line)
        step, epoch, redrawn = lines.position(line, template.position, context)
        context.after_values = bool(extractors)
        context.among_settings = template.setting != "" and (template.setting != "number" or context.among_settings)
        if context.among_settings and epoch is None:
            extractors = tuple(extractor._replace(key=_as_maybe_setting(extractor.key)) for extractor in extractors)
        for key, span, convert, bracketed, repeat in extractors:
            try:
                value = convert(line[span])
            except ValueError:
                self._diagnostics.note_unreadable(key, line, span.start)
                continue
            if bracketed:
                value = self._value_or_mean(value, float(line[bracketed]), key)
            self._sink.add(key, value, step, epoch, redrawn or repeat)

    def _value_or_mean(self, value: float, bracketed: float, key: SeriesKey) -> float:
        """Of `value (bracketed)`, the bracketed number if it is a running mean, and `value` if it is a spread.

        The first line decides: a running mean starts near its value, and a spread, as in `0.85 (0.02)`, is far smaller.
        """
        is_mean = self._context.has_mean.setdefault(key.name, not abs(bracketed) < abs(value) / 4)
        return bracketed if is_mean else value

    def _note_header(self, line: str) -> None:
        """Starts a table if the header has one of our names. Otherwise it ends any table of the same layout."""
        headers = self._context.headers
        before = list(headers.items())
        for layout, columns in tables.headers_in(line).items():
            if any(ending in column for ending in self._endings for column in columns):
                tables.remember(headers, layout, columns)
            else:
                headers.pop(layout, None)
        if list(headers.items()) != before:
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
        if not context.title or (template.marker and template.marker.title):
            return template
        titled = self._template_for(line, shape, context.title)
        # A line with its own step, epoch or counter is from training, which may follow an empty section.
        is_counted = not titled.is_row and (titled.position.step or titled.position.epoch or titled.marker)
        is_covered = sections.is_under_title(line, context, is_of_table=titled.is_row)
        return titled if is_covered and not is_counted else template

    def _template_for(self, line: str, shape: str, phase: str = "") -> _LineTemplate:
        """The line's template, from the cache if it is there. The digits in a name such as `Acc@5` are in its key."""
        is_of_interest = bool(self._context.headers or self._mention.search(shape))
        if (spans := self._name_spans.get(shape)) is None:
            spans = [slice(*each.span()) for each in self._digits_in_names.finditer(shape)] if is_of_interest else []
        cache_key = (shape, phase, *(line[span] for span in spans)) if spans or phase else shape
        if template := self._templates.get(cache_key):
            return template
        if self._diagnostics.should_inspect(line):
            self._diagnostics.note_line(line, labels_in(line))
        row = tables.row_in(line, self._context.headers) if self._context.headers else None
        template = self._parse(line, row, phase) if is_of_interest else _LineTemplate()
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
        extractors = list(self._extractors(field.under(phase) for field in fields))
        row = None if any(extractor.key.notation == Notation.ASSIGNED for extractor in extractors) else row
        if row:
            cells = (field.under(phase) for field in row.fields if field.label.text.endswith(self._endings))
            extractors += self._extractors(
                tables.with_unique_name(cell, row.columns, self._context.first_tables) for cell in cells
            )
            position = position._replace(step=row.step, epoch=row.epoch, is_heading=bool(row.epoch))
        is_header = not extractors and self._changes_tables(line)
        return _LineTemplate(
            tuple(extractors), position if extractors or position.is_heading else _NO_POSITION, is_header, bool(row)
        )

    def _changes_tables(self, line: str) -> bool:
        """Whether the line is a header that starts a table of ours, or ends one."""
        layouts = tables.headers_in(line).keys()
        return bool(layouts & self._context.headers.keys() or (layouts and self._mention.search(lines.shape_of(line))))

    def _extractors(self, fields: Iterable[LabelledValue]) -> Iterator[_Extractor]:
        """One for each wanted name that a field's label matches."""
        for label, value, follows_best in fields:
            for name in self._names:
                if key := naming.series_key_of(name, label):
                    repeat = Repeat.BEST_SO_FAR if follows_best else Repeat.NO
                    yield _Extractor(key, value.span, value.convert, value.bracketed, repeat)


def labels_in(line: str) -> list[str]:
    """The shortest name of each value in the line, or of each column if it is a header."""
    labels = [field.label for field in fields_in(line)]
    columns = [column for header in tables.headers_in(line).values() if len(header) > 1 for column in header]
    return list(filter(None, dict.fromkeys([*(label.last_word for label in labels), *columns])))


def _kind_of_setting(line: str) -> str:
    """How a line that holds just `key: value` looks like a setting; empty for any other line.

    "text" has no number. "listed" has one, and is indented or ends in a comma. "number" may just as well be a metric.
    """
    if not (found := ONE_SETTING.match(line)):
        return ""
    if not value_at(line, found.start("value")):
        return "text"
    return "listed" if line[0] in " \t" or line.rstrip().endswith(",") else "number"


def _as_maybe_setting(key: SeriesKey) -> SeriesKey:
    return key._replace(notation=Notation.MAYBE_SETTING) if key.notation == Notation.ASSIGNED else key
