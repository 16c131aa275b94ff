"""Lines whose phase stands above them: under a title such as `Validation:`, or in a pass that no epoch announced."""

import re
from typing import NamedTuple

from webhook.pod.collector.readers import lines, naming
from webhook.pod.collector.readers.lines import Memory

_UNANNOUNCED = "eval"
_ANNOUNCEMENT = re.compile(r"\s*+epoch [0-9]++/[0-9]++\s*+", re.IGNORECASE)
_COUNTER = re.compile(r"\s*+([0-9]++/[0-9]++) (?![0-9]++:)")  # before a time, it is a date
_POSITION = re.compile(r"(?:(?:at|after|for) )?(?:epoch|step):? [0-9/]++", re.IGNORECASE)
_RULER = re.compile(r"\s*+[^\w\s]\W*+")
_LONGEST_TITLE = 200
_MOST_TITLE_WORDS = 3


class Cue(NamedTuple):
    """What a line says of itself or of those below. It is one of these."""

    title: str = ""  # the phase that it names
    announces_pass: bool = False  # `Epoch 2/9`, alone on its line
    counter: slice | None = None  # the `3/88` that it begins with


def cue_in(line: str, *, may_have_values: bool) -> Cue | None:
    if _ANNOUNCEMENT.fullmatch(line):
        return Cue(announces_pass=True)
    if counter := _COUNTER.match(line):
        return Cue(counter=slice(*counter.span(1))) if may_have_values else None
    return Cue(title) if (title := _title(line)) else None


def follow(line: str, cue: Cue, memory: Memory) -> str:
    """Take note of the cue. The result is the line's phase, if it counts through more passes than were announced."""
    if cue.title:
        memory.title, memory.title_indent, memory.after_title = cue.title, lines.indent_of(line), True
    elif cue.announces_pass:
        memory.passes_due, memory.counter = (memory.passes_due or 0) + 1, ""
    elif cue.counter and memory.passes_due is not None:
        counter = line[cue.counter]
        if counter != memory.counter or line[0] != "\r":  # or else it is only drawn again
            memory.counter, memory.is_unannounced = counter, not memory.passes_due
            done, _, total = counter.partition("/")
            if done == total and memory.passes_due:
                memory.passes_due -= 1
        return _UNANNOUNCED if memory.is_unannounced else ""
    return ""


def is_under_title(line: str, memory: Memory, *, is_of_table: bool) -> bool:
    """A title covers the next line, a table, and what is indented further. Any other line ends it."""
    if _RULER.fullmatch(line):
        return False
    is_indented = lines.indent_of(line) > memory.title_indent
    is_covered = bool(line.strip()) and (memory.after_title or is_of_table or is_indented)
    memory.title, memory.after_title = memory.title if is_covered else "", False
    return is_covered


def _title(line: str) -> str:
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
