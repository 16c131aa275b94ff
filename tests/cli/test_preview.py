import json
import os
import pty
import subprocess

import jsonpatch
import pytest
import yaml

from tests.support import previewing
from tests.support.cli import TRIALHOOK, environment, trialhook
from tests.support.objects import container, job, manifest, owned_by, pod, template

METRICS = {"trialhook.dev/metrics": "loss"}
SETTINGS = manifest("v1", "ConfigMap", "settings", data={"mode": "0644"})


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "1-settings.json").write_text(json.dumps(SETTINGS))
    (tmp_path / "2-job.yaml").write_text(yaml.safe_dump(job(annotations=METRICS)))
    return tmp_path


def test_the_four_outputs_agree_and_keep_the_objects_in_order(folder):
    as_yaml, as_json, patch, diff = (
        trialhook("preview", folder, "-o", each).stdout for each in ("yaml", "json", "patch", "diff")
    )
    settings, mutated = yaml.safe_load_all(as_yaml)
    assert settings == SETTINGS
    assert json.loads(as_json) == {"apiVersion": "v1", "kind": "List", "items": [settings, mutated]}
    assert jsonpatch.apply_patch(job(annotations=METRICS), json.loads(patch)) == mutated
    assert diff.startswith("--- Job/fit\n+++ Job/fit as a trial\n")
    assert "+    trialhook.dev/trial: fit\n" in diff
    assert "\x1b" not in diff
    assert "mkfifo" not in diff


@pytest.mark.parametrize(("env", "is_coloured"), [({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False)])
def test_the_diff_is_coloured_on_a_terminal(folder, env, is_coloured):
    ours, theirs = pty.openpty()
    with subprocess.Popen([TRIALHOOK, "preview", folder, "-o", "diff"], stdout=theirs, env=environment(**env)) as run:
        assert (b"\x1b[31m" in os.read(ours, 100)) == is_coloured
        run.kill()
    os.close(ours)
    os.close(theirs)


def test_the_explanation_gives_each_change_its_reason_and_source():
    text = previewing.once(pod(annotations=METRICS), flags=["--explain"]).stderr
    assert "changed: names the trial (from metadata.name)\n    metadata.labels[trialhook.dev/trial]\n" in text
    assert "(from metadata.annotations[trialhook.dev/metrics])\n    spec.containers[0].command\n" in text
    assert "changed: security level hardened (from trialhook)\n" in text


def test_the_explanation_says_why_a_workload_is_no_trial():
    text = previewing.once(pod(labels={"trialhook.dev/inject": "false"}), flags=["--explain"]).stderr
    assert 'not a trial: metadata.labels[trialhook.dev/inject] is "false"' in text


def test_denials_exit_1_are_all_named_and_nothing_is_printed_to_apply():
    bad = [pod(name=name, annotations={"trialhook.dev/shell": "zsh"}) for name in ("one", "two\x1b[2J")]
    result = trialhook("preview", "-", stdin=yaml.safe_dump_all([job(), *bad]))
    assert (result.returncode, result.stdout) == (1, "")
    assert [line.split(" (")[0] for line in result.stderr.splitlines()] == [
        "denied: Pod/one",
        r"denied: Pod/two\x1b[2J",
    ]


@pytest.mark.parametrize(("args", "message"), [(["absent.yaml"], "cannot be read"), (["-"], "no Kubernetes object")])
def test_bad_input_exits_2(args, message):
    result = trialhook("preview", *args)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_flag_is_also_a_variable(folder):
    assert "image: mine:1" in trialhook("preview", folder, env={"TRIALHOOK_IMAGE": "mine:1"}).stdout


def test_templates_are_found_in_any_workload():
    replicas = {"Master": {"template": template()}, "Worker": {"template": template(container(name="pytorch"))}}
    torch = manifest("kubeflow.org/v1", "PyTorchJob", "torch", {"annotations": METRICS}, spec={"replicas": replicas})
    cron = manifest("batch/v1", "CronJob", "cron", spec={"jobTemplate": {"spec": {"template": template()}}})
    replicated = [{"name": "node", "template": {"spec": {"parallelism": 2, "template": template()}}}]
    job_set = manifest("jobset.x-k8s.io/v1alpha2", "JobSet", "set", spec={"replicatedJobs": replicated})
    torch, cron, job_set = previewing.preview(torch, cron, job_set).items
    found = [
        *(replica["template"] for replica in torch["spec"]["replicas"].values()),
        cron["spec"]["jobTemplate"]["spec"]["template"],
        job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"],
    ]
    assert [each["metadata"]["labels"]["trialhook.dev/trial"] for each in found] == ["torch", "torch", "cron", "set"]
    assert ["initContainers" in each["spec"] for each in found] == [True, True, False, False]


@pytest.mark.parametrize(
    ("kind", "name"), [("Deployment", "web"), ("Rollout", "web"), ("Service", "web"), ("Configuration", None)]
)
def test_what_serves_is_left_alone(kind, name):
    served = manifest("example.invalid/v1", kind, "web", spec={"template": template(container(name=name))})
    assert previewing.once(served).object == served


def test_a_cronjob_hands_down_its_keys_but_not_its_name():
    cron = manifest("batch/v1", "CronJob", "cron", {"uid": "1", "annotations": METRICS})
    result = previewing.preview(job(metadata=owned_by(cron)), cron)
    assert (result.pod["metadata"]["labels"], len(result.spec["initContainers"])) == ({"trialhook.dev/trial": "fit"}, 1)


def test_a_job_without_labels_keeps_getting_its_templates():
    labels = previewing.preview(job(labels={"team": "vision"})).object["metadata"]["labels"]
    assert labels == {"team": "vision", "trialhook.dev/trial": "fit"}
