"""Kinds of object, and where the API serves them."""

from typing import NamedTuple
from urllib.parse import quote


class Kind(NamedTuple):
    api_version: str
    kind: str
    plural: str

    def path(self, namespace: str = "", name: str = "") -> str:
        """The URL path of one object, of a namespace's objects, or of all of them."""
        root = "/api/v1" if self.api_version == "v1" else f"/apis/{quote(self.api_version)}"
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        return f"{root}{scope}/{self.plural}" + (f"/{quote(name, safe='')}" if name else "")


NAMESPACES = Kind("v1", "Namespace", "namespaces")
PODS = Kind("v1", "Pod", "pods")
JOBS = Kind("batch/v1", "Job", "jobs")
DEPLOYMENTS = Kind("apps/v1", "Deployment", "deployments")
EVENTS = Kind("v1", "Event", "events")
