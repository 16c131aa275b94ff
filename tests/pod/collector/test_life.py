"""The collector among signals, restarts and a full volume, and as it stops a trainer."""

import subprocess
import sys

import pytest

from tests.pod.collector.pod import rule
from tests.support.waiting import until
from webhook.contract.collector import Arguments
from webhook.pod.collector.collect import Collector


def test_a_collector_killed_again_and_again_counts_every_value_once(pod):
    for start in range(0, 100_000, 20_000):
        pod.start()
        pod.print("".join(f"loss={step}\n" for step in range(start, start + 20_000)))
        pod.counted(start + 1)
        pod.kill()
    pod.start()
    loss = pod.finish()["metrics"]["loss"]
    assert (loss["count"], loss["min"], loss["max"], loss["last"]) == (100_000, 0, 99_999, 99_999)
    assert loss["curve"] == sorted({*range(0, 100_000, 4096), *range(4095, 100_000, 4096), 99_999})


def test_a_half_written_line_is_not_counted_twice_across_a_polite_restart(pod):
    pod.start()
    pod.print("loss=0.1")
    assert pod.finish(None)["metrics"]["loss"]["curve"] == [0.1]
    pod.start()
    pod.print("25\n")
    assert pod.finish()["metrics"]["loss"]["curve"] == [0.125]


def test_a_trainers_attempts_within_one_pod_make_one_series(pod):
    pod.start()
    pod.print("loss=1")
    pod.exit(3)
    pod.counted(1)
    pod.exit("running")
    pod.print("\nloss=2")
    result = pod.finish(0)
    assert (result["exitCode"], result["metrics"]["loss"]["curve"]) == (0, [1, 2])


def test_a_trainer_that_ended_before_the_collector_listened_neither_loses_its_metrics_nor_holds_the_pod(pod):
    pod.print("loss=0.5")
    pod.exit(0)
    pod.start()
    assert pod.process.wait(60) == 0  # with no SIGTERM, which PID 1 would have lost
    assert pod.result()["metrics"]["loss"]["last"] == 0.5


def test_the_volume_gets_back_the_room_of_what_was_read(pod):
    pod.start()
    pod.print(("chatter " * 500 + "\nloss=1\n") * 2000)
    pod.counted(2000)
    pod.kill()
    pod.start()
    pod.print("loss=2\n")
    assert pod.finish()["metrics"]["loss"]["count"] == 2001
    held = (pod.volume / "output.log").stat()
    assert held.st_size > 8_000_000
    assert held.st_blocks * 512 < 2_000_000 or sys.platform != "linux"


def test_a_volume_with_no_room_for_the_checkpoint_costs_no_result(pod):
    pod.start()
    pod.print("loss=1\n")
    pod.counted(1)
    (pod.volume / "checkpoint.new").mkdir()  # fails every write, as a full volume does, and needs no root
    pod.print("loss=2\n")
    assert "a restart may lose values" in pod.wait(lambda result: "problems" in result)["problems"][0]
    pod.kill()
    pod.start()
    assert pod.finish()["metrics"]["loss"]["curve"] == [1, 2]


def test_a_collector_that_runs_out_of_time_still_has_the_last_value(pod):
    pod.print(("loss=1\n" + "-" * 4000 + "\n") * 1000 + "loss=0.5\n")
    collector = Collector(Arguments(("loss",)), pod.volume)
    collector.read_to_the_end(seconds=0)
    result = collector.result()
    assert result.metrics["loss"].last == 0.5
    assert result.metrics["loss"].count < 1000
    assert result.incomplete
    assert "faster than could be read" in result.problems[0]


def test_the_end_is_reported_only_once_all_before_it_has_been_read(pod):
    pod.print("loss=1\n" * 40_000)
    pod.exit("0 finished")
    collector = Collector(Arguments(("loss",)), pod.volume)
    collector.read(seconds=0)
    assert (collector.result().exit_code, collector.result().ending) == (None, None)
    collector.read_to_the_end(seconds=60)
    assert (collector.result().exit_code, collector.result().ending) == (0, "finished")


def test_output_that_the_volume_could_not_take_makes_the_result_incomplete(pod):
    pod.start()
    result = pod.finish("0 finished lost-output")
    assert (result["ending"], result["incomplete"]) == ("finished", True)


def test_a_collector_that_finds_its_next_lines_freed_says_that_it_is_incomplete(pod):
    pod.print(bytes(4096) + b"\nloss=1\n")
    assert Collector(Arguments(("loss",)), pod.volume).result().incomplete


def test_a_damaged_checkpoint_is_reported_and_the_log_read_again(pod):
    (pod.volume / "checkpoint").write_text('{"cursor": 7}')
    pod.print("loss=1\n")
    pod.start()
    result = pod.finish()
    assert result["metrics"]["loss"]["count"] == 1
    assert result["incomplete"]
    assert "was damaged" in result["problems"][0]


@pytest.mark.parametrize(
    ("rules", "output", "expected"),
    [
        ([rule("loss", "greater", 10, startStep=3)], "loss=99\nloss=nan\nloss=10\nloss=11\nloss=12\n", ("loss", 4, 11)),
        ([rule("loss", "greater", 10), rule("lr", "less", 0.1)], "loss=1 lr=0.1\nloss=1 lr=0.05\n", ("lr", 2, 0.05)),
        ([rule("loss", "equal", 0)], "loss=1\nloss=0.0\n", ("loss", 2, 0)),
        ([rule("loss", "less", 0)], "loss=1\rloss=nan\r", ("loss", 2, "NaN")),
    ],
)
def test_any_one_rule_stops_the_trainer_and_shows_in_the_result(pod, rules, output, expected):
    pod.start(*rules)
    pod.print(output)
    until((pod.volume / "stop").exists)
    pod.kill()
    pod.start(*rules)
    pod.print("loss=0.5\n")  # printed while saving
    result = pod.finish(143)
    assert tuple(result["stoppedBy"][key] for key in ("name", "step", "observed")) == expected
    assert result["metrics"]["loss"]["last"] == 0.5


def test_a_trainer_that_has_already_ended_is_not_said_to_be_stopped(pod):
    pod.print("loss=99\n")
    pod.exit(1)
    pod.start(rule("loss", "greater", 10))
    assert "stoppedBy" not in pod.finish(1)
    assert not (pod.volume / "stop").exists()


def test_the_sidecar_loads_no_library_that_it_does_not_need():
    script = "import sys, webhook.cli.collect; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "webhook.pod.collector.sidecar" in loaded.split()
    assert not {"ssl", "asyncio", "aiohttp", "pydantic", "yaml", "rich"} & set(loaded.split())
