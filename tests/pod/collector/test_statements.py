"""A series is the values of one print statement, whose position only moves forward."""

import pytest

from tests.pod.collector.reading import CAPTURED, Run, curves_of, result_of
from webhook.contract.collector import StopRule

PATIENT = (StopRule("loss", patience=2),)

RIVALS = {
    "batch and epoch": (
        "epoch 1 batch 0 loss=1|epoch 1 batch 5 loss=2|epoch 1 loss=3|epoch 2 batch 0 loss=4|epoch 2 loss=5",
        {"loss ~batch": [1, 2, 4], "loss ~no-batch": [3, 5]},
    ),
    "a line that sums up": (
        "step 1 loss 1.0|step 2 loss 2.0|step 3 loss 3.0| * loss 4.0|step 4 loss 5.0",
        {"loss ~step": [1, 2, 3, 5], "loss ~no-step": [4]},
    ),
    "one that seemed to close the series": (
        "step 1 loss=1|loss=2|step 2 loss=3",
        {"loss ~step": [1, 3], "loss ~no-step": [2]},
    ),
    "another model": ("epoch 1 loss=1|epoch 2 loss=2|Forest: loss=3", {"loss ~epoch": [1, 2], "loss ~forest": [3]}),
    "two notations": ("step 1 loss 1.0|epoch 1 loss=2|step 2 loss 3.0", {"loss ~step": [1, 3], "loss ~epoch": [2]}),
    "a phase behind the value": ("loss=1 (train)|loss=2 (test)", {"loss ~train": [1], "loss ~test": [2]}),
    "ranks": (
        "[1] epoch 1 loss=1|[0] epoch 1 loss=2|[0] epoch 2 loss=3",
        {"loss ~rank1": [1], "loss ~rank0": [2, 3]},
    ),
    "ranks with no name": (
        "step 1 loss=1|step 1 loss=2|step 2 loss=3|step 2 loss=4",
        {"loss ~turn1": [1, 3], "loss ~turn2": [2, 4]},
    ),
    "ranks that srun labels": (
        "0: loss: 1|1: loss: 2|1: loss: 3|0: loss: 4",
        {"loss ~turn1": [1, 4], "loss ~turn2": [2, 3]},
    ),
    "ranks of two digits": (" 0: loss=1|12: loss=2| 0: loss=3", {"loss ~turn1": [1, 3], "loss ~turn13": [2]}),
    "ranks that agree at first": (
        "0: loss=1|1: loss=1|0: loss=2|1: loss=2|1: loss=3|0: loss=4",
        {"loss ~turn1": [1, 2, 4], "loss ~turn2": [1, 2, 3]},
    ),
    "numbered lines in folds": (
        "Fold 1|1: loss=1|2: loss=2|Fold 2|1: loss=3",
        {"loss ~run1": [1, 2], "loss ~run2": [3]},
    ),
    "ranks that MPICH labels, under headings": (
        "[0] Epoch 1|[0] loss=1|[1] loss=2|[0] Epoch 2|[1] loss=4|[0] loss=3",
        {"loss ~turn1": [1, 3], "loss ~turn2": [2, 4]},
    ),
    "folds": ("fold 1 epoch 1 loss=1|fold 2 epoch 1 loss=2", {"loss ~fold1": [1], "loss ~fold2": [2]}),
    "folds under headings": ("Fold 1|loss=1|loss=2|Fold 2|loss=3", {"loss ~run1": [1, 2], "loss ~run2": [3]}),
    "epochs that start over": (
        "Epoch 1/2|loss=1|Epoch 2/2|loss=2|Epoch 1/2|loss=3",
        {"loss ~run1": [1, 2], "loss ~run2": [3]},
    ),
    "a longer training": ("[1/3] loss=1|[3/3] loss=2|[2/8] loss=3", {"loss ~run1": [1, 2], "loss ~run2": [3]}),
    "a table that starts over": ("epoch,loss|1,1|2,2|1,3", {"loss ~run1": [1, 2], "loss ~run2": [3]}),
    "tables with captions": (
        "For boxes:|n  loss|9  1|For masks:|n  loss|9  2",
        {"loss ~boxes": [1], "loss ~masks": [2]},
    ),
    "one function for two sets": (
        "Evaluating on dev|9 items|loss=1|Evaluating on test|9 items|loss=2|Evaluating on dev|9 items|loss=3",
        {"loss ~val": [1, 3], "loss ~test": [2]},
    ),
    "phases that are announced in turn": (
        "Training|loss=1|Validating...|loss=2|Training|loss=3|Validating...|loss=4",
        {"plain loss": [1, 3], "Validating loss": [2, 4]},
    ),
    "two units": ("loss=900ms|loss=1.2s", {"loss ~ms": [900], "loss ~s": [1.2]}),
    "a mean or a spread": ("loss: 0.6 (0.3)", {"loss ~no-bracketed": [0.6], "loss ~bracketed": [0.3]}),
}

