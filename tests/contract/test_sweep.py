"""What a sweep's annotations mean. tests/admission/mutations/test_sweeps.py has what becomes of its Job."""

import decimal
import hashlib
import itertools
import json
import math
from collections import Counter

import pytest

from webhook.contract import sweep

SPACE = """
LR: {log: [1e-5, 1e-1]}
DROPOUT: {range: [0, 0.5]}
LAYERS: {range: [2, 8], step: 1}
OPT: [adam, sgd]
"""
SEEDS = "SEED: [0, 1, 2]"


def points(text, options=""):
    found = sweep.read(text, options)
    return [found.point(index).values for index in range(found.size)]


def lines(text, options=""):
    return [" ".join(each.values()) for each in points(text, options)]


def test_what_is_drawn_never_changes_since_live_jobs_rely_on_it():
    assert lines(SPACE, "trials: 4") == [
        "0.00492 0.258 8 sgd",
        "4.12e-5 0.18 2 adam",
        "0.0695 0.059 4 adam",
        "0.000946 0.388 6 sgd",
    ]
    assert lines(SPACE, "trials: 2\nseed: 7") == ["0.000152 0.054 2 adam", "0.0483 0.479 6 sgd"]
    assert lines("LR: {log: [1e-5, 1e-1]}", "trials: 3") == ["0.004895", "4.15e-5", "0.06938"]
    widest = "\n".join(f"V{number}: {{{'log' if number % 2 else 'range'}: [1, {number + 2}]}}" for number in range(32))
    grid = "\n".join(f"{name}: {[*range(10)]}" for name in "ABC")
    drawn = json.dumps([lines(each, "trials: 1000") for each in (widest, grid)])
    assert hashlib.sha256(drawn.encode()).hexdigest()[:16] == "fce843f80079daee"


def test_the_callers_decimal_context_changes_nothing():
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_UP):
        drawn = lines(SPACE + " ", "trials: 20")
    assert drawn == lines(SPACE, "trials: 20")


@pytest.mark.parametrize(
    ("text", "options"),
    [(SPACE, ""), (SPACE + SEEDS, "repeat: SEED"), ("A: [1, 2, 3, 4, 5]\nB: [a, b, c, d, e, f]", "")],
)
def test_more_trials_keep_the_earlier_points(text, options):
    few, more = (points(text, f"trials: {trials}\n{options}") for trials in (7, 30))
    assert more[: len(few)] == few


@pytest.mark.parametrize("seed", range(5))
def test_the_draw_is_even_along_each_range_and_over_each_pair(seed):
    drawn = points("\n".join(f"{name}: {{range: [0, 63], step: 1}}" for name in "ABCD"), f"trials: 64\nseed: {seed}")
    for name in "ABCD":
        assert sorted(int(point[name]) for point in drawn) == [*range(64)]
    for across, up in itertools.combinations("ABCD", 2):
        squares = Counter((int(point[across]) // 16, int(point[up]) // 16) for point in drawn)
        assert set(squares.values()) == {4}


def test_a_logarithmic_range_gives_each_decade_its_share_and_values_have_few_digits():
    drawn = points(SPACE, "trials: 256")
    decades = Counter(min(math.floor(math.log10(float(point["LR"]))), -2) for point in drawn)
    assert (set(decades), max(decades.values()) <= 65) == ({-5, -4, -3, -2}, True)
    assert all(len(decimal.Decimal(each[name]).as_tuple().digits) <= 3 for each in drawn for name in ("LR", "DROPOUT"))
    assert {point["LAYERS"] for point in drawn} == set("2345678")


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        ("range", "0", "1"),
        ("range", "-0.123456", "0.000007"),
        ("range", "1e-29", "9e29"),
        ("log", "1e-5", "1e-1"),
        ("log", "0.99", "0.999"),
        ("log", "1.23456789", "1e9"),
        ("log", "999999999999.999999999998", "999999999999.999999999999"),
    ],
)
def test_any_range_has_a_value_of_its_own_for_each_point_within_its_ends(kind, low, high):
    drawn = {decimal.Decimal(each) for each in lines(f"X: {{{kind}: [{low}, {high}]}}", "trials: 1000")}
    assert len(drawn) == 1000
    assert decimal.Decimal(low) <= min(drawn) < max(drawn) <= decimal.Decimal(high)


def test_steps_are_exact_and_whole_numbers_have_no_point():
    assert sorted(lines("X: {range: [0, 0.35], step: 0.1}", "trials: 4")) == ["0", "0.1", "0.2", "0.3"]
    assert sorted(lines("X: {range: [-1e3, 1e3], step: 1e3}", "trials: 3")) == ["-1000", "0", "1000"]


