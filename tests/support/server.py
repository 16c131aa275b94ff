"""The real `trialhook serve`, over HTTPS on loopback."""

import base64
import contextlib
import http.client
import json
import ssl
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

import jsonpatch

from tests.support import tls
from tests.support.cli import TRIALHOOK, environment
from tests.support.waiting import until


def review(obj, namespace="research", operation="CREATE", **request):
    group, _, version = obj["apiVersion"].rpartition("/")
    request = {
        "uid": str(uuid.uuid4()),
        "kind": {"group": group, "version": version, "kind": obj["kind"]},
        "namespace": obj.get("metadata", {}).get("namespace", namespace),
        "operation": operation,
        "userInfo": {"username": "submitter"},
        "object": obj,
    } | request
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


@dataclass
class Verdict:
    allowed: bool
    message: str
    warnings: list
    patch: list
    object: dict  # with the patch applied


@dataclass
class Server:
    process: subprocess.Popen
    folder: Path  # holds tls.crt, tls.key and serve.log
    port: int = 0

    def connect(self, context=None):
        context = context or ssl.create_default_context(cafile=self.folder / "tls.crt")
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=40)

    def request(self, method, path, body=None, context=None):
        """(status, body) of one request."""
        with contextlib.closing(self.connect(context)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def admit(self, obj, path="/mutate", **request):
        sent = review(obj, **request)
        status, body = self.request("POST", path, json.dumps(sent))
        assert status == 200, body
        response = json.loads(body)["response"]
        assert response["uid"] == sent["request"]["uid"]
        patch = json.loads(base64.b64decode(response["patch"])) if "patch" in response else []
        message, warnings = response.get("status", {}).get("message", ""), response.get("warnings", [])
        return Verdict(response["allowed"], message, warnings, patch, jsonpatch.apply_patch(obj, patch))

    def log(self):
        lines = (self.folder / "serve.log").read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]

    def metric(self, sample):
        """The value of a Prometheus sample, named with its labels as exposed; 0 if there is none."""
        lines = self.request("GET", "/metrics")[1].splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(f"{sample} "))


@contextlib.contextmanager
def serve(folder, *flags, env=None, prefix=(), ready=True):
    """Start a server on a free port. `prefix` goes in front of the command line."""
    if not (folder / "tls.crt").exists():
        tls.self_signed(folder)
    command = [*prefix, TRIALHOOK, "serve", "--port=0", f"--cert-dir={folder}", *map(str, flags)]
    with (folder / "serve.log").open("w") as log:
        server = Server(subprocess.Popen(command, stdout=log, stderr=log, env=environment(**(env or {}))), folder)

    def port():
        assert server.process.poll() is None, (folder / "serve.log").read_text()
        return next((line["port"] for line in server.log() if line["event"] == "listening"), None)

    try:
        server.port = until(port, 60)
        if ready:
            until(lambda: server.request("GET", "/readyz")[0] == 200, 60)
        yield server
    finally:
        server.process.kill()
        server.process.wait()
