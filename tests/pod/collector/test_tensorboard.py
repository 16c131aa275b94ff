import shutil
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pod.collector.event_files import event, field, record, scalar
from tests.pod.collector.reading import CAPTURED, Run, rounded
from webhook.contract.collector import StopRule


def run_on(folder, names="loss", captured=None, **options):
    if captured:
        shutil.copytree(CAPTURED / captured, folder / "events")
    else:
        (folder / "events").mkdir()
    return Run(folder, names, "events", format="tensorboard", **options)


def append(run, data, name="events.out.tfevents.1"):
    (run.file / name).parent.mkdir(exist_ok=True)
    with (run.file / name).open("ab") as file:
        file.write(data)
    return run.read()


@pytest.mark.parametrize(
    ("captured", "name", "curve", "steps"),
    [
        ("torch-2.13-events", "Loss/train", [1, 0.5, 0.33333, 0.25, 0.2], [0, 100, 200, 300, 400]),
        ("torch-2.13-events", "lr", [1, 0.5, 0.25, 0.125, 0.0625], [0, 100, 200, 300, 400]),
        ("torch-2.13-events", "exact", [0.1, 1.1, 2.1, 3.1, 4.1], [0, 100, 200, 300, 400]),
        ("torch-2.13-events", "acc_val/acc", [0.25, 0.375, 0.5, 0.625, 0.75], [0, 100, 200, 300, 400]),
        ("torch-2.13-events", "hparam/accuracy", [0.75], [0]),
        ("keras-3.16-events", "validation/epoch_loss", [1.3425, 1.3181, 1.2941], [0, 1, 2]),
        ("tensorboardx-2.6-events", "train/epoch_loss", [2, 1.5, 1], [0, 1, 2]),
        ("lightning-2.6-events", "val_acc", [0.8125, 0.90625, 0.9375, 0.9375], [3, 7, 11, 15]),
        ("lightning-2.6-events", "test_acc", [0.9375], [16]),
    ],
)
def test_the_scalars_of_real_writers_are_read(tmp_path, captured, name, curve, steps):
    result = run_on(tmp_path, name, captured).read()
    assert (rounded(result.metrics[name].curve), result.metrics[name].steps, result.problems) == (curve, steps, [])


def test_a_tag_in_two_folders_is_ambiguous_and_what_is_no_scalar_is_missing(tmp_path):
    result = run_on(tmp_path, "acc,weights,loss/train", "torch-2.13-events").read()
    assert result.problems == ["acc is ambiguous, so no rule acts on it; name one of: acc_train/acc, acc_val/acc"]
    assert result.metrics == {}
    assert "no scalar has this tag" in result.missing["weights"]
    assert result.missing["loss/train"] == "never reported; did you mean Loss/train?"


def test_start_epoch_follows_kerass_epochs(tmp_path):
    rule = StopRule("validation/epoch_loss", "greater", 1, start_epoch=2)
    run = run_on(tmp_path, rule.name, "keras-3.16-events", rules=(rule,))
    run.read()
    assert run.fired.step == 3


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.sets(st.integers(0, 1300), max_size=8))
def test_a_record_that_is_half_written_is_read_once_it_is_whole(tmp_path_factory, cuts):
    data = min((CAPTURED / "lightning-2.6-events").glob("*/events*")).read_bytes()
    run = run_on(tmp_path_factory.mktemp("run"), "val_acc")
    ends = [*sorted(cuts), len(data)]
    for start, end in zip([0, *ends], ends, strict=False):
        result = append(run, data[start:end])
        run.restart_collector()
    assert (result.metrics["val_acc"].curve, result.problems) == ([0.8125, 0.90625, 0.9375, 0.9375], [])


@pytest.mark.parametrize(
    ("tensor", "values"),
    [
        (b"\x08\x09" + field(10, b"\xfe" + b"\xff" * 8 + b"\x01"), [-2]),
        (b"\x08\x03" + field(4, struct.pack("<i", 7)), [7]),
        (b"\x08\x13" + field(13, b"\x80\x70"), [0.5]),
        (b"\x08\x0e" + field(4, b"\x00\x3f"), [0.5]),
        (b"\x08\x01" + field(4, struct.pack("<2f", 1, 2)), None),
        (b"\x08\x07" + field(8, b"text"), None),
    ],
    ids=["int64", "int32", "half", "bfloat16", "two floats", "text"],
)
def test_a_tensor_of_one_number_is_a_scalar(tmp_path, tensor, values):
    metric = append(run_on(tmp_path), record(event(1, field(1, b"loss") + field(8, tensor)))).metrics.get("loss")
    assert (metric and metric.curve) == values


def test_a_scalar_beside_a_large_picture_is_read(tmp_path):
    picture = field(1, b"picture") + field(4, bytes(200_000))
    data = record(event(1, picture, scalar("loss", 2))) + record(event(2, scalar("loss", 1)))
    assert append(run_on(tmp_path), data).metrics["loss"].curve == [2, 1]


@pytest.mark.parametrize("damaged", [0, -6], ids=["its length", "its value"])
def test_a_damaged_record_is_reported_and_the_rest_still_read(tmp_path, damaged):
    records = [bytearray(record(event(step, scalar("loss", step)))) for step in (1, 2, 3)]
    records[1][damaged] ^= 0x10
    result = append(run_on(tmp_path), b"".join(records))
    assert result.metrics["loss"].curve == [1, 3]
    assert "events.out.tfevents.1 is damaged" in result.problems[0]


def test_a_restarted_trainers_new_folder_takes_the_place_of_the_old(tmp_path):
    run = run_on(tmp_path)
    append(run, record(event(1, scalar("loss", 9))), "version_0/events.out.tfevents.1")
    run.exit("1 crashed")
    run.start_attempt()
    result = append(run, record(event(1, scalar("loss", 2))), "version_1/events.out.tfevents.2")
    assert (result.metrics["loss"].curve, result.problems) == ([2], [])


def test_a_collector_that_runs_out_of_time_still_has_the_last_scalar(tmp_path):
    run = run_on(tmp_path)
    other = record(event(1, scalar("other", 1)))
    (run.file / "tfevents").write_bytes(other * 60_000 + record(event(2, scalar("loss", 0.5))))
    run.collector.read_to_the_end(seconds=0)
    result = run.collector.result()
    assert (result.metrics["loss"].last, len(result.problems)) == (0.5, 1)


def test_a_purge_withdraws_what_was_written_from_its_step_on(tmp_path):
    run = run_on(tmp_path)
    append(run, b"".join(record(event(step, scalar("loss", value))) for step, value in enumerate((5, 4, 0, 0), 1)))
    purge = record(b"\x10\x03" + field(7, b"\x08\x01"))
    assert append(run, purge, "events.out.tfevents.2").metrics["loss"].curve == [5, 4]
    result = append(run, record(event(3, scalar("loss", 3))), "events.out.tfevents.2")
    assert (result.metrics["loss"].curve, result.metrics["loss"].min, result.problems) == ([5, 4, 3], 3, [])