def test_lists_alone_are_drawn_from_without_duplicates_even_where_the_grid_is_too_large_to_run():
    grid = "A: [1e-3, 010, no]\nB: [a, b, c, d, e]"
    assert sorted(lines(grid, "trials: 15")) == sorted(lines(grid))
    assert len(set(lines("\n".join(f"{name}: {[*range(11)]}" for name in "ABC"), "trials: 1000"))) == 1000


def test_a_configurations_repeats_follow_each_other_wherever_the_variable_is_written():
    found = sweep.read("SEED: [7, 8]\nLR: [a, b]", "repeat: SEED")
    assert [(*each.values.values(), each.repeat) for each in map(found.point, range(4))] == [
        (seed, rate, sweep.Repeat("SEED", number, 2)) for number, rate in enumerate("ab") for seed in "78"
    ]


def test_a_list_of_maps_gives_the_points_themselves():
    assert lines("- {MODEL: small, LR: 1e-3}\n- {LR: 1e-4, MODEL: large}") == ["small 1e-3", "large 1e-4"]
    found = sweep.read("- {M: a, SEED: [0, 1]}\n- {M: b, SEED: 0}\n- {M: a, SEED: 2}", "repeat: SEED")
    assert [
        (*each.values.values(), each.repeat.configuration, each.repeat.points) for each in map(found.point, range(4))
    ] == [
        ("a", "0", 0, 3),
        ("a", "1", 0, 3),
        ("b", "0", 1, 1),
        ("a", "2", 0, 3),
    ]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("X: {range: [1, 1]}", "trials: 2", "X.range is empty, since its ends are the same; widen it"),
        ("X: {range: []}", "trials: 2", "X.range must be two numbers"),
        ("X: {log: [0.1, 1e-5]}", "trials: 2", "X.log is reversed; put the lower number first"),
        ("X: {log: [0, 1]}", "trials: 2", "X.log must lie above zero; start it at a small number"),
        ("X: {log: [-1, 1]}", "trials: 2", "X.log must lie above zero"),
        ("X: {log: [1, 8], step: 1}", "trials: 2", "log takes no step; list the values"),
        ("X: {range: [0, 1], step: 0}", "trials: 2", "X.step does not fit into its range"),
        ("X: {range: [0, 1], step: 2}", "trials: 1", "X.step does not fit into its range"),
        ("X: {range: [0, .inf]}", "trials: 2", r"X.range\[1\] must be a number"),
        ("X: {range: [0, 1e999]}", "trials: 2", r"X.range\[1\] must be a number"),
        ("X: {rang: [0, 1]}", "trials: 2", r"'rang' is not known \(did you mean range\?\)"),
        ("X: {step: 1}", "trials: 2", "X needs either range or log"),
        ("X: {range: [0, 1]}", "", "X is a range, so say how many to draw: add `trialhook.dev/sweep-options: 'trials"),
        ("X: [1, 2]", "trials: 3", "only 2 combinations differ; lower it"),
        ("X: [1, 2]", "trials: 0", "trials must be a whole number of at least 1"),
        ("X: [1, 2]", "trails: 1", r"did you mean trials\?"),
        ("X: [1, 2]", "seed: 1", "seed does nothing"),
        ("X: [1, 2]", "[trials]", "it must be a map"),
        (SEEDS, "repeat: seed", r"the sweep has no variable seed \(did you mean SEED\?\)"),
        (SEEDS, "repeat: 3", "repeat must name a variable; write `repeat: SEED`"),
        ("S: {range: [0, 9], step: 1}", "repeat: S", "S is a range; list its values"),
        (SPACE + SEEDS, "trials: 334\nrepeat: SEED", "it has 1,002 points, and the most is 1,000"),
        ("- {A: 1}\n- {A: 2, B: 3}", "", "only one of the points 0 and 1 sets B"),
        ("- {A: 1}\n- 2", "", "point 1 must be a map of variables"),
        ("- {A: [1, 2]}", "", "A must be a number or a text"),
        ("- {A: 1}", "trials: 1", "nothing is drawn; remove trials"),
        ("index", "trials: 1", "remove the options"),
        ("A: " + "[" * 100 + "]" * 100, "", "nested too deeply"),
        ("A: &a [1]\nB: *a", "", "B must be a list of values"),
        ("A: [1]\n---\nB: [1]", "", "several YAML documents"),
    ],
    ids=lambda each: each[:30],
)
def test_a_mistake_is_named_with_its_fix(text, options, message):
    with pytest.raises(ValueError, match=message):
        sweep.read(text, options)
