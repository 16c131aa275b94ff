import math

from hypothesis import given, settings
from hypothesis import strategies as st

from webhook.contract.curve import MOST_POINTS, Metric, Point, join, metric_of, points_of, thin
from webhook.contract.result import Result, decode, encode

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
values = st.lists(st.integers(-99, 99).map(float), min_size=2, max_size=400)


def by_epoch(values, first=1):
    return metric_of([Point(number, value, first + number - 1) for number, value in enumerate(values, 1)])


def unplaced(values):
    return metric_of([Point(number, value) for number, value in enumerate(values, 1)])


def test_a_later_attempt_replaces_the_earlier_one_from_where_it_starts():
    joined = join(by_epoch([6, 5, 0.1, 99]), by_epoch([4, 3], first=3))
    assert (joined.curve, joined.steps, joined.min, joined.max) == ([6, 5, 4, 3], [1, 2, 3, 4], 3, 6)
    assert (joined.count, joined.resumed) == (4, 3)


def test_an_attempt_that_resumes_within_an_epoch_replaces_only_the_later_steps():
    first = metric_of([Point(1, 9, 1, 10), Point(2, 8, 2, 20), Point(3, 7, 2, 30)])
    joined = join(first, metric_of([Point(1, 6, 2, 30), Point(2, 5, 3, 40)]))
    assert (joined.curve, joined.steps, joined.epochs) == ([9, 8, 6, 5], [10, 20, 30, 40], [1, 2, 2, 3])


def test_with_no_printed_position_the_reports_are_counted_on():
    joined = join(unplaced([6, 5]), unplaced([2, 1]))
    assert (joined.curve, joined.steps, joined.unit) == ([6, 5, 2, 1], [1, 2, 3, 4], "report")


def test_a_summary_with_no_curve_still_adds_its_figures():
    joined = join(by_epoch([6, 1]), Metric(3, 2, 4, 5))
    assert (joined.last, joined.min, joined.max, joined.count) == (3, 1, 6, 7)


@seeded
@given(values, st.data())
def test_a_resumed_run_sums_up_as_the_undisturbed_one(values, data):
    checkpoint = data.draw(st.integers(0, len(values) - 1))
    reached = data.draw(st.integers(max(checkpoint, 1), len(values)))
    whole, joined = by_epoch(values), join(by_epoch(values[:reached]), by_epoch(values[checkpoint:], checkpoint + 1))
    assert (joined.last, joined.count) == (whole.last, whole.count)
    assert all(values[point.epoch - 1] == point.value and point.number == point.epoch for point in points_of(joined))
    if reached <= MOST_POINTS:
        assert (joined.min, joined.max) == (whole.min, whole.max)
    if len(values) <= MOST_POINTS:
        assert joined.curve == whole.curve


@seeded
@given(st.lists(st.integers(-99, 99).map(float) | st.just(math.nan), min_size=1, max_size=600), st.integers(1, 200))
def test_thinning_as_the_reports_come_keeps_the_ends_and_the_extremes(values, every):
    points, kept = [Point(number, value) for number, value in enumerate(values, 1)], []
    for point in points:
        kept.append(point)
        kept = thin(kept) if point.number % every == 0 else kept
    metric, numbers = metric_of(kept), [value for value in values if not math.isnan(value)] or [math.nan]
    assert repr(metric) == repr(metric_of(points))
    assert len(metric.curve) <= MOST_POINTS
    assert repr((metric.curve[0], metric.last, metric.min, metric.max)) == repr(
        (values[0], values[-1], min(numbers), max(numbers))
    )
    result = Result(metrics={"loss": metric})
    assert repr(decode(encode(result).decode())) == repr(result)
