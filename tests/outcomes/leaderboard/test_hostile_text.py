"""Anyone who may create a pod decides what `results` reads."""

import csv
import io

import pytest

from tests.outcomes.leaderboard.namespace import message
from tests.support.text import NASTY


@pytest.mark.parametrize("output", ["table", "csv", "json"])
def test_no_text_from_a_pod_drives_the_terminal(namespace, output):
    hostile = {"missing": {"m": NASTY}, "problems": [NASTY], "stoppedBy": {"name": NASTY, "comparison": NASTY}}
    namespace.pod("a", message(**{NASTY: 1}) | hostile, args=[NASTY[:-1]])
    namespace.pod("b", message(loss=1))
    shown = namespace.results("-o", output)
    assert shown.output.replace("\n", "").isprintable()
    assert "[bold red]x[/]" in shown.stdout
    assert output == "json" or len(shown.stdout.splitlines()) == 3


def test_the_csv_holds_no_formula_and_its_numbers_stay_numbers(namespace):
    formulas = ["--a==1+1", "--b=+A1", "--c=-1+2", "--d=@SUM(A1)", "--e= =1", "--f=x;=1", "--g=\t=1", "--h=-1e-05"]
    namespace.pod("a", message(**{"reward": -0.5, "=cmd()": "-Infinity"}), args=formulas)
    namespace.pod("b", message(reward=-1))
    first, second = csv.DictReader(io.StringIO(namespace.results("-o", "csv").stdout))
    safe = ["'=1+1", "'+A1", "'-1+2", "'@SUM(A1)", "' =1", "x;'=1", "\\t=1", "-1e-05"]
    expected = {
        "trial": "a",
        "experiment": "",
        "state": "Succeeded",
        "attempts": "1",
        "seconds": "30",
        **{f"argument --{letter}": cell for letter, cell in zip("abcdefgh", safe, strict=True)},
        "reward": "-0.5",
        "'=cmd()": "'-Infinity",
    }
    assert list(first.items())[: len(expected)] == list(expected.items())
    assert (second["reward"], second["argument --a"]) == ("-1.0", "")


@pytest.mark.parametrize("output", ["table", "csv", "json"])
def test_a_message_of_any_shape_leaves_the_other_trials_readable(namespace, output):
    extremes = {"last": 10**400, "min": [], "count": 1.5, "curve": [1.7e308, -1.7e308, 5e-324, None, "NaN"]}
    messages = [
        *("", "Traceback", "[" * 4000, "[]", '{"version": true}', '{"version": 1, "metrics": {"loss": {"last": NaN}}}'),
        {"version": 1, "metrics": [], "missing": 7, "stoppedBy": "yes", "problems": {}},
        {"version": 1, "metrics": {"loss": None, "": {"last": {}}}, "missing": {"x": []}, "problems": [None]},
        {"version": 1, "metrics": {"loss": extremes}, "stoppedBy": {"value": {}, "step": "x"}},
    ]
    for index, each in enumerate(messages):
        namespace.pod(f"odd-{index}", each)
    namespace.pod("sound", message(loss=0.5))
    shown = namespace.results("-o", output).stdout
    assert shown.count("odd-") == len(messages)
    assert shown.index("sound") < shown.index("odd-")


def test_a_result_of_a_later_version_shows_what_is_understood(namespace):
    namespace.pod("a", {"version": 2, "metrics": {"loss": {"last": 1, "median": 2}, "new": [1]}, "energy": 9})
    [trial] = namespace.trials().values()
    assert {name: {key: value for key, value in each.items() if value} for name, each in trial["metrics"].items()} == {
        "loss": {"last": 1}
    }
    assert "newer trialhook" in trial["notes"][0]


@pytest.mark.parametrize(("argument", "columns"), [("--x=学習", 8), ("--x=e\u0301", 5)])
def test_wide_and_combining_characters_keep_the_columns_aligned(namespace, argument, columns):
    namespace.pod("a", message(loss=0.25), args=[argument])
    namespace.pod("b", message(loss=0.75), args=["--x=plain"])
    _, first, second = namespace.results().stdout.splitlines()
    assert first.replace(argument, "x" * columns).index("0.25") == second.index("0.75")
