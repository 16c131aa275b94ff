"""Denies a workload that is too large to work on, before any work is done."""

from webhook.admission.resolve.context import Request
from webhook.contract import limits
from webhook.kube.workloads import Workload, metadata


def require_few_values(values: int) -> None:
    limits.require(values, limits.WORKLOAD_VALUES, "the values in the workload", "move long lists into a ConfigMap")


def require_small(workload: Workload, request: Request) -> None:
    require_few_values(request.values)
    labels = metadata(workload.pod).get("labels", ())
    limits.require(len(labels), limits.LABELS, "the pod's labels", "use fewer")
    containers = workload.spec["containers"] + workload.spec.get("initContainers", [])
    limits.require(len(containers), limits.CONTAINERS, f"{workload.path}spec: the containers", "use fewer")
    for container in containers:
        name = container["name"]
        limits.require(len(name), limits.CONTAINER_NAME, "the length of a container's name", "shorten it")
        for bound in ("requests", "limits"):
            resources = container.get("resources", {}).get(bound, ())
            limits.require(len(resources), limits.RESOURCES, f"the container {name}: its {bound}", "name fewer")
