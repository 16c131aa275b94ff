import json
import signal
import subprocess

import pytest

from tests.outcomes.leaderboard.namespace import message
from tests.support.cli import TRIALHOOK, environment
from webhook.errors import BadInput


def test_the_table_ranks_by_the_first_metric_and_shows_what_differs(namespace):
    rule = {"name": "loss", "comparison": "greater", "value": 10, "step": 3, "observed": "NaN"}
    falling = {"version": 1, "metrics": {"loss": {"last": 0.125, "curve": [7, 3, 1, 0]}, "f1": {"last": 1 / 3}}}
    diverged = {"version": 1, "metrics": {"loss": {"last": "NaN", "curve": [1, 9, "NaN"]}}, "stoppedBy": rule}
    namespace.pod("a", diverged | {"missing": {"f1": "never reported"}}, args=["--epochs=9", "--lr=3"])
    namespace.pod("b", falling, args=["--epochs=9", "--lr", "0.1"])
    namespace.pod("no-collector", phase="Failed", command=["python", "fit.py", "--lr=1"], args=["--epochs=9"])
    shown = namespace.results()
    assert shown.stdout.splitlines() == [
        "TRIAL          STATE          DURATION   ARGUMENTS   loss    f1         CURVE (loss, lowest first)",
        "b              Succeeded      30s        --lr 0.1    0.125   0.333333   █▄▂▁",
        "a              EarlyStopped   30s        --lr=3      NaN     -          ▁█!",
        "no-collector   Failed         30s        --lr=1      -       -          -",
    ]
    assert shown.stderr.splitlines() == [
        "a: stopped early by the rule `loss greater 10`: loss was nan at step 3",
        "a: f1 is missing: never reported",
    ]


@pytest.mark.parametrize(
    ("metric", "flags", "order"),
    [
        *((name, [], "low high") for name in ("val/loss", "top1_error", "eval_wer", "RMSE")),
        *((name, [], "high low") for name in ("accuracy", "answer_f1", "reward")),
        ("reward", ["--best=lowest"], "low high"),
        ("loss", ["--best=highest"], "high low"),
    ],
)
def test_the_best_value_ranks_first_and_a_diverged_one_never_does(namespace, metric, flags, order):
    namespace.pod("absent", message(other=1))
    for name, value in (("high", 10), ("low", 9), ("diverged", "-Infinity")):
        namespace.pod(name, message(other=1, **{metric: value}))
    assert list(namespace.trials(f"--sort={metric}", *flags)) == [*order.split(), "diverged", "absent"]


def test_the_first_metric_that_was_asked_for_ranks_even_if_a_trial_lacks_it(namespace):
    for name, result in (("a", message(loss=1)), ("b", message(accuracy=0.5, loss=2))):
        pod = namespace.pod(name, result)
        pod["spec"]["initContainers"] = [{"name": "trialhook-collector", "args": ["--metrics=accuracy,loss"]}]
    assert list(namespace.trials()) == ["b", "a"]


@pytest.mark.parametrize(
    ("flag", "fault"),
    [
        ("--sort=los", r"no trial has the metric los \(did you mean loss\?\)"),
        ("--namespace=a/../b", "is no namespace's name"),
        ("--experiment=a,b", "is no label value"),
    ],
)
def test_a_mistaken_flag_is_explained(namespace, flag, fault):
    namespace.pod("a", message(loss=1))
    with pytest.raises(BadInput, match=fault):
        namespace.results(flag)


def test_an_empty_namespace_says_so(namespace):
    shown = namespace.results()
    assert (shown.exit_code, shown.stdout) == (0, "")
    assert "No trials in the namespace research" in shown.stderr
    assert namespace.trials() == {}


def test_retries_are_one_trial_with_the_last_attempts_metrics(namespace):
    of_job = namespace.job("fit", "Complete")
    namespace.pod("fit", message(loss=9), phase="Failed", labels=of_job, restarts=1)
    namespace.pod("fit", message(loss=1), labels=of_job)
    [trial] = namespace.trials().values()
    assert (trial["state"], trial["attempts"], trial["seconds"]) == ("Succeeded", 3, 90)
    assert trial["metrics"]["loss"]["last"] == 1


