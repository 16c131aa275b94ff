"""Starts the real `trialhook serve`, and calls it as the API server would."""

import base64
import contextlib
import http.client
import json
import os
import ssl
import subprocess
import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

TRIALHOOK = str(Path(sys.executable).parent / "trialhook")
# None of the user's own settings, proxies or registry logins.
ENVIRONMENT = {"PATH": os.defpath, "DOCKER_CONFIG": os.devnull}


@dataclass(frozen=True)
class Server:
    port: int
    ca: str

    def mutate(self, workload: Json, namespace: str) -> list[Json]:
        """The JSON patch that the webhook answers with."""
        group, _, version = workload["apiVersion"].rpartition("/")
        request = {
            "uid": str(uuid.uuid4()),
            "operation": "CREATE",
            "kind": {"group": group, "version": version, "kind": workload["kind"]},
            "namespace": namespace,
            "userInfo": {"username": "demo"},
            "object": workload,
        }
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
        context = ssl.create_default_context(cafile=self.ca)
        with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=context)) as connection:
            connection.request("POST", "/mutate", json.dumps(review), {"Content-Type": "application/json"})
            response = json.load(connection.getresponse())["response"]
        if not response["allowed"]:
            sys.exit(f"the webhook denied the {workload['kind']}: {response['status']['message']}")
        return json.loads(base64.b64decode(response["patch"])) if "patch" in response else []


@contextlib.contextmanager
def serve(*flags: str) -> Iterator[Server]:
    command = [TRIALHOOK, "serve", "--port=0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        try:
            yield _read_address(process)
        finally:
            process.terminate()
            process.communicate()


def _read_address(process: subprocess.Popen[str]) -> Server:
    """The server's log says where it listens, and where it put the CA of the certificate that it made."""
    lines: list[str] = []
    logged: Json = {}
    for line in process.stderr or ():
        lines.append(line)
        logged |= json.loads(line) if line.startswith("{") else {}
        if "port" in logged and "ca" in logged:
            return Server(logged["port"], logged["ca"])
    sys.exit(f"the server did not start:\n{''.join(lines)}")
