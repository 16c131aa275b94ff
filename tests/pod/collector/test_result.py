import math
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pod.collector.pod import strict_json
from webhook.contract.curve import Point, metric_of
from webhook.contract.result import SHORTEST_MESSAGE, Breach, Result, decode, encode
from webhook.pod.collector.reports import Position
from webhook.pod.collector.series import Series

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
names = st.text(min_size=1, max_size=128)


def series_of(values):
    series = Series()
    for value in values:
        series.add_for_good(value, Position())
    return series


def test_a_message_that_cannot_hold_everything_keeps_the_first_metrics_and_the_log_has_all(pod):
    metrics = [f"{index:02}{'n' * 126}" for index in range(32)]
    pod.start(metrics=",".join(metrics))
    pod.print("".join(f"{name}={step / 7}\n" for step in range(50) for name in metrics))
    result = pod.finish()
    assert len(pod.message.read_bytes()) <= 4096
    assert result["partial"] is True
    assert result["metrics"] == {name: {"last": 7} for name in metrics[:28]}
    assert list(strict_json(pod.log().splitlines()[-1])["metrics"]) == metrics


def test_the_curve_gives_way_before_any_figure_does(pod):
    pod.start("--result-bytes=220")
    pod.print("".join(f"loss={step / 7}\n" for step in range(50)))
    result = pod.finish()
    loss = result["metrics"]["loss"]
    assert (loss["count"], loss["min"], loss["max"], 2 <= len(loss["curve"]) <= 8) == (50, 0, 7, True)


@seeded
@given(
    st.dictionaries(names, st.lists(st.floats(), min_size=1, max_size=40).map(series_of), max_size=8),
    st.dictionaries(names, st.text(), max_size=4),
    st.none() | st.builds(Breach, names, st.just("less"), st.floats(), st.integers(1), st.floats()),
    st.integers(SHORTEST_MESSAGE, 4096),
)
def test_any_result_is_strict_json_within_any_limit(series, missing, stopped_by, limit):
    metrics = {name: each.summary() for name, each in series.items()}
    result = Result(exit_code=255, metrics=metrics, stopped_by=stopped_by, missing=missing, problems=["\ud800"])
    assert repr(decode(encode(result).decode())) == repr(result)
    message = encode(result, limit)
    assert len(message) <= limit
    found = strict_json(message)
    assert (found["version"], found["exitCode"]) == (1, 255)
    assert found.get("partial") or list(found["metrics"]) == list(series)


def test_a_long_series_keeps_the_points_that_thinning_it_once_would():
    draw = random.Random(0)
    values = [draw.random() for _ in range(5000)]
    assert series_of(values).summary() == metric_of([Point(*each) for each in enumerate(values, 1)])


@seeded
@given(st.lists(st.integers(-99, 99).map(float) | st.just(math.nan), min_size=1, max_size=500))
def test_a_summary_keeps_the_extremes_and_both_ends_of_any_series(values):
    series = series_of(values)
    numbers = [value for value in values if not math.isnan(value)] or [math.nan]
    summary = series.summary()
    assert repr((summary.min, summary.max)) == repr((min(numbers), max(numbers)))
    curve = summary.curve
    assert len(curve) <= 64
    assert repr((curve[0], curve[-1])) == repr((values[0], values[-1]))
