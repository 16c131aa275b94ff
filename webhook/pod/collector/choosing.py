"""Which series a name means, of all those in which it was found."""

from typing import NamedTuple

from webhook.pod.collector.readers.lines import shape_of
from webhook.pod.collector.readers.naming import PLAIN, has_phase
from webhook.pod.collector.reports import Form
from webhook.pod.collector.series import Series


class Choice(NamedTuple):
    shown: Series | None = None
    rivals: tuple[Series, ...] = ()  # two or more if the name is ambiguous

    @property
    def is_sure(self) -> bool:
        """Whether a rule may act on it."""
        if not self.shown or self.rivals:
            return False
        return self.shown.form > Form.OPENING or self.shown.has_changed


def choose(name: str, found: list[Series]) -> Choice:
    """`found` is in the order of their first values. An ambiguous name shows only a series of exactly that name."""
    live = [each for index, each in enumerate(found) if not _is_stray(each, found[index + 1 :], found)]
    if not live:
        return Choice()
    strictest = max(each.form for each in live)
    rivals = [each for each in live if each.form == strictest]
    if strictest > Form.SPACED and all(each.variant for each in rivals):
        variants = {each.variant for each in rivals}
        rivals += [
            each for each in live if each.form >= Form.SPACED and each.count > 1 and each.variant not in variants
        ]
    if len(rivals) == 1:
        return Choice(rivals[0])
    return Choice(next((each for each in rivals if each.full_name == name), None), tuple(rivals))


def name_to_ask(name: str, series: Series) -> str:
    """What finds this series alone, where `name` has others."""
    return PLAIN + name if series.full_name == name else series.full_name


def _is_stray(series: Series, later: list[Series], found: list[Series]) -> bool:
    if series.form == Form.SETTING:
        return not series.has_changed
    if series.count == series.earlier and any(_follows(series, other) for other in later):
        return True
    if series.count > 1:
        return False
    # A single value: a setting ahead of the real series, or a remark such as "restored loss: 1" beside it.
    if any(Form.SPACED <= other.form < series.form and other.count > 2 and other.has_changed for other in later):
        return True
    is_remark = series.variant and not has_phase(series.variant) and "/" not in series.variant
    return bool(is_remark) and any(not each.variant and each.form >= series.form and each.count > 1 for each in found)


def _follows(series: Series, other: Series) -> bool:
    """Whether a new attempt has gone on under a new number, as from `version_0/loss` to `version_1/loss`."""
    return not other.earlier and other.form == series.form and shape_of(other.variant) == shape_of(series.variant)
