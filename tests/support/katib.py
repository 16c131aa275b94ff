"""Katib's objects, as its controller makes them."""

import json

from tests.support.objects import manifest

API = "kubeflow.org/v1beta1"
COLLECTOR = "metrics-logger-and-collector"


def config(*collectors):
    kinds = ("StdOut", "File", "TensorFlowEvent")
    collectors = collectors or [{"kind": kind, "image": "registry.invalid/collector:1"} for kind in kinds]
    data = {"katib-config.yaml": json.dumps({"runtime": {"metricsCollectors": collectors}})}
    return manifest("v1", "ConfigMap", "katib-config", {"namespace": "kubeflow"}, data=data)


def suggestion():
    return manifest(API, "Suggestion", "tune", spec={"algorithm": {"algorithmName": "random"}})


def trial(name="tune-a1", **spec):
    usual = {
        "primaryContainerName": "train",
        "objective": {"type": "maximize", "objectiveMetricName": "accuracy"},
        "metricsCollector": {"collector": {"kind": "StdOut"}},
    }
    metadata = {"uid": f"uid-of-{name}", "labels": {"katib.kubeflow.org/experiment": "tune"}}
    return manifest(API, "Trial", name, metadata, spec=usual | spec)
