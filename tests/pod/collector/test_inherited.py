"""What another run left at metrics.path does not count, however late the collector's Python starts."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.pod.collector.event_files import event, record, scalar
from tests.pod.collector.reading import Run
from webhook.contract import wrapper
from webhook.contract.collector import StopRule

HIGH = (StopRule("loss", "greater", 10),)


def start_container(folder, path):
    script = Path(wrapper.__file__).with_name("inherited.sh")
    subprocess.run(["sh", script, "--metrics=loss", f"--path={path}"], cwd=folder)


def inherit(folder, text):
    (path := folder / "metrics").write_text(text)
    os.utime(path, (1000, 1000))
    start_container(folder, path)
    return path


@pytest.mark.parametrize("is_late", [True, False])
@pytest.mark.parametrize(
    ("format_", "old", "mode", "new"),
    [
        ("text", "loss=50\n", "a", "loss=2\nloss=1\n"),
        ("text", "loss=50", "a", "loss=2\nloss=1\n"),
        ("text", "loss=50\n", "w", "loss=2\nloss=1\n"),
        ("text", "loss=2\nloss=1\n", "w", "loss=2\nloss=1\n"),
        ("text", "epoch,loss\n" + "7,50\n" * 40_000, "a", "0,2\n1,1\n"),
        ("json", '{"loss": 50}\n', "a", '{"loss": 2}\n{"loss": 1}\n'),
    ],
    ids=["appended", "after half a line", "replaced", "replaced by the same", "under the old header", "json"],
)
def test_only_what_this_trial_wrote_counts(tmp_path, format_, old, mode, new, is_late):
    path = inherit(tmp_path, old)
    if not is_late:
        run = Run(tmp_path, file="metrics", format=format_, rules=HIGH)
        assert "only what was there before" in run.read().missing["loss"]
    with path.open(mode) as file:
        file.write(new)
    if is_late:
        run = Run(tmp_path, file="metrics", format=format_, rules=HIGH)
    start_container(tmp_path, path)
    run.restart_collector()
    assert run.fires_on("") is None
    assert run.exit("0 finished").metrics["loss"].curve == [2, 1]


def test_a_trial_that_writes_nothing_has_no_value(tmp_path):
    inherit(tmp_path, "loss=50\n")
    assert Run(tmp_path, file="metrics").exit("0 finished").metrics == {}


def test_another_runs_event_files_do_not_count(tmp_path):
    for version, value in enumerate((50, 1)):
        (folder := tmp_path / f"events/version_{version}").mkdir(parents=True)
        (folder / "events.out.tfevents.1").write_bytes(record(event(1, scalar("loss", value))))
        start_container(tmp_path, tmp_path / "events")
    result = Run(tmp_path, file="events", format="tensorboard").read()
    assert (result.metrics["loss"].curve, result.problems) == ([1], [])
