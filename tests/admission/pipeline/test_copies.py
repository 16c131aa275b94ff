"""A copy is a trial of its own: it comes out as the same edit of the written file would."""

import copy

import pytest

from tests.support.objects import container, job, pod, pod_of, profile
from tests.support.previewing import once, preview
from tests.support.registry import registry
from tests.support.server import serve

ORIGINAL, METRICS, TRIAL = (f"trialhook.dev/{key}" for key in ("original", "metrics", "trial"))
PROFILE = profile(
    resourceEnv=True,
    wandb={"project": "vision"},
    labels={"run": "${trial}"},
    env=[{"name": "OUTPUT", "value": "s3://runs/${trial}"}],
    code={"claimName": "code", "subPath": "${trial}"},
    resources={"limits": {"memory": "1Gi"}},
    image={"pinDigest": True},
    preemption={"mode": "allow", "nodeLabels": {"spot": "true"}, "tolerations": [{"key": "spot"}]},
    metrics={"mlflow": {"uri": "http://mlflow.invalid"}},
)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    with registry(tmp_path_factory.mktemp("registry")) as images:
        images.push("fit:1", entrypoint=["old"], cmd=["--fast"])
        images.push("fit:2", entrypoint=["new"])
        yield images


def trainer(obj):
    return pod_of(obj)["spec"]["containers"][0]


def comparable(obj):
    obj = copy.deepcopy(obj)
    del pod_of(obj)["metadata"]["annotations"][ORIGINAL]
    return obj


EDITS = {
    "nothing else": lambda obj: None,
    "cpus": lambda obj: trainer(obj)["resources"]["limits"].update(cpu="4"),
    "the tag": lambda obj: trainer(obj).update(image=trainer(obj)["image"].replace("fit:1", "fit:2")),
    "args": lambda obj: trainer(obj).update(args=["--lr=2"]),
    "the container's name": lambda obj: trainer(obj).update(name="other"),
    "a variable": lambda obj: trainer(obj)["env"].append({"name": "NEW", "value": "1"}),
    "the metrics": lambda obj: obj["metadata"]["annotations"].update({METRICS: "f1"}),
    "no metrics": lambda obj: obj["metadata"]["annotations"].update({METRICS: ""}),
    "the level": lambda obj: obj["metadata"]["annotations"].update({"trialhook.dev/security": "compatible"}),
    "preemption": lambda obj: obj["metadata"]["annotations"].update({"trialhook.dev/preemption": "prevent"}),
    "parallelism": lambda obj: obj["spec"].update(parallelism=2),
    "a sweep": lambda obj: obj["metadata"]["annotations"].update({"trialhook.dev/sweep": "LR: [1, 2]"}),
}


@pytest.mark.parametrize("name", ["again", "fit"])
@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_what_we_derived_is_derived_again(images, name, edit):
    main = container(
        image=f"{images.host}/fit:1",
        command=None,
        env=[{"name": "MINE", "value": "1"}],
        resources={"limits": {"cpu": "1"}},
    )
    written = job(main, metadata={"annotations": {METRICS: "loss"}})
    copied = preview(written, PROFILE, env=images.env).object
    for each in (written, copied):
        each["metadata"]["name"] = name
        edit(each)
    expected, result = (preview(each, PROFILE, env=images.env).object for each in (written, copied))
    assert comparable(result) == comparable(expected)


def renamed(obj, name="again"):
    return obj | {"metadata": obj["metadata"] | {"name": name, "generation": 1}}


def test_what_the_user_wrote_or_edited_stays():
    stored = preview(pod(labels={TRIAL: "mine"}, annotations={METRICS: "loss"}), PROFILE).object
    next(entry for entry in trainer(stored)["env"] if entry["name"] == "OUTPUT")["value"] = "/edited"
    trainer(stored)["command"].append("--more")
    result = preview(renamed(stored), PROFILE)
    assert (result.pod["metadata"]["labels"][TRIAL], result.env["OUTPUT"]) == ("mine", "/edited")
    assert result.container["command"][-4:] == ["--", "python", "fit.py", "--more"]


