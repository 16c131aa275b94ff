"""Selects the series that a metric's name means, from all those in which the name was found."""

from typing import NamedTuple

from webhook.pod.collector.readers.lines import shape_of
from webhook.pod.collector.readers.naming import PLAIN, has_phase
from webhook.pod.collector.reports import Notation
from webhook.pod.collector.series import Series


class SeriesSelection(NamedTuple):
    selected: Series | None = None
    candidates: tuple[Series, ...] = ()  # two or more if the name is ambiguous

    @property
    def is_certain(self) -> bool:
        """Whether the selected series is certain enough for a stop rule to act on it."""
        if not self.selected or self.candidates:
            return False
        return self.selected.notation > Notation.MAYBE_SETTING or self.selected.has_changed


def select(name: str, found: list[Series]) -> SeriesSelection:
    """`found` is in order of first appearance. Of several candidates, only one with exactly this name is selected."""
    eligible = [each for index, each in enumerate(found) if not _is_ruled_out(each, found[index + 1 :], found)]
    if not eligible:
        return SeriesSelection()
    highest = max(each.notation for each in eligible)
    candidates = [each for each in eligible if each.notation == highest]
    if highest > Notation.SPACED and all(each.variant for each in candidates):
        variants = {each.variant for each in candidates}
        candidates += [
            each
            for each in eligible
            if each.notation >= Notation.SPACED and each.count > 1 and each.variant not in variants
        ]
    if len(candidates) == 1:
        return SeriesSelection(candidates[0])
    return SeriesSelection(next((each for each in candidates if each.full_name == name), None), tuple(candidates))


def name_to_ask(name: str, series: Series) -> str:
    """The name that a user should ask for to get this series, when `name` is ambiguous."""
    return PLAIN + name if series.full_name == name else series.full_name


def _is_ruled_out(series: Series, later: list[Series], found: list[Series]) -> bool:
    """Whether the series is no candidate: a setting, a single remark, or one that a later attempt has replaced."""
    if series.notation == Notation.SETTING:
        return not series.has_changed
    if series.count == series.earlier_count and any(_is_continued_by(series, other) for other in later):
        return True
    if series.count > 1:
        return False
    # A single value: a setting ahead of the real series, or a remark such as "restored loss: 1" beside it.
    if any(
        Notation.SPACED <= other.notation < series.notation and other.count > 2 and other.has_changed for other in later
    ):
        return True
    is_remark = series.variant and not has_phase(series.variant) and "/" not in series.variant
    return bool(is_remark) and any(
        not each.variant and each.notation >= series.notation and each.count > 1 for each in found
    )


def _is_continued_by(series: Series, other: Series) -> bool:
    """Whether a later attempt continues `series` as `other`, as from `version_0/loss` to `version_1/loss`."""
    return (
        not other.earlier_count
        and other.notation == series.notation
        and shape_of(other.variant) == shape_of(series.variant)
    )
