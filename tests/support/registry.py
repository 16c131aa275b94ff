"""A registry on loopback, for the logins and faults that a real one will not produce on demand."""

import base64
import contextlib
import hashlib
import json
import secrets
import ssl
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support import tls

OCI_INDEX = "application/vnd.oci.image.index.v1+json"
OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
OCI_CONFIG = "application/vnd.oci.image.config.v1+json"
DOCKER_LIST = "application/vnd.docker.distribution.manifest.list.v2+json"
DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
DOCKER_CONFIG = "application/vnd.docker.container.image.v1+json"


@dataclass
class Request:
    method: str
    target: str  # exactly as sent
    headers: dict
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def fields(self):
        """The query, or the form."""
        return parse_qs(self.body.decode() or urlsplit(self.target).query)


@dataclass
class Reply:
    status: int = 200
    body: object = b""  # bytes, or chunks to send with no Content-Length
    headers: dict = field(default_factory=dict)


def digest_of(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def basic(username, password):
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def pull_secret(name, logins, namespace=None):
    """A Secret for `logins`, a map from registry to (username, password)."""
    auths = {key: {"auth": basic(*login).removeprefix("Basic ")} for key, login in logins.items()}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name} | ({"namespace": namespace} if namespace else {}),
        "type": "kubernetes.io/dockerconfigjson",
        "data": {".dockerconfigjson": base64.b64encode(json.dumps({"auths": auths}).encode()).decode()},
    }


def _platform(text):
    return dict(zip(("os", "architecture", "variant"), text.split("/"), strict=False)) if text else {}


class Registry:
    def __init__(self, host, folder, scheme):
        self.host, self.url, self.folder = host, f"{scheme}://{host}", folder
        self.env = {"SSL_CERT_FILE": str(folder / "tls.crt")}
        self.requests = []
        self.intercept = lambda request: None  # may return a Reply, to send instead of the usual one
        self.released = threading.Event()  # for an intercept to stall on; set at the end at the latest
        self.login = None  # (username, password), once one is required
        self.realm = None  # with one, the registry wants Bearer tokens; its own is at /token
        self.tokens = set()
        self.documents = {}  # by digest, and by path:tag

    def push(self, name="fit:1", entrypoint=("python", "fit.py"), cmd=None, user=None, **how):
        """The whole name of a new image for one platform."""
        return self.tag(name, self.image(entrypoint, cmd, user, **how))

    def image(self, entrypoint, cmd=None, user=None, platform="linux/amd64", docker=False):
        """A descriptor, for `tag` or `index`."""
        config = {"config": {"Entrypoint": entrypoint, "Cmd": cmd, "User": user}} | _platform(platform)
        manifest = {"schemaVersion": 2, "config": self.store(config, DOCKER_CONFIG if docker else OCI_CONFIG)}
        descriptor = self.store(manifest | {"layers": []}, DOCKER_MANIFEST if docker else OCI_MANIFEST)
        return descriptor | ({"platform": _platform(platform)} if platform else {})

    def index(self, *descriptors, docker=False):
        return self.store({"schemaVersion": 2, "manifests": descriptors}, DOCKER_LIST if docker else OCI_INDEX)

    def store(self, document, media_type):
        data = document if isinstance(document, bytes) else json.dumps(document).encode()
        self.documents[digest_of(data)] = data, media_type
        return {"mediaType": media_type, "digest": digest_of(data), "size": len(data)}

    def tag(self, name, descriptor):
        self.documents[name] = self.documents[descriptor["digest"]]
        return f"{self.host}/{name}"

    def digest(self, name="fit:1"):
        return digest_of(self.documents[name][0])

    def settings_file(self, **entry):
        """A --registries file with which `serve` trusts this registry, and may reach it on loopback."""
        entry = {"ca": self.env["SSL_CERT_FILE"], "allowAddresses": ["127.0.0.1"]} | entry
        path = self.folder / f"registries-{secrets.token_hex(4)}.json"
        path.write_text(json.dumps({"registries": {self.host: entry}}))
        return path

    def answer(self, request):
        """The usual reply."""
        sent = request.headers.get("Authorization", "")
        if request.path == "/token":
            if self.login and sent != basic(*self.login):
                return Reply(401)
            return Reply(body=json.dumps({"token": self.issue_token()}).encode())
        if self.realm and sent.removeprefix("Bearer ") not in self.tokens:
            return Reply(401, headers={"WWW-Authenticate": f'Bearer realm="{self.realm}",service="test"'})
        if self.login and not self.realm and sent != basic(*self.login):
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="test"'})
        path, kind, version = request.path.removeprefix("/v2/").rsplit("/", 2)
        data, media_type = self.documents.get(version) or self.documents.get(f"{path}:{version}") or (None, "")
        if data is None or (kind == "manifests" and media_type not in request.headers["Accept"]):
            return Reply(404)
        return Reply(200, data, {"Content-Type": media_type, "Docker-Content-Digest": digest_of(data)})

    def issue_token(self):
        self.tokens.add(token := secrets.token_hex(8))
        return token


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # the client may refuse the certificate, or hang up on a long reply
            super().handle()

    def respond(self):
        registry = self.server.registry
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        registry.requests.append(request := Request(self.command, self.path, dict(self.headers), body))
        reply = registry.intercept(request) or registry.answer(request)
        whole = isinstance(reply.body, bytes)
        self.send_response(reply.status)
        framing = {"Content-Length": len(reply.body)} if whole else {"Connection": "close"}
        for name, value in (framing | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            for chunk in [reply.body] if whole else reply.body:
                self.wfile.write(chunk)

    do_GET = do_HEAD = do_POST = respond

    def log_message(self, *_):
        """Requests are recorded, not printed."""


@contextlib.contextmanager
def registry(folder, https=True):
    """Start one on a free port. Registries in the same `folder` share a certificate."""
    if not (folder / "tls.crt").exists():
        tls.self_signed(folder)
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.socket.listen(128)
    if https:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.registry = Registry(f"127.0.0.1:{server.server_port}", folder, "https" if https else "http")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server.registry
    finally:
        server.registry.released.set()
        server.shutdown()
        server.server_close()


@contextlib.contextmanager
def mirrored_fit_image(folder):
    """Serves registry.invalid/fit:3 from loopback; gives the file for `--registries`."""
    with registry(folder) as mirror:
        mirror.push("fit:3", ["python", "fit.py"], ["--out=$HOME/out"], user="1000")
        settings = json.loads(mirror.settings_file().read_text())
        settings["registries"]["registry.invalid"] = {"mirrors": [mirror.host], "fallback": False}
        (folder / "registries.json").write_text(json.dumps(settings))
        yield str(folder / "registries.json")
