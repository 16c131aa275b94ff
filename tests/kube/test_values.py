"""Quantities, durations, names and selectors."""

import contextlib
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from webhook.errors import suggest
from webhook.kube import durations, names, quantities, selectors

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@pytest.mark.parametrize(
    ("written", "amount"),
    [
        ("1G", 10**9),
        ("1Gi", 2**30),
        ("1.5Ki", 1536),
        ("500m", Fraction(1, 2)),
        ("1E", 10**18),
        ("1E3", 1000),
        ("129e6", 129_000_000),
        ("+.5", Fraction(1, 2)),
        ("-1k", -1000),
        ("0.1n", Fraction(1, 10**9)),
        (" 2 ", 2),
        (2, 2),
        (0.1, Fraction(1, 10)),
        (1e-7, Fraction(1, 10**7)),
    ],
)
def test_a_quantity_is_exact(written, amount):
    assert quantities.parse(written) == amount


@pytest.mark.parametrize(
    "written", ["", "1GB", "1gi", "1K", "1 Gi", "1e", "1_0", "٣", "1e999999999", "9" * 5000, True, float("inf"), None]
)
def test_what_is_no_quantity_is_refused_with_examples(written):
    with pytest.raises(ValueError, match="is not a quantity; write one like"):
        quantities.parse(written)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("24h", 86400), ("1h30m", 5400), ("1.5h", 5400), ("1m1ms", 60.001), ("5µs", 5e-6), ("0", 0), ("-.5s", -0.5)],
)
def test_a_duration_is_read_as_go_reads_it(written, seconds):
    assert durations.seconds(written) == seconds


@pytest.mark.parametrize("written", ["", "60", "1d", "h", ".s", "1h 30m", "1H", "1s\n", "1e3s", "2562048h", "1s" * 999])
def test_what_is_no_duration_is_refused(written):
    with pytest.raises(ValueError, match="duration"):
        durations.seconds(written)


@seeded
@given(st.text("0123456789.+-eEinumkKMGhs ", max_size=12))
def test_garbage_gives_a_number_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        assert isinstance(quantities.parse(text), int | Fraction)
    with contextlib.suppress(ValueError):
        assert isinstance(durations.seconds(text), float)


@seeded
@given(st.text(max_size=80) | st.text("a-_./", min_size=50, max_size=80))
def test_any_text_becomes_a_label_value_that_then_stays(text):
    safe = names.label_safe(text)
    assert names.is_label_value(safe)
    assert bool(safe) == bool(text)
    assert names.label_safe(safe) == safe


def test_a_short_name_stays_readable():
    assert names.label_safe("Run_1.b") == "Run_1.b"
    assert names.label_safe("system:serviceaccount:ml:ci") == "system-serviceaccount-ml-ci"


def test_long_or_foreign_names_do_not_collide():
    given_names = [f"{'sweep-' * 12}{index}" for index in range(2000)] + ["run-実験", "run-試験", "実験", "試験"]
    assert len(set(map(names.label_safe, given_names))) == len(given_names)


def test_label_keys_are_those_of_kubernetes():
    valid = ["a", "A_b.c", "example.com/Team", "a" * 63, f"{'a' * 253}/b"]
    invalid = ["", "-a", "a/", "/a", "a/b/c", "Example.com/a", "a" * 64, f"{'a' * 254}/b", "a\n", "é"]
    assert [key for key in valid + invalid if names.is_label_key(key)] == valid


def test_a_suggestion_is_made_only_when_it_is_near():
    assert suggest("NodeSelecter", ["nodeSelector", "selector"]) == " (did you mean nodeSelector?)"
    assert suggest("banana", ["nodeSelector", "selector"]) == ""


def expression(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        ({}, True),
        ({"matchLabels": {"team": "vision", "empty": ""}}, True),
        ({"matchLabels": {"team": "speech"}}, False),
        ({"matchLabels": {"absent": ""}}, False),
        (expression("team", "In", "speech", "vision"), True),
        (expression("absent", "In", ""), False),
        (expression("team", "NotIn", "vision"), False),
        (expression("absent", "NotIn", ""), True),
        (expression("empty", "Exists"), True),
        (expression("empty", "DoesNotExist"), False),
        (expression("absent", "DoesNotExist"), True),
        ({"matchLabels": {"team": "vision"}} | expression("absent", "Exists"), False),
    ],
)
def test_a_selector_needs_all_of_its_parts(selector, selected):
    assert selectors.matches(selector, {"team": "vision", "empty": ""}) is selected