SINGLE = {
    "a line again": "[1/9] loss=2|[1/9] loss=2 <- new record|[2/9] loss=1",
    "training that is not announced": "loss=2|Evaluating...|loss=1",
    "the best epoch": "epoch 1 loss=2|epoch 2 loss=1|Best epoch 2: loss=1",
    "the best round": "[1]\tloss: 2|[2]\tloss: 1|Stopped. The best was|[1]\tloss: 2",
    "a saved model": "epoch 1 loss=2|Saving, loss=2|epoch 2 loss=1|Saving, loss=1",
    "a rounded copy": "n  loss|9  2|copy: loss,n|copy: 2.0001,9|n  loss|9  1|copy: loss,n|copy: 1.0002,9",
    "a value now and then": "step 1 grad norm=0.5 loss=2|step 2 loss=1",
    "dates": "Fri Jan 31 23:59:59 step 1 loss=2|Sat Feb 1 00:00:09 step 2 loss=1",
    "steps within epochs": "Epoch 1|step 5/9 loss=2|Epoch 2|step 5/9 loss=1",
    "epochs with no such word": "Train: 1 [5/9] loss=2|Train: 2 [5/9] loss=1",
    "a rounded epoch": "{'loss': 2, 'epoch': 0.01}|{'loss': 1, 'epoch': 0.01}",
    "a share of an epoch": "Epoch 1, 25%: loss=2|Epoch 1, 50%: loss=1",
    "a counter behind the epoch": "Epoch 1/4 (25/90) loss=2|Epoch 1/4 (50/90) loss=1",
    "an episode's length": "step 90, episode 1, loss=2|step 12, episode 2, loss=1",
    "passes": "Test: [0/9] loss: 7|Test: [9/9] loss: 2|Test: [0/9] loss: 0|Test: [9/9] loss: 1|Test: [0/9] loss: 0",
    "passes that print no last batch": (
        "Epoch 1 [0/9] loss 7.0 (7.0)|Epoch 1 [5/9] loss 3.0 (2.0)|"
        "Epoch 2 [0/9] loss 0.1 (0.1)|Epoch 2 [5/9] loss 3.0 (1.0)"
    ),
    "evaluations that count epochs": "Val [0/9] loss=2|Val [1/9] loss=1",
    "a key and a value": 'LOG {"key": "loss", "value": 2}|{"key": "n", "value": 9}|LOG {"key": "loss", "value": 1}',
}


def log_of(text):
    return text.replace("|", "\n") + "\n"


@pytest.mark.parametrize("case", RIVALS)
def test_rivals_are_offered_by_names_that_each_read_one(case):
    log, series = log_of(RIVALS[case][0]), RIVALS[case][1]
    [problem] = result_of(log).problems
    assert (problem.split(",")[0], problem.split("one of: ")[1]) == ("loss is ambiguous", ", ".join(series))
    assert curves_of(log, ",".join(series)) == series
    pieces = log.splitlines(keepends=True)
    assert result_of(*pieces, names=",".join(series), restarts=True) == result_of(log, names=",".join(series))


@pytest.mark.parametrize("case", SINGLE)
def test_recaps_and_running_means_add_no_report_and_raise_no_alarm(case):
    log = log_of(SINGLE[case])
    assert curves_of(log) == {"loss": [2, 1]}
    assert result_of(*log.splitlines(keepends=True), restarts=True) == result_of(log)


def test_a_line_that_repeats_some_epochs_values_is_a_recap():
    log = "epoch 1 loss=2|loss=2 -> best|epoch 2 loss=1|loss=1 -> best|epoch 3 loss=3|epoch 4 loss=4"
    assert (curves_of(log_of(log)), result_of(log_of(log)).problems) == ({"loss": [2, 1, 3, 4]}, [])


def test_the_dots_of_a_date_or_a_time_do_not_make_a_comma_one_of_thousands():
    assert result_of("12.03.2031 10:00:01.123 loss: 5,312\n").metrics == {}


@pytest.mark.parametrize("replayed", [(3, 2), (3.5, 2.5)], ids=["the same values", "others"])
def test_a_resumed_run_is_one_series_and_its_replay_is_no_lack_of_progress(replayed):
    reports = [(1, 4), (2, 3), (3, 2), (4, 1.5), *zip((2, 3), replayed, strict=True), (4, 1.5), (5, 1)]
    result = result_of("".join(f"step {step} loss={value}\n" for step, value in reports), rules=PATIENT)
    assert (result.metrics["loss"].count, result.problems, result.stopped_by) == (8, [], None)


def test_a_line_for_each_batch_that_names_only_the_epoch_is_one_series():
    assert curves_of("".join(f"epoch {n // 20} loss={n}\n" for n in range(40))) == {"loss": list(range(40))}


