"""The installed webhook, as its operator sees it."""

import base64
import contextlib
import socket
import ssl

import urllib3

from tests.cluster.support import kube, lab, stream
from tests.support.cli import trialhook
from tests.support.server import review
from tests.support.waiting import until

REGISTRATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
REGISTRATION = f"{REGISTRATIONS}/trialhook"
SECRET = "/api/v1/namespaces/trialhook/secrets/trialhook-tls"


def succeeds(*args):
    result = trialhook(*args)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(*flags):
    return succeeds("install", "--image", lab.webhook_image(), *flags)


@contextlib.contextmanager
def removed():
    """A cluster without trialhook. Afterwards the usual installation is back, in place of any other."""
    succeeds("uninstall")
    try:
        yield
    finally:
        succeeds("uninstall")
        lab.redeploy()
        name = kube.create_namespace()
        until_admitting(name)
        kube.request("DELETE", f"/api/v1/namespaces/{name}")


def replicas(home="trialhook"):
    """The ready ones."""
    found = kube.get(f"/api/v1/namespaces/{home}/pods?labelSelector=app.kubernetes.io/name%3Dtrialhook")["items"]
    living = [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]
    return [pod for pod in living if any(each["ready"] for each in pod["status"].get("containerStatuses", []))]


def scale(count):
    kube.kubectl("-n", "trialhook", "scale", "deployment/trialhook", f"--replicas={count}")
    until(lambda: len(replicas()) == count, 90, f"{count} replicas")


def held_pods():
    """The names of the Pods, in any namespace, that have the controller's finalizer."""
    everyone = (pod["metadata"] for pod in kube.get("/api/v1/pods")["items"])
    return [each["name"] for each in everyone if "trialhook.dev/result" in each.get("finalizers", ())]


def ca_bundle():
    return base64.b64decode(kube.get(REGISTRATION)["webhooks"][0]["clientConfig"].get("caBundle", "")).decode()


def secret_path():
    return kube.get(REGISTRATION)["webhooks"][0]["clientConfig"]["service"]["path"]


def ask_replicas(path, obj, namespace):
    """The status and the body with which each replica answers a review that does not come from the API server."""
    context, answers = ssl.create_default_context(cadata=ca_bundle()), []
    for pod in replicas():
        with urllib3.HTTPSConnectionPool(
            pod["status"]["podIP"], 8443, ssl_context=context, server_hostname="trialhook.trialhook.svc"
        ) as replica:
            reply = replica.request("POST", path, json=review(obj, namespace), timeout=20)
            answers.append((reply.status, reply.data.decode()))
    return answers


def stored(key):
    return base64.b64decode((kube.get(SECRET) or {}).get("data", {}).get(key, "")).decode()


def served():
    """The certificates that the replicas present, each checked against the caBundle as the API server would."""
    context, found = ssl.create_default_context(cadata=ca_bundle()), set()
    for pod in replicas():
        with (
            socket.create_connection((pod["status"]["podIP"], 8443), timeout=20) as raw,
            context.wrap_socket(raw, server_hostname="trialhook.trialhook.svc") as peer,
        ):
            found.add(ssl.DER_cert_to_PEM_cert(peer.getpeercert(binary_form=True)))
    return found


def outcome(obj, namespace):
    """What a dry run makes of a workload: "trial", "untouched", or the reason for its refusal."""
    try:
        return "trial" if stream.is_trial(kube.create(obj, namespace, dry_run=True)) else "untouched"
    except kube.Refused as refused:
        return str(refused)


def until_admitting(namespace):
    until(lambda: outcome(stream.held("Pod"), namespace) == "trial", 90, "the webhook to admit a trial")
