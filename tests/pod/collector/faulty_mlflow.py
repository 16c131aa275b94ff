"""Enough of MLflow's API to fail on demand, and to show a point that came twice. The cluster tests use a real one."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FaultyMlflow(ThreadingHTTPServer):
    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(certificate / "tls.crt", certificate / "tls.key")
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.uri = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        self.points, self.tags, self.status, self.authorizations = [], {}, None, set()
        self.params, self.stage = {}, "active"
        self.requests = {}  # the last body for each endpoint
        self.refusal = None  # an HTTP status for every request
        self.loses_a_reply = False  # stores the next batch, then answers 502
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A collector that is killed hangs up."""

    def series(self, key="loss"):
        return [(point["step"], point["value"]) for point in self.points if point["key"] == key]

    def answer(self, endpoint, body):
        self.requests[endpoint] = body
        if endpoint.startswith("experiments/get-by-name"):
            return 200, {"experiment": {"experiment_id": "1", "lifecycle_stage": self.stage}}
        if endpoint == "runs/create":
            if self.stage == "deleted":
                return 400, {"error_code": "INVALID_PARAMETER_VALUE"}
            self.status = "RUNNING"
        if endpoint == "runs/update":
            self.status = body["status"]
        if endpoint == "runs/set-tag":
            self.tags[body["key"]] = body["value"]
        if endpoint == "runs/log-batch":
            params = {each["key"]: each["value"] for each in body.get("params", [])}
            if sum(len(body.get(kind, [])) for kind in ("metrics", "params", "tags")) > 1000:
                return 400, {}
            self.points += body.get("metrics", [])
            self.params |= params
            self.tags |= {each["key"]: each["value"] for each in body.get("tags", [])}
            if self.loses_a_reply:
                self.loses_a_reply = False
                return 502, {}
        latest = list({point["key"]: point for point in self.points}.values())
        tags = [{"key": key, "value": value} for key, value in self.tags.items()]
        run = {"info": {"run_id": "r", "status": self.status}, "data": {"metrics": latest, "tags": tags}}
        return 200, {"run": run, "runs": [run] if self.status else []}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.authorizations.add(self.headers.get("Authorization"))
        self.server.answering.wait()
        status, answer = self.server.refusal, {"message": f"you sent {self.headers}"}
        if not status:
            status, answer = self.server.answer(self.path.removeprefix("/api/2.0/mlflow/"), body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass
