"""The readers are pure functions, so these call them directly. captured/ holds the output of real runs."""

import math
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from webhook.collector.parse import names_in, read_json, read_text

CAPTURED = Path(__file__).parent / "captured"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def test_a_real_keras_run_is_read_with_its_redrawn_bars():
    found = read_text((CAPTURED / "keras-3.16.txt").read_bytes(), ["loss", "val_loss", "accuracy"])
    assert found == {
        "loss": [0.8763, 0.9419, 1.0615, 0.9335],
        "val_loss": [1.0240, 1.0109],
        "accuracy": [0.5938, 0.5469, 0.4688, 0.5469],
    }


@pytest.mark.parametrize("version", ["4.57", "5.27"])  # the later one prints its numbers as strings
def test_a_real_run_of_hugging_faces_trainer_is_read(version):
    found = read_text((CAPTURED / f"transformers-{version}.txt").read_bytes(), ["loss", "eval_loss", "learning_rate"])
    assert found == {
        "loss": [0.6934, 0.6931],
        "eval_loss": [pytest.approx(0.6931, abs=1e-4)],
        "learning_rate": [pytest.approx(1.5e-05), 5e-06],
    }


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
        (b"loss=93.5% loss=12ms loss=1.5s", [93.5, 12, 1.5]),
        (b"loss=tensor(0.31)", [0.31]),
        (b"loss: tensor(0.3100, device='cuda:0', grad_fn=<NllLossBackward0>)", [0.31]),
        (b"loss=tensor([0.31], dtype=torch.float16)", [0.31]),
        (b"{'loss': np.float32(0.5)} loss: tf.Tensor(0.25, shape=(), dtype=float32)", [0.5, 0.25]),
        (b'{"step":1,"loss":0.5,"val_loss":9}', [0.5]),
        (b" 10%|#  | 1/10 [00:01<00:09, 1.0it/s, loss=0.9]\r 20%|## | 2/10 [00:02<00:08, loss=0.8]", [0.9, 0.8]),
        (b"\x1b[1;32mloss\x1b[0m=\x1b[38;5;208m0.\x1b[m5\x1b[0m", [0.5]),
        (b"done\x1b[2Kloss=0.5\x1b[Adone", [0.5]),
        (b"\xff\xfeloss=0.5 \x80\x00loss=0.25\xc3", [0.5, 0.25]),
    ],
)
def test_a_value_is_found_however_it_is_dressed(line, values):
    assert read_text(line, ["loss"]) == {"loss": values}


@pytest.mark.parametrize("line", ["loss=nan", "loss: NaN,", "loss=-nan", "loss=tensor(nan)", "{'loss': 'nan'}"])
def test_nan_is_a_value(line):
    [value] = read_text(line.encode(), ["loss"])["loss"]
    assert math.isnan(value)


@pytest.mark.parametrize(
    "line",
    [
        *("val/loss=1", "val_loss=1", "val-loss=1", "val.loss=1", "Δloss=1", "loss_scale=1", "loss/val=1", "Loss=1"),
        *("val_\x1b[1mloss=1", '{"val loss": 1}', "--loss=1", "loss == 1", "loss=\n1", "loss\r=1", "loss 1"),
        *("loss: information", "loss=nano", "loss=None", "loss=0x1f", "loss=1_000", "loss=1,000", "loss=1.2.3"),
        *("loss=12:30", "loss=1e", "loss=7B", "loss=٣", "loss=ınf", "loss=tensor([0.1, 0.2])", "loss=[0.1]"),
    ],
)
def test_another_name_or_a_thing_that_is_no_number_is_not_a_value(line):
    assert read_text(line.encode(), ["loss"]) == {}


def test_a_name_is_text_and_not_a_pattern():
    found = read_text(
        "val/loss=1 acc@5=2 f1(macro)=3 a.c=4 abc=5 精度=6".encode(), ["val/loss", "acc@5", "f1(macro)", "a.c", "精度"]
    )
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
    found = read_json("\n".join(lines).encode(), ["loss", "val/loss", "val.loss"])
    assert found == {"loss": [1, 0.5, math.inf], "val/loss": [2, -math.inf], "val.loss": [2]}


@seeded
@given(st.floats(allow_nan=False), st.sampled_from(["loss={!r}", "loss: {:.17e} -", "{{'loss': {!r}}}"]))
def test_any_number_that_python_prints_is_read_back(value, form):
    assert read_text(form.format(value).encode(), ["loss"]) == {"loss": [value]}


pieces = st.sampled_from([b"loss", b"=", b":", b'"', b"{", b"}", b"1", b".", b"e", b"inf", b"t(", b"\x1b[", b"m", b" "])
any_line = st.lists(pieces | st.binary(max_size=2), max_size=12).map(lambda parts: b"".join(parts) + b"\n")


@seeded
@given(any_line, any_line)
def test_any_bytes_read_the_same_together_as_line_by_line(first, second):
    for read in (read_text, read_json):
        apart = [value for line in (first, second) for value in read(line, ["loss"]).get("loss", [])]
        assert repr(read(first + second, ["loss"]).get("loss", [])) == repr(apart)
    assert names_in(first + second) == names_in(first) + names_in(second)
