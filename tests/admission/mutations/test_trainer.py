"""What the primary container gets: resources, variables, volumes and a command."""

import pytest

from tests.support.objects import container, job, manifest, pod, profile
from tests.support.previewing import namespace, preview

GPU = "nvidia.com/gpu"
NO_SHARED_MEMORY = profile("plain", sharedMemory="none")
SCRATCH = {"name": "scratch", "emptyDir": {}}
IN_RESEARCH = {"namespace": "research"}


def bounds(requests=None, limits=None):
    return {key: value for key, value in (("requests", requests), ("limits", limits)) if value}


def secret(name, key):
    return {"secretKeyRef": {"name": name, "key": key}}


@pytest.mark.parametrize(
    ("written", "default", "expected"),
    [
        ({}, bounds({"cpu": "500m"}, {"memory": "2Gi"}), bounds({"cpu": "500m"}, {"memory": "2Gi"})),
        (bounds({"cpu": 2}), bounds({"cpu": "1"}, {"cpu": "4"}), bounds({"cpu": 2}, {"cpu": "4"})),
        (bounds(None, {"cpu": "1"}), bounds({"cpu": "2"}), bounds(None, {"cpu": "1"})),
        (bounds(None, {"cpu": "4"}), bounds({"cpu": "2"}), bounds(None, {"cpu": "4"})),
        (bounds({"memory": "1Gi"}), bounds(None, {"memory": "1G"}), bounds({"memory": "1Gi"})),
        ({}, bounds({GPU: "1"}), bounds({GPU: "1"}, {GPU: "1"})),
        (bounds(None, {GPU: 4}), bounds({GPU: "1"}, {GPU: "1"}), bounds(None, {GPU: 4})),
        (bounds({GPU: 1}), bounds(None, {GPU: "2"}), bounds({GPU: 1})),
        ({}, bounds(None, {"hugepages-2Mi": "2Mi"}), {}),
        ({}, bounds({"cpu": "1"}, {"hugepages-2Mi": "2Mi"}), bounds({"cpu": "1"}, {"hugepages-2Mi": "2Mi"})),
    ],
)
def test_default_resources_fill_gaps_and_never_conflict_with_the_users(written, default, expected):
    result = preview(job(container(resources=written), container(name="helper")), profile(resources=default))
    assert [each.get("resources") for each in result.spec["containers"]] == [expected, None]


def test_a_default_request_is_capped_at_another_profiles_limit():
    profiles = profile("a", resources=bounds({"cpu": "4"})), profile("b", resources=bounds(None, {"cpu": "1500m"}))
    assert preview(job(), *profiles).container["resources"] == bounds({"cpu": "1500m"}, {"cpu": "1500m"})


def test_a_default_request_is_held_to_its_own_profiles_limit():
    limits = {"cpu": "2", "nvidia.com/gpu": "2"}
    default = profile(resources=bounds({"cpu": "4", "nvidia.com/gpu": "1"}, limits))
    assert preview(job(), default).container["resources"] == bounds(limits, limits)


def limit_range(name="range", **rules):
    return manifest("v1", "LimitRange", name, spec={"limits": [{"type": "Container", **rules}]})


@pytest.mark.parametrize(
    ("rules", "default", "expected"),
    [
        ({"max": {"cpu": "2"}}, bounds({"cpu": "1"}, {"cpu": "4"}), bounds({"cpu": "1"})),
        ({"min": {"cpu": "2"}}, bounds({"cpu": "1"}, {"cpu": "4"}), bounds(None, {"cpu": "4"})),
        ({"maxLimitRequestRatio": {"cpu": 2}}, bounds({"cpu": "1"}, {"cpu": "4"}), bounds(None, {"cpu": "4"})),
        ({"default": {"cpu": "500m"}}, bounds({"cpu": "1", "memory": "1G"}), bounds({"memory": "1G"})),
    ],
)
def test_a_default_that_a_limit_range_would_refuse_is_left_out(rules, default, expected):
    result = preview(job(), profile(resources=default), limit_range(**rules))
    assert result.container["resources"] == expected
    assert "LimitRange" in result.warnings[0]


def test_our_collector_fits_every_limit_range():
    ranges = (
        limit_range("a", min={"memory": "128Mi"}, max={"cpu": "200m"}),
        limit_range("b", maxLimitRequestRatio={"cpu": 2}),
    )
    [collector] = preview(job(annotations={"trialhook.dev/metrics": "loss"}), *ranges).spec["initContainers"]
    assert collector["resources"] == bounds(*[{"cpu": "200m", "memory": "128Mi"}] * 2)


def test_a_resource_that_the_pod_sets_as_a_whole_gets_no_default():
    result = preview(job(resources=bounds(None, {"cpu": "1"})), profile(resources=bounds({"cpu": "2", "memory": "1G"})))
    assert result.container["resources"] == bounds({"memory": "1G"})


