"""Ranking, filtering, waiting for and drawing the trials of a sweep."""

import csv
import io
import json
import threading
from xml.etree import ElementTree

import pytest

from tests.outcomes.controller.trials import losses
from tests.outcomes.leaderboard.namespace import message
from tests.support import objects
from tests.support.text import NASTY
from tests.support.waiting import until
from webhook.errors import BadInput, Failure

INDEX = "batch.kubernetes.io/job-completion-index"


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


@pytest.fixture
def sweep(namespace):
    for name, lr, result, phase in [
        ("crashed", "1", losses(0.01), "Failed"),
        ("running", "0.5", losses(0.02), "Running"),
        ("overfit", "1e-1", losses(0.9, 0.1, 0.6), "Succeeded"),
        ("steady", "1e-3", losses(0.9, 0.5, 0.3), "Succeeded"),
    ]:
        namespace.pod(name, result, phase=phase, env=env(LR=lr, DATA="mnist"), args=["--lr=$(LR)"])
    return namespace


@pytest.mark.parametrize(
    ("flags", "order"),
    [
        ([], "steady overfit running crashed"),
        (["--rank-by=best"], "overfit steady running crashed"),
        (["--top=1"], "steady"),
        (["--state=failed", "--state=Running"], "running crashed"),
    ],
)
def test_only_trials_that_succeeded_compete(sweep, flags, order):
    assert list(sweep.trials(*flags)) == order.split()


def test_the_winner_comes_with_all_of_its_parameters_and_the_table_shows_a_point_once(sweep):
    sweep.api.delete(sweep.api.objects["pods"]["research", "pod-1"])
    shown = json.loads(sweep.results("--top=1", "-o", "json").stdout)
    assert (shown["winner"], shown["ranking"]) == ("steady", {"metric": "loss", "best": "lowest", "by": "last"})
    assert shown["trials"][0]["parameters"] == {
        "LR": "1e-3",
        "DATA": "mnist",
        "#1": "python",
        "#2": "fit.py",
        "--lr": "1e-3",
    }
    assert sweep.results("--top=1", "--rank-by=best").stdout.splitlines() == [
        "TRIAL     STATE       DURATION   ARGUMENTS   BEST loss   loss   CURVE (loss, lowest first)",
        "overfit   Succeeded   30s        LR=1e-1     0.1         0.6    █▁▅",
    ]


def test_the_objective_gives_the_metric_and_the_direction(namespace):
    flags = ["--metrics=loss,gap", '--objective={"name":"gap","goal":"minimize"}']
    for name, gap in (("a", 2), ("b", 1)):
        pod = namespace.pod(name, message(loss=-gap, gap=gap))
        pod["spec"]["initContainers"] = [{"name": "trialhook-collector", "args": flags}]
    assert list(namespace.trials()) == ["b", "a"]
    assert "CURVE (gap, lowest first)" in namespace.results().stdout


@pytest.mark.parametrize(
    ("names", "winner"),
    [
        ("l2 rmsle logloss valMAE nrmse wmape val_ce", "low"),
        ("accuracy r2 test_neg_log_loss neg_root_mean_squared_error", "high"),
    ],
)
def test_without_an_objective_the_name_gives_the_direction(namespace, names, winner):
    for trial, value in (("low", -2), ("high", -1)):
        namespace.pod(trial, message(**dict.fromkeys(names.split(), value)))
    assert {name: next(iter(namespace.trials(f"--sort={name}"))) for name in names.split()} == dict.fromkeys(
        names.split(), winner
    )


def test_wait_returns_when_the_last_trial_has_ended(sweep):
    def finish():
        until(lambda: ("watch", "pods") in sweep.api.requests)
        pod = sweep.api.objects["pods"]["research", "pod-1"]
        sweep.api.put(pod | {"status": pod["status"] | {"phase": "Succeeded"}})

    threading.Thread(target=finish).start()
    assert list(sweep.trials("--wait", "--top=1")) == ["running"]


@pytest.mark.parametrize("loses_watch", [False, True])
def test_wait_watches_a_job_and_reads_its_pods_only_before_and_after(namespace, loses_watch):
    pod = namespace.pod("fit", message(loss=1), phase="Running", labels=namespace.job("fit", suspend=True))
    [job] = namespace.api.objects["jobs"].values()

    def finish():
        until(lambda: ("watch", "jobs") in namespace.api.requests)
        if loses_watch:
            namespace.api.end_watches()
        namespace.api.put(pod | {"status": pod["status"] | {"phase": "Succeeded"}})
        namespace.api.put(job | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}})

    threading.Thread(target=finish).start()
    assert namespace.winner("--wait") == "fit"
    assert loses_watch or namespace.api.requests.count(("list", "pods")) == 2


