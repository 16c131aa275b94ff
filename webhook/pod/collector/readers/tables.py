"""Tables with a header row: CSV and TSV, columns of text, and columns between bars."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from webhook.pod.collector.readers import naming
from webhook.pod.collector.readers.fields import LabelledValue
from webhook.pod.collector.readers.lines import BATCH_NAMES, COUNT_NAMES, PERCENT_BAR, STEP_NAMES, prefix_end
from webhook.pod.collector.readers.naming import Label
from webhook.pod.collector.readers.numbers import ValueSpan, unreadable, value_at
from webhook.pod.collector.reports import Notation

_CELLS = {
    "|": re.compile(r"(?:^\s*+[|│┃║]|^|[|│┃║])(?!\s*+$)([^|│┃║]*+)"),
    **{mark: re.compile(rf'(?:^|{mark})( *+(?>(?:"[^"]*+")+)|[^{mark}]*+)') for mark in "\t;,"},
    "  ": re.compile(r"(\S++(?>(?: \S++)*))"),
    " ": re.compile(r"(\S++)"),
}
_DELIMITERS = {"|": "|│┃║", "\t": "\t", ";": ";", ",": ","}
_HEADING = re.compile(rf"(?:[^=:]|{naming.RANGE_COLON}){{0,128}}")
_CROWDED = re.compile(r"(?<=[0-9]) (?=[^\W\d][^ 0-9]{0,30}+[0-9])")  # "AP50 AP75" is two headings
_NUMERIC = re.compile(r"[-+]?\.?[0-9]|(?ai:[-+]?(?:nan|inf)$)")
_COUNT = re.compile(r"[0-9]{1,15}(?=(?:\.0*)?$|/[0-9])")
_EPOCH = re.compile(r"[0-9]{1,9}(?:\.[0-9]++)?(?=$|/[0-9])")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]++,([0-9]++)(?:[eE][-+]?[0-9]++)?")
_AFTER_VALUE = re.compile(r"[\])]*+ ?(?:%|m?s)?\)?(?: ?(?:±|\+/-|\().*)?")
_STEP_COLUMNS = (*STEP_NAMES, "steps", "#")
_EPOCH_COLUMNS = ("epoch", "epochs", "e")
_COUNT_COLUMNS = _STEP_COLUMNS + _EPOCH_COLUMNS
_PHASE_COLUMNS = (*naming.PHASE_KEYS, "set", "dataset", "data", "")
_ALL_ROWS = ("all", "total", "overall", "mean", "average")
_MOST_COLUMNS = 512
_MOST_HEADERS = 8
_MOST_KNOWN_COLUMNS = 64

Headers = dict[str, list[str]]  # by the layout that their rows have


class TableRow(NamedTuple):
    fields: list[LabelledValue]
    step: slice | None
    epoch: slice | None
    columns: list[str]
    batch: slice | None
    counter: slice | None  # of episodes, rounds and the like
    layout: str = ""


def headers_in(line: str) -> Headers:
    """The columns that the line names, for each way of reading it as a header."""
    start = prefix_end(line)
    found = {}
    for delimiter in _delimiters(line[start:]):
        cells = [line[span] for span in _cells(line, start, delimiter)]
        if delimiter == "  ":
            cells = [part for cell in cells for part in _CROWDED.split(cell)]
        if _is_header(cells, delimiter, line[start:].strip()):
            found[_layout(delimiter, len(cells), has_prefix=start > 1)] = _column_names(cells)
    return found


def remember(headers: Headers, layout: str, columns: list[str]) -> None:
    """Makes this the latest header, and forgets the oldest if there are too many."""
    headers.pop(layout, None)
    headers[layout] = columns
    if len(headers) > _MOST_HEADERS:
        del headers[next(iter(headers))]


def row_in(line: str, headers: Headers) -> TableRow | None:
    """The line's values, if it fits one of the headers. The latest is tried first."""
    for layout, columns in reversed(headers.items()):
        has_prefix, delimiter = layout[0] == "+", layout[1:].rstrip("0123456789")
        if delimiter in _DELIMITERS and delimiter not in _delimiters(line):
            continue
        spans = _cells(line, prefix_end(line) if has_prefix else 0, delimiter)
        numbers = sum(bool(_NUMERIC.match(line[span])) for span in spans)
        if not numbers or (delimiter not in _DELIMITERS and numbers * 2 < len(spans)):
            continue
        if columns[0].lower() in _COUNT_COLUMNS and line[spans[0]].lower() in _ALL_ROWS:
            continue  # a row of totals is no step
        if len(spans) == len(columns):
            return _row(line, dict(zip(columns, spans, strict=True)), delimiter, None)._replace(layout=layout)
        if len(spans) == len(columns) + 1 > 2 and delimiter == "  ":  # an index, which has no heading
            return _row(line, dict(zip(columns, spans[1:], strict=True)), delimiter, line[spans[0]])._replace(
                layout=layout
            )
    return None


def kind_of(layout: str) -> str:
    """A word for a table's layout, which tells it from a copy in another."""
    return {"|": "grid", " ": "table"}.get(layout[1], "csv")


def leaves_quote_open(line: str, headers: Headers) -> bool:
    """Whether the line begins a row of one of the tables, and breaks off within a cell in quotes."""
    if not line.count('"') % 2:
        return False
    marks = (layout[1] for layout in headers if layout[1] in ",;\t")
    whole_cells = (rf'(?>(?:(?:(?>(?:"[^"]*+")+)|[^"{mark}]*+){mark})*)' for mark in marks)
    return any(re.fullmatch(cells + '"(?>(?:[^"]|"")*)', line) for cells in whole_cells)