@pytest.mark.parametrize(
    ("resources", "cpus", "gpus", "memory"),
    [
        ({}, None, "0", None),
        (bounds({"cpu": "100m", "memory": "1G"}), "1", "0", "1000000000"),
        (bounds({"cpu": 1, "memory": "1G"}, {"cpu": "2500m", "memory": "1Gi"}), "3", "0", "1073741824"),
        (bounds({"cpu": 0.5}, {GPU: 2, "amd.com/gpu": "1", "example.com/fpga": 1}), "1", "3", None),
        (bounds(None, {"nvidia.com/mig-1g.5gb": 2, "nvidia.com/mig-3g.20gb": 1}), None, "3", None),
    ],
)
def test_the_trainer_is_told_its_cpus_gpus_and_memory(resources, cpus, gpus, memory):
    env = preview(job(container(resources=resources)), profile(resourceEnv=True)).env
    assert (env.get("TRIAL_CPUS"), env["TRIAL_GPUS"], env.get("TRIAL_MEMORY_BYTES")) == (cpus, gpus, memory)


def test_what_it_is_told_includes_the_defaults():
    assert preview(job(), profile(resourceEnv=True, resources=bounds(None, {GPU: 2}))).env["TRIAL_GPUS"] == "2"


def test_no_variable_is_duplicated_and_the_users_can_refer_to_ours():
    mine = [{"name": "OUT", "value": "$(ROOT)/$(TRIAL_NAME)"}, {"name": "WANDB_PROJECT", "value": "mine"}]
    defaults = [{"name": "ROOT", "value": "/data"}, {"name": "OUT", "value": "/tmp"}]
    env = preview(job(container(env=mine)), profile(env=defaults, wandb={"project": "theirs"})).container["env"]
    assert env[-3:] == [defaults[0], *mine]
    assert len({entry["name"] for entry in env}) == len(env)


def test_a_profiles_own_variable_beats_one_that_it_derives():
    env = [{"name": name, "value": "7"} for name in ("TRIAL_GPUS", "WANDB_NAME")]
    result = preview(job(), profile(env=env, resourceEnv=True, wandb={}))
    assert (result.env["TRIAL_GPUS"], result.env["WANDB_NAME"]) == ("7", "7")


def test_wandb_gets_its_variables_and_its_key_as_a_reference():
    wandb = {"entity": "lab", "project": "${namespace}", "baseUrl": "https://w.example", "apiKeySecret": {"name": "w"}}
    workload = job(labels={"trialhook.dev/experiment": "sweep"}, metadata=IN_RESEARCH)
    env = preview(workload, profile(wandb=wandb)).env
    assert {name: value for name, value in env.items() if name.startswith("WANDB_")} == {
        "WANDB_RESUME": "allow",
        "WANDB_ENTITY": "lab",
        "WANDB_PROJECT": "research",
        "WANDB_BASE_URL": "https://w.example",
        "WANDB_API_KEY": secret("w", "password"),
        "WANDB_NAME": "fit",
        "WANDB_RUN_GROUP": "sweep",
        "WANDB_RUN_ID": env["TRIAL_RUN_ID"],
    }


def test_a_macro_can_choose_the_key_of_the_wandb_secret():
    default = profile(wandb={"apiKeySecret": {"name": "keys", "key": "${namespace}.key"}})
    assert preview(job(metadata=IN_RESEARCH), default).env["WANDB_API_KEY"] == secret("keys", "research.key")


def test_only_primary_pods_get_a_wandb_run_id_and_a_collector():
    chosen = profile(wandb={}, metrics={"names": ["loss"]}, primary={"podLabels": {"role": "master"}})
    for role in ("master", "worker"):
        result = preview(pod(labels={"role": role}), chosen)
        assert "WANDB_NAME" in result.env
        assert ("WANDB_RUN_ID" in result.env) == ("initContainers" in result.spec) == (role == "master")


def test_s3_gets_its_variables_and_its_keys_as_references():
    env = preview(job(), profile(s3={"secretName": "keys", "endpoint": "https://s3.example", "region": "eu"})).env
    assert {name: value for name, value in env.items() if not name.startswith("TRIAL_")} == {
        "AWS_ACCESS_KEY_ID": secret("keys", "AWS_ACCESS_KEY_ID"),
        "AWS_SECRET_ACCESS_KEY": secret("keys", "AWS_SECRET_ACCESS_KEY"),
        "AWS_ENDPOINT_URL_S3": "https://s3.example",
        "S3_ENDPOINT_URL": "https://s3.example",
        "AWS_REGION": "eu",
        "AWS_DEFAULT_REGION": "eu",
    }


