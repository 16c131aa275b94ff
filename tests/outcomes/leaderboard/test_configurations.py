"""A sweep that repeats its points is ranked by configuration."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest

from tests.outcomes.simulation import Cluster, Trainer
from webhook.contract.result import Ending

SWEEP = "LR: {log: [0.01, 0.1]}\nDROP: {range: [0, 1]}\nSEED: [0, 1, 2]"
LUCKY, STEADY, SHORT = (0.1, 0.9, 0.8), (0.5, 0.3, 0.4), (0.2, None, 0.2)


def store(namespace, *configurations):
    """Runs a sweep, of which only the TrialResults are left. A trial with None fails."""
    scores = [score for each in configurations for score in each]
    annotations = {"sweep": SWEEP, "sweep-options": f"trials: {len(configurations)}\nrepeat: SEED"}
    cluster = Cluster([Trainer([2, score]) for score in scores], prunes=False, annotations=annotations)
    for index, score in enumerate(scores):
        cluster.train(index)
        if score is None:
            cluster.end(index, Ending.CRASHED)
            cluster.failed.append(str(index))
        else:
            cluster.train(index)
    cluster.reconcile()
    for result in cluster.stored.values():
        namespace.api.put(result | {"metadata": result["metadata"] | {"namespace": "research"}})


def shown(namespace, *flags):
    return json.loads(namespace.results("-o", "json", *flags).stdout)


def test_the_winner_is_the_best_trial_of_the_best_whole_configuration(namespace):
    store(namespace, LUCKY, STEADY, SHORT)
    found = shown(namespace)
    best, lucky, short = found["configurations"]
    assert (found["winner"], found["trials"][0]["name"]) == ("fit-4", "fit-4")
    assert best == {
        "parameters": {name: found["trials"][0]["parameters"][name] for name in ("LR", "DROP")},
        "mean": pytest.approx(0.4),
        "spread": pytest.approx(0.1),
        "count": 3,
        "trials": ["fit-4", "fit-5", "fit-3"],
        "state": "Complete",
        "notes": [],
    }
    assert (lucky["trials"][0], lucky["mean"]) == ("fit-0", pytest.approx(0.6))
    assert (short["mean"], short["count"], short["notes"]) == (0.2, 2, ["fit-7 (SEED=1) failed"])
    assert shown(namespace, "--best=highest")["winner"] == "fit-1"
    top = shown(namespace, "--top=1")
    assert (top["winner"], top["configurations"], len(top["trials"])) == ("fit-4", [best], 1)


def test_the_table_and_the_csv_show_the_mean_the_spread_and_the_count(namespace):
    store(namespace, SHORT, STEADY)
    header, first, second = namespace.results().stdout.partition("\n\n")[2].splitlines()
    assert " ".join(header.split()) == "CONFIGURATION STATE MEAN loss SPREAD COUNT BEST TRIAL NOTES"
    assert first.split()[2:] == ["Complete", "0.4", "0.1", "3/3", "fit-4", "-"]
    assert " ".join(second.split()[2:]) == "Incomplete 0.2 0 2/3 fit-0 fit-1 (SEED=1) failed"
    row = next(csv.DictReader(io.StringIO(namespace.results("-o", "csv").stdout)))
    assert (row["trial"], float(row["configuration mean"]), row["configuration count"]) == ("fit-4", 0.4, "3")


def test_a_seed_whose_result_is_gone_leaves_the_winner_open(namespace):
    store(namespace, LUCKY, STEADY)
    results = namespace.api.objects["trialresults"].values()
    namespace.api.delete(next(each for each in results if each["status"]["sweep"]["index"] == 3))
    found = shown(namespace)
    assert (found["winner"], found["configurations"][1]["notes"]) == (None, ["it lacks 1 of its 3 trials"])


def test_the_plot_has_a_band_for_each_configuration_and_a_logarithmic_axis_for_a_logarithmic_range(namespace, tmp_path):
    store(namespace, *[LUCKY] * 9, STEADY)
    namespace.results("--plot", tmp_path / "plot.svg")
    picture = ElementTree.parse(tmp_path / "plot.svg")
    groups = {each.get("id", ""): each for each in picture.iter()}
    assert sum("PolyCollection" in name for name in groups) == 10
    assert "(winner: 0.4 ± 0.1)" in "".join(picture.getroot().itertext())
    texts = [{each.text: each for each in groups[name].iter()} for name in groups if name.startswith("axes_")]
    [pair] = [each for each in texts if {"LR", "DROP"} <= each.keys()]
    low, middle, high = (float(pair[tick].get("x")) for tick in ("0.01", "0.02", "0.1"))
    assert (middle - low) / (high - low) == pytest.approx(0.301, abs=0.01)
