"""What frameworks write: real runs, samples in their shapes, and all of these cut anywhere."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pod.collector.reading import CAPTURED, SAMPLES, curves_of, result_of
from webhook.contract.collector import StopRule

EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
REAL = {
    "keras-3.16.txt": {
        "loss": [0.8763, 0.9419, 1.0615, 0.9335],
        "val_loss": [1.0240, 1.0109],
        "val_accuracy": [0.4688, 0.4688],
    },
    "keras-3.16.csv": {"val_loss": [1.1553, 1.1363, 1.1176], "val_accuracy": [0.5625] * 3},
    "transformers-4.57.txt": {"loss": [0.6934, 0.6931], "eval_loss": [0.69306], "learning_rate": [1.5e-05, 5e-06]},
    "transformers-5.27.txt": {"loss": [0.6934, 0.6931], "eval_loss": [0.6931], "learning_rate": [1.5e-05, 5e-06]},
    "lightning-2.6.txt": {"val_loss": [0.424, 0.319, 0.266, 0.232], "test_acc": [0.9375]},
    "lightning-2.6.csv": {"val_loss": [0.42355, 0.31936, 0.26552, 0.23239], "test_acc": [0.9375]},
    "lightgbm-4.7.txt": {"valid_1's auc": [0.83434, 0.82465, 0.83677, 0.84808]},
    "xgboost-3.2.txt": {"validation_1-logloss": [0.58977, 0.52830, 0.48301, 0.47657]},
    "catboost-1.2.txt": {"test": [0.58923, 0.54913, 0.53404, 0.52218], "best": [0.58923, 0.54913, 0.53404, 0.52218]},
    "torch-2.13-two-ranks.txt": {
        "loss ~rank0": [7.7483, 4.4336, 2.5562, 1.4871, 0.8748],
        "loss ~rank1": [7.4519, 4.8732, 3.4304, 2.6185, 2.1586],
    },
    "scikit-learn-1.9-three-folds.txt": {
        "loss ~run1": [12.083, 6.3974, 3.9121, 2.7176],
        "loss ~run3": [12.610, 6.5510, 4.0397, 2.8542],
    },
    "scikit-learn-1.9.txt": {
        "loss": [0.72842, 0.70928, 0.69339],
        "Validation score": [0.5, 0.475, 0.475],
        "Train Loss": [1.2952, 1.2204, 1.1562],
        "macro avg recall": [0.53],
        "accuracy": [0.53],
    },
}
LOGS = [(CAPTURED / file, REAL[file]) for file in REAL] + [(SAMPLES / file, EXPECTED[file]) for file in EXPECTED]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


@pytest.mark.parametrize("file", REAL)
def test_a_real_run_is_read(file):
    assert curves_of((CAPTURED / file).read_bytes(), ",".join(REAL[file])) == REAL[file]


@pytest.mark.parametrize("file", EXPECTED)
def test_a_sample_is_read_or_called_ambiguous(file):
    for name, expected in EXPECTED[file].items():
        result = result_of((SAMPLES / file).read_bytes(), names=name)
        if expected == "ambiguous":
            assert result.problems[0].startswith(f"{name} is ambiguous")
        else:
            assert ([result.metrics[name].last, result.metrics[name].count], result.problems) == (expected, [])


def cut(data, places):
    ends = sorted({int(place * len(data)) for place in places} | {len(data)})
    return [data[start:end] for start, end in zip([0, *ends], ends, strict=False)]


@seeded
@given(st.sampled_from(LOGS), st.lists(st.floats(0, 1), max_size=12), st.booleans(), st.booleans())
def test_the_result_does_not_depend_on_where_writes_are_cut_or_the_collector_restarts(log, places, restarts, crlf):
    data = log[0].read_bytes().replace(b"\n", b"\r\n" if crlf else b"\n")
    names = ",".join([*log[1], "Val_Loss"])
    pieces = [part for piece in cut(data, places) for part in piece.partition(b"\r")]
    assert repr(result_of(*pieces, names=names, restarts=restarts)) == repr(result_of(data, names=names))


@settings(seeded, max_examples=25)
@given(st.integers(0, 999), st.sampled_from([None, "metrics.log"]))
def test_a_long_log_reads_the_same_in_large_pieces_as_line_by_line(seed, file):
    draw = random.Random(seed)
    forms = ["step {0} loss={1}", "step {0} loss={1} acc={1}", "epoch {2} step {0} acc={1}", "chatter {0}", "Epoch {2}"]
    forms = draw.sample(
        [*forms, "loss={1}", "step {0} loss={1} loss=1", "step {0} val loss={1}", "Test:"], draw.randint(1, 3)
    )
    lines = [draw.choice(forms).format(step, round(draw.random() * 11, 1), step // 50) + "\n" for step in range(240)]
    options = {"names": "loss,acc", "file": file, "rules": (StopRule("acc", "greater", 10.95, start_step=60),)}
    pieces = ["".join(lines[start : start + 60]) for start in range(0, 240, 60)]
    small = ["".join(lines[start : start + 10]) for start in range(0, 240, 10)]
    assert result_of(*pieces, **options) == result_of(*small, **options)
