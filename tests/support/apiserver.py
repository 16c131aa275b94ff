"""A stand-in API server: for tests that need no root, and for the faults and sizes that a real one will not give."""

import contextlib
import json
import threading
import uuid
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jsonpatch

_REMOVE_FINALIZERS = "$deleteFromPrimitiveList/finalizers"


def plural(kind):
    return kind.lower() + ("es" if kind.endswith("s") else "s")


class ApiServer:
    def __init__(self, kubeconfig):
        self.kubeconfig = kubeconfig
        self.objects = {}  # by plural, then by (namespace, name)
        self.kinds = {}  # by API version, for discovery
        self.statuses = {}  # by plural: answer every read with this; by "PATCH pods" and the like, every such write
        self.warming_up = {}  # by a path's last part: a (status, Retry-After) for each of the next reads
        self.requests = []  # (verb, plural)
        self._events = []  # an event's resourceVersion is its position, from 1
        self._oldest = 0
        self._changed = threading.Condition()
        self._generation = 0

    def put(self, obj, namespace="research", silently=False):
        """Store an object; `silently` keeps it from the watches, as if they lagged."""
        metadata = obj["metadata"]
        metadata.setdefault("uid", str(uuid.uuid4()))
        if obj["kind"] not in ("Namespace", "PriorityClass"):
            self._require_namespace(metadata.setdefault("namespace", namespace))
        self.kinds.setdefault(obj["apiVersion"], set()).add(obj["kind"])
        self.objects.setdefault(plural(obj["kind"]), {})[metadata.get("namespace"), metadata["name"]] = obj
        if not silently:
            self._publish("MODIFIED", obj)
        return obj

    def _require_namespace(self, name):
        if (None, name) not in self.objects.get("namespaces", ()):
            self.put({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def delete(self, obj, silently=False):
        del self.objects[plural(obj["kind"])][obj["metadata"].get("namespace"), obj["metadata"]["name"]]
        if not silently:
            self._publish("DELETED", obj)

    def _publish(self, event, obj):
        with self._changed:
            obj["metadata"]["resourceVersion"] = str(len(self._events) + 1)
            self._events.append((plural(obj["kind"]), json.dumps({"type": event, "object": obj})))
            self._changed.notify_all()

    def end_watches(self, expire=False):
        """With `expire`, no watch can be resumed: it gets a 410."""
        with self._changed:
            if expire:
                self._events.append(("", ""))
                self._oldest = len(self._events)
            self._generation += 1
            self._changed.notify_all()

    def reads(self):
        return sum(verb == "get" for verb, _ in self.requests)

    def answer(self, target):
        """A status, and a JSON value or the lines of a watch."""
        url = urlsplit(target)
        query, parts = dict(parse_qsl(url.query)), url.path.strip("/").split("/")
        split = 2 if parts[0] == "api" else 3
        api_version, rest = "/".join(parts[1:split]), parts[split:]
        if not rest:
            served = self.kinds.get(api_version, ())
            return 200, {"resources": [{"name": plural(kind), "kind": kind, "namespaced": True} for kind in served]}
        namespace, rest = (rest[1], rest[2:]) if len(rest) > 2 else (None, rest)
        resource, verb = rest[0], "get" if rest[1:] else "watch" if "watch" in query else "list"
        self.requests.append((verb, resource))
        if status := self.statuses.get(resource):
            return status, {"message": "as the test asked"}
        stored = self.objects.get(resource, {})
        if verb == "get":
            return (200, stored[namespace, rest[1]]) if (namespace, rest[1]) in stored else (404, {})
        if verb == "watch":
            return 200, self._watch(resource, query, self._generation)
        start = int(query.get("continue", 0))
        end, version = start + int(query["limit"]), len(self._events)
        metadata = {"resourceVersion": str(version), "continue": str(end) if end < len(stored) else ""}
        items = [each for each in list(stored.values())[start:end] if _selects(query, each)]
        return 200, {"metadata": metadata, "items": items}

    def write(self, method, target, body):
        """POST, DELETE, and a PATCH that merges maps or sets whole fields. No admission, and no validation."""
        namespace, resource, *name = urlsplit(target).path.partition("/namespaces/")[2].split("/")
        self.requests.append((method.lower(), resource))
        if status := self.statuses.get(f"{method} {resource}"):
            return status, {"message": "as the test asked"}
        with self._changed:
            present = self.objects.get(resource, {}).get((namespace, name[0] if name else body["metadata"]["name"]))
            if method == "POST":
                body["metadata"] |= {"generation": 1, "creationTimestamp": datetime.now(UTC).isoformat()}
                new = {"apiVersion": "v1", "kind": "Event"} | body
                return (409, {}) if present else (201, self.put(new, namespace))
            if not present:
                return 404, {}
            if method == "DELETE":
                self.delete(present)
                return 200, {}
            changed = jsonpatch.apply_patch(present, body) if isinstance(body, list) else _merged(present, body)
            if any(changed["metadata"][key] != present["metadata"][key] for key in ("uid", "resourceVersion")):
                return 409, {}
            changed["metadata"]["generation"] = present["metadata"].get("generation", 1) + (name[1:] != ["status"])
            return 200, self.put(changed)

    def _watch(self, resource, query, generation):
        position = int(query["resourceVersion"])
        if position < self._oldest:
            yield json.dumps({"type": "ERROR", "object": {"code": 410, "message": "too old"}})
            return
        while True:
            with self._changed:
                while position == len(self._events) and generation == self._generation:
                    self._changed.wait()
                if generation != self._generation:
                    return
                fresh, position = self._events[position:], len(self._events)
            lines = (line for kind, line in fresh if kind == resource)
            yield from (
                line for line in lines if "labelSelector" not in query or _selects(query, json.loads(line)["object"])
            )


def _selects(query, obj):
    """Whether the object has each `key` or `key=value` of the query's label selector."""
    labels = obj["metadata"].get("labels", {})
    terms = (term.partition("=") for term in query.get("labelSelector", "").split(",") if term)
    return all(key in labels and (not equals or labels[key] == value) for key, equals, value in terms)


def _merged(present, patch):
    if not isinstance(present, dict) or not isinstance(patch, dict):
        return patch
    if removed := patch.get(_REMOVE_FINALIZERS):
        present = present | {"finalizers": [each for each in present.get("finalizers", ()) if each not in removed]}
        patch = {key: value for key, value in patch.items() if key != _REMOVE_FINALIZERS}
    return present | {key: _merged(present.get(key), value) for key, value in patch.items()}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if refusals := self.server.api.warming_up.get(urlsplit(self.path).path.rpartition("/")[2]):
            status, seconds = refusals.pop(0)
            self._reply(status, {"message": "storage is (re)initializing"}, retry_after=seconds)
        else:
            self._reply(*self.server.api.answer(self.path))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        self._reply(*self.server.api.write(self.command, self.path, body))

    do_PATCH = do_DELETE = do_POST

    def _reply(self, status, body, retry_after=None):
        with contextlib.suppress(OSError):
            self.send_response(status)
            if retry_after is not None:
                self.send_header("Retry-After", retry_after)
            self.end_headers()
            for line in [json.dumps(body)] if isinstance(body, dict) else body:
                self.wfile.write(line.encode() + b"\n")

    def log_message(self, *_):
        """Requests are recorded, not printed."""


@contextlib.contextmanager
def api_server(folder):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.socket.listen(128)
    server.api = ApiServer(folder / "kubeconfig")
    kubeconfig = {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
        "users": [{"name": "test", "user": {}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    server.api.kubeconfig.write_text(json.dumps(kubeconfig))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server.api
    finally:
        server.api.end_watches()
        server.shutdown()
        server.server_close()
