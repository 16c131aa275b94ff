"""The one boundary between a review and its reply: whatever happens below, the uid is echoed and a line is logged."""

import secrets
import time
import traceback

from msgspec import Struct

from webhook.admission import pipeline
from webhook.admission.pipeline import sizes
from webhook.admission.resolve.context import Request
from webhook.admission.server import prometheus, review
from webhook.admission.server.review import Received
from webhook.errors import Denial, Overloaded
from webhook.kube import Json
from webhook.log import log


class _Decision(Struct, frozen=True):
    outcome: str
    reason: str
    reply: bytes | Overloaded
    details: Json


async def decide(received: Received, request: Request, started: float) -> bytes:
    """Raises only Overloaded."""
    try:
        decision = await _consider(received, request)
    except Overloaded as overloaded:
        decision = _Decision("shed", "look_ups", overloaded, {"message": str(overloaded)})
    except Denial as denial:
        decision = _Decision(
            "denied", denial.reason, _refusal(received, str(denial), 400), {"message": str(denial)[:4096]}
        )
    except Exception as error:
        reference = secrets.token_hex(6)
        message = f"internal error in trialhook; try again, and give its operator the reference {reference} for its log"
        # Where it happened, but not the exception's text, which may quote an env value.
        frames = [f"{each.filename}:{each.lineno} in {each.name}" for each in traceback.extract_tb(error.__traceback__)]
        details = {"reference": reference, "error": type(error).__name__, "frames": frames[-12:]}
        decision = _Decision("error", "internal", _refusal(received, message, 500), details)

    seconds = time.monotonic() - started
    prometheus.count(decision.outcome, decision.reason, seconds)
    log(
        "error" if decision.outcome == "error" else "info",
        "admission",
        uid=received.review.uid,
        operation=received.review.operation,
        kind=received.review.kind.kind,
        namespace=received.namespace,
        name=received.name,
        dry_run=bool(received.review.dry_run),
        outcome=decision.outcome,
        reason=decision.reason,
        ms=round(seconds * 1000, 2),
        **decision.details,
    )
    if isinstance(decision.reply, Overloaded):
        raise decision.reply
    return decision.reply


async def _consider(received: Received, request: Request) -> _Decision:
    if not received.review.is_ours or received.review.operation not in ("CREATE", "UPDATE"):
        return _Decision("skipped", "not_ours", review.allowed(received.review.uid, [], []), {})
    sizes.require_few_values(received.values)
    if not received.object:
        raise Denial("malformed", "request.object: is missing or empty; send the object that is being admitted")
    old = (received.old_object or {}) if received.review.operation == "UPDATE" else None
    outcome = await pipeline.admit(received.object, received.review.kind.kind, request, old=old)
    if outcome.reported:
        prometheus.REPORTED.inc(outcome.reported)
    patch = outcome.patch + received.mark_as_answered() if received.has_guard else outcome.patch
    reply = review.allowed(received.review.uid, patch, outcome.warnings)
    details = {"trial": outcome.trial, "changes": len(outcome.patch), "warnings": len(outcome.warnings)}
    if outcome.skipped:
        return _Decision("skipped", outcome.skipped, reply, details)
    return _Decision("mutated" if outcome.patch else "unchanged", "trial" if old is None else "update", reply, details)


def _refusal(received: Received, message: str, code: int) -> bytes:
    """An update is never ours to refuse."""
    if received.review.operation == "UPDATE":
        return review.allowed(received.review.uid, [], [])
    return review.denied(received.review.uid, message, code)
