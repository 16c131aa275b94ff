"""A print statement's wording: the words left of a value that stay the same from one of its lines to the next."""

import re
from collections.abc import Iterable, Sequence

from webhook.pod.collector.readers import lines, naming
from webhook.pod.collector.readers.fields import LabelledValue
from webhook.pod.collector.readers.lines import PositionSpans
from webhook.pod.collector.reports import BAR, BATCH, COUNTER, EPOCH, STEP

# A line with one of these may tell of an earlier value.
RECAP_WORDS = frozenset(("restored", "restoring", "loaded", "loading", "resumed", "resuming", "kept", "recap"))
_RECAP = re.compile(r"\b(?:best|sav(?:ed|ing)|improv\w*|checkpoint)\b", re.IGNORECASE)

_MOST_WORDS = 12
_LONGEST_LEFT = 400
# No unit such as the ms of 12ms, no part of a path, and no key in quotes, since a dict's keys come and go.
_WORD = re.compile(r"""(?<![\w/\\.+])[^\W\d_]\w{1,31}+(?![\w/\\]|\.\w|["'] ?:)""")
_CHANGING = re.compile(
    r"best|nan|inf|true|false|none|null|tensor|eta|[ap]m|mins?|hours?|days?|[a-z]?[0-9_]+|[0-9a-f]*[0-9][0-9a-f]*"
    r"|mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
)
_UNIT = re.compile(r"%|(?: ?(?:[mnuµ]?s|secs?|min|h|[KMG]i?B))(?![\w/]| ?[=:]| +[-+]?\.?[0-9])")
_LABEL_END = re.compile(r"(?:[^\W\d][\w@/.'()-]*+ ){0,2}[^\W\d][\w@/.'()-]*+[ \t]*+[=:|]?[ \t]*+\S{0,32}$")
_DATA_SET = re.compile(
    r"\b(?:eval\w*+|testing|results?|performance)(?: on| for|:) ?(?:the )?([a-z]++)"
    r"(?:[ _]?(?:set|data|dataset|split))?\W*+$",
    re.IGNORECASE,
)
_CLOSING_PHASE = re.compile(r"[(\[]([A-Za-z]{3,10})[)\]]\s*+$")


def of_field(line: str, field: LabelledValue, fields: Sequence[LabelledValue], position: PositionSpans) -> str:
    """The wording of one of the line's `fields`."""
    words = lines.words_of_position(line, position)
    has_position = not words.isdisjoint((STEP, EPOCH, COUNTER, BATCH))
    start, end = max(field.start - _LONGEST_LEFT, 0), min(field.start, position.bar_start)
    left = line[:end]
    for other in fields:
        if start < other.start < field.start:
            if other.label.last_word == field.label.last_word:
                start = other.value.end
            elif has_position and other.value.end <= end:  # a line may have a value only now and then
                blank = len(_LABEL_END.sub("", left[start : other.start] + "=")) + start
                left = left[:blank].ljust(other.value.end) + left[other.value.end :]
    left = left[start:]
    if end == field.start:
        left = left.rstrip("\"'").removesuffix(field.label.last_word)
    words.update(_steady_words(left)[-_MOST_WORDS:])
    if unit := _UNIT.match(line, field.value.span.stop):
        words.add(unit[0].strip().replace("%", "percent"))
    if (closing := _CLOSING_PHASE.search(line[-40:])) and naming.phase_of(closing[1]):
        words.add(naming.phase_of(closing[1]))
    if BAR not in words and not has_position and _RECAP.search(left):
        words.add("recap")
    return joined(words)


def of_caption(line: str) -> str:
    """The wording that a line such as `Results for boxes:` gives to the table below it."""
    is_caption = line.rstrip().endswith(":")
    return joined(_steady_words(line[lines.prefix_end(line.rstrip()) :])[-_MOST_WORDS:]) if is_caption else ""


def data_set_in(line: str) -> str:
    """The phase that a line such as `Evaluating on the test set` announces; otherwise empty."""
    return naming.phase_of(found[1]) if (found := _DATA_SET.search(line[-80:])) else ""


def is_bare(wording: str, full_name: str) -> bool:
    """Whether the wording says nothing that the name does not."""
    return set(wording.split()) <= {*_steady_words(full_name), "percent"}


def joined(words: Iterable[str]) -> str:
    return " ".join(sorted(set(words)))


def _steady_words(text: str) -> list[str]:
    words = (word.lower() for word in _WORD.findall(text))
    steady = (word for word in words if not (_CHANGING.fullmatch(word) or naming.FILLER.fullmatch(word)))
    # The words for positions are only for lines that have one.
    named = (naming.phase_of(word) or re.sub("[0-9]", "", word) for word in steady)
    return [word for word in named if word not in (STEP, EPOCH, COUNTER, BAR)]
