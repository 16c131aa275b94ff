"""Adds each report to its series. Those of a metric's selected series also go to the stop rules and to MLflow."""

import functools
from dataclasses import dataclass, field

from msgspec.structs import replace

from webhook.contract.collector import Arguments, StopRule
from webhook.contract.curve import Metric
from webhook.contract.result import Breach
from webhook.errors import printable
from webhook.pod.collector import passes, recaps
from webhook.pod.collector.backlog import Backlog
from webhook.pod.collector.diagnostics import Diagnostics
from webhook.pod.collector.reports import Notation, Position, StatementKey
from webhook.pod.collector.rules import Patience, breach_of
from webhook.pod.collector.selection import SeriesSelection, Wanted, name_to_ask, select
from webhook.pod.collector.series import Series
from webhook.pod.collector.statements import MOST_TURNS, Statement

_MOST_STATEMENTS = 12  # of one name, not counting those in a less likely notation
_MOST_SETTLED = 1000
_MOST_NAMED = 8  # series in one message
# A series this long is no setting, although each of a node's processes may print the settings.
_SETTLING_REPORTS = MOST_TURNS + 1
_ASSIGNMENTS = (Notation.MAYBE_SETTING, Notation.ASSIGNED)


@dataclass(slots=True)
class MetricState:
    """All that was read for one wanted name."""

    statements: list[Statement] = field(default_factory=list)
    patiences: list[Patience] = field(default_factory=list)  # one for each of its rules


@dataclass(slots=True)
class Aggregates:
    """The part of the aggregator that is saved in the checkpoint."""

    metrics: dict[str, MetricState] = field(default_factory=dict)
    breaches: dict[str, Breach] = field(default_factory=dict)  # the first of each name, in the order of the log


@dataclass(slots=True)
class _Monitor:
    """How one metric is judged. It follows from the arguments and the metric's state, so it is not saved."""

    name: str
    wanted: Wanted
    state: MetricState
    rules: list[StopRule]  # each with its goal, if that is certain
    selection: SeriesSelection
    shown: Series | None = None
    judged: Series | None = None
    checks: list[tuple[StopRule, Patience]] = field(default_factory=list)


