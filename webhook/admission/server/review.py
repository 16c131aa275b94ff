"""Reads an AdmissionReview's request, and writes its response."""

import functools
from typing import Annotated, Any, Generic, Literal, TypedDict, TypeVar, cast
from urllib.parse import parse_qs

import msgspec
from msgspec import Struct

from webhook.contract import limits
from webhook.errors import BadInput, printable
from webhook.kube import Json, durations, json_text

API_VERSION = "admission.k8s.io/v1"
_OUR_KINDS = {("", "v1", "Pod"), ("batch", "v1", "Job")}
_DEFAULT_TIMEOUT, _MAX_TIMEOUT = 10, 30
_MAX_WARNINGS = 40
_LONGEST_MESSAGE = 4096
_NO_REVIEW = f"the body is no AdmissionReview of {API_VERSION}"
_NonEmptyText = Annotated[str, msgspec.Meta(min_length=1)]


class _GroupVersionKind(Struct):
    kind: str
    group: str = ""
    version: str = ""


class _UserInfo(Struct):
    username: str = ""


class Review(Struct, rename="camel"):
    """An AdmissionReview's request, less its objects."""

    uid: _NonEmptyText
    operation: _NonEmptyText
    kind: _GroupVersionKind
    namespace: str = ""
    sub_resource: str = ""
    user_info: _UserInfo | None = None
    dry_run: bool | None = None

    @property
    def is_ours(self) -> bool:
        return (self.kind.group, self.kind.version, self.kind.kind) in _OUR_KINDS and not self.sub_resource

    @property
    def user(self) -> str:
        return self.user_info.username if self.user_info else ""


class _Metadata(TypedDict, total=False):
    """All that an object's metadata can hold, but for managedFields: a third of a pod, which we never read."""

    name: Any
    generateName: Any
    namespace: Any
    uid: Any
    resourceVersion: Any
    generation: Any
    creationTimestamp: Any
    deletionTimestamp: Any
    deletionGracePeriodSeconds: Any
    labels: Any
    annotations: Any
    ownerReferences: Any
    finalizers: Any


class _Object(TypedDict, total=False):
    """What is parsed of a Pod or Job. Any type passes here, since the pipeline's denial says more than a parser can."""

    apiVersion: Any
    kind: Any
    metadata: _Metadata | list[Any] | str | int | float | bool | None
    spec: Any


class _WholeReview(Review):
    object: _Object | None = None
    old_object: _Object | None = None


class Received(Struct):
    """A request with its objects. Both are None if the review is too large to parse."""

    review: Review
    namespace: str
    values: int  # about how many JSON values each of its objects has
    object: Json | None
    old_object: Json | None
    has_guard: bool = False  # whether a later entry of the registration refuses the object unless we mark it

    def mark_as_answered(self) -> list[Json]:
        """The patch that tells the guard to let the object pass: a uid, which the API server replaces before storing.

        Unlike a label, it is never stored, and no client can create an object that has one already.
        """
        if _metadata(self.object).get("uid"):  # we are being called again for the same object
            return []
        return [{"op": "add", "path": "/metadata/uid", "value": self.review.uid}]

    @property
    def name(self) -> str:
        metadata = _metadata(self.object)
        return str(metadata.get("name") or metadata.get("generateName", ""))[:253]


R = TypeVar("R", bound=Review)


class _Envelope(Struct, Generic[R], rename="camel"):
    api_version: Literal["admission.k8s.io/v1"]
    kind: Literal["AdmissionReview"]
    request: R


_WITH_OBJECTS = msgspec.json.Decoder(_Envelope[_WholeReview])
_WITHOUT_OBJECTS = msgspec.json.Decoder(_Envelope[Review])


def parse(body: bytes) -> Received:
    """Raises BadInput if the body is no AdmissionReview."""
    review: Review
    values = json_text.count_values(body)
    try:
        if values > 2 * limits.WORKLOAD_VALUES:  # an update has two objects
            review, obj, old = _WITHOUT_OBJECTS.decode(body).request, None, None
        else:
            json_text.require_shallow(body)
            review = _WITH_OBJECTS.decode(body).request
            obj, old = cast("Json | None", review.object), cast("Json | None", review.old_object)
    except msgspec.ValidationError as error:
        raise BadInput(f"{_NO_REVIEW}: {str(error)[:200]}") from None
    except RecursionError:
        raise BadInput(f"{_NO_REVIEW}: {json_text.TOO_DEEP}") from None
    except ValueError as error:
        raise BadInput(f"the body is not JSON ({error}); send an AdmissionReview") from None
    values = values // 2 if old else values
    return Received(review, review.namespace or str(_metadata(obj).get("namespace") or "default"), values, obj, old)


def _metadata(obj: Json | None) -> Json:
    found = obj and obj.get("metadata")
    return found if isinstance(found, dict) else {}


@functools.lru_cache(maxsize=64)
def time_allowed(query: bytes) -> float:
    """The seconds that an admission may take, given the URL's query.

    That is a little less than the API server's `?timeout=`, so that the user gets our message and not a bare timeout.
    """
    try:
        seconds = min(durations.seconds(parse_qs(query.decode())["timeout"][0]), _MAX_TIMEOUT)
    except (KeyError, ValueError):
        seconds = _DEFAULT_TIMEOUT
    return max(seconds - 1, seconds / 2) if seconds > 0 else _DEFAULT_TIMEOUT


def allowed(uid: str, patch: list[Json], warnings: list[str]) -> bytes:
    """The body of a response that admits the object. Raises a Denial if the patch is too large."""
    response: Json = {"uid": uid, "allowed": True}
    if patch:
        response["patchType"], response["patch"] = "JSONPatch", msgspec.json.encode(patch)  # bytes become base64
        limits.require(len(response["patch"]), limits.PATCH_BYTES, "the bytes that would be changed", "ask for less")
    if warnings:  # the API server drops one that holds a control character
        response["warnings"] = [
            printable(warning[:_LONGEST_MESSAGE]) for warning in list(dict.fromkeys(warnings))[:_MAX_WARNINGS]
        ]
    return _envelope(response)


def denied(uid: str, message: str, code: int = 400) -> bytes:
    """The body of a response that refuses the object."""
    return _envelope(
        {"uid": uid, "allowed": False, "status": {"code": code, "message": printable(message[:_LONGEST_MESSAGE])}}
    )


def _envelope(response: Json) -> bytes:
    return msgspec.json.encode({"apiVersion": API_VERSION, "kind": "AdmissionReview", "response": response})
