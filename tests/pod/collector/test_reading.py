import os

import pytest

from tests.pod.collector.pod import strict_json
from tests.support.cli import trialhook
from tests.support.waiting import until


def test_the_result_goes_to_the_termination_message_and_the_log(pod):
    pod.start(metrics="loss,accuracy")
    pod.print("loss=2 accuracy=0.5\nloss=nan\nloss=0.25\nloss=inf\nloss=1")
    assert pod.finish(3) == {
        "version": 1,
        "exitCode": 3,
        "metrics": {
            "loss": {
                "last": 1,
                "min": 0.25,
                "max": "Infinity",
                "count": 5,
                "curve": [2, "NaN", 0.25, "Infinity", 1],
                "steps": [1, 2, 3, 4, 5],
                "unit": "report",
            },
            "accuracy": {
                "last": 0.5,
                "min": 0.5,
                "max": 0.5,
                "count": 1,
                "curve": [0.5],
                "steps": [1],
                "unit": "report",
            },
        },
    }
    assert strict_json(pod.log().splitlines()[-1]) == pod.result()


def test_a_running_trainers_metrics_show_in_the_log(pod):
    pod.start()
    pod.print("loss=0.5\n")
    until(lambda: '"last":0.5' in pod.log())


def test_a_line_cut_between_two_writes_is_one_line(pod):
    pod.start()
    pod.print("loss=1\nloss=0.1")
    pod.counted(1)
    pod.print("25\nloss=2\nval_")
    pod.counted(3)
    pod.print("loss=9\n")
    assert pod.finish()["metrics"]["loss"]["curve"] == [1, 0.125, 2]


def test_a_line_over_64_kib_is_cut_and_a_number_across_the_cut_is_not_read(pod):
    pod.start()
    pod.print("loss=1 ".ljust(64 * 1024 - len("loss=12")) + "loss=123456" + " loss=9" * 30_000 + "\nloss=2\n")
    pod.print("loss=3".rjust(64 * 1024) + "\n")
    assert pod.finish()["metrics"]["loss"]["curve"] == [1, 2, 3]


def test_a_file_may_appear_late_be_truncated_and_be_replaced(pod):
    file = pod.folder / "later/metrics.log"
    pod.start(f"--path={file}")
    file.parent.mkdir()
    file.write_text("loss=1\nloss=2\n")
    pod.counted(2)
    file.write_text("loss=3\nsteady\n")  # of the same size
    pod.counted(3)
    file.write_text("loss=3.5\n")
    pod.counted(4)
    file.write_text("loss=4\nand now it is longer than ever\n")
    pod.counted(5)
    with file.open("a") as old:
        old.write("loss=5")
    file.rename(file.with_suffix(".1"))
    file.write_text("loss=6\n")
    assert pod.finish()["metrics"]["loss"]["curve"] == [1, 2, 3, 3.5, 4, 5, 6]


def test_a_file_written_again_with_its_whole_history_counts_each_line_once(pod):
    file, draft = pod.folder / "metrics.jsonl", pod.folder / "draft"
    pod.start(f"--path={file}", "--format=json")
    for count in (1, 2, 3):
        draft.write_text("".join(f'{{"loss": {step}}}\n' for step in range(count)))
        draft.replace(file)
        pod.counted(count)
    assert pod.finish()["metrics"]["loss"]["curve"] == [0, 1, 2]


def test_a_path_that_is_no_regular_file_is_reported(pod):
    os.mkfifo(pod.folder / "pipe")
    pod.start(f"--path={pod.folder / 'pipe'}")
    result = pod.finish()
    assert "must be a regular file" in result["problems"][0]
    assert "check metrics.path" in result["missing"]["loss"]


def test_patterns_take_the_place_of_the_usual_forms(pod):
    patterns = [r"^(\w+) is (\S+)$", r"(loss) is (\d+)", r"(?P<value>[\d.]+) \((?P<name>\w+)\)"]
    pod.start(env={"TRIALHOOK_PATTERN": "\n".join(patterns)})
    pod.print("loss=9\n\x1b[1mloss\x1b[0m is 1\r2.5 (loss), then loss is 3\nloss is high\nother is 9 loss\n")
    assert pod.finish()["metrics"]["loss"]["curve"] == [1, 2.5, 3]


def test_a_pattern_may_name_only_one_of_its_groups(pod):
    pod.start(r"--pattern=(?P<value>\d+) for (\w+)", r"--pattern=(\d+) in (?P<name>\w+)")
    pod.print("1 for loss\n2 in loss\n")
    assert pod.finish()["metrics"]["loss"]["curve"] == [1, 2]


def test_an_invalid_or_slow_pattern_is_reported_and_the_rest_still_read(pod):
    pod.start("--pattern=(", "--pattern=(one group)", "--pattern=(a+)+(b)", r"--pattern=(loss) (\d+)")
    pod.print("loss 1\n" + f"loss {'a' * 60}\n" * 20 + "loss 2\n")
    result = pod.finish()
    assert result["metrics"]["loss"]["curve"] == [1, 2]
    assert [problem.partition(";")[0] for problem in result["problems"]] == [
        "patterns[0] is ignored: missing ), unterminated subpattern at position 0",
        "patterns[1] is ignored: it needs two groups, the name and the value",
        "patterns[2] is too slow and skipped a line",
        "patterns[2] is too slow and is now ignored",
    ]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--metrics=,", "--metrics names no metric"),
        ("--dir=/no/such/folder", "--dir: /no/such/folder is no directory"),
        ('--stop-when={"name": "loss", "comparison": ">", "value": 1}', "the comparisons are greater, less, equal"),
        ('--stop-when={"name": "loss", "patience": 3, "comparison": "less", "value": 1}', "is not a rule"),
        ('--objective={"name": "loss", "goal": "least"}', "is not an objective"),
    ],
)
def test_a_bad_flag_is_explained(pod, flag, message):
    result = trialhook("collect", "--metrics=loss", f"--dir={pod.volume}", f"--result={pod.message}", flag)
    assert result.returncode == 2
    assert message in result.stderr
