"""The chart follows changes to manifests/. tests/cluster/test_helm_chart.py compares what it renders with kustomize."""

import shutil

import pytest
import yaml

from tests.support.cli import ROOT
from tests.support.objects import manifest
from webhook.operations import manifests
from webhook.operations.install import chart


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A copy of manifests/, from which the chart is generated."""
    shutil.copytree(ROOT / "certs", tmp_path / "certs")
    monkeypatch.setattr(manifests, "FOLDER", shutil.copytree(manifests.FOLDER, tmp_path / "manifests"))
    return manifests.FOLDER


def add_to_kustomization(folder, key, item):
    kustomization = yaml.safe_load((folder / "kustomization.yaml").read_text())
    kustomization[key].append(item)
    (folder / "kustomization.yaml").write_text(yaml.safe_dump(kustomization))


def patch_the_service(folder, patch):
    item = {"target": {"kind": "Service", "name": "trialhook"}, "patch": yaml.safe_dump(patch)}
    add_to_kustomization(folder / "components/no-jobs", "patches", item)


def test_a_new_manifest_joins_the_chart(folder):
    policy = manifest("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "trialhook")
    (folder / "policy.yaml").write_text(yaml.safe_dump(policy))
    add_to_kustomization(folder, "resources", "policy.yaml")
    assert yaml.safe_load(chart.templates()["policy.yaml"].partition("---\n")[2]) == policy


def test_what_a_component_removes_depends_on_its_value(folder):
    patch_the_service(folder, [{"op": "remove", "path": "/spec/ports/0/targetPort"}])
    lines = [line.strip() for line in chart.templates()["service.yaml"].splitlines()]
    assert lines[-3:] == ["{{- if not .Values.noJobs }}", "targetPort: https", "{{- end }}"]


@pytest.mark.parametrize("patch", [[{"op": "replace", "path": "/kind", "value": "Other"}], {"kind": "Other"}])
def test_a_patch_that_the_chart_cannot_follow_is_an_error(folder, patch):
    patch_the_service(folder, patch)
    with pytest.raises(ValueError, match="the chart cannot follow"):
        chart.templates()
