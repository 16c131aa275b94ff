"""The labelled values within one line: `loss=1`, `"loss": 1`, `loss 1` and `| loss | 1 |`."""

import bisect
import re
from collections.abc import Iterator
from typing import NamedTuple

from webhook.pod.collector.readers import naming
from webhook.pod.collector.readers.lines import PERCENT_BAR
from webhook.pod.collector.readers.naming import RANGE_COLON, Label
from webhook.pod.collector.readers.numbers import ValueSpan, unreadable, value_at
from webhook.pod.collector.reports import Notation

_LONGEST_LABEL = 200
_GAP = re.compile(
    rf"(?<=[^\s|│┃║=:])(?!{RANGE_COLON})(?:(?P<assigns>[ \t]*+[=:][ \t]*+)"
    r"|[ \t]*+[|│┃║][ \t]*+|(?: (?:is|was):?)?[ \t]++)"
)
_QUOTED = re.compile(r""""([^"]*+)"$|'([^']*+)'$""")
_KEY_OF_VALUE = re.compile(rf"""["'](?:{"|".join(naming.NAME_KEYS)})["']: ?["']([^"']++)["'], ?["']value["']$""")
_PROGRESS = re.compile(r"\b(?!(?:train|test)ing)[a-z]+ing \S++$", re.IGNORECASE)  # as in "scoring shards: 3/10"
_COUNTER = re.compile(r"(?:epoch|step|iter|iteration|batch|episode|fold|round|trial|update)s?$", re.IGNORECASE)
_FILE_NAME = re.compile(r"[\w.=+-]{0,100}?\w\.(?:[a-z]{2,}+|h5)(?![\w=])")  # as in val_loss=0.41.ckpt
# The word "best" in a sentence. In "best acc: 0.9" it is part of a label, and does not match.
_BEST = re.compile(
    r"""(?<![\w/.-])best(?![\w/.-]|(?: [\w@/-]++){0,2}["']? ?[=: ] *+-?(?:[0-9]*+(?:\.[0-9]|%)|inf|nan))""",
    re.IGNORECASE,
)
_GROUP = re.compile(r"""(?:["']([^"']{1,64}+)["']|(?<![\w/.@-])([^\W\d][\w/.@-]{0,63}+)): ?[{(\[]?(?=["']?[^\W\d])""")

# What shows that `word 3` is prose, or the first of several values.
_NEXT_DECIMAL = re.compile(r"%?[\s|│┃║]++[-+]?[0-9]*+\.[0-9]++(?![A-Za-z])")
_AFTER_PROSE_NUMBER = re.compile(r" ?[=:]|[\s|│┃║]++[0-9]| [A-Za-z]++(?![\w/@'-]| ?[=:]| ++[-+]?\.?[0-9])")
_VERB_BEFORE = re.compile(r"\b(?!(?:train|test|validat|evaluat|runn)ing)[a-z]+ing (?:\S++ )?\S++$", re.IGNORECASE)

_SETTINGS_WORD = r"config|configuration|cfg|args|arguments|hyper-?parameters|hyperparams|hparams|settings|options"
_SETTINGS = re.compile(
    rf"""(?:namespace|\bdict|parameters|params|{_SETTINGS_WORD})["']? ?[=:]? *+(?P<bracket>[({{])"""
    rf"|(?<![\w.:-])(?:{_SETTINGS_WORD}): ++(?![0-9])",
    re.IGNORECASE,
)
_SWITCH = re.compile(r"""[=:] ?(?:True|False|None)\b""")
_NAMED_PHASE = re.compile(rf"""\b(?:{"|".join(naming.PHASE_KEYS)})["']? ?[=:] ?["']?([A-Za-z]++)""")

ONE_SETTING = re.compile(r"""\s*+["']?[a-z_][\w.]*+["']? ?[=:] *+(?P<value>[^\s,=]*+),?\s*+$""")