@pytest.mark.parametrize(
    "numbers",
    [
        [0] * 30,
        range(99),
        [*range(1, 11), *range(8, 13)],
        [*range(100, 600, 100)] * 2,
        [*range(80)] * 2,
        [0, 1, 2, "Epoch 2", 0, 1, 2],
    ],
    ids=["one rank", "steps", "a resume", "every 100th batch", "many batches", "each epoch's batches"],
)
def test_a_number_before_each_line_that_is_no_rank_among_several_splits_nothing(numbers):
    lines = ["Epoch 1", *(each if each == "Epoch 2" else f"{each}: loss={n}" for n, each in enumerate(numbers))]
    result = result_of(*(f"{line}\n" for line in lines), restarts=True)
    assert result.problems == []
    assert result.metrics["loss"].count == sum("loss" in line for line in lines)


def test_labelled_ranks_that_print_the_same_values_are_one_series():
    log = "".join(f"{rank}: loss={9 - n}\n" for n in range(4) for rank in (n % 2, 2, 1 - n % 2))
    assert curves_of(log) == {"loss": [9, 8, 7, 6]}
    assert result_of(*log.splitlines(keepends=True), restarts=True) == result_of(log)


def test_many_labelled_ranks_that_print_in_order_are_told_apart():
    log = "".join(f"{rank:2}: loss={100 * n + rank}\n" for n in range(3) for rank in range(32))
    assert "loss is ambiguous" in result_of(log).problems[0]
    assert curves_of(log, "loss ~turn32") == {"loss ~turn32": [31, 131, 231]}


def test_a_rule_does_not_mix_ranks_that_srun_labels(tmp_path):
    log = "".join(f"{rank}: loss={10 * rank + 9 - n}\n" for n in range(9) for rank in (1, 0, 2, 3))
    assert not Run(tmp_path, rules=PATIENT).fires_on(log)


def test_json_records_of_two_ranks_are_two_series():
    log = '{"rank": 0, "key": "loss", "value": 1}\n{"rank": 1, "key": "loss", "value": 2}\n'
    assert curves_of(log, "loss ~rank1", format="json") == {"loss ~rank1": [2]}


@pytest.mark.parametrize("file", ["torch-2.13-two-ranks.txt", "scikit-learn-1.9-three-folds.txt"])
def test_patience_stops_no_real_run_whose_ranks_or_folds_each_improve(tmp_path, file):
    run = Run(tmp_path, rules=(StopRule("loss", patience=1),))
    for line in (CAPTURED / file).read_text().splitlines(keepends=True):
        assert run.fires_on(line) is None
    assert run.read().problems[0].startswith("loss is ambiguous")


def test_a_rule_acts_on_a_later_fold(tmp_path):
    run = Run(tmp_path, rules=PATIENT)
    assert run.fires_on(log_of("epoch 1 loss=2|epoch 2 loss=1|epoch 1 loss=5|epoch 2 loss=6")) is None
    assert run.fires_on("epoch 3 loss=7\n").observed == 5


def test_a_rule_acts_on_the_rank_that_it_names(tmp_path):
    run = Run(tmp_path, "loss ~rank1", rules=(StopRule("loss ~rank1", patience=1),))
    assert run.fires_on(log_of("rank 1 loss=3|rank 0 loss=4|rank 0 loss=5|rank 1 loss=2")) is None
    assert run.fires_on("rank 1 loss=2.5\n").observed == 2


def test_a_rule_does_not_act_on_a_longer_name_that_happens_to_come_first(tmp_path):
    run = Run(tmp_path, "Acc", rules=(StopRule("Acc", "less", 0.5),))
    assert run.fires_on("Train Acc: 0.1\n") is None
    assert run.read().problems == ["Acc is printed as Train Acc, so no rule acts on it; give the rule that name"]


def test_a_rule_waits_for_the_end_of_a_pass(tmp_path):
    run = Run(tmp_path, "Test acc", rules=(StopRule("Test acc", "less", 50),))
    assert run.fires_on(log_of("Test: [0/9] acc: 10|Test: [9/9] acc: 60|Test: [0/9] acc: 20")) is None
    assert run.fires_on("Test: [9/9] acc: 40\n").observed == 40


@pytest.mark.parametrize("log", ["loss: 1,234\nloss: 0.9\n", "loss 0.9\nloss 1,234\n"])
def test_a_comma_that_may_be_a_decimal_one_is_not_taken_for_thousands(log):
    result = result_of(log)
    assert (result.metrics["loss"].curve, "could not be read" in result.problems[0]) == ([0.9], True)


def test_a_selector_that_fits_nothing_is_explained():
    assert "no series of loss fits ~rank7" in result_of("rank 0 loss=1\n", names="loss ~rank7").missing["loss ~rank7"]
