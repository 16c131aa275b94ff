"""A read-only registry on loopback with one image. It has no layers, since trialhook reads only an image's config."""

import contextlib
import hashlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOST, REPOSITORY, TAG = "registry.example", "train", "3"
IMAGE = f"{HOST}/{REPOSITORY}:{TAG}"
COMMAND = {"Entrypoint": ["python3", "train.py"], "Cmd": ["--lr=0.2"]}


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


_MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
_CONFIG_TYPE = "application/vnd.oci.image.config.v1+json"
_CONFIG = json.dumps({"os": "linux", "architecture": "amd64", "config": COMMAND}).encode()
_DESCRIPTOR = {"mediaType": _CONFIG_TYPE, "digest": _digest(_CONFIG), "size": len(_CONFIG)}
_MANIFEST = json.dumps({"schemaVersion": 2, "mediaType": _MANIFEST_TYPE, "config": _DESCRIPTOR, "layers": []}).encode()
_DOCUMENTS = {
    f"/v2/{REPOSITORY}/manifests/{TAG}": (_MANIFEST_TYPE, _MANIFEST),
    f"/v2/{REPOSITORY}/blobs/{_digest(_CONFIG)}": (_CONFIG_TYPE, _CONFIG),
}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        found = _DOCUMENTS.get(self.path.partition("?")[0])
        if not found:
            self.send_error(404)
            return
        media_type, body = found
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", _digest(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Keeps requests off the screen."""


@contextlib.contextmanager
def serve() -> Iterator[str]:
    """Yields the registry's host and port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def settings(address: str) -> str:
    """A --registries file that sends look-ups to this registry. Without one, `serve` refuses HTTP and loopback."""
    mirror = {"plainHTTP": True, "allowAddresses": ["127.0.0.1"]}
    return json.dumps({"registries": {HOST: {"mirrors": [address], "fallback": False}, address: mirror}})
