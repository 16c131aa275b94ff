import json
import re

import pytest

from tests.support import kubelet
from tests.support.objects import container, job, pod, pod_from, pod_of, profile
from tests.support.previewing import denial, once, preview
from tests.support.registry import registry
from tests.support.server import serve
from webhook.contract import wrapper

SWEEP = "trialhook.dev/sweep"
GRID = "LR: [1e-3, 010, no]\nDIR:\n- $HOME\n- '$(LR) x'\n"
CLAIM = {"persistentVolumeClaim": {"claimName": "runs"}}


def sweep(text=GRID, *containers, **job_spec):
    metadata = {"annotations": {SWEEP: text, "trialhook.dev/metrics": "loss"}}
    return job(*containers or [container(args=["--lr=$(LR)", "$(DIR)"])], metadata=metadata, job_spec=job_spec)


def pods_of(written, *others, count):
    stored = preview(written, *others).object
    return [preview(pod_from(stored, index), stored, *others) for index in range(count)]


def test_the_job_gets_an_index_for_each_point_and_retries_each_by_itself():
    result = preview(sweep(parallelism=3, backoffLimit=2))
    spec = result.object["spec"]
    assert (spec["completionMode"], spec["completions"], spec["parallelism"]) == ("Indexed", 6, 3)
    assert (spec["backoffLimitPerIndex"], spec["backoffLimit"]) == (2, 2**31 - 1)
    assert spec["podFailurePolicy"]["rules"][0]["onPodConditions"][0]["type"] == "trialhook.dev/Stuck"
    assert result.pod["metadata"]["labels"]["trialhook.dev/experiment"] == "fit"


def test_each_pod_gets_its_point_as_typed_the_last_variable_changing_fastest():
    argvs = [kubelet.argv(each.container)[-2:] for each in pods_of(sweep(), count=6)]
    assert argvs == [[f"--lr={rate}", path] for rate in ("1e-3", "010", "no") for path in ("$HOME", "$(LR) x")]


def test_each_index_is_a_trial_of_its_own_for_profiles_wandb_and_mlflow():
    variables = [{"name": "OUT", "value": "/runs/${experiment}/${trial}"}, {"name": "LR", "value": "default"}]
    wanted = profile(wandb={}, env=variables, metrics={"mlflow": {"uri": "http://mlflow.invalid"}})
    for index, result in enumerate(pods_of(sweep("LR: [0, 1]"), wanted, count=2)):
        metadata, (collector,) = result.pod["metadata"], result.spec["initContainers"]
        assert metadata["labels"]["trialhook.dev/trial"] == f"fit-{index}"
        assert metadata["annotations"]["trialhook.dev/run-id"] == f"uid-of-fit-{index}"
        assert result.env["WANDB_RUN_ID"]["fieldRef"]["fieldPath"] == "metadata.annotations['trialhook.dev/run-id']"
        assert [result.env[name] for name in ("WANDB_NAME", "OUT", "LR")] == [
            "$(TRIAL_NAME)",
            "/runs/fit/$(TRIAL_NAME)",
            str(index),
        ]
        assert f'"LR":"{index}"' in kubelet.environment(collector)["TRIALHOOK_PARAMETERS"]


def test_index_does_the_same_for_the_users_own_indexed_job_and_rules_stop_one_index():
    rules = profile(metrics={"stopWhen": [{"name": "loss", "patience": 2}]})
    results = pods_of(sweep("index", completionMode="Indexed", completions=2), rules, count=2)
    assert [each.pod["metadata"]["labels"]["trialhook.dev/trial"] for each in results] == ["fit-0", "fit-1"]
    assert ("watch" in results[0].container["command"], "peers" in results[0].container["command"]) == (True, False)


def search(trials, text="LR: {log: [1e-5, 1e-1]}\nSEED: [0, 1]"):
    written = sweep(text, container(args=["--lr=$(LR)"]))
    written["metadata"]["annotations"][f"{SWEEP}-options"] = f"trials: {trials}\nrepeat: SEED"
    return written


