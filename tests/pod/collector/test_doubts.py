"""A number is right, or the result says that we are unsure, and what to write."""

import pytest

from tests.pod.collector.reading import Run, curves_of, result_of
from webhook.contract.collector import StopRule


@pytest.mark.parametrize(
    ("log", "name", "series"),
    [
        ("Train Acc: 1 | Val Acc: 2", "Acc", {"Train Acc": [1], "Val Acc": [2]}),
        ("train Loss: 9 Acc: 1\nval Loss: 9 Acc: 2", "Acc", {"train Acc": [1], "val Acc": [2]}),
        ("iter 0: loss 1.5\nval loss 2.5", "loss", {"plain loss": [1.5], "val loss": [2.5]}),
        ("Epoch: [0] loss: 1 (1.0)\nTest:  [0/9] loss: 2 (2.0)", "loss", {"plain loss": [1], "Test loss": [2]}),
        ("Epoch(train) [1][5/9] loss: 1\nEpoch(val) [1][5/9] loss: 2", "loss", {"train loss": [1], "val loss": [2]}),
        (
            "| INFO | train | loss 1.5 |\n| INFO | valid | loss 2.5 |",
            "loss",
            {"train loss": [1.5], "valid loss": [2.5]},
        ),
        (
            "Training Results - Epoch[1] Avg loss: 1\nValidation Results - Epoch[1] Avg loss: 2",
            "loss",
            {"Training Avg loss": [1], "Validation Avg loss": [2]},
        ),
        ("[D loss: 1] [G loss: 2]", "loss", {"D loss": [1], "G loss": [2]}),
        ("Train Loss: 1, Val Loss 2.5\n" * 2, "Loss", {"Train Loss": [1, 1], "Val Loss": [2.5, 2.5]}),
        ('{"train": {"loss": 1}, "val": {"loss": 2}}', "loss", {"train loss": [1], "val loss": [2]}),
        ("loss=1 split=train\nloss=2 split=test", "loss", {"train loss": [1], "test loss": [2]}),
        ("step,split,loss\n1,train,1\n1,val,2", "loss", {"train loss": [1], "val loss": [2]}),
        ("| Trial | loss |  lr |\n| t_01 | 1 | 9 |\n| t_02 | 2 | 9 |", "loss", {"t_01 loss": [1], "t_02 loss": [2]}),
        ("Box(P   mAP50)  Mask(P   mAP50)\n9  1  9  2", "mAP50", {"Box mAP50": [1], "Mask mAP50": [2]}),
        ("gen: loss=1 | disc: loss=2", "loss", {"gen loss": [1], "disc loss": [2]}),
        ("{'0': {'n': 9, 'f1': 1}, 'macro avg': {'n': 9, 'f1': 2}}", "f1", {"0 f1": [1], "macro avg f1": [2]}),
        ("step=9, gain=1\neval_episode=0, gain=2", "gain", {"plain gain": [1], "eval gain": [2]}),
        ("loss=1\nValidation:\nloss=2\nloss=3", "loss", {"plain loss": [1, 3], "Validation loss": [2]}),
        ("loss=1\nTest set:\n  n: 9\n  loss: 2\nloss=3", "loss", {"plain loss": [1, 3], "Test loss": [2]}),
        (
            "r:\n  loss: 1\n  eval:\n    loss: 2\nr:\n  loss: 3\n  eval:\n    loss: 4",
            "loss",
            {"plain loss": [1, 3], "eval loss": [2, 4]},
        ),
        (
            "== Train ==\nstep  loss\n1  1\n\n== Test ==\nstep  loss\n----  ----\n1  2\n2  3",
            "loss",
            {"Train loss": [1], "Test loss": [2, 3]},
        ),
        (
            "INFO - app - ** Eval results **\nINFO - app -   n = 9\nINFO - app -   loss = 1\nINFO - app - loss = 2",
            "loss",
            {"Eval loss": [1], "plain loss": [2]},
        ),
        ("epoch  loss\n1  1\nfold  n  loss\n1  9  2", "loss", {"plain loss": [1], "second loss": [2]}),
        ("Epoch 1/1\n3/3 - loss: 1\n3/3 - loss: 2", "loss", {"plain loss": [1], "eval loss": [2]}),
        (
            "Epoch 1/9\n\r2/2 ━━ loss: 1\nEpoch 1: saved\n\r2/2 ━━ loss: 2\nstop\n\r1/2 ━━ loss: 3\r2/2 ━━ loss: 4",
            "loss",
            {"plain loss": [1, 2], "eval loss": [3, 4]},
        ),
        ("step,loss,loss\n1,1,2", "loss", {"plain loss": [1], "second loss": [2]}),
    ],
)
def test_a_name_with_several_series_is_ambiguous_and_each_full_name_finds_its_own(log, name, series):
    result = result_of(log + "\n", names=name, rules=(StopRule(name, "greater", 0),))
    assert result.problems == [f"{name} is ambiguous, so no rule acts on it; name one of: {', '.join(series)}"]
    assert result.stopped_by is None
    shown = result.metrics.get(name)
    assert (shown and shown.curve) == series.get(f"plain {name}")
    assert curves_of(log, ",".join(series)) == series


