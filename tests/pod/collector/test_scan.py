import pytest
import yaml

from tests.pod.collector.reading import CAPTURED, SAMPLES
from tests.support.cli import trialhook
from tests.support.objects import job
from tests.support.previewing import preview


def annotations_in(output):
    return yaml.safe_load(output.partition("\n\n")[2])["metadata"]["annotations"]


def test_every_series_of_a_log_is_shown_by_a_name_that_finds_it_alone():
    shown = trialhook("scan", "-", stdin=(SAMPLES / "nanogpt.log").read_text())
    assert (shown.returncode, shown.stderr) == (0, "")
    assert shown.stdout.splitlines()[:5] == [
        "NAME         COUNT   LAST      CURVE",
        "step         2       200       ▁█",
        "train loss   2       2.184     █▁",
        "val loss     2       2.2613    █▁",
        "plain loss   3       2.2009    █▂▁",
    ]
    assert annotations_in(shown.stdout) == {"trialhook.dev/metrics": "val loss,plain loss,train loss,time,mfu"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([CAPTURED / "keras-3.16-events"], "--format=tensorboard"),
        ([CAPTURED / "lightning-2.6.csv"], "--metrics=val_acc,val_loss,train_loss,test_acc,test_loss"),
        ([CAPTURED / "lightgbm-4.7.txt", r"--pattern=valid_1's (\w+): (\S+)"], r"--pattern=valid_1's (\w+): (\S+)"),
    ],
)
def test_the_annotations_can_be_pasted(words, expected):
    admitted = preview(job(annotations=annotations_in(trialhook("scan", *words).stdout)))
    assert expected in admitted.spec["initContainers"][-1]["args"]


def test_a_choice_of_names_is_tried_as_a_trial_would():
    shown = trialhook("scan", "-", "--metrics=Acc,loss,Val Acc", stdin="Train Acc: 1 Val Acc: 2 Loss: 3\x1b]0;x\n")
    assert (shown.returncode, shown.stdout.splitlines()[1].split()) == (1, ["Val", "Acc", "1", "2", "▁"])
    assert shown.stderr.splitlines() == [
        'loss: never reported; did you mean Loss? It is in "Train Acc: 1 Val Acc: 2 Loss: 3"',
        "Acc is ambiguous, so no rule acts on it; name one of: Train Acc, Val Acc",
    ]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["-"], 1, "no metric can be read"),
        (["no-such.log"], 2, "does not exist"),
        (["-", "--pattern=(one)"], 2, "--pattern: it needs two groups"),
        ([CAPTURED, "--format=json"], 2, "is a directory"),
    ],
)
def test_a_failure_is_explained(words, code, message):
    shown = trialhook("scan", *words, stdin="nothing here\n")
    assert (shown.returncode, message in shown.stderr) == (code, True), shown.stderr


def test_the_first_suggestion_is_a_measure_of_quality():
    log = "".join(f"epoch {n} lr=0.{n} time=3.{n} runtime=1.{n} loss=0.{9 - n} val_f1=0.{n}\n" for n in range(1, 4))
    shown = trialhook("scan", "-", stdin=log)
    assert annotations_in(shown.stdout)["trialhook.dev/metrics"].startswith("val_f1,loss,")


@pytest.mark.parametrize("log", ["loss=1\nloss=1.2k\n", "step 1 loss=1\nstep 1 loss=2\n"])
def test_any_doubt_fails_the_scan(log):
    assert trialhook("scan", "-", "--metrics=loss", stdin=log).returncode == 1


def test_each_rank_is_listed_by_a_name_that_can_be_pasted():
    shown = trialhook("scan", CAPTURED / "torch-2.13-two-ranks.txt")
    admitted = preview(job(annotations=annotations_in(shown.stdout)))
    assert "--metrics=loss ~rank0,loss ~rank1" in admitted.spec["initContainers"][-1]["args"]


def test_a_whole_number_is_listed_unless_it_may_be_prose():
    shown = trialhook("scan", "-", stdin="using seed 7\n| value_loss | 110 |\n")
    assert annotations_in(shown.stdout) == {"trialhook.dev/metrics": "value_loss"}
