import base64

import pytest

from tests.pod.collector.faulty_mlflow import FaultyMlflow
from tests.pod.collector.pod import Pod, rule
from tests.support import tls
from tests.support.waiting import until


@pytest.fixture
def mlflow():
    with FaultyMlflow() as server:
        yield server


def lines(steps):
    return "".join(f"loss={step}\n" for step in steps)


def test_no_point_is_lost_or_sent_twice_through_an_outage_a_restart_and_a_lost_reply(pod, mlflow):
    mlflow.refusal = 503
    pod.start(f"--mlflow-uri={mlflow.uri}")
    pod.print(lines(range(1, 2501)))
    pod.counted(2500)
    pod.kill()
    mlflow.refusal, mlflow.loses_a_reply = None, True
    pod.start(f"--mlflow-uri={mlflow.uri}")
    until(mlflow.series)
    pod.kill()
    mlflow.loses_a_reply = True
    pod.start(f"--mlflow-uri={mlflow.uri}")
    pod.print(lines(range(2501, 3001)))
    assert "problems" not in pod.finish()
    assert mlflow.series() == [(step, step) for step in range(1, 3001)]
    assert mlflow.status == "FINISHED"


def test_a_long_outage_thins_the_series_but_keeps_its_end(pod, mlflow):
    mlflow.refusal = 503
    pod.start(f"--mlflow-uri={mlflow.uri}")
    pod.print(lines(range(1, 30_001)))
    pod.counted(30_000)
    mlflow.refusal = None
    assert "only some of the points" in pod.finish()["problems"][0]
    assert 0 < len(mlflow.series()) <= 20_100
    assert mlflow.series() == sorted({(step, step) for step, _ in mlflow.series()})
    assert mlflow.series()[-1] == (30_000, 30_000)


def test_a_server_that_never_answers_costs_no_result_and_does_not_hold_the_pod(pod, mlflow):
    mlflow.answering.clear()
    pod.start(f"--mlflow-uri={mlflow.uri}")
    pod.print("loss=0.5")
    result = pod.finish()
    assert result["metrics"]["loss"]["last"] == 0.5
    assert result["problems"][0].startswith("MLflow: ")


@pytest.mark.parametrize(("code", "status"), [("3 crashed", "FAILED"), ("0 interrupted", "KILLED"), (None, "KILLED")])
def test_the_run_ends_as_the_trainer_did(pod, mlflow, code, status):
    pod.start(f"--mlflow-uri={mlflow.uri}")
    pod.finish(code)
    assert mlflow.status == status


def test_a_run_that_was_stopped_early_says_why(pod, mlflow):
    pod.start(f"--mlflow-uri={mlflow.uri}", rule("loss", "greater", 10))
    pod.print("loss=11\n")
    until((pod.volume / "stop").exists)
    pod.finish(0)
    assert (mlflow.status, mlflow.tags["trialhook.stopped_by"]) == ("KILLED", "loss greater 10")


@pytest.mark.parametrize(
    ("env", "header"),
    [
        ({"MLFLOW_TRACKING_TOKEN": "s3cret"}, "Bearer s3cret"),
        (
            {"MLFLOW_TRACKING_USERNAME": "me", "TRAINER_MLFLOW_TRACKING_PASSWORD": "s3cret"},
            f"Basic {base64.b64encode(b'me:s3cret').decode()}",
        ),
    ],
)
def test_the_usual_credentials_are_sent_and_never_shown(pod, mlflow, env, header):
    mlflow.refusal = 401
    pod.start(f"--mlflow-uri={mlflow.uri}", env=env)
    [problem] = pod.wait(lambda result: "problems" in result)["problems"]
    assert "HTTP 401; check MLFLOW_TRACKING_USERNAME" in problem
    assert mlflow.authorizations == {header}
    assert header.split()[1] not in problem + pod.log()


def test_a_server_is_trusted_only_as_mlflows_variables_say(pod, tmp_path):
    certificate = tls.self_signed(tmp_path / "tls")
    with FaultyMlflow(certificate) as mlflow:
        pod.start(f"--mlflow-uri={mlflow.uri}")
        assert "CERTIFICATE_VERIFY_FAILED" in pod.wait(lambda result: "problems" in result)["problems"][0]
        pod.kill()
        for env in (
            {"MLFLOW_TRACKING_SERVER_CERT_PATH": certificate / "tls.crt"},
            {"MLFLOW_TRACKING_INSECURE_TLS": "true"},
        ):
            mlflow.status = None
            pod.start(f"--mlflow-uri={mlflow.uri}", env=env)
            pod.finish()
            assert mlflow.status == "FINISHED"


