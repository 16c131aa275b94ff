"""Gives a line the phase that the lines above it imply.

That is the phase of a title such as `Validation:`. Or it is evaluation, for a progress bar that no `Epoch 2/9` line
announced, as Keras prints for `evaluate`.
"""

import re
from typing import NamedTuple

from webhook.pod.collector.readers import lines, naming
from webhook.pod.collector.readers.lines import ReaderContext

_UNANNOUNCED = "eval"
_ANNOUNCEMENT = re.compile(r"\s*+epoch [0-9]++/[0-9]++\s*+", re.IGNORECASE)
_ACTIVITY = re.compile(r"\W*+([A-Za-z]{4,7}ing)[ .]*+")
_COUNTER = re.compile(r"\s*+([0-9]++/[0-9]++) (?![0-9]++:)")  # before a time, it is a date
_POSITION = re.compile(r"(?:(?:at|after|for) )?(?:epoch|step):? [0-9/]++", re.IGNORECASE)
_RULER = re.compile(r"\s*+[^\w\s]\W*+")
_LONGEST_TITLE = 200
_MOST_TITLE_WORDS = 3


class SectionMarker(NamedTuple):
    """A line that starts a section or moves through one. Exactly one field is set."""

    title: str = ""  # the phase that it names
    activity: str = ""  # a word such as `Validating`, alone on its line
    announces_pass: bool = False  # `Epoch 2/9`, alone on its line
    counter: slice | None = None  # the `3/88` that it begins with


def marker_in(line: str, *, may_have_values: bool) -> SectionMarker | None:
    if _ANNOUNCEMENT.fullmatch(line):
        return SectionMarker(announces_pass=True)
    if counter := _COUNTER.match(line):
        return SectionMarker(counter=slice(*counter.span(1))) if may_have_values else None
    if (activity := _ACTIVITY.fullmatch(line)) and naming.phase_of(activity[1]):
        return SectionMarker(activity=activity[1])
    return SectionMarker(title) if (title := _title(line)) else None


def follow(line: str, marker: SectionMarker, context: ReaderContext) -> str:
    """Updates `context` with the marker. Returns "eval" for a progress bar that no epoch announced, else nothing."""
    title = marker.title
    if marker.activity:
        # It is a title only in a log that announces training too. In any other, training may follow it unannounced.
        is_training = naming.phase_of(marker.activity) == "train"
        title = marker.activity if context.has_announced_training and not is_training else ""
        context.title, context.has_announced_training = "", is_training
    if title:
        context.title, context.title_indent, context.after_title = title, lines.indent_of(line), True
    elif marker.announces_pass:
        context.passes_due, context.counter = (context.passes_due or 0) + 1, ""
    elif marker.counter and context.passes_due is not None:
        counter = line[marker.counter]
        if counter != context.counter or line[0] != "\r":  # or else it is only drawn again
            context.counter, context.is_unannounced = counter, not context.passes_due
            done, _, total = counter.partition("/")
            if done == total and context.passes_due:
                context.passes_due -= 1
        return _UNANNOUNCED if context.is_unannounced else ""
    return ""


def is_under_title(line: str, context: ReaderContext, *, is_of_table: bool) -> bool:
    """Whether the open title covers this line: the next one, a table, or one indented further. Any other closes it."""
    if _RULER.fullmatch(line):
        return False
    is_indented = lines.indent_of(line) > context.title_indent
    is_covered = bool(line.strip()) and (context.after_title or is_of_table or is_indented)
    context.title, context.after_title = context.title if is_covered else "", False
    return is_covered


def _title(line: str) -> str:
    """The phase that the line names, if it is a title such as `Validation results`; otherwise empty."""
    if len(line) > _LONGEST_TITLE or not naming.PHASE.search(line):
        return ""
    text = _POSITION.sub("", line[lines.prefix_end(line.rstrip()) :])
    words = re.findall(r"[\w.]+", text)
    phases = list(filter(naming.phase_of, words))
    if len(phases) != 1 or len(words) > _MOST_TITLE_WORDS or not all(map(str.isalpha, words)):
        return ""
    # "Evaluating" and "Validation done" tell what happens, and the lines of training may follow.
    is_noun = all(word.lower() in ("results", "metrics") for word in words if word != phases[0])
    is_noun = is_noun and not phases[0].lower().endswith("ing")
    return phases[0] if is_noun or text.rstrip().endswith(":") else ""
