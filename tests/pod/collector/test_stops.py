"""Rules, restarts, rewritten files and the controller's orders: no false stop, and no hidden crash."""

import pytest

from tests.pod.collector.reading import Run, result_of
from webhook.contract.collector import Median, Objective, StopRule
from webhook.contract.result import Breach, Ending, encode_breach

HIGH = (StopRule("loss", "greater", 10, start_step=3),)
ORDER = Breach("loss", "median", 0.5, 3, 0.9)


def lines(*values, name="loss"):
    return "".join(f"{name}={value}\n" for value in values)


@pytest.mark.parametrize(
    ("name", "options", "values", "expected"),
    [
        ("loss", {}, (3, 4, 2, 2, 5, 1), (5, 2)),
        ("acc", {}, (3, 4, 2, 2, 5, 1), (4, 4)),
        ("acc", {"objective": Objective("acc", "minimize")}, (3, 4, 2, 2, 5, 1), (5, 2)),
        ("loss", {}, (3, 4, 2, 3, 1, 2), None),
    ],
)
def test_patience_fires_after_so_many_reports_with_no_new_best(name, options, values, expected):
    breach = result_of(lines(*values, name=name), names=name, rules=(StopRule(name, patience=2),), **options).stopped_by
    assert breach == (expected and Breach(name, "patience", 2, *expected))


@pytest.mark.parametrize("position", ["epoch", "step"])
def test_patience_counts_a_line_once_although_every_process_prints_it(tmp_path, position):
    run = Run(tmp_path, rules=(StopRule("loss", patience=2),))
    assert run.fires_on(f"{position} 1 loss=3\n" * 8 + f"{position} 2 loss=3\n" * 4) is None
    run.restart_collector()
    assert run.fires_on(f"{position} 2 loss=3\n" * 4) is None
    assert run.fires_on(f"{position} 3 loss=3\n") == Breach("loss", "patience", 2, 3, 3)


def test_patience_counts_a_value_that_each_step_carries_along_once_in_an_epoch(tmp_path):
    run = Run(tmp_path, rules=(StopRule("loss", patience=2),))
    for epoch, expected in ((1, None), (2, None), (3, Breach("loss", "patience", 2, 11, 0.5))):
        carried = "".join(f"epoch {epoch}, step {epoch * 5 + n} | loss: 0.5\n" for n in range(5))
        assert run.fires_on(carried) == expected


def test_start_epoch_waits_for_the_epoch_however_many_reports_come_before(tmp_path):
    run = Run(tmp_path, rules=(StopRule("loss", "greater", 10, start_epoch=2),))
    assert "startEpoch is not reached" in run.print("epoch: 50\nlr=1 loss=99\n").problems[0]
    assert run.fires_on("Epoch 1/9\n" + "lr=1 loss=99\n" * 40 + "decay at epoch 5\nlr=1 loss=99\n") is None
    result = run.print("Epoch 2/9\nlr=1 loss=98\n")
    assert (run.fired.observed, result.problems) == (98, [])


def test_the_median_rule_is_left_to_the_controller_which_learns_of_a_doubt(tmp_path):
    run = Run(tmp_path, rules=(StopRule("loss", median=Median(3)),))
    assert not run.print(lines(3, 4, "nan")).metrics["loss"].unsure
    assert run.print("val loss=1\nval loss=2\n").metrics["loss"].unsure
    assert not run.is_told_to_stop


@pytest.mark.parametrize(("goal", "step"), [(None, None), ("minimize", 2), ("maximize", 4)])
def test_patience_acts_only_in_a_direction_that_is_certain(goal, step):
    rules = (StopRule("score", patience=1, goal=goal),)
    result = result_of(lines(1, 2, 3, 2, name="score"), names="score", rules=rules)
    assert (result.stopped_by and result.stopped_by.step) == step
    assert ["give the rule a goal" in each for each in result.problems] == [True] * (not goal)


@pytest.mark.parametrize("ending", list(Ending))
def test_a_rule_is_named_only_if_it_is_what_ended_the_attempt(tmp_path, ending):
    run = Run(tmp_path, rules=HIGH)
    assert run.print(lines(1, 2, 30)).stopped_by is None
    result = run.exit(f"0 {ending}")
    assert (result.ending, bool(result.stopped_by), result.incomplete) == (ending, ending == "stopped", False)


