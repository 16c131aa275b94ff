"""Each way in which a look-up can fail, with its fix. No text here may come from a Secret, a URL or a reply's body."""

import time
from dataclasses import dataclass
from enum import StrEnum


class FaultReason(StrEnum):
    INVALID_NAME = "image_invalid_name"
    NOT_FOUND = "image_not_found"
    NOT_AUTHORISED = "image_not_authorised"
    NO_PLATFORM = "image_no_platform"
    PLATFORMS_DISAGREE = "image_platforms_disagree"
    NOTHING_TO_RUN = "image_nothing_to_run"
    WRONG_DIGEST = "image_wrong_digest"
    UNSUPPORTED = "image_unsupported"
    ADDRESS_REFUSED = "registry_address_refused"
    UNTRUSTED = "registry_untrusted"
    NOT_HTTPS = "registry_not_https"
    BAD_REPLY = "registry_bad_reply"
    TOO_LARGE = "registry_reply_too_large"
    ENDLESS = "registry_reply_endless"
    RATE_LIMITED = "registry_rate_limited"
    UNAVAILABLE = "registry_unavailable"
    UNREACHABLE = "registry_unreachable"
    TIMEOUT = "registry_timeout"


_FIXES = {
    FaultReason.INVALID_NAME: "Write it as [host[:port]/]path[:tag][@digest]",
    FaultReason.NOT_FOUND: (
        "Check the name and tag, and push it; list an image that only the nodes have in --registries"
    ),
    FaultReason.NOT_AUTHORISED: "Check the name, and put a Secret that can pull it in imagePullSecrets",
    FaultReason.NO_PLATFORM: "Build it for the pod's nodes, or change nodeSelector or the node affinity",
    FaultReason.PLATFORMS_DISAGREE: "Choose one with kubernetes.io/arch in nodeSelector",
    FaultReason.NOTHING_TO_RUN: "Build it with one",
    FaultReason.WRONG_DIGEST: "Push the image again, and check any mirror or proxy in between",
    FaultReason.UNSUPPORTED: "Name a container image, built and pushed with a current tool",
    FaultReason.ADDRESS_REFUSED: "Have the address added to this registry's allowAddresses in --registries",
    FaultReason.UNTRUSTED: "Have its CA given in --registries or SSL_CERT_FILE, or the certificate replaced",
    FaultReason.NOT_HTTPS: "Serve it over HTTPS, or have plainHTTP set for that host in --registries",
    FaultReason.BAD_REPLY: "Check that the host is a container registry, and any proxy in between",
    FaultReason.TOO_LARGE: "Push an image with a smaller manifest and config",
    FaultReason.ENDLESS: "Check the registry's storage and any proxy in between, and try again",
    FaultReason.RATE_LIMITED: "Try again later, log in with imagePullSecrets, or have a mirror set in --registries",
    FaultReason.UNAVAILABLE: "Try again when the registry has recovered",
    FaultReason.UNREACHABLE: (
        "Check the host's name, and that trialhook's network policy and proxy variables let it through"
    ),
    FaultReason.TIMEOUT: "Try again, and check that the registry is up and no firewall drops trialhook's traffic",
}

# These say nothing about the image or about who may pull it, so an earlier answer still stands.
OUTAGES = frozenset(
    {
        FaultReason.ENDLESS,
        FaultReason.RATE_LIMITED,
        FaultReason.UNAVAILABLE,
        FaultReason.UNREACHABLE,
        FaultReason.TIMEOUT,
    }
)


class LookupFault(Exception):
    """A failed look-up. `cause` and `fix` go into the denial, and `reason` into a Prometheus label."""

    def __init__(self, reason: FaultReason, cause: str) -> None:
        super().__init__(cause)
        self.reason = reason
        self.cause = cause

    @property
    def fix(self) -> str:
        return _FIXES[self.reason]

    def with_notes(self, *notes: str) -> "LookupFault":
        """A copy with `notes` added to its cause. It has no traceback, so caching it keeps no frames alive."""
        return LookupFault(self.reason, "; ".join((self.cause, *notes)))


@dataclass(slots=True)
class Progress:
    """The state of a running fetch, from which a caller that runs out of time can say what was slow."""

    host: str
    started: float
    first_deadline: float  # that of the caller who started it
    deadline: float  # the latest of those who wait for it
    open_replies: int = 0  # whose bodies are being read
    retrying: LookupFault | None = None  # the fault after which it is trying again
    tag_moved: bool = False  # the earlier answer is known to be wrong

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def out_of_time(self) -> LookupFault:
        """The LookupFault to report if the wait ends at this point."""
        if self.open_replies:
            return LookupFault(FaultReason.ENDLESS, f"{self.host} began a reply that did not end in time")
        return self.retrying or LookupFault(FaultReason.TIMEOUT, f"{self.host} timed out, with no answer")