def test_a_crash_after_a_rule_fired_is_a_failure(pod, mlflow):
    pod.start(f"--mlflow-uri={mlflow.uri}", rule("loss", "greater", 10))
    pod.print("loss=nan\n")
    until((pod.volume / "stop").exists)
    assert "stoppedBy" not in pod.finish("137 crashed")
    assert (mlflow.status, mlflow.tags.get("trialhook.stopped_by")) == ("FAILED", None)


def test_a_run_has_the_parameters_and_the_trainers_own_steps_and_no_setting_as_a_point(pod, mlflow):
    parameters = '{"--lr": "0.1", "#1": "fit.py", "TOKEN": "***"}'
    pod.start(f"--mlflow-uri={mlflow.uri}", metrics="loss,Val Acc,lr", env={"TRIALHOOK_PARAMETERS": parameters})
    pod.print("  loss: 9\nusing lr=0.1\n")
    until(lambda: mlflow.series("lr"))
    pod.print("Epoch 0\nstep 100 loss=2\nVal Acc: 0.5\nVal Acc: 0.25\nEpoch 1\nstep 200 loss=1\n")
    pod.finish()
    assert mlflow.params == {"lr": "0.1", "arg1": "fit.py", "TOKEN": "***"}
    assert (mlflow.series(), mlflow.series("Val Acc")) == ([(100, 2), (200, 1)], [(0, 0.5), (0, 0.25)])
    first, second = (point["timestamp"] for point in mlflow.points if point["key"] == "Val Acc")
    assert first < second


def test_a_trainer_with_no_wrapper_is_not_said_to_be_killed(pod, mlflow):
    (pod.folder / "metrics.log").write_text("loss=1")
    pod.start(f"--mlflow-uri={mlflow.uri}", "--unwrapped", f"--path={pod.folder}/metrics.log")
    pod.finish(None)
    assert (mlflow.status, mlflow.tags["trialhook.exit_code"], mlflow.series()) == ("FINISHED", "unknown", [(1, 1)])


def test_a_retry_that_ends_sooner_leaves_no_replaced_value_as_the_runs_own(tmp_path, mlflow):
    for name, log in (("first", "step 1 loss=5\nstep 2 loss=4\nstep 3 loss=1\n"), ("retry", "step 2 loss=3\n")):
        pod = Pod(tmp_path / name)
        pod.start(f"--mlflow-uri={mlflow.uri}")
        pod.print(log)
        pod.finish()
    assert dict(mlflow.series()) == {1: 5, 2: 3, 3: 3}


def test_a_name_that_proves_ambiguous_leaves_no_rivals_value_as_the_runs_own(pod, mlflow):
    pod.start(f"--mlflow-uri={mlflow.uri}", metrics="Acc,absent")
    pod.print("step 1 Train Acc=0.8\nstep 2 Train Acc=0.9\n")
    until(lambda: len(mlflow.series("Acc")) == 2)
    pod.print("step 2 Val Acc=0.5\n")
    pod.finish()
    assert mlflow.series("Acc") == [(1, 0.8), (2, 0.9), (2, "NaN")]
    assert not mlflow.series("absent")


def test_each_rank_has_a_run_of_its_own(pod, mlflow):
    env = {"TRIAL_NAME": "fit", "TRIAL_RUN_ID": "abc", "TRIALHOOK_RANK_ID": "abc-2"}
    pod.start(f"--mlflow-uri={mlflow.uri}", env=env)
    pod.finish()
    assert mlflow.requests["runs/search"]["filter"] == "tags.`trialhook.rank_id` = 'abc-2'"
    assert mlflow.requests["runs/create"]["run_name"] == "fit-2"


def test_a_key_has_no_colon(pod, mlflow):
    pod.start(f"--mlflow-uri={mlflow.uri}", metrics="a:b")
    pod.print("a:b=1\n")
    pod.finish()
    assert [point["key"].partition(".")[0] for point in mlflow.points] == ["a_b"]


def test_a_deleted_experiment_is_named(pod, mlflow):
    mlflow.stage = "deleted"
    pod.start(f"--mlflow-uri={mlflow.uri}", env={"TRIALHOOK_MLFLOW_EXPERIMENT": "old"})
    [problem] = pod.wait(lambda result: "problems" in result)["problems"]
    assert problem.startswith("MLflow: the experiment 'old' was deleted")


@pytest.mark.parametrize("variable", ["MLFLOW_TRACKING_AWS_SIGV4", "MLFLOW_TRACKING_AUTH"])
def test_a_kind_of_login_that_we_lack_is_named(pod, mlflow, variable):
    mlflow.refusal = 403
    pod.start(f"--mlflow-uri={mlflow.uri}", env={variable: "True"})
    [problem] = pod.wait(lambda result: "problems" in result)["problems"]
    assert f"cannot log in as {variable} asks" in problem
