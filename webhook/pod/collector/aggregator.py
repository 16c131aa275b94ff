"""Adds each report to its series. Those of a metric's selected series also go to the stop rules and to MLflow."""

import math
from dataclasses import dataclass, field

from msgspec.structs import replace

from webhook.contract.collector import Arguments, StopRule
from webhook.contract.curve import Metric
from webhook.contract.result import Breach
from webhook.errors import printable
from webhook.pod.collector.backlog import Backlog
from webhook.pod.collector.diagnostics import Diagnostics
from webhook.pod.collector.reports import Notation, Repeat, SeriesKey
from webhook.pod.collector.rules import Patience, breach_of
from webhook.pod.collector.selection import SeriesSelection, name_to_ask, select
from webhook.pod.collector.series import Series

_MOST_SERIES = 12  # of one name
_MOST_SETTLED = 1000
_MOST_NAMED = 6  # series in one message
# A series this long is no setting: it is one more than the GPUs of a node, whose processes may each print the settings.
_SETTLING_REPORTS = 9


@dataclass(slots=True)
class MetricState:
    """All that was read for one wanted name."""

    series: list[Series] = field(default_factory=list)
    patiences: list[Patience] = field(default_factory=list)  # one for each of its rules


@dataclass(slots=True)
class Aggregates:
    """The part of the aggregator that is saved in the checkpoint."""

    metrics: dict[str, MetricState] = field(default_factory=dict)
    breaches: dict[str, Breach] = field(default_factory=dict)  # the first of each name, in the order of the log


@dataclass(slots=True)
class _Monitor:
    """How one metric is judged. It follows from the arguments and the metric's state, so it is not saved."""

    rules: list[StopRule]  # each with its goal, if that is certain
    selection: SeriesSelection
    checks: list[tuple[StopRule, Patience]] = field(default_factory=list)  # the rules that may act now