class LabelledValue(NamedTuple):
    label: Label
    value: ValueSpan
    start: int = 0  # where the label ends
    follows_best: bool = False  # the word "best" precedes it, as in "Best is trial 3 with value: 0.9"

    def under(self, heading: str) -> "LabelledValue":
        """This field with the heading, unless it has one already."""
        return self if self.label.heading else self._replace(label=self.label._replace(heading=heading))


def fields_in(line: str) -> list[LabelledValue]:
    """Each value in the line, with its label."""
    fields = list(_fields_in(line))
    return _with_group_headings(line, fields) if len(fields) > 1 else fields


def _fields_in(line: str) -> Iterator[LabelledValue]:
    phases = list(naming.PHASE.finditer(line))
    named = _NAMED_PHASE.search(line)
    line_phase = named[1] if named and naming.phase_of(named[1]) else ""
    settings, best = _settings_in(line), _BEST.search(line)
    for gap in _GAP.finditer(line):
        text = line[max(gap.start() - _LONGEST_LABEL, 0) : gap.start()]
        is_count = bool(_COUNTER.search(text[-12:].rstrip("\"'")))
        value = value_at(line, gap.end(), is_count=is_count)
        if not value or PERCENT_BAR.match(line, gap.end()) or _FILE_NAME.match(line, gap.end()):
            continue
        if not gap["assigns"] and not _is_spaced_value(line, text, value, is_count=is_count):
            continue
        if "/" in line[value.span] and _PROGRESS.search(text) and not line[value.end :].strip(" .\r"):
            continue
        notation = (
            Notation.SETTING if gap.start() in settings else Notation.ASSIGNED if gap["assigns"] else Notation.SPACED
        )
        phases_before = bisect.bisect_left(phases, gap.start(), key=re.Match.end)
        heading = phases[phases_before - 1][0] if phases_before else line_phase
        quoted = _QUOTED.search(text) if text[-1] in "\"'" else None
        keyed = _KEY_OF_VALUE.search(text) if quoted else None
        label = Label(keyed[1] if keyed else quoted[0][1:-1] if quoted else text, notation, heading, bool(quoted))
        yield LabelledValue(label, value, gap.start(), bool(best and best.end() < gap.start()))


def _with_group_headings(line: str, fields: list[LabelledValue]) -> list[LabelledValue]:
    """Where a line has one name in several groups, as in `gen: loss=1, disc: loss=2`, makes each group its heading."""
    groups = list(_GROUP.finditer(line))
    if len(groups) < 2:
        return fields
    keys = ["", *(group[1] or group[2] for group in groups)]
    placed = [(field, keys[bisect.bisect(groups, field.value.span.start - 1, key=re.Match.end)]) for field in fields]
    keys_of: dict[tuple[str, str], set[str]] = {}
    for field, key in placed:
        keys_of.setdefault((field.label.heading, field.label.last_word), set()).add(key)
    return [
        field.under(key) if len(keys_of[field.label.heading, field.label.last_word] - {""}) > 1 else field
        for field, key in placed
    ]


def _is_spaced_value(line: str, before: str, value: ValueSpan, *, is_count: bool) -> bool:
    """Whether a number after a word and a space is that word's value, as in `loss 0.5`, and not prose."""
    if value.convert is unreadable:
        return False
    if is_count:
        return True
    if _NEXT_DECIMAL.match(line, value.end):
        return False
    is_whole = line[value.span].replace("/", "").rstrip(".").isdigit() and not line.startswith("%", value.span.stop)
    return not is_whole or not (_AFTER_PROSE_NUMBER.match(line, value.end) or _VERB_BEFORE.search(before))


def _settings_in(line: str) -> range:
    """The part of the line that lists settings."""
    if len(_SWITCH.findall(line)) >= 3:
        return range(len(line))
    if not (start := _SETTINGS.search(line)):
        return range(0)
    depth = 0
    for bracket in re.finditer(r"[(){}]", line[start.start() :]) if start["bracket"] else ():
        depth += 1 if bracket[0] in "({" else -1
        if not depth:
            return range(start.end(), start.start() + bracket.end())
    return range(start.end(), len(line))