def test_json_records_of_several_phases_are_several_series():
    log = '{"mode": "train", "loss": 1}\n{"mode": "val", "loss": 2}\n'
    assert "name one of: train loss, val loss" in result_of(log, format="json").problems[0]
    assert curves_of(log, "val loss", format="json") == {"val loss": [2]}


@pytest.mark.parametrize(
    "log",
    [
        "loss=2\nNew best loss: 2\nloss=1\nNew best loss: 1",
        "Try 0 has loss: 2. Best is try 0 with loss: 2\nTry 1 has loss: 1. Best is try 1 with loss: 1",
        "loss=2\nloss=1.00001\nKept the best model (loss=1.0000)",
        "epoch 1 loss=2\nepoch 2 (new best) loss=1",
        "loss=2\nloss=1\nrestoring loss=1.00-epoch=2.ckpt\nwrote loss=1.00.h5",
        "INFO:app: loss=2 INFO:app: loss=1",
        "took 1.5 min loss=2\ntook 50 s loss=1",
        "Validation:\nn=9\nINFO loss=2\nloss=1",
        "loss=2\nEvaluating\nloss=1",
        "loss=2\nValidation done\nloss=1",
        "step 1 loss=2\nValidation:\nstep 2 loss=1",
        "loss=2\nValidation:\nacc=9\nloss=1",
        "eval:\n  loss: 9\nloss=2\nloss=1",
        "Epoch 1/1\n12/12 09:00:01 loss: 2\n12/12 09:00:02 loss: 1",
        "step,loss\n1,2\nstep,acc,loss\n2,9,1",
        "Initial loss: 9\nloss=2\nloss=1",
        "loss=2\nFinal loss: 1",
        "loss=2\nrestored loss=9\nloss=1",
        "INFO loss=2\nWARNING loss=1",
        "took 12 ms epoch1 loss=2\nepoch2 loss=1",
        "[rank0] /data/test/a.py:12 loss=2\n[rank0] val.py:7 loss=1",
        "Val loss: 2\nValidation loss: 1",
        "loss=2\nloss 9.5\nstep,loss\n1,9\nloss=1",
        "step,loss\n1,2\nloss 9.5\n2,1",
        "Namespace(loss=9, epoch=50)\nloss 2.0\nloss 1.0",
        "model = dict(head=dict(loss=9))\nloss: 2\nloss: 1",
        "Hyperparameters: lr=0.1, loss=9\nloss=2\nloss=1",
        "TrainingArguments(\nloss=9,\n)\n{'loss': 2}\n{'loss': 1}",
        "weights:\n  loss: 9\nstep 1 loss: 2\nstep 2 loss: 1",
        "optimizer: adam\nloss: 9\nstep 1 loss: 2\nstep 2 loss: 1",
        "Result:\n  loss: 2\nResult:\n  loss: 1",
        "Class   Images   loss\nall  9  2\nall  9  1\nperson  9  7\ncar  9  8",
    ],
)
def test_remarks_settings_and_looser_forms_neither_join_a_series_nor_raise_an_alarm(log):
    assert curves_of(log) == {"loss": [2, 1]}


