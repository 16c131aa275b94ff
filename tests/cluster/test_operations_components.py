"""manifests/ as kustomize builds it. The lab runs no cert-manager and no Prometheus."""

import re

import pytest
import yaml

from tests.cluster.support import installation, kube
from tests.cluster.support.kustomize import build, by_name
from tests.support.cli import ROOT

SWITCHES = ["cluster-pull-secrets", "no-jobs", "no-opt-out", "no-katib", "no-controller"]


@pytest.mark.parametrize("switches", [[], SWITCHES], ids=["plain", "switched"])
def test_install_applies_exactly_what_kustomize_builds(tmp_path, switches):
    image = {"name": "trialhook", "newName": "registry.example/hook", "newTag": "7"}
    flags = ["--image=registry.example/hook:7", "--namespace=ml-platform", *(f"--{name}" for name in switches)]
    printed = by_name(installation.succeeds("install", "--dry-run", *flags))
    assert printed == build(tmp_path, switches, namespace="ml-platform", images=[image])


def test_the_other_components_build_and_fit_together(tmp_path):
    objects = build(tmp_path, ["cert-manager", "monitoring"])
    built_in = [objects["Deployment", "trialhook"]]
    kube.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", stdin=yaml.safe_dump_all(built_in))

    ports = [port["name"] for port in objects["Service", "trialhook"]["spec"]["ports"]]
    assert [endpoint["port"] for endpoint in objects["ServiceMonitor", "trialhook"]["spec"]["endpoints"]] == ports
    (volume,) = objects["Deployment", "trialhook"]["spec"]["template"]["spec"]["volumes"]
    assert volume["secret"]["secretName"] == objects["Certificate", "trialhook"]["spec"]["secretName"]
    assert {name for _, name in objects} & {"trialhook-certificate", "trialhook-registration"} == {
        "trialhook-registration"
    }


def test_the_alerts_use_metrics_that_are_served_and_each_is_in_the_manual():
    alerts = (ROOT / "manifests/components/monitoring/alerts.yaml").read_text()
    name = installation.replicas()[0]["metadata"]["name"]
    exposed = kube.get(f"/api/v1/namespaces/trialhook/pods/https:{name}:8443/proxy/metrics")
    pods = "/api/v1/namespaces/trialhook/pods"
    controller = kube.get(f"{pods}?labelSelector=app.kubernetes.io/name%3Dtrialhook-controller")["items"][0]
    exposed += kube.get(f"{pods}/{controller['metadata']['name']}:8081/proxy/metrics")
    assert [metric for metric in re.findall(r"trialhook_\w+", alerts) if metric not in exposed] == []
    manual = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"alert: (\w+)", alerts)) == set(re.findall(r"Trialhook[A-Z]\w+", manual))