def test_a_copy_of_the_template_alone_keeps_what_its_job_handed_down():
    stored = preview(job(metadata={"annotations": {METRICS: "loss"}})).object
    result = preview(stored | {"metadata": {"name": "again"}})
    assert (result.pod["metadata"]["labels"][TRIAL], result.spec["initContainers"][0]["args"]) == (
        "again",
        ["--metrics=loss"],
    )


def test_a_copy_that_opts_out_is_no_part_of_its_sources_trial():
    stored = preview(job(metadata={"annotations": {METRICS: "loss"}})).object
    stored["metadata"]["labels"]["trialhook.dev/inject"] = "false"
    result = preview(renamed(stored))
    assert result.spec == pod_of(job())["spec"]
    assert result.object["metadata"]["labels"] == result.pod["metadata"]["labels"] == {"trialhook.dev/inject": "false"}


def test_a_copy_with_a_generated_name_gets_a_new_one():
    stored = preview(job() | {"metadata": {"generateName": "fit-"}}).object
    copied = stored | {"metadata": stored["metadata"] | {"generation": 1}}
    assert once(copied).object["metadata"]["labels"][TRIAL] != stored["metadata"]["labels"][TRIAL]


def test_a_copy_of_a_sweep_gets_its_new_size_and_keeps_its_retries():
    stored = preview(
        job(metadata={"annotations": {"trialhook.dev/sweep": "A: [1, 2]"}}, job_spec={"backoffLimit": 1})
    ).object
    stored["metadata"]["annotations"]["trialhook.dev/sweep"] = "A: [1, 2, 3]"
    result = preview(renamed(stored)).object
    assert (result["spec"]["completions"], result["spec"]["backoffLimitPerIndex"]) == (3, 1)
    assert result["metadata"]["labels"]["trialhook.dev/experiment"] == "again"
    stored["spec"]["backoffLimit"] = 3
    assert preview(renamed(stored)).object["spec"]["backoffLimitPerIndex"] == 3


def test_a_copy_is_not_stopped_or_ended_with_its_source():
    stored = preview(pod(annotations={METRICS: "loss"})).object
    stored["metadata"]["annotations"] |= {"trialhook.dev/stop": "{}", "trialhook.dev/ended": "{}"}
    stored["spec"]["activeDeadlineSeconds"] = 1
    result = preview(renamed(stored))
    assert (set(result.pod["metadata"]["annotations"]), "activeDeadlineSeconds" in result.spec) == (
        {METRICS, ORIGINAL, "trialhook.dev/user"},
        False,
    )


def test_previewed_output_is_applied_as_it_is_where_the_profile_is_unknown():
    previewed = preview(job(annotations={METRICS: "loss"}), profile(nodeSelector={"pool": "a"})).object
    previewed["metadata"]["namespace"] = "research"
    assert once(previewed, flags=["--image=another:1"]).object == previewed


def test_another_webhooks_edit_between_two_passes_is_kept():
    mutated = preview(pod(annotations={METRICS: "loss"})).object
    for each in (trainer(mutated), mutated["spec"]["initContainers"][0]):
        each["image"] = f"mirror.invalid/{each['image']}"
    assert preview(mutated).object == mutated


def test_a_copy_does_not_take_its_sources_command_for_its_own_original(tmp_path):
    with serve(tmp_path) as server:
        copied = renamed(server.admit(job(annotations={METRICS: "loss"})).object)
        stored = server.admit(copied).object
        edited = copy.deepcopy(stored)
        trainer(edited)["command"] = ["python", "fit.py"]
        assert server.admit(edited, operation="UPDATE", oldObject=stored).object == edited
        assert server.admit(copied, operation="UPDATE", oldObject=stored).object == stored


def test_a_copy_keeps_the_shared_memory_that_its_author_made_larger():
    copied = preview(job()).object
    copied["metadata"]["name"] = "again"
    [volume] = pod_of(copied)["spec"]["volumes"]
    volume["emptyDir"]["sizeLimit"] = "16Gi"
    result = preview(copied)
    assert result.spec["volumes"] == [volume]
    assert result.container["volumeMounts"] == [{"name": volume["name"], "mountPath": "/dev/shm"}]