def test_one_value_ahead_of_a_looser_series_is_a_setting():
    assert curves_of("using lr=9\nlr 0.3\nlr 0.2\nlr 0.1", "lr") == {"lr": [0.3, 0.2, 0.1]}


@pytest.mark.parametrize("line", ["Namespace(loss=99)", "  loss: 99", "Initial loss: 99"])
def test_what_may_be_a_setting_fires_no_rule(tmp_path, line):
    run = Run(tmp_path, rules=(StopRule("loss", "greater", 10),))
    run.print(f"{line}\n" * 2)
    assert run.print("step 1 loss=1\n").metrics["loss"].curve == [1]
    assert not run.is_told_to_stop


def test_an_old_value_does_not_stay_without_a_word():
    assert result_of("tps: 912\ntps: 1.2k\ntps: 1.3k\n", names="tps").problems == [
        'tps: 2 of its values could not be read, as in "tps: 1.2k"; print a plain number'
    ]


@pytest.mark.parametrize(
    ("log", "hint"),
    [
        ("step=1 val/loss=1", 'never reported; did you mean val/loss? It is in "step=1 val/loss=1"'),
        ("epoch,Loss\n1,1", 'never reported; did you mean Loss? It is in "epoch,Loss"'),
        ("epoch,loss\n1,", "it heads a column, but no row has had a number there"),
        ("bleu=1", "never reported; print a line such as loss=0.5"),
        ("loss=7B", 'seen in "loss=7B", but not as one plain number; print loss=0.5, or write a pattern'),
        (
            "loss of 0.5",
            r'seen in "loss of 0.5", but not read; print a line such as loss=0.5, or use the pattern (loss) of (\S+)',
        ),
        (
            "Config(api_key='abc', loss=1, db=s3://u:p@h)\x07",
            r'seen in "Config(api_key=***, loss=1, db=s3://***@h)\x07", but not read; print a line such as loss=0.5',
        ),
    ],
)
def test_a_hint_quotes_the_line_and_says_what_to_write(log, hint):
    assert result_of(log).missing == {"loss": hint}


def test_a_line_that_no_pattern_reads_is_quoted():
    result = result_of("loss was 1\n", patterns=(r"(\w+) is (\S+)",))
    assert result.problems == ['loss was seen in "loss was 1", but no pattern read it']


def test_the_hint_at_silence_depends_on_how_far_the_trainer_has_got(tmp_path):
    run = Run(tmp_path)
    assert "make it flush" in run.read().missing["loss"]
    assert run.exit().missing["loss"] == "the trainer printed nothing"
    (tmp_path / "exit").unlink()
    assert run.read().missing["loss"].startswith("no output has come: the trainer is yet to start, or")


def test_a_hint_names_the_path_that_the_user_wrote(tmp_path):
    result = Run(tmp_path, file="ours.csv", shown_path="/out/metrics.csv").read()
    assert result.missing["loss"] == "no line could be read from /out/metrics.csv; check metrics.path"


def test_a_cell_that_is_more_than_a_number_is_reported():
    assert "loss: 1 of its values could not be read" in result_of("step,loss\n1,2\n2,about 1\n").problems[0]


@pytest.mark.parametrize("best", ["0.5", "50%", "-inf"])
def test_a_plateau_beside_the_best_value_counts(best):
    assert curves_of(f"best acc: {best}, acc: 0.5\n" * 3, "acc") == {"acc": [0.5] * 3}
