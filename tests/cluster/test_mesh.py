"""Beside a service mesh's webhook, which puts its proxy in front of the trainer."""

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.cluster.support import katib, kube, lab, pods
from tests.cluster.support.trainers import METRICS, script
from tests.support.objects import job, manifest, owned_by, pod
from tests.support.waiting import until

PROXY = {"name": "istio-proxy", "image": lab.BUSYBOX, "command": ["echo", "accuracy=0"]}


class Injector(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = {"uid": review.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch"}
        patch = [{"op": "add", "path": "/spec/containers/0", "value": PROXY}]
        response["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review | {"response": response}).encode())


@contextlib.contextmanager
def injector():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(lab.STATE / "tls.crt", lab.STATE / "tls.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Injector) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


# The API server calls webhooks in the order of their registrations' names.
@pytest.fixture(params=["a-mesh", "z-mesh"], ids=["before-us", "after-us"])
def meshed(request, namespace):
    """A namespace whose Pods get a proxy."""
    with injector() as url:
        hook = {
            "name": "proxy.mesh.example",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": url, "caBundle": base64.b64encode((lab.STATE / "tls.crt").read_bytes()).decode()},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
        }
        kind = ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
        registration = kube.create(manifest(*kind, f"{request.param}-{namespace}", webhooks=[hook]))
        try:
            until(lambda: len(kube.create(pod(script()), namespace, dry_run=True)["spec"]["containers"]) == 2)
            yield namespace
        finally:
            kube.delete(registration)


def test_the_trainer_is_wrapped_once_and_the_proxy_is_only_hardened(meshed):
    for created in [kube.create(kind(script(), annotations=METRICS), meshed) for kind in (job, pod)]:
        ended = pods.finished(created)

        proxy, trainer = ended["spec"]["containers"]
        assert (proxy["command"], proxy.get("env")) == (PROXY["command"], None)
        assert proxy["securityContext"]["allowPrivilegeEscalation"] is False
        assert trainer["command"].count("trialhook") == 1
        assert [entry["name"] for entry in trainer["env"]].count("TRIAL_NAME") == 1
        assert [each["name"] for each in ended["spec"]["initContainers"]] == [pods.COLLECTOR]
        assert pods.last_values(ended) == {"accuracy": 0.9, "loss": 0.1}


@pytest.mark.parametrize("flags", [[], ["--server-side"]], ids=["apply", "server-side"])
def test_a_pod_with_a_proxy_can_be_applied_again(meshed, flags):
    written = pod(script(), annotations=METRICS, schedulerName="nobody")
    specs = []
    for _ in range(2):
        kube.kubectl("apply", *flags, "-n", meshed, "-f", "-", stdin=json.dumps(written))
        specs.append(kube.get(kube.path(written, meshed))["spec"])

    assert specs[0] == specs[1]
    assert [each["name"] for each in specs[1]["containers"]] == ["istio-proxy", "train"]


def test_a_katib_trial_is_warned_that_its_collector_would_wait_for_the_proxy(meshed):
    katib.install()
    trial = katib.create_trial(katib.create_experiment(meshed))
    owner = kube.create(job(script(), metadata=trial, job_spec={"suspend": True}))

    created = kube.create(pod(script(), metadata=owned_by(owner)), meshed, dry_run=True)

    assert [each["name"] for each in created["spec"]["containers"]] == ["istio-proxy", "train", katib.COLLECTOR]
    assert any("istio-proxy" in warning and "waitAllProcesses" in warning for warning in created.warnings)
