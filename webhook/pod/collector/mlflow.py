"""MLflow's REST API: one request, with the credentials that MLflow's own client would send."""

import base64
import contextlib
import http.client
import json
import os
import re
import ssl
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit

from webhook.contract.collector import TRAINER_PREFIX

_TIMEOUT_SECONDS = 8
_LONGEST_REPLY = 1024 * 1024


class MlflowError(Exception):
    """The message holds no credential, and nothing of the reply but its status and error code."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


def trainer_variable(name: str) -> str:
    """One of the trainer's environment variables."""
    return os.environ.get(name) or os.environ.get(TRAINER_PREFIX + name, "")


def unsupported_login() -> str:
    """The variable by which the trainer asks for a kind of login that we do not support; otherwise empty."""
    if trainer_variable("MLFLOW_TRACKING_AWS_SIGV4").lower() in ("true", "1"):
        return "MLFLOW_TRACKING_AWS_SIGV4"
    return "MLFLOW_TRACKING_AUTH" if trainer_variable("MLFLOW_TRACKING_AUTH") else ""


class MlflowClient:
    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._tls: ssl.SSLContext | None = None

    def get(self, endpoint: str, **query: str) -> dict[str, Any]:
        return self._request("GET", f"{endpoint}?{urlencode(query)}", None)

    def post(self, endpoint: str, **body: object) -> dict[str, Any]:
        return self._request("POST", endpoint, json.dumps(body, allow_nan=False))

    def _request(self, method: str, endpoint: str, body: str | None) -> dict[str, Any]:
        try:
            with contextlib.closing(self._connect()) as connection:
                path = f"{urlsplit(self._uri).path.rstrip('/')}/api/2.0/mlflow/{endpoint}"
                connection.request(method, path, body, self._headers())
                reply = connection.getresponse()
                data = reply.read(_LONGEST_REPLY)
        except OSError as error:
            cause = error.strerror or type(error).__name__
            raise MlflowError(f"no answer ({cause}); check metrics.mlflow.uri and the MLFLOW_* variables") from None
        except (ValueError, http.client.HTTPException) as error:  # their messages may quote a header
            raise MlflowError(f"{type(error).__name__}; check metrics.mlflow.uri and the MLFLOW_* variables") from None
        if reply.status != 200:
            raise _refusal(endpoint.partition("?")[0], reply.status, data)
        answer: dict[str, Any] = json.loads(data)
        return answer

    def _connect(self) -> http.client.HTTPConnection:
        url = urlsplit(self._uri)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise MlflowError("metrics.mlflow.uri is no http:// or https:// address")
        if url.scheme == "http":
            return http.client.HTTPConnection(url.hostname, url.port or 80, _TIMEOUT_SECONDS)
        self._tls = self._tls or _tls_context()
        return http.client.HTTPSConnection(url.hostname, url.port or 443, timeout=_TIMEOUT_SECONDS, context=self._tls)

    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": "trialhook"}
        url = urlsplit(self._uri)
        user = trainer_variable("MLFLOW_TRACKING_USERNAME") or unquote(url.username or "")
        password = trainer_variable("MLFLOW_TRACKING_PASSWORD") or unquote(url.password or "")
        if user and password:
            headers["Authorization"] = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
        elif token := trainer_variable("MLFLOW_TRACKING_TOKEN").strip():
            headers["Authorization"] = f"Bearer {token}"
        if workspace := trainer_variable("MLFLOW_WORKSPACE"):
            headers["X-MLFLOW-WORKSPACE"] = workspace
        return headers


def _tls_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if trainer_variable("MLFLOW_TRACKING_INSECURE_TLS").lower() in ("true", "1"):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif authority := trainer_variable("MLFLOW_TRACKING_SERVER_CERT_PATH"):
        context.load_verify_locations(authority)
    else:
        context.load_default_certs()
    if certificate := trainer_variable("MLFLOW_TRACKING_CLIENT_CERT_PATH"):
        context.load_cert_chain(certificate)
    return context


def _refusal(endpoint: str, status: int, body: bytes) -> MlflowError:
    code = re.search(rb'"error_code":\s*"([A-Z_]{1,40})"', body)
    message = f"{endpoint} answered HTTP {status}" + (f" {code[1].decode()}" if code else "")
    if status in (401, 403):
        message += "; check MLFLOW_TRACKING_USERNAME and _PASSWORD, or _TOKEN, and the server's --allowed-hosts"
    elif 300 <= status < 400:
        message += "; redirects are not followed, so give the final address as metrics.mlflow.uri"
    return MlflowError(message, status)
