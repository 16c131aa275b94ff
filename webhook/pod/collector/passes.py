"""Of the values that are printed during a pass over the data, as in `Test: [3/78] Acc: 65.6`, only the last counts."""

import math
from collections.abc import Callable

from webhook.pod.collector.reports import EPOCH, STEP, Position, StatementKey
from webhook.pod.collector.series import Pass, Series


def starts_pass(series: Series, key: StatementKey, at: Position) -> bool:
    """Whether this report begins another pass. Otherwise a counter that starts over is another fold or model."""
    if not (now := series.current_pass) or not at.fraction:
        return False
    has_new_epoch = at.epoch is not None and (series.epoch is None or at.epoch > series.epoch)
    if has_new_epoch:
        return at.fraction[0] <= now.batch
    is_known = now.is_certain or key.is_running_mean
    return is_known and at.fraction[0] < now.batch and at.epoch == series.epoch


def add(series: Series, key: StatementKey, value: float, at: Position, on_result: Callable[[Series], None]) -> None:
    """Adds a report whose line counts batches. Calls `on_result` whenever the series' last value is a result."""
    assert at.fraction
    batch, total = at.fraction
    now = series.current_pass
    if not now:
        now = series.current_pass = Pass(batch, _is_surely_a_pass(key, batch))
    elif starts_pass(series, key, at):
        if now.last_batch is None:
            series.keep_only_last()
        if now.is_open:
            on_result(series)
        now.is_certain, now.last_batch = True, now.batch
    elif now.last_batch is not None:
        series.take_back(1)
    elif now.is_certain and _counts_epochs(series, key, at):
        now.is_certain = False
        if now.is_open:
            on_result(series)
    elif now.is_certain:
        series.kept.clear()
    series.add(value, at)
    now.batch = batch
    now.is_open = now.is_certain and batch < (total if now.last_batch is None else now.last_batch)
    if not now.is_open or math.isnan(value):
        on_result(series)


def _is_surely_a_pass(key: StatementKey, first_batch: int) -> bool:
    words = key.wording.split()
    return key.counts_evaluation and (
        key.is_running_mean or (STEP not in words and (EPOCH in words or not first_batch))
    )


def _counts_epochs(series: Series, key: StatementKey, at: Position) -> bool:
    """Whether the counter's second value shows that it counts no batches after all."""
    if at.epoch != series.epoch:
        return True
    return not key.is_running_mean and EPOCH not in key.wording.split() and at.counts[-1:] == (1,)