def with_unique_name(field: LabelledValue, columns: list[str], first_tables: dict[str, list[str]]) -> LabelledValue:
    """Renames the field to `second NAME` if another table had a column of that name first.

    A table that only gains or loses columns counts as the same table.
    """
    name = field.label.text
    if field.label.heading or (name not in first_tables and len(first_tables) >= _MOST_KNOWN_COLUMNS):
        return field
    first, ours = set(first_tables.setdefault(name, columns)), set(columns)
    if first <= ours or ours <= first:
        return field
    return field._replace(label=field.label._replace(text=f"second {name}"))


def _row(line: str, cells: dict[str, slice], delimiter: str, index: str | None) -> TableRow:
    step, epoch = _count(line, cells, _STEP_COLUMNS, _COUNT), _count(line, cells, _EPOCH_COLUMNS, _EPOCH)
    texts = [line[span] for span in cells.values()]
    heading = next(filter(naming.phase_of, texts), "")
    # Only such a column surely holds phases: "train" is also a class of objects.
    has_phases = any(column.lower() in _PHASE_COLUMNS and line[span] == heading for column, span in cells.items())
    notation = Notation.UNDER_HEADING if heading and not has_phases else Notation.COLUMN
    if not heading and texts[0][:1].isalpha() and not _NUMERIC.match(texts[0]):
        heading = texts[0]
    if index and not (index.isdigit() and (step or epoch)):
        heading = index
    heading = "" if heading.lower() in _ALL_ROWS else heading[:64]
    fields = []
    for column, span in cells.items():
        is_count = column.lower() in _COUNT_COLUMNS
        if value := _value(line, span, delimiter, is_count=is_count):
            fields.append(LabelledValue(Label(column, notation, heading), value))
    batch, count = (_count(line, cells, names, _COUNT) for names in (BATCH_NAMES, COUNT_NAMES))
    return TableRow(fields, step, epoch, list(cells), batch, count)


def _value(line: str, span: slice, delimiter: str, *, is_count: bool) -> ValueSpan | None:
    comma = _DECIMAL_COMMA.fullmatch(line[span])
    if comma and (delimiter == ";" or len(comma[1]) != 3):  # elsewhere, 6,951 is in thousands
        return ValueSpan(span, _with_decimal_comma, span.stop)
    value = value_at(line[: span.stop], span.start, is_count=is_count, has_context=delimiter != "," and "." not in line)
    if value and (is_count or _AFTER_VALUE.fullmatch(line, value.end, span.stop)):
        return value
    return ValueSpan(span, unreadable, span.stop) if any(map(str.isdigit, line[span])) else None


def _with_decimal_comma(text: str) -> float:
    return float(text.replace(",", "."))


def _count(line: str, cells: dict[str, slice], names: tuple[str, ...], pattern: re.Pattern[str]) -> slice | None:
    """Where the row has its step or epoch: in the first of the columns `names` that holds one."""
    spans = {column.lower(): span for column, span in cells.items()}
    found = (pattern.match(line, spans[name].start, spans[name].stop) for name in names if name in spans)
    return next((slice(*each.span()) for each in found if each), None)


def _layout(delimiter: str, columns: int, *, has_prefix: bool) -> str:
    """What a table's rows have in common, such as `-,4`: no logger's prefix, commas, and four columns."""
    return f"{'+' if has_prefix else '-'}{delimiter}{columns}"


def _delimiters(text: str) -> list[str]:
    text = text[: bar.start()] if (bar := PERCENT_BAR.search(text)) else text
    return [key for key, marks in _DELIMITERS.items() if any(mark in text for mark in marks)] or [" ", "  "]


def _cells(line: str, start: int, delimiter: str) -> list[slice]:
    """Where each cell is, less its padding and quotes. A progress bar may follow the last."""
    text = line[start : bar.start()].rstrip(" :") if (bar := PERCENT_BAR.search(line, start)) else line[start:]
    spans = []
    for found in _CELLS[delimiter].finditer(" " + text):  # the space keeps an empty first cell apart from the second
        cell = found[1].lstrip(' \t\r"\ufeff')
        begin = start - 1 + found.end(1) - len(cell)
        if cell or delimiter in _DELIMITERS:
            spans.append(slice(begin, begin + len(cell.rstrip(' \t"'))))
    return spans


def _is_header(cells: list[str], delimiter: str, text: str) -> bool:
    if not 0 < len(cells) <= _MOST_COLUMNS or not any(character.isalpha() for character in text):
        return False
    if not all(_HEADING.fullmatch(cell) and not _NUMERIC.match(cell) for cell in cells):
        return False
    if any(re.search(r" [-+]?[0-9]*\.[0-9]", cell) for cell in cells):  # "loss 0.5 | acc 0.9"
        return False
    if len(cells) == 1:
        return delimiter == " "
    # Prose has commas and spaces too. So a header needs wider gaps or bare commas, or a step or epoch column first.
    is_set_off = "  " in text if delimiter not in _DELIMITERS else delimiter != "," or ", " not in text
    return is_set_off or cells[0].lower() in _COUNT_COLUMNS


def _column_names(cells: list[str]) -> list[str]:
    names: list[str] = []
    for name in _ungrouped(cells):
        while name in names:
            name = f"second {name}"
        names.append(name)
    return names


def _ungrouped(cells: list[str]) -> Iterator[str]:
    """`Box(P  R)` is the two columns `Box P` and `Box R`."""
    group = ""
    for cell in cells:
        if cell.count("(") > cell.count(")"):
            group, _, cell = cell.partition("(")
        ends_group = cell.count(")") > cell.count("(")
        yield f"{group} {cell.removesuffix(')') if ends_group else cell}".lstrip()
        group = "" if ends_group else group
