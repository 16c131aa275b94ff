"""A result says why its trial failed, what it used, and where its checkpoint is."""

import csv
import io

import pytest

from tests.outcomes.controller.trials import losses
from tests.outcomes.leaderboard.namespace import message
from webhook.errors import Failure
from webhook.outcomes.controller.packing import trimmed
from webhook.outcomes.observer.recovery import may_quote_log

RUN_ID = {"name": "TRIAL_RUN_ID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}}
GIB = 2**30


def crashed(namespace, lines, **fields):
    result = losses(3, first_epoch=1, exitCode=1, ending="crashed", lastLines=lines, usage={"cpuSeconds": 2})
    pod = namespace.pod("fit", result, phase="Failed", **fields)
    pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] = 1
    return pod


def test_one_trial_is_shown_with_each_attempt_and_the_last_lines_of_the_one_that_crashed(namespace):
    fields = {"labels": namespace.job("fit", "Complete"), "env": [RUN_ID], "args": ["--out=/data/$(TRIAL_RUN_ID)"]}
    crashed(namespace, ["Traceback", "KeyError: \x1b'label'"], **fields)
    usage = {"peakMemoryBytes": GIB, "cpuSeconds": 10.5}
    result = losses(2, 1, first_epoch=2, exitCode=0, ending="finished", usage=usage)
    pod = namespace.pod("fit", result, resources={"limits": {"nvidia.com/gpu": 1}}, **fields)
    pod["metadata"] |= {"uid": "the-run", "annotations": {"trialhook.dev/user": "ci"}}
    assert namespace.results("--trial=fit").stdout.splitlines() == [
        "Trial       fit",
        "State       Succeeded",
        "Run id      the-run",
        "User        ci",
        "Started     2020-01-01T10:00:00Z",
        "Duration    1m30s",
        f"Image       {pod['spec']['containers'][0]['image']}",
        "Requests    nvidia.com/gpu=1",
        "Used        1,024 MiB of memory at its peak, 12.5 s of CPU",
        "Parameters  #1=python",
        "            #2=fit.py",
        "            --out=/data/the-run",
        "Metrics     loss: last 1, min 1, max 3, up to epoch 3",
        "Attempts    2020-01-01T10:00:00Z  pod-0  crashed (Error, exit code 1)",
        "            2020-01-01T10:01:00Z  pod-1  finished (exit code 0)",
        "Last lines  Traceback",
        "            KeyError: \\x1b'label'",
    ]
    [row] = csv.DictReader(io.StringIO(namespace.results("-o", "csv").stdout))
    wanted = (
        "user",
        "run id",
        "peak memory bytes",
        "cpu seconds",
        "requested nvidia.com/gpu",
        "best loss",
        "last position",
    )
    assert [row[title] for title in wanted] == ["ci", "the-run", str(GIB), "12.5", "1", "1.0", "3"]
    with pytest.raises(Failure, match=r"no trial fot \(did you mean fit"):
        namespace.results("--trial=fot")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("It is possible that dataloader's workers are out of shared memory.", "SharedMemoryFull"),
        ("RuntimeError: unable to write to file </torch_31_1_0>: No space left on device (28)", "SharedMemoryFull"),
        ("OSError: [Errno 28] No space left on device: '/data/model.pt'", "Error"),
    ],
)
def test_a_full_dev_shm_is_named(namespace, line, reason):
    crashed(namespace, [line, ""])
    trial = namespace.trials()["fit"]
    assert (trial["reason"], trial["lastLines"], trial["notes"][1]) == (
        reason,
        [line, ""],
        f"its last line was: {line}",
    )


@pytest.mark.parametrize(
    ("peak", "note"),
    [
        (GIB, ["it used less than half of the 8Gi of memory that it requested; 2Gi would do"]),
        (5 * GIB, []),
        (int(7.5 * GIB), ["it came close to its memory limit of 8Gi; 12Gi would be safer"]),
        (None, []),
    ],
)
def test_one_note_suggests_a_figure_for_memory(namespace, peak, note):
    namespace.pod("fit", losses(1, usage={"peakMemoryBytes": peak}), resources={"limits": {"memory": "8Gi"}})
    assert namespace.trials()["fit"]["notes"] == note


def test_a_limit_that_cached_files_have_filled_is_no_reason_for_more_memory(namespace):
    usage = {"peakMemoryBytes": 8 * GIB, "cachedBytes": 6 * GIB}
    namespace.pod("fit", losses(1, usage=usage), resources={"limits": {"memory": "8Gi"}})
    assert namespace.trials()["fit"]["notes"] == []


@pytest.mark.parametrize(
    ("trainer", "volume", "is_quoted"),
    [
        ({"envFrom": [{"configMapRef": {"name": "settings"}}]}, {"emptyDir": {}}, True),
        ({"envFrom": [{"secretRef": {"name": "keys"}}]}, {}, False),
        ({"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "a"}}}]}, {}, False),
        ({}, {"secret": {"secretName": "keys"}}, False),
        ({}, {"projected": {"sources": [{"secret": {"name": "keys"}}]}}, False),
    ],
)
def test_with_no_collector_the_log_is_quoted_unless_it_may_hold_a_secret(namespace, trainer, volume, is_quoted):
    pod = namespace.pod("fit", phase="Failed", **trainer)
    pod["spec"]["volumes"] = [{"name": "files", **volume}]
    pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] = 1
    namespace.outputs[pod["metadata"]["name"]] = "--password=hunter2\nKeyError: 'label'"
    assert namespace.trials()["fit"]["lastLines"] == ["--password=***", "KeyError: 'label'"] * is_quoted
    assert may_quote_log(trimmed(pod), None) == is_quoted  # as the controller sees it


def test_evictions_that_the_job_ignored_count_as_attempts_though_their_pods_are_gone(namespace):
    counts = {f"batch.kubernetes.io/job-index-{kind}-count": "2" for kind in ("failure", "ignored-failure")}
    namespace.pod("fit", losses(1))["metadata"]["annotations"] = counts
    assert namespace.trials()["fit"]["attempts"] == 5


def test_a_parameter_has_one_column_and_a_trials_own_folder_none(namespace):
    for seed in "12":
        args = ["seed=$(SEED)", "--out=/data/$(TRIAL_NAME)"]
        namespace.pod(f"fit-{seed}", message(loss=int(seed)), env=[{"name": "SEED", "value": seed}], args=args)
    header = namespace.results("-o", "csv").stdout.splitlines()[0].split(",")
    assert [title for title in header if title.startswith("argument")] == ["argument SEED"]
    assert namespace.trials()["fit-2"]["parameters"]["--out"] == "/data/fit-2"


def test_unrelated_jobs_fit_a_terminal_and_each_is_found_by_its_name(namespace, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for name in "abcdef":
        metrics = message(loss=1, **{f"{name}_metric_{index}": 1 for index in range(4)})
        namespace.pod(name, metrics, image=name, args=[f"--{name}-option-{index}={name * 30}" for index in range(9)])
    lines = namespace.results().stdout.splitlines()
    assert (max(map(len, lines)) <= 80, "loss" in lines[0].split()) == (True, True)
    assert list(namespace.trials("--experiment=c")) == ["c"]