@pytest.mark.parametrize(
    ("block", "missing"),
    [
        ({"wandb": {"apiKeySecret": {"name": "key-${trial}"}}}, "key-"),
        ({"wandb": {"apiKeySecret": {"name": "keys", "key": "${image}"}}}, "keys"),
        ({"code": {"claimName": "code-${trial}"}}, "code-"),
        ({"code": {"claimName": "code", "subPath": "${image}"}}, "trialhook-code"),
    ],
)
def test_a_default_that_a_macro_makes_invalid_is_left_out_with_a_warning(block, missing):
    result = preview(job(container(image="../up"), labels={"trialhook.dev/trial": "Run_1"}), profile(**block))
    assert missing not in str(result.spec)
    assert ["was left out" in warning for warning in result.warnings] == [True]


def test_volumes_merge_by_name_and_mounts_by_path():
    mine = {"name": "data", "emptyDir": {}}
    written = container(volumeMounts=[{"name": "data", "mountPath": "/scratch/"}])
    default = profile(
        volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "shared"}}, SCRATCH],
        volumeMounts=[{"name": "scratch", "mountPath": "/scratch"}, {"name": "scratch", "mountPath": "/tmp"}],
    )
    result = preview(job(written, volumes=[mine]), default, NO_SHARED_MEMORY)
    assert result.spec["volumes"] == [mine, SCRATCH]
    assert result.container["volumeMounts"] == [*written["volumeMounts"], {"name": "scratch", "mountPath": "/tmp"}]


@pytest.mark.parametrize(("level", "kept"), [("privileged", "ab"), ("baseline", "b"), ("restricted", "")])
def test_a_volume_that_the_namespace_forbids_is_left_out_with_its_mount(level, kept):
    default = profile(
        volumes=[{"name": "a", "hostPath": {"path": "/a"}}, {"name": "b", "nfs": {"server": "b", "path": "/"}}],
        volumeMounts=[{"name": name, "mountPath": f"/{name}"} for name in "ab"],
    )
    result = preview(job(metadata=IN_RESEARCH), default, NO_SHARED_MEMORY, namespace("research", level))
    assert [volume["name"] for volume in result.spec.get("volumes", ())] == list(kept)
    assert [mount["name"] for mount in result.container.get("volumeMounts", ())] == list(kept)
    assert bool(result.warnings) == (kept != "ab")


def test_a_mount_is_not_put_on_a_block_device():
    written = container(volumeDevices=[{"name": "disk", "devicePath": "/dev/disk"}])
    workload = job(written, volumes=[{"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}}])
    result = preview(workload, profile(volumeMounts=[{"name": "disk", "mountPath": "/data"}]), NO_SHARED_MEMORY)
    assert "volumeMounts" not in result.container


@pytest.mark.parametrize(("written", "directory"), [(None, "/mnt/code"), ("/work", "/work")])
def test_the_code_volume_is_mounted_and_is_the_default_working_directory(written, directory):
    default = profile(code={"claimName": "src", "subPath": "${experiment}"})
    result = preview(job(container(workingDir=written)), default, NO_SHARED_MEMORY)
    assert result.spec["volumes"] == [{"name": "trialhook-code", "persistentVolumeClaim": {"claimName": "src"}}]
    assert result.container["volumeMounts"] == [{"name": "trialhook-code", "mountPath": "/mnt/code", "subPath": "fit"}]
    assert result.container["workingDir"] == directory


def test_a_volume_whose_source_is_null_is_an_empty_dir_as_on_a_pod():
    result = preview(job(), profile(volumes=[{"name": "scratch", "emptyDir": None}]), NO_SHARED_MEMORY)
    assert result.spec["volumes"] == [{"name": "scratch", "emptyDir": {}}]


def test_the_code_is_mounted_once_when_a_macro_has_changed():
    default = profile(code={"claimName": "src", "mountPath": "/code/${trial}"}, sharedMemory="none")
    first = preview(job(), default)
    first.pod["metadata"]["labels"]["trialhook.dev/trial"] = "a-copy"
    assert preview(first.object, default).container["volumeMounts"] == [
        {"name": "trialhook-code", "mountPath": "/code/a-copy"}
    ]


@pytest.mark.parametrize(
    ("written", "command", "args"),
    [
        ({"command": None}, ["python", "train.py"], ["--run=fit"]),
        ({"command": None, "args": ["--mine"]}, ["python", "train.py"], ["--mine"]),
        ({"command": ["mine"]}, ["mine"], None),
    ],
)
def test_the_default_command_fills_the_primary_container_and_no_sidecar(written, command, args):
    default = profile(
        primary={"container": "train"}, command={"default": ["python", "train.py"], "defaultArgs": ["--run=${trial}"]}
    )
    sidecar, trainer = preview(job(container(name="logs", command=None), container(**written)), default).spec[
        "containers"
    ]
    assert (trainer["command"], trainer.get("args")) == (command, args)
    assert sidecar.keys() == {"name", "image", "securityContext", "volumeMounts"}
