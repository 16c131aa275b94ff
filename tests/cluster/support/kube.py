"""The lab's API server, as its administrator. Objects are raw JSON, and carry their own namespace."""

import functools
import json
import ssl
import uuid

import urllib3

from tests.cluster.support import lab
from tests.support.objects import manifest
from tests.support.waiting import until

ENABLED = {"trialhook.dev/injection": "enabled"}


class Refused(Exception):
    """The API server answered with an error."""

    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class Object(dict):
    """A reply, with the `warnings` that came with it."""

    warnings = ()


@functools.cache
def _connections():
    token = (lab.STATE / "tokens.csv").read_text().split(",")[0]
    context = ssl.create_default_context(cafile=lab.STATE / "tls.crt")
    headers = {"Authorization": f"Bearer {token}"}
    return urllib3.HTTPSConnectionPool(lab.NODE_IP, maxsize=32, timeout=60, headers=headers, ssl_context=context)


def request(method, path, body=None, content_type="application/json", user=None):
    """An Object, or text if the reply is no JSON. Raises Refused. Safe in threads. Acts as `user`, if given."""
    pool = _connections()
    data = None if body is None else json.dumps(body)
    headers = {**pool.headers, "Content-Type": content_type} | ({"Impersonate-User": user} if user else {})
    reply = pool.request(method, path, body=data, headers=headers)
    text = reply.data.decode(errors="replace")
    is_json = "json" in reply.headers.get("Content-Type", "")
    if reply.status >= 400:
        raise Refused(reply.status, json.loads(text)["message"] if is_json else text)
    if not is_json:
        return text
    found = Object(json.loads(text))
    found.warnings = [json.loads(warning.split(" ", 2)[2]) for warning in reply.headers.getlist("Warning")]
    return found


def collection(obj, namespace=None):
    root = "/api/v1" if obj["apiVersion"] == "v1" else f"/apis/{obj['apiVersion']}"
    namespace = namespace or obj["metadata"].get("namespace")
    kind = obj["kind"].lower()
    plural = f"{kind}es" if kind.endswith("s") else f"{kind[:-1]}ies" if kind.endswith("cy") else f"{kind}s"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def path(obj, namespace=None):
    return f"{collection(obj, namespace)}/{obj['metadata']['name']}"


def create(obj, namespace=None, dry_run=False):
    return request("POST", collection(obj, namespace) + ("?dryRun=All" if dry_run else ""), obj)


def apply(obj, namespace=None):
    """Create or update, by server-side apply."""
    return request(
        "PATCH", f"{path(obj, namespace)}?fieldManager=tests&force=true", obj, "application/apply-patch+yaml"
    )


def patch(obj, changes):
    return request("PATCH", path(obj), changes, "application/merge-patch+json")


def get(obj):
    """The present state of an object, or of a path; None if there is none."""
    try:
        return request("GET", obj if isinstance(obj, str) else path(obj))
    except Refused as refused:
        if refused.status != 404:
            raise
        return None


def delete(obj):
    request("DELETE", f"{path(obj)}?propagationPolicy=Background")


def kubectl(*args, stdin="", check=True):
    return lab.run("kubectl", *args, stdin=stdin, check=check)


def create_namespace(labels=None, enabled=True, secrets=True, controlled=True):
    """A new namespace, ready for pods.

    With `secrets`, the webhook may read its pull secrets. With `controlled`, the controller has its rights there.
    """
    name = f"test-{uuid.uuid4().hex[:8]}"
    create(manifest("v1", "Namespace", name, {"labels": (ENABLED if enabled else {}) | (labels or {})}))
    if secrets:
        bind("trialhook-pull-secrets", "trialhook", name)
    if controlled:
        bind("trialhook-controller-trials", "trialhook-controller", name)
    until(lambda: get(f"/api/v1/namespaces/{name}/serviceaccounts/default"), what="the default account")
    return name


def bind(cluster_role, account, namespace):
    """Give one of trialhook's accounts a ClusterRole's rights in a namespace, as `enable` does."""
    rbac = "rbac.authorization.k8s.io"
    role = {"apiGroup": rbac, "kind": "ClusterRole", "name": cluster_role}
    subject = {"kind": "ServiceAccount", "namespace": "trialhook", "name": account}
    create(manifest(f"{rbac}/v1", "RoleBinding", cluster_role, roleRef=role, subjects=[subject]), namespace)


def define(kind, group="kubeflow.org", version="v1beta1"):
    """Create, if need be, a CRD that accepts any content."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    crd = apply(manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec))
    until(lambda: get(f"/apis/{group}/{version}/namespaces/default/{plural}"), what=f"the kind {kind}")
    return crd
