"""What to tell the user about a metric that was not read, from clues that the readers gather on their way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from webhook.contract.collector import Arguments
from webhook.errors import printable
from webhook.pod.collector.reports import Form, Origin

_LINES_SEARCHED = 2000  # for near names; after these, only lines that hold the name's last word
_MOST_NEAR_NAMES = 2
_QUOTED_BEFORE, _QUOTED_AFTER = 40, 60
_SECRET = re.compile(
    r"""((?:key|token|secret|passw(?:or)?d|credentials?|auth(?:orization)?)["']?(?: *+[=:] *+| ++)(?:bearer )?)"""
    r"""(?:"[^"]*+"|'[^']*+'|[^\s,)}]++)|(://)[^\s/@]++(?=@)""",
    re.IGNORECASE,
)
_UP_TO_NUMBER = re.compile(r"[^0-9]{1,30}?(?=[-+]?\.?[0-9])")


@dataclass(slots=True)
class Tally:
    count: int
    example: str


@dataclass(slots=True)
class Clues:
    sought: list[str] = field(default_factory=list)  # the names that have no value yet
    searched: int = 0
    near: dict[str, dict[str, str]] = field(default_factory=dict)  # for each of them: similar names, with a quote
    sighted: dict[str, str] = field(default_factory=dict)  # a quote that holds the name
    unreadable: dict[str, Tally] = field(default_factory=dict)
    bad_json: Tally | None = None

    def wants(self, line: str) -> bool:
        """Whether to look at a line's names, which is slow."""
        if not self.sought:
            return False
        self.searched += 1
        if self.searched <= _LINES_SEARCHED:
            return True
        return any(
            name not in self.near and re.split("[ /_]", name)[-1].lower() in line.lower() for name in self.sought
        )

    def note_line(self, line: str, names: Sequence[str]) -> None:
        for name in self.sought:
            for other in names:
                if len(self.near.get(name, ())) < 4 * _MOST_NEAR_NAMES and _is_near(name, other):
                    self.near.setdefault(name, {}).setdefault(other, _quote(line, line.find(other)))
            if name in line and (found := re.search(rf"(?<![\w/.@-]){re.escape(name)}(?![\w/@-])", line)):
                has_number = _UP_TO_NUMBER.match(line, found.end())
                if name not in self.sighted or (has_number and not _pattern_for(name, self.sighted[name])):
                    self.sighted[name] = _quote(line, found.start())

    def note_unreadable(self, origin: Origin, line: str, at: int) -> None:
        if origin.form >= Form.COLUMN:
            self.unreadable.setdefault(origin.name, Tally(0, _quote(line, at))).count += 1

    def note_bad_json(self, line: str) -> None:
        self.bad_json = self.bad_json or Tally(0, _quote(line, 0))
        self.bad_json.count += 1

    def forget_counts(self) -> None:
        self.unreadable, self.bad_json = {}, None

    def problems(self, arguments: Arguments) -> list[str]:
        """The lines that were dropped, although they seemed to hold a value."""
        found = [
            f'{name}: {tally.count} of its values could not be read, as in "{tally.example}"; print a plain number'
            for name, tally in self.unreadable.items()
            if name not in self.sought
        ]
        if arguments.patterns:
            unmatched = (name for name in self.sought if name in self.sighted)
            found += [f'{name} was seen in "{self.sighted[name]}", but no pattern read it' for name in unmatched]
        if bad := self.bad_json:
            lines = "1 line was" if bad.count == 1 else f"{bad.count} lines were"
            found.append(f'{lines} dropped as bad JSON, such as "{bad.example}"; write one object a line')
        return found

    def hint(self, name: str, arguments: Arguments) -> str:
        quote, near = self.sighted.get(name), self.near.get(name, {})
        if tally := self.unreadable.get(name):
            return f'seen in "{tally.example}", but not as one plain number; print {name}=0.5, or write a pattern'
        pattern = quote and arguments.format == "text" and not arguments.patterns and _pattern_for(name, quote)
        if near and not pattern:
            nearest = sorted(near, key=lambda other: -_likeness(name, other))[:_MOST_NEAR_NAMES]
            seen = f' It is in "{near[nearest[0]]}"' if near[nearest[0]] else ""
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


def _is_near(name: str, other: str) -> bool:
    ours, theirs = name.lower(), other.lower()
    if name == other or len(other) > 128:
        return False
    return ours in theirs or (theirs in ours and len(theirs) > 2) or _likeness(name, other) >= 0.7


def _likeness(name: str, other: str) -> float:
    import difflib  # memory that only a missing metric pays for

    return difflib.SequenceMatcher(None, name.lower(), other.lower()).ratio()


def _pattern_for(name: str, quote: str) -> str:
    between = _UP_TO_NUMBER.match(quote.partition(name)[2])
    if not between or re.search("[=,;]", between[0]):
        return ""
    return f"({re.escape(name)}){re.escape(between[0])}(\\S+)".replace("\\ ", " ")


def _quote(line: str, at: int) -> str:
    """The line around `at`. More people may read a result than a log, so what looks like a secret is left out."""
    before, after = (_SECRET.sub(r"\1\2***", part) for part in (line[: max(at, 0)], line))
    start = max(len(before) - _QUOTED_BEFORE, 0)
    end = len(before) + _QUOTED_AFTER
    text = " ".join(after[start:end].replace("\b", "").split())
    return "..." * (start > 0) + printable(text) + "..." * (end < len(after))
