"""The server's log: one JSON object a line on stderr, so that no text can forge a line."""

import os
from datetime import UTC, datetime
from typing import Literal

import msgspec

_encode = msgspec.json.Encoder(enc_hook=str).encode


def log(level: Literal["info", "warning", "error"], event: str, **fields: object) -> None:
    """Writes one line. `event` is a constant phrase to search for, and `fields` hold the details."""
    line = _encode({"time": datetime.now(UTC), "level": level, "event": event, **fields}) + b"\n"
    try:
        os.write(2, line)
    except OSError:
        return  # a full or closed log must not fail an admission
