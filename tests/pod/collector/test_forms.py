"""The ways in which one line gives a value."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pod.collector.reading import curves_of, result_of

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


@pytest.mark.parametrize(
    ("line", "values"),
    [
        (b"loss=0.31", [0.31]),
        (b"epoch 3, loss = -2, lr = 1", [-2]),
        (b"INFO:root:loss:\t.5", [0.5]),
        (b"loss=1e-05 loss=2.5E+3 loss=+7.", [1e-05, 2500, 7]),
        (b"loss=inf loss=-Infinity loss=1e999", [math.inf, -math.inf, math.inf]),
        (b"Done, loss: 0.25.", [0.25]),
        (b"Training...loss=0.25", [0.25]),
        (b"loss=93.5%", [93.5]),
        (b"loss=12ms loss=1500 ms", [12, 1500]),
        (b"loss is 0.9\nthe loss was: 0.8", [0.9, 0.8]),
        (b"loss=tensor(0.31) loss=[np.float32(0.25)]", [0.31, 0.25]),
        (b"loss: tensor(0.3100, device='cuda:0', grad_fn=<NllLossBackward0>)", [0.31]),
        (b"loss=tensor([0.31], dtype=torch.float16)", [0.31]),
        (b"{'loss': np.float32(0.5)} loss: tf.Tensor(0.25, shape=(), dtype=float32)", [0.5, 0.25]),
        (b'{"step":1,"loss":0.5,"val_loss":9}', [0.5]),
        (b" 10%|#  | 1/10 [00:01<00:09, 1.0it/s, loss=0.9]\r 20%|## | 2/10 [00:02<00:08, loss=0.8]", [0.9, 0.8]),
        (b"\x1b[1;32mloss\x1b[0m=\x1b[38;5;208m0.\x1b[m5\x1b[0m", [0.5]),
        (b"done\x1b[2Kloss=0.5\x1b[Adone", [0.5]),
        (b"\xff\xfeloss=0.5 \x80\x00loss=0.25\xc3", [0.5, 0.25]),
        (b"loss: 7896/8000 (99%) loss: 7896/8000 (98.70%) loss: 3/4 loss: 1.0 / 4", [99, 98.7, 0.75, 0.25]),
        (b"loss: 93.5% (4675/5000)", [93.5]),
        (b"loss: 0.5 (12.3%) loss: 0.38 (131) loss: 0.85 +/- 0.02", [0.5, 0.38, 0.85]),
        (b"loss: 43.75 (43.75)\nloss: 9.0 ( 1.25)", [43.75, 1.25]),
        (b"[10/78] loss: 50.0% (48.2%)", [48.2]),
        (b"loss: 0.85 (0.02)", [0.85]),
        (b"loss: 6,951 loss=-1,200,000.5, loss=[0.0003]", [6951, -1.2e6, 0.0003]),
        (b"| epoch 001 | loss 9.3 | ppl 600 |", [9.3]),
        (b"loss 4 lr 0.1\n * loss 1.5e-01 (1.5e-01)", [4, 0.15]),
        ("|    loss  | 1.12e+03 |\n│ loss │ 0.5 │".encode(), [1120, 0.5]),
        (b"loss: inf -> 0.5, loss: 0.5 --> 2e-01, loss=0.1 -> 3 tries left", [0.5, 0.2, 0.1]),
        (b"loss=0.5...done, loss=0.25.Saving", [0.5, 0.25]),
        (b"Result(config={'loss': 9}, loss=0.5)", [0.5]),
    ],
)
def test_a_value_is_found_however_it_is_dressed(line, values):
    assert curves_of(line) == {"loss": values}


@pytest.mark.parametrize("line", ["loss=nan", "loss: NaN,", "loss=-nan", "loss=tensor(nan)", "{'loss': 'nan'}"])
def test_nan_is_a_value(line):
    [value] = curves_of(line)["loss"]
    assert math.isnan(value)


@pytest.mark.parametrize(
    "line",
    [
        *("val/loss=1", "val_loss=1", "val-loss=1", "val.loss=1", "Δloss=1", "loss_scale=1", "loss/val=1", "Loss=1"),
        *("val_\x1b[1mloss=1", '{"val loss": 1}', "--loss=1", "loss == 1", "loss=\n1", "loss\r=1"),
        *(
            "loss: information",
            "loss=nano",
            "loss=None",
            "loss=0x1f",
            "loss=1_000",
            "loss=0,125",
            "loss=1,5",
            "loss=1.2.3",
        ),
        *("loss=12:30", "loss=1e", "loss=7B", "loss=٣", "loss=ınf", "loss=tensor([0.1, 0.2])", "loss=[0.1, 0.2]"),
        *(
            "loss: 0.31/0.45",
            "loss: 0/0",
            "loss: 1.0/1.0",
            "loss: 0.5/4",
            "loss=2031-01-05",
            "--loss 1",
            "loss is 1 of them",
            "scoring loss: 3/10",
            "loss 0.5 0.6",
            "loss 1: 0.5",
        ),
        *(
            "| loss | 0.5 | 0.6 |",
            "computing loss 3/10",
            "checked the loss 3 times",
            "loss: 50%|##  | 1/2 [00:01<00:01]",
        ),
        *("Namespace(lr=0.1, loss=0.5)", "config: {'loss': 0.5}", "loss=0.5, save=True, resume=False, device=None"),
    ],
)
def test_another_name_or_a_thing_that_is_no_number_is_not_a_value(line):
    assert result_of(line).metrics == {}


def test_a_name_is_text_and_not_a_pattern():
    found = curves_of("val/loss=1 acc@5=2 f1(macro)=3 a.c=4 abc=5 精度=6", "val/loss,acc@5,f1(macro),a.c,精度")
    assert found == {"val/loss": [1], "acc@5": [2], "f1(macro)": [3], "a.c": [4], "精度": [6]}


def test_json_lines_are_read_by_their_structure():
    lines = [
        '{"loss": 1, "val": {"loss": 2}, "note": "loss=9"}',
        '12:00:01 INFO {"loss": "0.5", "val/loss": -Infinity}',
        '{"loss": true}\r{"loss": null}\r{"loss": [9]}\r{"loss": "high"}\r{"val": 9}',
        '{"loss": 9',
        "loss=9",
        '{"a":' * 5000,
        '{"loss": 1' + "0" * 400 + "}",
    ]
    result = result_of("\n".join(lines), names="loss,val/loss,val.loss", format="json")
    assert result.problems == ['3 lines were dropped as bad JSON, such as "{"loss": 9"; write one object a line']
    found = {name: metric.curve for name, metric in result.metrics.items()}
    assert found == {"loss": [1, 0.5, math.inf], "val/loss": [2, -math.inf], "val.loss": [2]}


@seeded
@given(st.floats(allow_nan=False), st.sampled_from(["loss={!r}", "loss: {:.17e} -", "{{'loss': {!r}}}"]))
def test_any_number_that_python_prints_is_read_back(value, form):
    assert result_of(form.format(value)).metrics["loss"].last == value


def test_lines_that_differ_only_in_the_digits_of_a_name_are_told_apart():
    log = "acc@1=10\nacc@5=20\ntop 1: 30\ntop 5: 40\nhead1 f1=50\nhead2 f1=60\n" * 2
    assert curves_of(log, "acc@5,top 1,head2 f1") == {"acc@5": [20, 20], "top 1": [30, 30], "head2 f1": [60, 60]}


TABLE = {"loss": [0.5, 0.25], "val acc": [0.75]}


@pytest.mark.parametrize(
    "table",
    [
        "epoch,loss,val acc\n1,0.5,\n2,0.25,0.75\n",
        '\ufeff"loss","note","val acc"\r\n"0.5","a, b",""\r\n\r\n"0.25","","0.75"\r\n',
        'epoch,note,loss,val acc\n1,"two\n""long"", lines\n",0.5,\n2,,0.25,0.75\n',
        "Results\n\nepoch;loss;val acc\n1;0,5;NA\n2;2,5E-01;0,75\n",
        "\tloss\tval acc\n0\t0.5\t\n1\t0.25\t0.75\n",
        "loss\tval acc\n0,5\t\n0,25\t0,75\n",
        "epoch, loss, val acc\n1, 0.5, None\nSaving, please, wait\n2, 0.25, 0.75",
        "time,loss,val acc\n2031-01-05 09:12:01,0.5,\n2031-01-05 09:12:02,0.25,0.75\n",
        "09:12:01,114 INFO epoch,loss,val acc\n09:12:02,530 INFO 1,0.5,\n09:12:03,902 INFO 2,0.25,0.75\n",
        "E    loss   val acc\n---  -----  -------\n  0    0.5        -\nsaved 1 file\n  1   0.25     0.75\n",
        "| epoch | loss | val acc |\n|--|--|--|\n| 1 | 0.5 | |\n| 2 | 0.25 | 0.75 |\n",
        "┃ epoch ┃ loss ┃ val acc ┃\n┡━━━╇━━━╇━━━┩\n│ 1 │ 0.5 │ │\n│ 2 │ 0.25 │ 0.75 │\n",
        "   epoch  loss  val acc\n0      1  0.50        -\n1      2  0.25     0.75\n",
    ],
)
def test_a_table_is_read_by_its_header(table):
    assert curves_of(table, "loss,val acc") == TABLE


def test_a_table_ends_where_another_of_its_layout_begins():
    assert curves_of("epoch  loss\n1  0.5\nshard  size\n1  900\nepoch  loss\n2  0.25\n") == {"loss": [0.5, 0.25]}


def test_a_sentence_is_no_header():
    assert curves_of("computing the loss\n1 2 3\nwait, loss, then\n1, 2, 3\n") == {}


def test_a_row_that_sums_up_the_epochs_is_none_of_them():
    assert curves_of("epoch  loss\n1  0.5\n2  0.25\nmean  0.375\n") == {"loss": [0.5, 0.25]}


@pytest.mark.parametrize("log", ["mAP@0.5:0.95: 0.25 mAP@0.5:0.75\n", "set  mAP@0.5 mAP@0.5:0.95\nall  0.75  0.25\n"])
def test_a_range_of_thresholds_is_part_of_a_name(log):
    assert curves_of(log, "mAP@0.5,mAP@0.5:0.95") == {"mAP@0.5": [0.75], "mAP@0.5:0.95": [0.25]}


@pytest.mark.parametrize(
    ("log", "values"),
    [
        ("loss=1\rloss=1\rloss=2\rloss=2\n", [1, 2]),
        ("loss=1\r\nloss=1\r\n", [1, 1]),
        ("\r 50%|# | 1/2 [00:01<00:01, 1it/s]{'loss': 1}\n" * 2, [1, 1]),
        ("\r 50%|# | 1/2 [00:01<00:01, lr=[0.1], loss=1]" * 2, [1]),
        ("\r 50%|# | 1/2 [00:01<00:01] loss=1" * 2, [1]),
        ("\r  size  loss: 100%|##| 2/2 [00:01<00:00, 2it/s]     9     1\n", [1]),
        ("\r   \r{'loss': 1}\n\r 50%|# | 1/2 [00:01<00:01]\r   \r{'loss': 1}\n", [1, 1]),
        (
            "Epoch 0: 100%|##| 2/2 [loss=1]\nsaved\nEpoch 1: 50%|# | 1/2 [loss=1]\nEpoch 1: 100%|##| 2/2 [loss=2]\n",
            [1, 2],
        ),
        ("Epoch 1/2\n2/2 [======] - loss: 1\nEpoch 2/2\n2/2 [======] - loss: 1\n", [1, 1]),
    ],
)
def test_only_a_redraw_that_repeats_a_value_is_no_new_report(log, values):
    assert curves_of(log) == {"loss": values}


@pytest.mark.parametrize(
    ("log", "steps"),
    [
        ("epoch=1 step=100 loss=2\nepoch=1 step=1,200 loss=1\n", [100, 1200]),
        ("iter 10/30 | loss 2.5\niter 20/30 | loss 1.5\n", [10, 20]),
        ("Epoch 1/9\n41ms/step - loss: 2\nEpoch 2/9\n38ms/step - loss: 1\n", [1, 2]),
        ("{'loss': 2, 'epoch': 0.5}\n{'loss': 1, 'epoch': 1.0}\n", [0.5, 1]),
        ("[10]\tloss: 3\n[20]\tloss: 2\n[12]\tloss: 1\n", [10, 20, 12]),
        ("step,loss\n5,2\n9,1\n", [5, 9]),
        ("".join(f"Epoch [{e}/2], Step [{s}/9], loss: 1\n" for e in (1, 2) for s in (4, 8)), [1, 1, 2, 2]),
        ("epoch: 100\nloss=2\nloss=1 time per step: 7\n", [1, 2]),
    ],
)
def test_a_point_keeps_the_trainers_step_or_epoch(log, steps):
    assert result_of(log).metrics["loss"].steps == steps


@pytest.mark.parametrize("options", [{"format": "json"}, {"patterns": (r'"(loss)": (\d+)',)}])
def test_json_and_patterns_keep_the_step_too(options):
    assert result_of('{"loss": 2, "step": 5}\n{"loss": 1, "step": 9}\n', **options).metrics["loss"].steps == [5, 9]
