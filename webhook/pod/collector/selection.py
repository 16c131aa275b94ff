"""Selects the series that a metric's name means, from all those in which the name was found, and names its rivals."""

import re
from typing import NamedTuple

from webhook.contract.collector import SELECTOR
from webhook.pod.collector.readers.lines import shape_of
from webhook.pod.collector.readers.naming import PLAIN, has_phase
from webhook.pod.collector.readers.wording import RECAP_WORDS
from webhook.pod.collector.reports import Notation
from webhook.pod.collector.series import Series
from webhook.pod.collector.statements import Statement

_WITHOUT = "no-"
_OF_A_SERIES = re.compile(r"(run|turn)([0-9]{1,9})")
_FOLD = re.compile(r"fold[0-9]+")
_NUMBERED = re.compile(r"[a-z]+[0-9]+")


class Wanted(NamedTuple):
    """A name as the user wrote it. In `loss ~rank2 ~no-batch`, the selectors are words that the line has or lacks."""

    printed: str
    words: tuple[str, ...] = ()
    run: int = 0  # 0 for any
    turn: int = 0

    @classmethod
    def parse(cls, name: str) -> "Wanted":
        printed, *selectors = name.split(SELECTOR)
        numbers = {found[1]: int(found[2]) for each in selectors if (found := _OF_A_SERIES.fullmatch(each))}
        return cls(printed, tuple(each for each in selectors if not _OF_A_SERIES.fullmatch(each)), **numbers)

    def allows(self, wording: str) -> bool:
        words = wording.split()
        return all((each.removeprefix(_WITHOUT) in words) != each.startswith(_WITHOUT) for each in self.words)


class Candidate(NamedTuple):
    statement: Statement
    series: Series


class SeriesSelection(NamedTuple):
    selected: Candidate | None = None  # the one that is shown
    rivals: tuple[Candidate, ...] = ()  # two or more if the name is ambiguous

    @property
    def is_established(self) -> bool:
        """Whether there is just one series, and it is no setting."""
        return bool(self.selected and not self.rivals and self.selected.statement.is_metric)

    @property
    def is_certain(self) -> bool:
        """Whether it is also printed under the very name. `Acc` may mean a `Val Acc` that has yet to appear."""
        return self.is_established and self.selected is not None and not _is_qualified(self.selected.statement)

    @property
    def judged(self) -> Series | None:
        """The series that the rules act on: the certain one, or the latest of those that differ only in their fold."""
        if not self.rivals:
            return self.selected.series if self.selected and self.is_certain else None
        kinds = {(each.variant, each.notation, _FOLD.sub("", each.wording), one.turn) for each, one in self.rivals}
        statement, series = self.rivals[-1]
        return series if len(kinds) == 1 and statement.is_metric and not _is_qualified(statement) else None


def select(wanted: Wanted, found: list[Statement]) -> SeriesSelection:
    """`found` is in order of first appearance. Of several rivals, one is shown only if it alone has the very name."""
    rivals = [
        Candidate(statement, series)
        for statement in _contenders([each for each in found if each.count])
        for series in statement.distinct_series
        if series.count and wanted.run in (0, series.run) and wanted.turn in (0, series.turn)
    ]
    if len(rivals) <= 1:
        return SeriesSelection(rivals[0] if rivals else None)
    exact = [each for each in rivals if not each.statement.variant]
    return SeriesSelection(exact[0] if len(exact) == 1 else None, tuple(rivals))


def name_to_ask(name: str, candidate: Candidate, rivals: tuple[Candidate, ...]) -> str:
    """The name that selects this one of the rivals that `name` has."""
    statement, series = candidate
    printed, *selectors = name.split(SELECTOR)
    full_name = statement.full_name if statement.variant else printed
    others = [each.statement for each in rivals]
    if any(each.variant != statement.variant and _also_finds(full_name, statement, each) for each in others):
        full_name = PLAIN + full_name
    ours = set(statement.wording.split())
    theirs = [set(each.wording.split()) for each in others if each.variant == statement.variant]
    while theirs := [words for words in theirs if words != ours]:
        word = min(ours - theirs[0] or theirs[0] - ours, key=lambda each: (not _NUMBERED.fullmatch(each), each))
        selectors.append(word if word in ours else _WITHOUT + word)
        theirs = [words for words in theirs if (word in words) == (word in ours)]
    siblings = [each.series for each in rivals if each.statement is statement]
    if any(each.run != series.run for each in siblings):
        selectors.append(f"run{series.run}")
    if any(each.run == series.run and each.turn != series.turn for each in siblings):
        selectors.append(f"turn{series.turn}")
    return SELECTOR.join([full_name, *selectors])


def _also_finds(full_name: str, statement: Statement, other: Statement) -> bool:
    return not statement.variant or other.full_name.endswith(f" {full_name}")


def _is_qualified(statement: Statement) -> bool:
    """Whether more than the name was printed. A folder of event files counts only if it is named for a phase."""
    return has_phase(statement.variant) if "/" in statement.variant else bool(statement.variant)


def _contenders(found: list[Statement]) -> list[Statement]:
    """The statements in the likeliest notation, and those in another that report again and again."""
    eligible = [each for index, each in enumerate(found) if not _is_ruled_out(each, found[index + 1 :], found)]
    highest = max((each.notation for each in eligible), default=Notation.SETTING)
    return [
        each for each in eligible if each.notation == highest or (each.notation >= Notation.SPACED and each.count > 1)
    ]


def _is_ruled_out(statement: Statement, later: list[Statement], found: list[Statement]) -> bool:
    """Whether the statement is no contender: a setting, a recap, a remark, or one that a later attempt has replaced."""
    if statement.notation == Notation.SETTING:
        return not statement.has_changed
    if statement.lent or _is_recap(statement, found):
        return True
    if statement.count == statement.earlier_count and any(_is_continued_by(statement, other) for other in later):
        return True
    if statement.count > 1:
        return False
    # A single value: a setting ahead of the real series, or a remark such as "restored loss: 1" beside it.
    if any(Notation.SPACED <= it.notation < statement.notation and it.count > 2 and it.has_changed for it in later):
        return True
    is_remark = not RECAP_WORDS.isdisjoint(statement.wording.split()) and not has_phase(statement.variant)
    return is_remark and any(each.notation >= statement.notation and each.count > 1 for each in found)


def _is_recap(statement: Statement, found: list[Statement]) -> bool:
    """Whether it only repeats another's values. A line that sums up many, as an epoch's does, is a series too."""
    originals = [each for each in found if not each.is_copy]
    if not statement.is_copy or not originals:
        return False
    is_occasional = statement.count == 1 or not RECAP_WORDS.isdisjoint(statement.wording.split())
    return is_occasional or any(each.count < 2 * statement.count or each.is_of_epochs for each in originals)


def _is_continued_by(statement: Statement, other: Statement) -> bool:
    """Whether a later attempt continues `statement` as `other`, as from `version_0/loss` to `version_1/loss`."""
    is_alike = (other.notation, shape_of(other.variant)) == (statement.notation, shape_of(statement.variant))
    return is_alike and not other.earlier_count and other.wording == statement.wording