class Aggregator:
    def __init__(
        self, arguments: Arguments, aggregates: Aggregates, diagnostics: Diagnostics, backlog: Backlog | None = None
    ) -> None:
        self.names = list(dict.fromkeys([*arguments.metrics, *(rule.name for rule in arguments.rules)]))
        self.applies_rules = True
        self._aggregates, self._diagnostics, self._backlog = aggregates, diagnostics, backlog
        self._reads_file = bool(arguments.path) and arguments.format != "tensorboard"
        # The series whose next value cannot change which series is selected.
        self._settled: dict[SeriesKey, tuple[Series, _Monitor]] = {}
        self._monitors = {}
        for name in self.names:
            rules = [
                replace(rule, goal=rule.direction(arguments.objective)) for rule in arguments.rules if rule.name == name
            ]
            metric = aggregates.metrics.setdefault(name, MetricState(patiences=[Patience() for _ in rules]))
            self._monitors[name] = _Monitor(rules, select(name, metric.series))
            self._select(name)

    def add(self, key: SeriesKey, value: float, step: int | None, epoch: float | None, repeat: Repeat) -> None:
        """Takes one report, and ignores it if it repeats an earlier one."""
        settled = self._settled.get(key)
        series, monitor = settled or (self._series_for(key), self._monitors[key.name])
        if self._reads_file and not series.rewrites.is_new((value, step, epoch)):
            return
        if repeat and series.count > series.earlier_count and _was_reported(series, value, epoch, repeat):
            return
        series.add(value, step, epoch)
        if not settled:
            self._reconsider(key, series)
        if series is not monitor.selection.selected:
            return
        if self._backlog is not None:
            self._backlog.add(key.name, value, series.step, epoch)
        for rule, patience in monitor.checks:
            if (breach := breach_of(rule, series, patience)) and self.applies_rules:
                self._aggregates.breaches.setdefault(key.name, breach)

    def start_file(self, *, at_its_end: bool = False) -> None:
        """Notes that the metrics file is now read from its start again, or from near its end."""
        for name in self.names:
            for series in self.series_of(name):
                series.rewrites.read_count = series.rewrites.known_count if at_its_end else 0

    def start_attempt(self) -> None:
        """Notes that the trainer has restarted: the series go on, and the rules start afresh."""
        self._settled.clear()
        for name in self.names:
            for series in self._aggregates.metrics[name].series:
                series.start_attempt()
            self._reset_rules(name)
            self._select(name)

    def series_of(self, name: str) -> list[Series]:
        return self._aggregates.metrics[name].series

    def selection(self, name: str) -> SeriesSelection:
        return self._monitors[name].selection

    def metrics(self) -> dict[str, Metric]:
        """A summary of each metric that has a selected series."""
        found = {}
        for name, monitor in self._monitors.items():
            if series := monitor.selection.selected:
                found[name] = replace(series.summary(), unsure=not monitor.selection.is_certain)
        return found

    def ambiguity(self, name: str) -> str:
        """The problem to report if the name fits several series; otherwise empty."""
        if not (candidates := self.selection(name).candidates):
            return ""
        full_names = list(dict.fromkeys(printable(name_to_ask(name, each)) for each in candidates))
        listed = ", ".join(full_names[:_MOST_NAMED]) + ", ..." * (len(full_names) > _MOST_NAMED)
        return f"{name} is ambiguous, so no rule acts on it; name one of: {listed}"

    def problems(self) -> list[str]:
        found = list(filter(None, map(self.ambiguity, self.names)))
        for name, monitor in self._monitors.items():
            series = monitor.selection.selected
            if series and series.epoch is None and any(rule.start_epoch is not None for rule in monitor.rules):
                found.append(
                    f"{name} comes with no epoch, so its startEpoch is not reached; print one, or use startStep"
                )
            if any(rule.patience is not None and not rule.goal for rule in monitor.rules):
                found.append(f"{name} has no certain direction, so its patience does not act; give the rule a goal")
        return found

    def _series_for(self, key: SeriesKey) -> Series:
        """The series with this key, which is started if it is new. Beyond the limit, a new one may not be kept."""
        found = self.series_of(key.name)
        notations = (
            (Notation.MAYBE_SETTING, Notation.ASSIGNED)
            if key.notation in (Notation.MAYBE_SETTING, Notation.ASSIGNED)
            else (key.notation,)
        )
        series = next((each for each in found if each.variant == key.variant and each.notation in notations), None)
        if series and series.notation < key.notation:  # its values so far were settings
            found.remove(series)
            found.append(series := Series(key.full_name, key.variant, key.notation, rewrites=series.rewrites))
        if not series:
            series = Series(key.full_name, key.variant, key.notation)
            if (
                key.notation == Notation.MAYBE_SETTING
                and key.variant
                and any(each.notation >= Notation.SPACED for each in found)
            ):
                series.notation = Notation.ASSIGNED  # settings come before the values, so this is a result
            if len(found) < _MOST_SERIES or (not key.variant or key.notation > max(each.notation for each in found)):
                found.append(series)
        return series

    def _reconsider(self, key: SeriesKey, series: Series) -> None:
        """After a report to a young series: decides whether it is a metric, and selects again."""
        is_long = series.count - series.earlier_count >= _SETTLING_REPORTS
        if series.notation == Notation.MAYBE_SETTING and (is_long or series.has_changed):
            series.notation = Notation.ASSIGNED
        if (
            is_long
            and (series.notation > Notation.MAYBE_SETTING or series.has_changed)
            and len(self._settled) < _MOST_SETTLED
        ):
            self._settled[key] = series, self._monitors[key.name]
        self._select(key.name)

    def _select(self, name: str) -> None:
        """Selects the name's series. If that changes, its rules and its points for MLflow start afresh."""
        monitor, metric = self._monitors[name], self._aggregates.metrics[name]
        before, monitor.selection = monitor.selection, select(name, metric.series)
        if monitor.selection.selected is not before.selected or monitor.selection.candidates:
            self._reset_rules(name)
        monitor.checks = (
            list(zip(monitor.rules, metric.patiences, strict=False)) if monitor.selection.is_certain else []
        )
        if self._backlog is not None:
            if monitor.selection.selected is not before.selected:
                self._backlog.discard(name)
            self._backlog.hold(name, not monitor.selection.is_certain and not monitor.selection.candidates)
        if monitor.selection.selected and not before.selected:
            self._diagnostics.unreadable.pop(name, None)
        self._diagnostics.missing = [
            each for each, monitor in self._monitors.items() if monitor.selection == SeriesSelection()
        ]

    def _reset_rules(self, name: str) -> None:
        self._aggregates.breaches.pop(name, None)
        self._aggregates.metrics[name].patiences = [Patience() for _ in self._monitors[name].rules]


def _was_reported(series: Series, value: float, epoch: float | None, repeat: Repeat) -> bool:
    """Whether a value that may be a repeat really is one."""
    if repeat == Repeat.BEST_SO_FAR:
        return any(value in (best, round(best, 4)) for best in (series.lowest, series.highest))
    is_same = value == series.last or (math.isnan(value) and math.isnan(series.last))
    return is_same and (repeat == Repeat.REDRAWN or epoch == series.epoch)