@pytest.mark.parametrize("checkpoint", range(6))
def test_a_resumed_trainer_has_the_curve_of_an_undisturbed_one_and_is_not_stopped_either(tmp_path, checkpoint):
    values = [50, 20, 5, 6, 4, 5, 3, 4]
    log = [f"epoch {epoch} loss={value}\n" for epoch, value in enumerate(values)]
    run = Run(tmp_path, rules=(*HIGH, StopRule("loss", patience=2)))
    run.print("".join(log[:5]) + "epoch 5 loss=0.1\n")
    run.exit("0 interrupted")
    run.start_attempt()
    run.restart_collector()
    loss = run.print("".join(log[checkpoint:])).metrics["loss"]
    assert (loss.curve, loss.min, loss.count, run.fired) == (values, 3, 8, None)


@pytest.mark.parametrize("file", [None, "metrics.log"])
@pytest.mark.parametrize("sees_the_crash", [True, False])
def test_a_restart_starts_the_rules_steps_afresh(tmp_path, file, sees_the_crash):
    run = Run(tmp_path, file=file, rules=HIGH)
    for _ in range(3):
        run.write(lines(99, 50))
        if sees_the_crash:
            run.exit("1 crashed")
        run.start_attempt()
        run.read()
    assert not run.is_told_to_stop
    result = run.print(lines(99, 50, 20))
    assert (run.fired.step, result.metrics["loss"].count, run.is_told_to_stop) == (3, 9, True)


@pytest.mark.parametrize("file", [None, "metrics.log"])
@pytest.mark.parametrize("is_read_in_time", [True, False])
def test_a_breach_that_ended_in_a_crash_does_not_stop_the_next_attempt(tmp_path, file, is_read_in_time):
    run = Run(tmp_path, file=file, rules=HIGH)
    run.write(lines(1, 2, "nan"))
    if is_read_in_time:
        assert run.fires_on("")
        result = run.exit("1 crashed")
        assert (result.exit_code, result.stopped_by) == (1, None)
    run.start_attempt()
    assert run.fires_on(lines(1)) is None
    assert not run.is_told_to_stop


def test_a_rule_in_a_whole_run_is_reported_and_only_the_controller_stops_the_pod(tmp_path):
    run = Run(tmp_path, rules=HIGH, whole_run=True, control=str(tmp_path / "control"))
    (tmp_path / "control").touch()
    result = run.print(lines(1, 2, 30))
    assert (result.rule_fired.observed, result.stopped_by, run.is_told_to_stop) == (30, None, False)
    (tmp_path / "control").write_text(encode_breach(result.rule_fired, "2031-01-05T09:12:01Z"))
    assert run.exit(143).stopped_by == result.rule_fired


@pytest.mark.parametrize(("end", "expected"), [(None, ORDER), ("0 finished", None), ("1 crashed", None)])
def test_the_controllers_order_counts_only_if_the_trainer_still_ran(tmp_path, end, expected):
    run = Run(tmp_path, control=str(tmp_path / "control"))
    if end is not None:
        run.exit(end)
    (tmp_path / "control").write_text(encode_breach(ORDER, "2031-01-05T09:12:01Z"))
    assert run.read().stopped_by is None
    assert (run.read() if end else run.exit("143 stopped")).stopped_by == expected


def test_a_history_that_is_rewritten_and_read_half_written_counts_each_value_once(tmp_path):
    run = Run(tmp_path, file="history.csv", rules=(StopRule("loss", "greater", 3990, start_step=20),))
    for epochs in range(400, 4001, 400):
        text = "epoch,loss\n" + "".join(f"{epoch},{4000 - epoch}\n" for epoch in range(epochs))
        for size in (len(text) // 2, 3, len(text) // 3):
            run.rewrite(text[:size])
        run.restart_collector()
        run.rewrite(text)
    result = run.exit()
    loss = result.metrics["loss"]
    assert (loss.count, loss.min, loss.max, loss.last, result.stopped_by) == (4000, 1, 4000, 1, None)


def test_a_table_that_is_rewritten_with_a_new_column_counts_each_value_once(tmp_path):
    run = Run(tmp_path, "loss,acc", file="metrics.csv")
    run.rewrite("loss,step\n3,1\n2,2\n")
    result = run.rewrite("acc,loss,step\n,3,1\n,2,2\n9,,2\n,1,3\n")
    assert (result.metrics["loss"].curve, result.metrics["acc"].curve) == ([3, 2, 1], [9])


def test_a_file_that_begins_alike_and_then_differs_is_read_from_where_it_does(tmp_path):
    run = Run(tmp_path, file="metrics.log")
    run.rewrite(lines(5, 4, 3, 2))
    assert run.rewrite(lines(5, 1)).metrics["loss"].curve == [5, 4, 3, 2, 1]
