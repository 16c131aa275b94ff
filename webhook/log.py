"""The server's log: one JSON object a line on stderr, so that no text can forge a line."""

import os
from datetime import UTC, datetime
from typing import Literal

import orjson

_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z


def log(level: Literal["info", "warning", "error"], event: str, **fields: object) -> None:
    line = orjson.dumps({"time": datetime.now(UTC), "level": level, "event": event, **fields}, str, _OPTIONS)
    try:
        os.write(2, line)
    except OSError:
        return  # a full or closed log must not fail an admission
