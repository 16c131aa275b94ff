"""URLs that a registry hands us. They may be signed, so they are sent as written and only their host is ever shown."""

import contextlib
import re
import string
from urllib.parse import quote

from yarl import URL

from webhook.registry.faults import Fault, Reason

_HOST = re.compile(r"[a-z0-9._:-]{1,253}")


def follow(base: URL, location: str, what: str) -> URL:
    """Where a redirect or a token realm points, from `base` if it is relative, without any login that it holds."""
    with contextlib.suppress(ValueError):
        url = base.join(URL(quote(location, safe=string.punctuation, errors="surrogateescape"), encoded=True))
        host = (url.raw_host or "").lower()
        if location and url.scheme in ("http", "https") and _HOST.fullmatch(host) and url.port:
            return url.with_user(None).with_host(host).with_fragment(None)
    raise Fault(Reason.BAD_REPLY, f"the registry gave a {what} that is no HTTP URL")


def authority(url: URL) -> str:
    """host[:port]"""
    return url.host_port_subcomponent or ""


def origin(url: URL) -> str:
    return f"{url.scheme}://{authority(url)}"