@pytest.mark.parametrize("phases", [[], ["Failed"]])
def test_wait_fails_if_there_is_no_winner(namespace, phases):
    for phase in phases:
        namespace.pod("fit", message(loss=1), phase=phase)
    with pytest.raises(Failure, match="there is no winner"):
        namespace.results("--wait")


def test_a_sweeps_job_stands_for_one_trial_for_each_point(namespace):
    template = objects.template(annotations={"trialhook.dev/sweep": "LR: [1e-3, 010]\nAMP: [no, $HOME]"})
    namespace.job("fit", completionMode="Indexed", completions=4, template=template)
    [job] = namespace.api.objects["jobs"].values()
    job["status"] = {"completedIndexes": "0-1", "failedIndexes": "3"}
    assert [(name, each["state"], *each["arguments"].values()) for name, each in namespace.trials().items()] == [
        ("fit-0", "Succeeded", "1e-3", "no"),
        ("fit-1", "Succeeded", "1e-3", "$HOME"),
        ("fit-2", "Pending", "010", "no"),
        ("fit-3", "Failed", "010", "$HOME"),
    ]


@pytest.mark.parametrize(("values", "is_noted"), [((0.6, 0.4, 0.2), True), ((0.6, 0.55), False)])
def test_indexes_that_disagree_are_pointed_to_the_annotation(namespace, values, is_noted):
    for index, loss in enumerate(values):
        namespace.pod("fit", message(loss=loss), labels={INDEX: str(index)})
    notes = namespace.results().stderr
    assert ("loss (0.6, 0.4, 0.2)" in notes, "`trialhook.dev/sweep: index`" in notes) == (is_noted, is_noted)


@pytest.mark.parametrize(("earlier", "is_noted"), [("Succeeded", True), ("Failed", False)])
def test_so_are_the_completions_of_a_plain_job_but_not_its_retries(namespace, earlier, is_noted):
    labels = namespace.job("fit", "Complete")
    for loss, phase in ((0.2, earlier), (0.6, "Succeeded")):
        namespace.pod("fit", message(loss=loss), phase=phase, labels=labels)
    notes = namespace.results().stderr
    assert ("loss (0.6, 0.2)" in notes, "`completionMode: Indexed`" in notes) == (is_noted, is_noted)


def test_all_namespaces_keeps_namesakes_apart(namespace):
    namespace.pod("fit", message(loss=1))
    namespace.pod("fit", message(loss=2))["metadata"]["namespace"] = "other"
    rows = [line.split()[:2] for line in namespace.results("-A").stdout.splitlines()]
    assert rows == [["NAMESPACE", "TRIAL"], ["research", "fit"], ["other", "fit"]]


def test_the_table_tells_scripts_apart_by_their_hashes(namespace):
    for lr in ("0.1", "0.2"):
        script = f"rm -f /etc/x; {'pip install x && ' * 20}fit --lr {lr} | tee log"
        namespace.pod(f"lr-{lr}", message(loss=1), command=["sh", "-c", script])
    assert len({word for word in namespace.results().stdout.split() if word.startswith("script:")}) == 2


def test_the_csv_has_no_column_for_each_trial(namespace):
    for index in range(50):
        namespace.pod(f"t{index}", args=[f"s3://b/{index}/date=7", *(f"--x{index}-{each}" for each in "abc")])
    rows = list(csv.DictReader(io.StringIO(namespace.results("-o", "csv").stdout)))
    assert sum(title.startswith("argument ") for title in rows[0]) == 128
    assert (rows[-1]["argument #3"], rows[-1]["other arguments"]) == ("s3://b/9/date=7", "'--x9-a --x9-b --x9-c")


def test_the_plot_marks_the_winner_and_any_text_or_number_stays_harmless(sweep, tmp_path):
    odd = {"version": 1, "metrics": {"loss": {"last": 1.7e308, "count": 10**400, "curve": ["NaN", -1.7e308, 5e-324]}}}
    sweep.api.objects["pods"]["research", "pod-1"]["status"]["phase"] = "Failed"
    sweep.pod("odd", odd, env=env(LR=r"$\x$<b>", DATA=NASTY[:-1]))
    sweep.pod("odder", losses(1e100), env=env(LR=r"$\y$<b>", DATA="mnist"))
    for name in ("plot.svg", "plot.png"):
        sweep.results(f"--plot={tmp_path / name}")
    texts = [each.strip() for each in ElementTree.parse(tmp_path / "plot.svg").getroot().itertext()]
    assert {"LR", "1e-3", r"$\y$<b>", "loss by step; the lowest is best"} <= set(texts)
    assert [each for each in texts if "winner" in each] == ["steady  LR=1e-3 DATA=mnist  (winner: 0.3)"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "fault"), [("plot.pdf", "name a .png or .svg"), ("absent/plot.png", "no folder")])
def test_a_mistaken_plot_is_explained(namespace, tmp_path, name, fault):
    with pytest.raises(BadInput, match=fault):
        namespace.results(f"--plot={tmp_path / name}")
