"""Profiles from files, in `preview` and in `serve`: the examples, mistakes, and mode: report."""

import json

import pytest

from tests.support.cli import ROOT, trialhook
from tests.support.objects import container, job, pod, profile
from tests.support.previewing import once, preview
from tests.support.profiles import own_fields
from tests.support.server import serve
from webhook.contract.profile import load
from webhook.kube import documents

EXAMPLES = ROOT / "examples/profiles"
MANUAL = (ROOT / "docs/profiles.md").read_text()


def test_the_examples_work_together():
    workload = job(labels={"accelerator": "gpu", "checkpoints": "true"}, metadata={"namespace": "vision"})
    result = preview(workload, flags=["--profile", str(EXAMPLES)])
    assert result.warnings == []
    assert result.container["resources"]["limits"]["nvidia.com/gpu"] == result.env["TRIAL_GPUS"] == "1"
    assert {"medium": "Memory", "sizeLimit": "8Gi"} in [volume.get("emptyDir") for volume in result.spec["volumes"]]
    assert (result.env["WANDB_PROJECT"], result.env["OUTPUT_URI"]) == (
        "vision",
        "s3://training/vision/fit/$(TRIAL_RUN_ID)",
    )
    assert result.object["spec"]["podFailurePolicy"]["rules"][0]["action"] == "Ignore"
    assert result.container["securityContext"]["runAsNonRoot"] is True
    assert "cloud.google.com/gke-spot" in [toleration["key"] for toleration in result.spec["tolerations"]]


def test_the_manual_names_every_field_and_its_sample_is_valid():
    every = own_fields()
    assert "wandb.apiKeySecret.key" in every
    assert [field for field in every if f"`{field}`" not in MANUAL] == []
    (sample,) = documents.parse(MANUAL.split("```yaml")[1].split("```")[0].encode(), "the manual")
    assert load(sample)


@pytest.mark.parametrize("command", [["preview", "-"], ["serve", "--port=0"]], ids=["preview", "serve"])
def test_a_misspelt_field_gives_the_file_the_path_and_a_suggestion(tmp_path, command):
    file = tmp_path / "team.yaml"
    file.write_text(documents.write([profile("fine"), profile(security={"levle": "restricted"})]))
    result = trialhook(*command, "--profile", file, stdin=json.dumps(job()))
    assert (result.returncode, result.stdout) == (2, "")
    assert f"{file}:7: spec.security.levle: unknown field (did you mean level?)" in result.stderr


def test_a_profile_that_reports_a_denial_or_needs_a_registry_stops_nothing():
    workload = job(container(image="not an image"), serviceAccountName="admin")
    for spec in ({"serviceAccount": {"allowed": ["trainer"]}}, {"image": {"pinDigest": True}}):
        result = once(workload, profile(mode="report", **spec))
        assert result.object == once(workload).object
        assert ["TrialProfile team (mode: report) would deny this" in warning for warning in result.warnings] == [True]


def test_report_changes_nothing_and_tells_in_warnings_and_a_metric_what_it_would(tmp_path):
    secret = [{"name": "TOKEN", "value": "hunter2"}]
    trying = profile("next", "research", mode="report", env=secret, nodeSelector={"pool": "next", "disk": "ssd"})
    (tmp_path / "profiles.yaml").write_text(documents.write([trying, profile(nodeSelector={"disk": "ssd"})]))
    with serve(tmp_path, "--profile", tmp_path / "profiles.yaml") as server:
        reported, outside = server.admit(pod()), server.admit(pod(), namespace="other")
        assert (reported.object, outside.warnings) == (outside.object, [])
        assert sorted(reported.warnings) == [
            "TrialProfile research/next (mode: report) would change spec.containers[0].env[TOKEN]",
            "TrialProfile research/next (mode: report) would change spec.nodeSelector[pool]",
        ]
        assert server.metric("trialhook_reported_changes_total") == 2