def test_a_trial_of_several_pods_is_one_row_for_which_the_first_member_speaks(namespace):
    for index in "01":
        namespace.pod(
            "indexed", message(rank=int(index) + 10), labels={"batch.kubernetes.io/job-completion-index": index}
        )
    namespace.pod("torch", message(rank=0), labels={"training.kubeflow.org/replica-type": "master"})
    namespace.pod("torch", phase="Running", labels={"training.kubeflow.org/replica-type": "worker"})
    found = [(each["state"], each["attempts"], each["metrics"]["rank"]["last"]) for each in namespace.trials().values()]
    assert found == [("Succeeded", 1, 10), ("Running", 1, 0)]


def test_a_job_tells_the_states_that_its_pods_cannot(namespace):
    namespace.pod("between", message(loss=1), phase="Failed", labels=namespace.job("between"))
    namespace.job("queued", suspend=True)
    namespace.job("timed-out", "Failed")
    states = {name: trial["state"] for name, trial in namespace.trials().items()}
    assert states == {"between": "Retrying", "queued": "Suspended", "timed-out": "Failed"}

    namespace.api.statuses["jobs"] = 403
    assert {name: trial["state"] for name, trial in namespace.trials().items()} == {"between": "Failed"}


def test_the_log_stands_in_for_a_message_that_is_not_there_or_not_whole(namespace):
    whole = message(loss=1, accuracy=2)
    namespace.pod("running", whole, phase="Running")
    namespace.pod("partial", message(loss=1) | {"partial": True}, log=whole)
    namespace.pod("cut", json.dumps(whole)[:30], log=whole)
    assert [list(trial["metrics"]) for trial in namespace.trials().values()] == [["loss", "accuracy"]] * 3

    namespace.logs.clear()
    trials = namespace.trials()
    assert list(trials["partial"]["metrics"]) == ["loss"]
    assert trials["running"]["notes"] == ["the collector's log cannot be read: pods/log is forbidden"]


def test_arguments_are_compared_however_they_are_written(namespace):
    script = "fit mnist \\\n  --lr $LR model.depth=2 --note 'a b' --amp"
    namespace.pod("a", command=["sh", "-c", script], env=[{"name": "LR", "value": "1"}])
    words = ["sh", "fit", "cifar", "--lr=$(LR)", "model.depth=2", "--note=a b"]
    namespace.pod("b", command=words, env=[{"name": "LR", "value": "-2"}])
    assert [trial["arguments"] for trial in namespace.trials().values()] == [
        {"LR": "1", "#3": "mnist", "--lr": "1", "--amp": "true"},
        {"LR": "-2", "#3": "cifar", "--lr": "-2"},
    ]


def test_watch_prints_each_change_outlasts_an_outage_and_ends_quietly_on_ctrl_c(namespace):
    name = namespace.pod("fit", message(loss=2), phase="Running")["metadata"]["name"]
    command = [TRIALHOOK, "results", "--watch", "-o", "json", f"--kubeconfig={namespace.api.kubeconfig}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(), preexec_fn=hear_ctrl_c, **pipes) as watch:
        try:
            assert json.loads(watch.stdout.readline())["trials"][0]["metrics"]["loss"]["last"] == 2
            namespace.api.statuses["pods"] = 503
            assert "trying again" in watch.stderr.readline()
            namespace.logs[name] = json.dumps(message(loss=1))
            namespace.api.statuses.clear()
            assert json.loads(watch.stdout.readline())["trials"][0]["metrics"]["loss"]["last"] == 1
            watch.send_signal(signal.SIGINT)
            assert watch.wait(30) == 0
        finally:
            watch.kill()


def hear_ctrl_c():
    """Tests that a shell runs in the background inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