class Aggregator:
    def __init__(
        self, arguments: Arguments, aggregates: Aggregates, diagnostics: Diagnostics, backlog: Backlog | None = None
    ) -> None:
        self.names = list(dict.fromkeys([*arguments.metrics, *(rule.name for rule in arguments.rules)]))
        self.applies_rules = True
        self.expects_restart = False  # a position that goes back is then where a new attempt begins
        self._aggregates, self._diagnostics, self._backlog = aggregates, diagnostics, backlog
        self._reads_file = bool(arguments.path) and arguments.format != "tensorboard"
        # The statements whose next value cannot change which series is selected, unless it starts a new one.
        self._settled: dict[StatementKey, list[tuple[_Monitor, Statement]]] = {}
        self._monitors: dict[str, _Monitor] = {}
        for name in self.names:
            rules = [replace(it, goal=it.direction(arguments.objective)) for it in arguments.rules if it.name == name]
            state = aggregates.metrics.setdefault(name, MetricState(patiences=[Patience() for _ in rules]))
            wanted = Wanted.parse(name)
            selection = select(wanted, state.statements)
            shown = selection.selected.series if selection.selected else None
            self._monitors[name] = _Monitor(name, wanted, state, rules, selection, shown, selection.judged)
            self._select(self._monitors[name])
        self.printed_names = list(dict.fromkeys(each.wanted.printed for each in self._monitors.values()))

    def add(self, key: StatementKey, value: float, at: Position) -> None:
        """Takes one report, and ignores it if it repeats an earlier one."""
        if (settled := self._settled.get(key)) is None:
            self._add_to_young(key, value, at)
            return
        for monitor, statement in settled:
            if self._reads_file and not statement.rewrites.is_new((value, at.step, at.epoch)):
                continue
            if statement.simply_goes_on(value, at):
                series = statement.series[-1]
                series.add_for_good(value, at)
                if monitor.checks or self._backlog is not None:
                    self._pass_on(monitor, series)
            else:
                self._add_to(monitor, statement, key, value, at)

    def purge(self, key: StatementKey, step: int) -> None:
        self._settled.clear()
        for monitor in self._monitors_of(key):
            for statement in monitor.state.statements:
                if statement.variant == key.variant:
                    for series in statement.series:
                        if series.count and series.run == statement.series[-1].run:
                            series.purge(step)
                    self._reset_rules(monitor)
            self._select(monitor)

    def start_file(self, *, at_its_end: bool = False) -> None:
        """Notes that the metrics file is now read from its start again, or from near its end."""
        for monitor in self._monitors.values():
            for statement in monitor.state.statements:
                statement.rewrites.read_count = statement.rewrites.known_count if at_its_end else 0

    def start_attempt(self) -> None:
        """Notes that the trainer has restarted: the series go on, and the rules start afresh."""
        self._settled.clear()
        for monitor in self._monitors.values():
            for statement in monitor.state.statements:
                statement.start_attempt()
            self._reset_rules(monitor)
            self._select(monitor)

    def selection(self, name: str) -> SeriesSelection:
        return self._monitors[name].selection

    def statements_of(self, name: str) -> list[Statement]:
        return self._monitors[name].state.statements

    def metrics(self) -> dict[str, Metric]:
        """A summary of each metric that has a selected series."""
        return {
            name: replace(monitor.shown.summary(), unsure=not monitor.selection.is_certain)
            for name, monitor in self._monitors.items()
            if monitor.shown
        }

    def ambiguity(self, name: str) -> str:
        """The problem to report if the name fits several series; otherwise empty."""
        if not (rivals := self.selection(name).rivals):
            return ""
        names = list(dict.fromkeys(printable(name_to_ask(name, each, rivals)) for each in rivals))
        listed = ", ".join(names[:_MOST_NAMED]) + ", ..." * (len(names) > _MOST_NAMED)
        effect = "a rule starts afresh with each series" if self._monitors[name].judged else "no rule acts on it"
        return f"{name} is ambiguous, so {effect}; name one of: {listed}"

    def problems(self) -> list[str]:
        found = list(filter(None, map(self.ambiguity, self.names)))
        for name, monitor in self._monitors.items():
            series, selection = monitor.shown, monitor.selection
            if monitor.rules and selection.selected and selection.is_established and not selection.is_certain:
                full_name = printable(selection.selected.statement.full_name)
                found.append(f"{name} is printed as {full_name}, so no rule acts on it; give the rule that name")
            if series and series.epoch is None and any(rule.start_epoch is not None for rule in monitor.rules):
                found.append(
                    f"{name} comes with no epoch, so its startEpoch is not reached; print one, or use startStep"
                )
            if any(rule.patience is not None and not rule.goal for rule in monitor.rules):
                found.append(f"{name} has no certain direction, so its patience does not act; give the rule a goal")
        return found

    def _monitors_of(self, key: StatementKey) -> list[_Monitor]:
        return [it for it in self._monitors.values() if it.wanted.printed == key.name and it.wanted.allows(key.wording)]

    def _add_to_young(self, key: StatementKey, value: float, at: Position) -> None:
        """Adds a report of a statement that may yet prove to be a setting, a recap or a rival."""
        found = [(monitor, _statement_for(key, monitor.state.statements)) for monitor in self._monitors_of(key)]
        for monitor, statement in found:
            if not statement or (self._reads_file and not statement.rewrites.is_new((value, at.step, at.epoch))):
                continue
            others = [each for each in monitor.state.statements if each is not statement]
            if statement.borrowed:
                recaps.end_loans(monitor.state.statements)
            statement.is_copy = statement.is_copy and any(recaps.may_copy(statement, it, value) for it in others)
            if host := recaps.host_of(statement, others):
                statement.lent, host.borrowed = statement.lent + 1, host.borrowed + 1
                host.series[0].add(value, Position(None, at.epoch, host.series[0].counts or ()))
                self._settled.clear()
                self._pass_on(monitor, host.series[0])
            elif statement.lent:
                recaps.end_loans(monitor.state.statements)
            self._add_to(monitor, statement, key, value, at, is_young=True)
        kept = [(monitor, statement) for monitor, statement in found if statement]
        if len(self._settled) < _MOST_SETTLED and all(_is_settled(statement) for _, statement in kept):
            self._settled[key] = kept

    def _add_to(
        self,
        monitor: _Monitor,
        statement: Statement,
        key: StatementKey,
        value: float,
        at: Position,
        *,
        is_young: bool = False,
    ) -> None:
        if self.expects_restart and statement.goes_back(at):
            statement.start_attempt()
        latest, has_gone_back = statement.distinct_series[-1], bool(monitor.checks) and statement.goes_back(at)
        if (series := statement.series_for(key, value, at, monitor.wanted.run, monitor.wanted.turn)) is None:
            return
        if has_gone_back and series is monitor.judged and not series.current_pass and not at.repeat:
            self._reset_rules(monitor)  # replayed steps are no lack of progress
        is_of_pass = at.fraction and (key.is_running_mean or key.counts_evaluation)
        if is_of_pass:
            passes.add(series, key, value, at, functools.partial(self._after_pass, monitor, statement))
        else:
            series.add(value, at)
        if is_young or statement.distinct_series[-1] is not latest:
            self._reconsider(monitor, statement)
        if not is_of_pass:
            self._pass_on(monitor, series)

    def _after_pass(self, monitor: _Monitor, statement: Statement, series: Series) -> None:
        if series is not monitor.shown:
            self._reconsider(monitor, statement)
        self._pass_on(monitor, series)

    def _pass_on(self, monitor: _Monitor, series: Series) -> None:
        """Hands the series' last value to MLflow and to the rules, if it is theirs."""
        if self._backlog is not None and series is monitor.shown:
            self._backlog.add(monitor.name, series.last, series.step, series.epoch)
        if series is monitor.judged:
            for rule, patience in monitor.checks:
                if (breach := breach_of(rule, series, patience)) and self.applies_rules:
                    self._aggregates.breaches.setdefault(monitor.name, breach)

    def _reconsider(self, monitor: _Monitor, statement: Statement) -> None:
        """Decides whether the statement prints a metric or a setting, and selects again."""
        if statement.notation == Notation.MAYBE_SETTING and (_is_long(statement) or statement.has_changed):
            statement.notation = Notation.ASSIGNED
        self._select(monitor)

    def _select(self, monitor: _Monitor) -> None:
        """Selects the name's series. If that changes, its rules and its points for MLflow start afresh."""
        selection = monitor.selection = select(monitor.wanted, monitor.state.statements)
        before, monitor.shown = monitor.shown, selection.selected.series if selection.selected else None
        if (judged := selection.judged) is not monitor.judged:
            monitor.judged = judged
            self._reset_rules(monitor)
        monitor.checks = list(zip(monitor.rules, monitor.state.patiences, strict=False))
        if self._backlog is not None:
            if monitor.shown is not before:
                self._backlog.discard(monitor.name)
            self._backlog.hold(monitor.name, not selection.is_established and not selection.rivals)
        if monitor.shown and not before:
            self._diagnostics.note_first_value(monitor.wanted.printed)
        absent = (each for each in self._monitors.values() if not each.shown and not each.selection.rivals)
        self._diagnostics.missing = list(dict.fromkeys(each.wanted.printed for each in absent))

    def _reset_rules(self, monitor: _Monitor) -> None:
        self._aggregates.breaches.pop(monitor.name, None)
        monitor.state.patiences = [Patience() for _ in monitor.rules]
        monitor.checks = list(zip(monitor.rules, monitor.state.patiences, strict=True))


def _statement_for(key: StatementKey, found: list[Statement]) -> Statement | None:
    """The statement with this key, which is added to `found` if it is new. None if there are too many."""
    notations = _ASSIGNMENTS if key.notation in _ASSIGNMENTS else (key.notation,)
    same = (each for each in found if (each.variant, each.wording) == (key.variant, key.wording))
    old = next((each for each in same if each.notation in notations), None)
    if old and old.notation >= key.notation:
        return old
    new = Statement(key.full_name, key.variant, key.notation, key.wording)
    if old:  # its values so far were settings
        found[:] = [each for each in found if each is not old]
        new.rewrites = old.rewrites
    elif sum(each.notation >= key.notation for each in found) >= _MOST_STATEMENTS * (1 if key.variant else 2):
        return None
    if key.notation == Notation.MAYBE_SETTING and key.variant and any(it.notation >= Notation.SPACED for it in found):
        new.notation = Notation.ASSIGNED  # settings come before the values, so this is a result
    found.append(new)
    return new


def _is_long(statement: Statement) -> bool:
    return statement.count - statement.earlier_count >= _SETTLING_REPORTS


def _is_settled(statement: Statement) -> bool:
    return _is_long(statement) and statement.is_metric and not statement.is_copy and not statement.borrowed
