"""What Kubernetes accepts as a name, a label key and a label value."""

import hashlib
import re

# These patterns also go into the CRD's schema, so they must be valid in both Python and Go.
DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
DNS_NAME = rf"{DNS_LABEL}(?:\.{DNS_LABEL})*"
LABEL_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
LABEL_KEY = rf"(?:{DNS_NAME}/)?{LABEL_NAME}"
DATA_KEY = r"\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*"

MAX_LABEL = 63
MAX_NAME = 253

_DNS_NAME = re.compile(DNS_NAME)
_LABEL_NAME = re.compile(LABEL_NAME)
_LABEL_KEY = re.compile(LABEL_KEY)
_DATA_KEY = re.compile(DATA_KEY)
_UNSAFE = re.compile(r"[^-A-Za-z0-9_.]+")
_HASH_LENGTH = 10  # 40 bits: a sweep of 10,000 long names has one chance in 20,000 of a clash


def is_name(text: str) -> bool:
    """Whether a Secret, a claim or most any other object may have this name."""
    return len(text) <= MAX_NAME and _DNS_NAME.fullmatch(text) is not None


def is_namespace(text: str) -> bool:
    return len(text) <= MAX_LABEL and re.fullmatch(DNS_LABEL, text) is not None


def is_data_key(text: str) -> bool:
    """Whether a Secret or a ConfigMap may have this key."""
    return len(text) <= MAX_NAME and _DATA_KEY.fullmatch(text) is not None


def is_label_value(text: str) -> bool:
    return not text or _LABEL_NAME.fullmatch(text) is not None


def is_label_key(text: str) -> bool:
    return text.rfind("/") <= MAX_NAME and _LABEL_KEY.fullmatch(text) is not None


def label_safe(text: str) -> str:
    """`text` as a label value. Where it is cut short, or loses letters, a hash of the whole keeps it distinct."""
    if is_label_value(text):
        return text
    safe = _UNSAFE.sub("-", text).strip("-_.")
    if safe and len(text) <= MAX_LABEL and text.isascii():
        return safe
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:_HASH_LENGTH]
    return f"{safe[: MAX_LABEL - _HASH_LENGTH - 1].rstrip('-_.')}-{digest}".lstrip("-")
