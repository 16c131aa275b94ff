"""The AdmissionReview envelope: reading a request, and the replies, named for their outcome."""

import binascii
import functools
from urllib.parse import parse_qs

import orjson
from msgspec import Struct

from webhook.errors import BadInput, Denial, printable
from webhook.kube import Json, durations, shape

API_VERSION = "admission.k8s.io/v1"
_OUR_KINDS = {("", "v1", "Pod"), ("batch", "v1", "Job")}
_DEFAULT_TIMEOUT, _MAX_TIMEOUT = 10, 30
_MAX_WARNINGS = 40
_SHAPE: shape.Fields = {
    "!": ("apiVersion", "kind", "request"),
    "apiVersion": str,
    "kind": str,
    "request": {
        "!": ("uid", "kind", "operation"),
        **dict.fromkeys(("uid", "operation", "namespace", "subResource"), str),
        "kind": dict.fromkeys(("group", "version", "kind"), str),
        "userInfo": {"username": str},
        "object": dict,
        "oldObject": dict,
        "dryRun": bool,
    },
}
_check_envelope = shape.compiled(_SHAPE)


class Review(Struct, frozen=True):
    uid: str
    operation: str
    kind: str
    is_ours: bool
    namespace: str
    name: object
    user: str
    is_dry_run: bool
    object: Json
    old_object: Json


def parse(body: bytes) -> Review:
    try:
        envelope = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"the body is not JSON: {error.msg} at byte {error.pos}; send an AdmissionReview") from None
    if not isinstance(envelope, dict) or (envelope.get("apiVersion"), envelope.get("kind")) != (
        API_VERSION,
        "AdmissionReview",
    ):
        raise BadInput(f"the body is no AdmissionReview; send one with that kind and apiVersion {API_VERSION}")
    try:
        _check_envelope(envelope)
    except Denial as mismatch:
        raise BadInput(str(mismatch)) from None
    request = envelope["request"]
    kind, obj = request["kind"], request.get("object", {})
    metadata = obj.get("metadata") if isinstance(obj.get("metadata"), dict) else {}
    metadata.pop("managedFields", None)  # a third of a pod, which we neither read nor change
    namespace = request.get("namespace") or metadata.get("namespace")
    return Review(
        uid=request["uid"],
        operation=request["operation"],
        kind=kind.get("kind", ""),
        is_ours=(kind.get("group", ""), kind.get("version"), kind.get("kind")) in _OUR_KINDS
        and not request.get("subResource"),
        namespace=namespace if namespace and isinstance(namespace, str) else "default",
        name=metadata.get("name") or metadata.get("generateName"),
        user=request.get("userInfo", {}).get("username", ""),
        is_dry_run=request.get("dryRun", False),
        object=obj,
        old_object=request.get("oldObject", {}),
    )


@functools.lru_cache(maxsize=64)
def time_allowed(query: bytes) -> float:
    """Less than the API server's ?timeout=, which is rounded up, so that the user reads our message and not its."""
    try:
        seconds = min(durations.seconds(parse_qs(query.decode())["timeout"][0]), _MAX_TIMEOUT)
    except (KeyError, ValueError):
        seconds = _DEFAULT_TIMEOUT
    return max(seconds - 1, seconds / 2) if seconds > 0 else _DEFAULT_TIMEOUT


def allowed(uid: str, patch: list[Json], warnings: list[str]) -> bytes:
    response: Json = {"uid": uid, "allowed": True}
    if patch:  # as a fragment, since base64 needs no escaping
        response["patchType"] = "JSONPatch"
        response["patch"] = orjson.Fragment(b'"%b"' % binascii.b2a_base64(orjson.dumps(patch), newline=False))
    if warnings:  # the API server drops one that holds a control character
        response["warnings"] = [printable(warning) for warning in list(dict.fromkeys(warnings))[:_MAX_WARNINGS]]
    return _envelope(response)


def denied(uid: str, message: str, code: int = 400) -> bytes:
    return _envelope({"uid": uid, "allowed": False, "status": {"code": code, "message": printable(message)}})


def _envelope(response: Json) -> bytes:
    return orjson.dumps({"apiVersion": API_VERSION, "kind": "AdmissionReview", "response": response})
