"""Every report ends here: it joins its series, and if that is the one its name means, meets the rules and MLflow."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from webhook.contract.collector import Arguments, StopRule, lower_is_better
from webhook.contract.result import Breach, Metric
from webhook.errors import printable
from webhook.pod.collector.backlog import Backlog
from webhook.pod.collector.choosing import Choice, choose, name_to_ask
from webhook.pod.collector.hints import Clues
from webhook.pod.collector.reports import RECALLED, REDRAWN, Batch, Form, Origin
from webhook.pod.collector.rules import Wait, breach_of, is_harmless
from webhook.pod.collector.series import Series

_MOST_SERIES = 12  # of one name
_MOST_NAMED = 6
_SETTLING_REPORTS = 9  # one more than the GPUs of a node, whose processes may each print the settings


@dataclass(slots=True)
class Account:
    """What is known of one name."""

    series: list[Series] = field(default_factory=list)
    waits: list[Wait] = field(default_factory=list)  # one for each of its rules


@dataclass(slots=True)
class Book:
    accounts: dict[str, Account] = field(default_factory=dict)
    breaches: dict[str, Breach] = field(default_factory=dict)  # the first of each name, in the order of the log


@dataclass(slots=True)
class _Watch:
    """What follows from an account and the arguments, kept at hand."""

    rules: list[StopRule]
    lower_is_better: bool
    has_median: bool
    choice: Choice
    checks: list[tuple[StopRule, Wait]] = field(default_factory=list)


class Ledger:
    def __init__(self, arguments: Arguments, book: Book, clues: Clues, backlog: Backlog | None = None) -> None:
        self.names = list(dict.fromkeys([*arguments.metrics, *(rule.name for rule in arguments.rules)]))
        self.applies_rules = True
        self._book, self._clues, self._backlog = book, clues, backlog
        self._reads_file = bool(arguments.path) and arguments.format != "tensorboard"
        self._settled: dict[Origin, tuple[Series, _Watch]] = {}  # whose next value cannot change a choice
        self._watches = {}
        for name in self.names:
            rules = [rule for rule in arguments.rules if rule.name == name]
            account = book.accounts.setdefault(name, Account(waits=[Wait() for _ in rules]))
            lower, has_median = lower_is_better(name, arguments.objective), any(rule.median for rule in rules)
            self._watches[name] = _Watch(rules, lower, has_median, choose(name, account.series))
            self._choose(name)

    def add(self, origin: Origin, value: float, step: int | None, epoch: float | None, repeat: int) -> None:
        settled = self._settled.get(origin)
        series, watch = settled or (self._series_for(origin), self._watches[origin.name])
        if self._reads_file and not series.history.is_new((value, step, epoch)):
            return
        if repeat and series.count > series.earlier and _was_reported(series, value, epoch, repeat):
            return
        series.add(value, step, epoch)
        if not settled:
            self._settle(origin, series)
        if series is not watch.choice.shown:
            return
        if self._backlog is not None:
            self._backlog.add(origin.name, value, series.step, epoch)
        if watch.has_median:
            series.note_best(lower_is_better=watch.lower_is_better)
        for rule, wait in watch.checks:
            if (breach := breach_of(rule, series, wait, watch.lower_is_better)) and self.applies_rules:
                self._book.breaches.setdefault(origin.name, breach)

    def add_all(self, batches: list[Batch]) -> bool:
        if self._backlog is not None or not all(batch.origin in self._settled for batch in batches):
            return False
        targets = [(batch, *self._settled[batch.origin]) for batch in batches]
        if len({id(series) for _, series, _ in targets}) < len(targets):
            return False
        for batch, series, watch in targets:
            is_replayed = series.history.passed < series.history.known
            if is_replayed or not all(is_harmless(rule, batch.values) for rule in watch.rules):
                return False
        for batch, series, _ in targets:
            series.add_all(batch)
            if self._reads_file:
                series.history.add_all(batch)
        return True

    def start_file(self, *, at_its_end: bool = False) -> None:
        """The metrics file is read from its start again, or from near its end."""
        for name in self.names:
            for series in self.series_of(name):
                series.history.passed = series.history.known if at_its_end else 0

    def start_attempt(self) -> None:
        """The series go on, and the rules start afresh."""
        self._settled.clear()
        for name in self.names:
            for series in self._book.accounts[name].series:
                series.earlier = series.count
            self._reset_rules(name)
            self._choose(name)

    def series_of(self, name: str) -> list[Series]:
        return self._book.accounts[name].series

    def choice(self, name: str) -> Choice:
        return self._watches[name].choice

    def metrics(self) -> dict[str, Metric]:
        found = {}
        for name, watch in self._watches.items():
            if series := watch.choice.shown:
                # After a restart, the reports' numbers no longer compare with those of other trials.
                bests = series.bests if watch.choice.is_sure and not series.earlier else []
                found[name] = replace(series.summary(), bests=list(bests))
        return found

    def ambiguity(self, name: str) -> str:
        if not (rivals := self.choice(name).rivals):
            return ""
        full_names = list(dict.fromkeys(printable(name_to_ask(name, each)) for each in rivals))
        listed = ", ".join(full_names[:_MOST_NAMED]) + ", ..." * (len(full_names) > _MOST_NAMED)
        return f"{name} is ambiguous, so no rule acts on it; name one of: {listed}"

    def problems(self) -> list[str]:
        found = list(filter(None, map(self.ambiguity, self.names)))
        for name, watch in self._watches.items():
            series = watch.choice.shown
            if series and series.epoch is None and any(rule.start_epoch is not None for rule in watch.rules):
                found.append(
                    f"{name} comes with no epoch, so its startEpoch is not reached; print one, or use startStep"
                )
        return found

    def _series_for(self, origin: Origin) -> Series:
        found = self.series_of(origin.name)
        forms = (Form.OPENING, Form.ASSIGNED) if origin.form in (Form.OPENING, Form.ASSIGNED) else (origin.form,)
        series = next((each for each in found if each.variant == origin.variant and each.form in forms), None)
        if series and series.form < origin.form:  # what opened it was a setting
            found.remove(series)
            found.append(series := Series(origin.full_name, origin.variant, origin.form, history=series.history))
        if not series:
            series = Series(origin.full_name, origin.variant, origin.form)
            if origin.form == Form.OPENING and origin.variant and any(each.form >= Form.SPACED for each in found):
                series.form = Form.ASSIGNED  # settings come before the values, so this is a result
            if len(found) < _MOST_SERIES or (not origin.variant or origin.form > max(each.form for each in found)):
                found.append(series)
        return series

    def _settle(self, origin: Origin, series: Series) -> None:
        is_long = series.count - series.earlier >= _SETTLING_REPORTS
        if series.form == Form.OPENING and (is_long or series.has_changed):
            series.form = Form.ASSIGNED
        if is_long and (series.form > Form.OPENING or series.has_changed) and len(self._settled) < 1000:
            self._settled[origin] = series, self._watches[origin.name]
        self._choose(origin.name)

    def _choose(self, name: str) -> None:
        watch, account = self._watches[name], self._book.accounts[name]
        before, watch.choice = watch.choice, choose(name, account.series)
        if watch.choice.shown is not before.shown or watch.choice.rivals:
            self._reset_rules(name)
        watch.checks = list(zip(watch.rules, account.waits, strict=False)) if watch.choice.is_sure else []
        if self._backlog is not None:
            if watch.choice.shown is not before.shown:
                self._backlog.discard(name)
            self._backlog.hold(name, not watch.choice.is_sure and not watch.choice.rivals)
        if watch.choice.shown and not before.shown:
            self._clues.unreadable.pop(name, None)
        self._clues.sought = [each for each, its in self._watches.items() if its.choice == Choice()]

    def _reset_rules(self, name: str) -> None:
        self._book.breaches.pop(name, None)
        self._book.accounts[name].waits = [Wait() for _ in self._watches[name].rules]


def _was_reported(series: Series, value: float, epoch: float | None, repeat: int) -> bool:
    if repeat == RECALLED:
        return any(value in (best, round(best, 4)) for best in (series.lowest, series.highest))
    is_same = value == series.last or (value != value and series.last != series.last)
    return is_same and (repeat == REDRAWN or epoch == series.epoch)
