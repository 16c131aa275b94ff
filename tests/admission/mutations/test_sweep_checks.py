"""The mistakes in a sweep's Job that are refused when it is created, and the Jobs that only look like them."""

import pytest

from tests.support.objects import container, job, pod_from, profile
from tests.support.previewing import denial, once, preview
from tests.support.registry import registry

SWEEP = "trialhook.dev/sweep"
CLAIM = {"persistentVolumeClaim": {"claimName": "runs"}}


def sweep(trainer=None, text="LR: [1, 2]", name="fit", volumes=(), annotations=None, **job_spec):
    metadata = {"annotations": {SWEEP: text} | (annotations or {})}
    return job(trainer or container(), name=name, metadata=metadata, job_spec=job_spec, volumes=list(volumes))


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


@pytest.mark.parametrize(
    ("fields", "written"),
    [
        ({"args": ["--lr=${LR}"]}, "${LR}"),
        ({"args": ["--lr", "$LR"]}, "$LR"),
        ({"args": ["optim.lr=$(lr)"]}, "$(lr)"),
        ({"args": ["-c", "big.yaml", "--out=/runs/$(lr)/best"]}, "$(lr)"),
        ({"command": ["bash", "run.sh", "$LR"]}, "$LR"),
        ({"command": ["sh", "-c", "fit $RATE"], "env": env(RATE="${LR}")}, "${LR}"),
    ],
)
def test_a_reference_that_nothing_would_replace_is_refused(fields, written):
    said = denial(sweep(container(**fields)))
    assert f"has {written}, which Kubernetes does not replace" in said
    assert f"write $(LR). If the program expands it itself, write ${written}" in said


@pytest.mark.parametrize(
    "fields",
    [
        {"command": ["sh", "-c", "fit --lr=${LR} $(lr)"]},
        {"command": ["tini", "--", "/bin/bash", "-ec"], "args": ["$LR"]},
        {"command": ["python", "-c", "print(expandvars('$LR'), 1)"]},
        {"command": ["make", "fit", "RATE=$(lr)"]},
        {"args": ["--lr=$$LR", "$${LR}", "$$(lr)", "--lr=$(LR)"]},
        {"args": ["lr=${oc.env:LR}", "warmup=${lr}", "$LR_DECAY", "$HOME"]},
        {"args": ["$(lr)"], "env": env(lr="$(LR)")},
    ],
)
def test_one_that_a_shell_or_the_program_expands_is_not(fields):
    assert preview(sweep(container(**fields))).warnings == []


def test_one_within_a_longer_text_gets_a_warning():
    [warning] = preview(sweep(container(args=["--name=run-${LR}"]))).warnings
    assert "write $(LR)" in warning


def test_the_images_entrypoint_says_whether_a_shell_reads_the_arguments(tmp_path):
    with registry(tmp_path) as images:
        plain, shell = (
            sweep(container(image=images.push(name, entrypoint=entrypoint), command=None, args=["$LR"]))
            for name, entrypoint in (("plain:1", ["fit"]), ("shell:1", ["/bin/sh", "-c"]))
        )
        assert "write $(LR)" in denial(plain, env=images.env)
        assert preview(shell, env=images.env).warnings == []


def on_claim(mount=None, volume=CLAIM, text="LR: [1, 2]\nSEED: [0, 1]", **fields):
    mounts = [{"name": "disk", "mountPath": "/disk", **(mount or {})}]
    return sweep(container(volumeMounts=mounts, **fields), text, volumes=[{"name": "disk", **volume}])


@pytest.mark.parametrize(
    "written",
    [
        on_claim(args=["--output_dir=/disk/run"]),
        on_claim(args=["--lr", "$(LR)", "--checkpoint-dir", "/disk"]),
        on_claim(args=["hydra.run.dir=/disk/$(TRIAL_EXPERIMENT)"]),
        on_claim(args=["--out=/disk/lr-$(LR)"]),
        on_claim(args=["--out=$(ROOT)/run"], env=env(ROOT="/disk")),
        on_claim(args=["--out=run"], workingDir="/disk"),
        on_claim(command=["sh", "-c", 'cd /app && fit --lr $LR --save-dir "/disk/run"; sync']),
        on_claim({"subPath": "mine"}, env=env(OUTPUT_DIR="/disk")),
    ],
)
def test_points_that_would_write_to_one_folder_are_refused(written):
    assert "put $(TRIAL_RUN_ID) into that path, or give that mount `subPathExpr: $(TRIAL_RUN_ID)`" in denial(written)


