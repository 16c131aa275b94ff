"""Explains why a metric was not read, from what the readers noticed in the lines that gave no value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from webhook.contract.collector import SELECTOR, Arguments
from webhook.errors import printable
from webhook.pod.collector.reports import Notation, StatementKey
from webhook.pod.collector.secrets import masker

_LINES_SEARCHED = 2000  # for similar names; after these, only lines that hold the name's last word
_MOST_SIMILAR_NAMES = 2
_QUOTED_BEFORE, _QUOTED_AFTER = 40, 60
_UP_TO_NUMBER = re.compile(r"[^0-9]{1,30}?(?=[-+]?\.?[0-9])")


@dataclass(slots=True)
class DroppedLines:
    """How many lines were dropped for one reason, and a quote from the first."""

    count: int
    example: str


@dataclass(slots=True)
class Diagnostics:
    missing: list[str] = field(default_factory=list)  # the names that have no value yet
    searched: int = 0  # lines
    similar: dict[str, dict[str, str]] = field(default_factory=dict)  # by missing name: similar ones, with quotes
    mentions: dict[str, str] = field(default_factory=dict)  # by missing name: a quote that holds it
    unreadable: dict[str, DroppedLines] = field(default_factory=dict)
    bad_json: DroppedLines | None = None

    def should_inspect(self, line: str) -> bool:
        """Whether this line should go to `note_line`. Finding a line's names is slow, so not every line does."""
        if not self.missing:
            return False
        self.searched += 1
        if self.searched <= _LINES_SEARCHED:
            return True
        return any(
            name not in self.similar and re.split("[ /_]", name)[-1].lower() in line.lower() for name in self.missing
        )

    def note_line(self, line: str, names: Sequence[str]) -> None:
        """Looks for the missing names, and for similar ones, in a line whose values are labelled `names`."""
        for name in self.missing:
            for other in names:
                known = self.similar.get(name, {})
                if len(known) < 4 * _MOST_SIMILAR_NAMES and other not in known and _is_similar(name, other):
                    self.similar[name] = known | {other: _quote(line, line.find(other))}
            if name in line and (found := re.search(rf"(?<![\w/.@-]){re.escape(name)}(?![\w/@-])", line)):
                has_number = _UP_TO_NUMBER.match(line, found.end())
                if name not in self.mentions or (has_number and not _pattern_for(name, self.mentions[name])):
                    self.mentions[name] = _quote(line, found.start())

    def note_unreadable(self, key: StatementKey, line: str, at: int) -> None:
        if key.notation >= Notation.SPACED:
            if key.name not in self.unreadable:
                self.unreadable[key.name] = DroppedLines(0, _quote(line, at))
            self.unreadable[key.name].count += 1

    def note_first_value(self, name: str) -> None:
        """Forgets what could not be read before, such as the setting `loss=2-norm`. Digits with a comma were values."""
        if (dropped := self.unreadable.get(name)) and not re.search(
            rf"{re.escape(name)}\W+[0-9]+,[0-9]", dropped.example
        ):
            del self.unreadable[name]

    def note_bad_json(self, line: str) -> None:
        self.bad_json = self.bad_json or DroppedLines(0, _quote(line, 0))
        self.bad_json.count += 1

    def forget_counts(self) -> None:
        self.unreadable, self.bad_json = {}, None

    def problems(self, arguments: Arguments) -> list[str]:
        """A message for each kind of line that was dropped although it seemed to hold a value."""
        found = [
            f'{name}: {dropped.count} of its values could not be read, as in "{dropped.example}"; print a plain number'
            for name, dropped in self.unreadable.items()
            if name not in self.missing
        ]
        if arguments.patterns:
            unmatched = (name for name in self.missing if name in self.mentions)
            found += [f'{name} was seen in "{self.mentions[name]}", but no pattern read it' for name in unmatched]
        if bad := self.bad_json:
            lines = "1 line was" if bad.count == 1 else f"{bad.count} lines were"
            found.append(f'{lines} dropped as bad JSON, such as "{bad.example}"; write one object a line')
        return found

    def hint(self, name: str, arguments: Arguments) -> str:
        """Why the metric has no value, and what to do about it."""
        name, is_selected, selectors = name.partition(SELECTOR)
        if is_selected:
            return f"no series of {name} fits ~{selectors}; `trialhook scan` lists those that there are"
        quote, similar = self.mentions.get(name), self.similar.get(name, {})
        if dropped := self.unreadable.get(name):
            return f'seen in "{dropped.example}", but not as one plain number; print {name}=0.5, or write a pattern'
        pattern = quote and arguments.format == "text" and not arguments.patterns and _pattern_for(name, quote)
        if similar and not pattern:
            nearest = sorted(similar, key=lambda other: -_likeness(name, other))[:_MOST_SIMILAR_NAMES]
            seen = f' It is in "{similar[nearest[0]]}"' if similar[nearest[0]] else ""
            return f"never reported; did you mean {printable(' or '.join(nearest))}?{seen}"
        if arguments.format == "tensorboard":
            advice = "no scalar has this tag, and `trialhook scan DIRECTORY` lists those that there are"
        elif arguments.format == "json":
            advice = "write it as a key of a JSON object, one object a line"
        elif arguments.patterns:
            quote, advice = None, "a pattern's first group must match the name, and its second the value"
        else:
            advice = f"print a line such as {name}=0.5" + (f", or use the pattern {pattern}" if pattern else "")
        return f'seen in "{quote}", but not read; {advice}' if quote else f"never reported; {advice}"


def _is_similar(name: str, other: str) -> bool:
    ours, theirs = name.lower(), other.lower()
    if name == other or len(other) > 128:
        return False
    return ours in theirs or (theirs in ours and len(theirs) > 2) or _likeness(name, other) >= 0.7


def _likeness(name: str, other: str) -> float:
    import difflib  # here, so that its memory is spent only when a metric is missing

    return difflib.SequenceMatcher(None, name.lower(), other.lower()).ratio()


def _pattern_for(name: str, quote: str) -> str:
    """A regular expression that would read the name's value in the quote; empty if there is no simple one."""
    between = _UP_TO_NUMBER.match(quote.partition(name)[2])
    if not between or re.search("[=,;]", between[0]):
        return ""
    return f"({re.escape(name)}){re.escape(between[0])}(\\S+)".replace("\\ ", " ")


def _quote(line: str, at: int) -> str:
    """The line around `at`. More people may read a result than a log, so secrets are left out."""
    before, after = (masker().mask(part) for part in (line[: max(at, 0)], line))
    start = max(len(before) - _QUOTED_BEFORE, 0)
    end = len(before) + _QUOTED_AFTER
    text = " ".join(after[start:end].replace("\b", "").split())
    return "..." * (start > 0) + printable(text) + "..." * (end < len(after))