def test_a_searchs_pods_get_the_points_that_explain_lists():
    explained = once(search(2), flags=["--explain"]).stderr
    for index, result in enumerate(pods_of(search(2), count=4)):
        assert f"    {index}: LR={result.env['LR']} SEED={index % 2}\n" in explained
        repeat = json.loads(result.pod["metadata"]["annotations"]["trialhook.dev/point"])["repeat"]
        assert repeat == {"variable": "SEED", "configuration": index // 2, "points": 2}


@pytest.mark.parametrize("later", [[], [container(name="proxy")]])
def test_a_pod_carries_its_own_point_and_no_other(later):
    written = sweep(f"LR: {[f'point-{number}' for number in range(1000)]}")
    mlflow = profile(metrics={"mlflow": {"uri": "http://mlflow.invalid"}})
    stored = preview(written, mlflow).object
    own = pod_from(stored, 777)
    own["spec"]["containers"] += later
    assert set(re.findall(r"point-\d+", json.dumps(preview(own, stored, mlflow).object))) == {"point-777"}


def test_options_that_a_job_gets_later_change_no_point():
    stored = preview(sweep("LR: [1, 2, 3]")).object
    stored["metadata"]["annotations"][f"{SWEEP}-options"] = "trials: 1"
    own = pod_from(stored, 2)
    own["spec"]["containers"].append(container(name="proxy"))
    assert preview(own, stored).env["LR"] == "3"


def test_a_copy_with_more_trials_gets_more_indexes_and_an_update_does_not(tmp_path):
    with serve(tmp_path) as server:
        stored = server.admit(search(2)).object
        updated = server.admit(search(3), operation="UPDATE", oldObject=stored).object
    assert updated["spec"]["template"]["metadata"].pop("annotations") == {"trialhook.dev/user": "submitter"}
    assert updated == search(3)
    stored["metadata"]["annotations"] = search(3)["metadata"]["annotations"]
    assert preview(stored).object["spec"]["completions"] == 6


def test_a_mistake_in_the_options_names_their_annotation():
    assert f"annotations[{SWEEP}-options]: repeat: the sweep has no variable SEED" in denial(search(1, "LR: [1]"))
    assert "there is no sweep; add" in denial(job(metadata={"annotations": {f"{SWEEP}-options": "trials: 1"}}))


def test_explain_lists_the_points():
    explained = once(sweep(), flags=["--explain"]).stderr
    assert "    0: LR=1e-3 DIR=$HOME\n" in explained
    assert "    5: LR=no DIR=$(LR) x\n" in explained


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        (sweep("LR: 0.1"), "LR must be a list of values; write it like LR: [a, b]"),
        (sweep("LR: [[1]]"), "LR[0] must be a number or a text"),
        (sweep("LR: []"), "LR is an empty list"),
        (sweep("learning-rate: [1]"), "'learning-rate' is no variable's name"),
        (sweep("TRIAL_NAME: [1]"), "starts with TRIAL_"),
        (sweep("A: [1]\nA: [2]"), "A is there twice"),
        (sweep("A: [1"), "it is not valid YAML"),
        (sweep(""), "it must be a map of variables to lists"),
        (sweep("indexes"), "or the word index"),
        (sweep("\n".join(f"{name}: {[*range(11)]}" for name in "ABC")), "it has 1,331 points, and the most is 1,000"),
        (sweep(GRID, container(env=[{"name": "LR", "value": "1"}])), "containers[0].env sets LR too"),
        (sweep(completions=5), "it has 6 points, but spec.completions is 5; remove completions"),
        (sweep("index"), "set spec.completionMode: Indexed"),
        (pod(annotations={SWEEP: GRID}), "only a Job can be a sweep"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(workload, message):
    said = denial(workload)
    assert (f"annotations[{SWEEP}]: " in said, message in said) == (True, True), said


def test_the_file_can_be_applied_again_and_no_jobs_refuses_it(tmp_path):
    written = sweep(backoffLimit=0)
    with serve(tmp_path) as server:
        stored = server.admit(written).object
        assert server.admit(written, operation="UPDATE", oldObject=stored).object == stored
    with serve(tmp_path, "--no-jobs") as server:
        assert "installed with --no-jobs" in server.admit(written).message


def writing_to(volume, mount=None, text="LR: [1e-3, $HOME]", **fields):
    workload = sweep(text, container(volumeMounts=[{"name": "out", "mountPath": "/out", **(mount or {})}], **fields))
    workload["spec"]["template"]["spec"]["volumes"] = [{"name": "out", **volume}]
    return workload, profile(metrics={"path": "/out/metrics.log"})


@pytest.mark.parametrize("sources", [[], [{"configMapRef": {"name": "settings"}}]])
@pytest.mark.parametrize("folder", ["$(LR)/$(JOB_COMPLETION_INDEX)", "$(RUN)/$(JOB_COMPLETION_INDEX)"])
def test_the_collector_mounts_the_folder_that_a_point_names(folder, sources):
    written = writing_to(CLAIM, {"subPathExpr": folder}, env=[{"name": "RUN", "value": "$(LR)"}], envFrom=sources)
    found = []
    for index, result in enumerate(pods_of(*written, count=2)):
        (collector,) = result.spec["initContainers"]
        env = kubelet.environment(collector) | {"JOB_COMPLETION_INDEX": str(index)}
        found.append(kubelet.expand(collector["volumeMounts"][1]["subPathExpr"], env))
        assert "LR" not in env
    assert found == ["1e-3/0", "$HOME/1"]


@pytest.mark.parametrize(
    "mount", [{}, {"subPath": "runs"}, {"subPathExpr": "$(TRIAL_EXPERIMENT)"}, {"subPathExpr": "$(TEAM)"}]
)
def test_a_metrics_file_that_all_points_would_share_is_refused(mount):
    env = [{"name": "TEAM", "value": "vision/$(TRIAL_NAMESPACE)"}]
    assert "give that mount `subPathExpr: $(TRIAL_RUN_ID)`" in denial(*writing_to(CLAIM, mount, env=env))


@pytest.mark.parametrize(("volume", "mount"), [(CLAIM, {"subPathExpr": "$(TRIAL_RUN_ID)"}), ({"emptyDir": {}}, {})])
def test_a_metrics_file_of_each_points_own_is_read(volume, mount):
    (collector,) = preview(*writing_to(volume, mount)).spec["initContainers"]
    assert collector["volumeMounts"][1].items() >= {"name": "out", **mount}.items()


def test_a_file_with_another_grid_does_not_get_the_stored_template(tmp_path):
    edited = sweep("LR: [4, 5]")
    with serve(tmp_path) as server:
        stored = server.admit(sweep("LR: [1, 2]")).object
        assert (
            pod_of(server.admit(edited, operation="UPDATE", oldObject=stored).object)["spec"] == pod_of(edited)["spec"]
        )


@pytest.mark.parametrize(
    ("edited", "fields"),
    [
        (sweep("LR: [1, 2]", backoffLimit=1), []),
        (sweep("LR: [4, 5]", backoffLimit=1), [f"metadata.annotations[{SWEEP}]"]),
        (sweep("LR: [1, 2]", backoffLimit=3), ["spec.backoffLimit"]),
    ],
)
def test_an_edit_that_cannot_do_what_it_seems_to_gets_a_warning(tmp_path, edited, fields):
    with serve(tmp_path) as server:
        stored = server.admit(sweep("LR: [1, 2]", backoffLimit=1)).object
        warnings = server.admit(edited, operation="UPDATE", oldObject=stored).warnings
    assert [each.partition(":")[0] for each in warnings] == fields


def without_metrics(trainer, annotations=None, **spec):
    return job(trainer, metadata={"annotations": {SWEEP: "LR: [1]"} | (annotations or {})}, **spec)


def test_a_sweep_without_metrics_gets_a_wrapper_that_needs_nothing_of_the_image():
    [result] = pods_of(without_metrics(container()), count=1)
    wrapped, (copier,) = wrapper.parse(result.container["command"]), result.spec["initContainers"]
    assert (wrapped.shell[0], wrapped.script) == ("/var/lib/trialhook/shell/busybox", wrapper.STUB)
    assert (wrapped.settings[-1], wrapped.command) == ("retry", ["python", "fit.py"])
    assert copier["command"][-1].endswith(f">{wrapped.setting('dir')}/wrapper.sh")


def test_a_sweep_without_metrics_is_wrapped_if_its_registry_answers_and_runs_bare_if_not(tmp_path):
    with registry(tmp_path) as images:
        image = images.push("fit:1", entrypoint=["fit"])
        found, missing = (
            preview(without_metrics(container(image=each, command=None)), env=images.env)
            for each in (image, f"{image}0")
        )
    assert wrapper.parse(found.container["command"]).command == ["fit"]
    assert ("command" in missing.container, "initContainers" in missing.spec) == (False, False)
    assert "could not be read from its registry; set `command`" in missing.stderr


@pytest.mark.parametrize(
    "written",
    [
        without_metrics(container(), {"trialhook.dev/shell": "none"}),
        without_metrics(container(), os={"name": "windows"}),
        without_metrics(container(command=["/init"])),
        without_metrics(container(command=["sh", "-c", "trap 'kill 0' EXIT; fit"])),
        without_metrics(container(env=[{"name": "my.var", "value": "1"}])),
    ],
)
def test_a_sweep_without_metrics_that_a_wrapper_would_break_runs_bare(written):
    result = preview(written)
    assert result.container["command"] == written["spec"]["template"]["spec"]["containers"][0]["command"]
    assert "initContainers" not in result.spec


def test_a_pod_with_no_index_is_refused_with_each_cause():
    stored = preview(sweep()).object
    assert "this Pod has no index in the annotation batch.kubernetes.io/" in denial(pod_from(stored), stored)