@pytest.mark.parametrize(
    "written",
    [
        on_claim(
            args=["--data=/disk/mnist", "--checkpoint=/disk/base.pt", "--load_ckpt_dir=/disk/b", "--out=/tmp/run"]
        ),
        on_claim({"readOnly": True}, args=["--checkpoint-dir=/disk/base"]),
        on_claim(volume={"persistentVolumeClaim": {"claimName": "a", "readOnly": True}}, args=["--ckpt_dir=/disk"]),
        on_claim(volume={"emptyDir": {}}, args=["--out=/disk"]),
        on_claim({"subPathExpr": "$(TRIAL_RUN_ID)"}, args=["--out=/disk"]),
        on_claim({"subPathExpr": "$(LR)"}, args=["--out=/disk/$(SEED)"]),
        on_claim(args=["--out=/disk/$(TRIAL_RUN_ID)", "hydra.run.dir=/disk/${now:%H-%M}"]),
        on_claim(args=["--out=$(OUT)/$(LR)-$(SEED)"], env=env(OUT="/disk")),
        on_claim(command=["sh", "-c", "out=/disk; fit --out $out/$LR-$SEED --logdir /disk/${HOSTNAME}"]),
        on_claim(text="LR: [1]", args=["--out=/disk"]),
    ],
)
def test_a_claim_that_is_only_read_or_that_gives_each_point_a_folder_is_fine(written):
    assert preview(written).warnings == []


@pytest.mark.parametrize(
    "written", [on_claim({"mountPath": "/checkpoints"}), on_claim(args=["--out=/disk", "--name=$(TRIAL_NAME)"])]
)
def test_where_the_program_may_keep_the_points_apart_there_is_a_warning(written):
    [warning] = preview(written).warnings
    assert "`subPathExpr: $(TRIAL_RUN_ID)`" in warning


@pytest.mark.parametrize(
    ("defaults", "argument"),
    [
        (
            {"volumes": [{"name": "disk"} | CLAIM], "volumeMounts": [{"name": "disk", "mountPath": "/disk"}]},
            "--out=/disk/run",
        ),
        ({"code": {"claimName": "runs"}}, "--output_dir=run"),
    ],
)
def test_one_folder_of_a_claim_that_a_profile_mounts_is_refused(defaults, argument):
    assert "gives several points the same place" in denial(sweep(container(args=[argument])), profile(**defaults))
    assert preview(sweep(container(args=[f"{argument}/$(TRIAL_RUN_ID)"])), profile(**defaults)).warnings == []


def test_a_variable_that_a_profile_sets_is_no_misspelling():
    written = sweep(container(args=["--lr=$(LR)", "--floor=$(lr)"]))
    assert preview(written, profile(env=env(lr="0.001"))).env["lr"] == "0.001"


def test_a_name_that_gives_no_host_names_is_refused():
    assert "metadata.name, so that can have no dot; write llama-3-1" in denial(sweep(name="llama-3.1"))
    assert "shorten it to 61 characters" in denial(sweep(name="a" * 62))
    assert preview(sweep(name="a" * 61)).object["spec"]["completions"] == 2
    generated = sweep(text="index", completionMode="Indexed", completions=2)
    generated["metadata"] |= {"name": "", "generateName": "llama-3.1-"}
    assert "metadata.generateName, so that can have no dot" in denial(generated)


@pytest.mark.parametrize("text", ["LR: [1, 2]", "LR: [1, 2, 3]"])
def test_a_job_of_several_ranks_is_refused(text):
    said = denial(sweep(text=text, completionMode="Indexed", completions=2, parallelism=2))
    assert ("as the ranks of one run" in said, "write a Job for each point" in said) == (True, True)
    assert "remove completions" not in said


@pytest.mark.parametrize("job_spec", [{"parallelism": 2}, {"completions": 2, "parallelism": 1}])
def test_one_whose_pods_are_no_ranks_is_not(job_spec):
    assert preview(sweep(**job_spec)).object["spec"]["completions"] == 2


def test_a_job_that_was_admitted_with_such_a_mistake_still_gets_its_pods():
    stored = preview(sweep()).object
    stored["spec"]["template"]["spec"]["containers"][0]["args"] = ["$LR"]
    pod = pod_from(stored, 1)
    pod["spec"]["containers"].append(container(name="proxy"))
    assert once(pod).env["LR"] == "2"
