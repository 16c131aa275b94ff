"""Whether a printed label is a name that was asked for, and which of that name's series it is.

`Acc` is also found in `Val Acc: 0.9` and in `[val] Acc: 0.9`. Both have the full name `Val Acc`, or `val Acc`.
"""

import re
from typing import NamedTuple

from webhook.pod.collector.reports import Notation, StatementKey

PLAIN = "plain "  # asks for the series that nothing qualifies, where the name has others too

_PHASES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "validating", "dev"), "val"),
    **dict.fromkeys(("eval", "evaluation", "evaluate", "evaluating"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# A phase as a word of its own, or in a counter such as `eval_episode=3`. Not in a path, nor as the name of a value.
PHASE = re.compile(
    rf"""(?<![\w/.-])(?:{"|".join(_PHASES)})"""
    r"""(?:(?![\w/=-]|\.\w|["']?: *+[0-9]++\.)|(?=_(?:episode|step|batch)[=:] ?[0-9]++(?![\w.])))""",
    re.IGNORECASE | re.ASCII,
)
RANGE_COLON = r"(?:(?<=\.5)|(?<=\.50)):(?=0?\.95(?![0-9]))"  # part of the name in mAP@0.5:0.95
NAME_KEYS = ("key", "name", "metric", "tag")  # of a record such as {"key": "accuracy", "value": 0.9}
PHASE_KEYS = ("split", "phase", "mode", "stage", "subset")

_IN_NAME = re.compile(r"[\w/.@-]")
_WORD_BEFORE = re.compile(r"(?<![\w/.@'=-])([^\W\d][\w@'-]*+) $")
_LAST_WORD = re.compile(r"(?:(?<![\w/.@-])|(?<=\.\.))[^\W\d][\w/.@-]*(?: ?\([\w/%@ .-]++\))?(?<![.-])$")
# Words that stand before a name without making it another: of prose, of loggers, and the unit of the number before.
FILLER = re.compile(
    r"an|the|and|with|of|for|at|to|in|on|is|was|has|got|from|using|new|current|final|done|finished|completed?|ended|saved|saving|"
    r"took|model|checkpoint|results?|metrics?|stats|all|overall|info|debug|warn|warning|notice|"
    r"m?s|secs?|seconds|[kmg]i?b|steps|iters|iterations|epochs|batches|samples|examples|tokens|"
    r"(?:step|iter|epoch|ep|batch|rank|gpu|worker)[_-]?[0-9]+",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r"\b(?:best|min|max|minimum|maximum|lowest|highest|previous|prev|old|initial|starting|baseline|target|expected)"
    r"(?: [A-Za-z]++){0,2} $",
    re.IGNORECASE,
)
_DURATION = re.compile(r"\b(?:took|in|time|elapsed|eta)[=:]? ?[0-9.]++ ?(?:mins?|minutes|h|hours) $", re.IGNORECASE)
_SAME_IN_EVERY_PHASE = re.compile(r"(?<![a-z])(?:lr|rate|epoch|step|iter|mfu|norm|mem|memory)(?![a-z])", re.IGNORECASE)
_MOST_QUALIFIERS = 2
_PROSE_WORDS = 5  # so many in a row are a sentence, and no part of a name


class Label(NamedTuple):
    text: str  # what stands before the value; the name is its end
    notation: Notation
    heading: str = ""  # the line's phase, or the row's first cell
    is_quoted: bool = False  # the text is a key, which only its whole name matches

    @property
    def last_word(self) -> str:
        """The shortest name that finds this label; empty if there is none."""
        if self.is_quoted:
            return self.text
        return found[0] if (found := _LAST_WORD.search(self.text)) else ""


def statement_key_of(name: str, label: Label) -> StatementKey | None:
    """Which of the name's series the label stands for; None if the label does not match the name."""
    if name.startswith(PLAIN) and not label.text.endswith(name):
        found = _match_qualified(name.removeprefix(PLAIN), label)
        return StatementKey(name, name, "", found.notation) if found and not found.variant else None
    return _match_qualified(name, label)


def _match_qualified(name: str, label: Label) -> StatementKey | None:
    """The series, if the name is the label's end, perhaps after the label's heading."""
    if found := _match_ending(name, label):
        return found
    heading, rest = name[: len(label.heading)], name[len(label.heading) :]
    if phase_of(label.heading):
        heading, rest = re.split("(?= )|$", name, maxsplit=1)
    if heading and rest.startswith(" ") and _canonical(heading) == _canonical(label.heading):
        found = _match_ending(rest[1:], label._replace(heading=""))
        if found and not found.variant:
            return StatementKey(name, name, "", min(found.notation, Notation.UNDER_HEADING))
    return None


def phase_of(word: str) -> str:
    """The phase that a word names: "train", "val" or "test"; otherwise empty."""
    return _PHASES.get(word.lower(), "")


def has_phase(name: str) -> bool:
    return any(map(phase_of, re.findall("[A-Za-z]+", name)))


def _match_ending(name: str, label: Label) -> StatementKey | None:
    """The series, if the label's text ends with the name. The words before it, and the heading, qualify it."""
    if not label.text.endswith(name):
        return None
    before = label.text.removesuffix(name)
    if before and (label.is_quoted or (_IN_NAME.match(before[-1]) and not before.endswith(".."))):
        return None
    before = _DURATION.sub("", before)  # its "min" is no minimum
    words = _qualifiers(before)
    heading = label.heading
    if phase_of(heading) and (has_phase(" ".join([*words, name])) or _SAME_IN_EVERY_PHASE.search(name)):
        heading = ""
    variant = [heading, *words] if heading else words
    notation = min(label.notation, Notation.SUMMARY) if _SUMMARY.search(before) else label.notation
    if heading and not phase_of(heading):
        notation = min(notation, Notation.UNDER_HEADING)
    return StatementKey(name, " ".join([heading, *words, name]).lstrip(), " ".join(map(_canonical, variant)), notation)


def _qualifiers(before: str) -> list[str]:
    """The last words of `before` that belong to the name after them, such as "Val" in "epoch 3, Val Acc"."""
    words: list[str] = []
    while len(words) < _PROSE_WORDS and (found := _WORD_BEFORE.search(before)):
        if FILLER.fullmatch(found[1]) or found[1] == "a":
            break
        words.insert(0, found[1])
        before = before[: found.start()]
    return words[-_MOST_QUALIFIERS:] if len(words) < _PROSE_WORDS else list(filter(phase_of, words))[-1:]


def _canonical(word: str) -> str:
    return phase_of(word) or word.lower()
