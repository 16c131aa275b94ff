"""What the JSON and YAML readers share: their limits, their error, and how they treat numbers."""

import math
from decimal import Decimal

MAX_INPUT_BYTES = 32 << 20  # twice the manifests of a whole platform, definitions of custom resources included
MAX_ALIAS_BYTES = 4 << 20  # what the aliases of one file may add, as JSON: more than the API server takes at once
MAX_DEPTH = 100  # a Job nests about ten deep, and the largest CustomResourceDefinitions about forty

TOO_DEEP = f"the nesting is deeper than the limit of {MAX_DEPTH} levels; flatten it"


class Unreadable(Exception):
    """A fault in a file. The message may name a key but never quotes a value, which could be a secret."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


def number(value: int | float) -> int | float:
    """The number that kubectl would send: an int if it is whole and fits 64 bits, so 1.0 becomes 1, or else a float."""
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return value
    value = float(value)
    if not math.isfinite(value):
        raise Unreadable("JSON has no infinite or undefined number; quote it, if it is text")
    return int(Decimal(repr(value))) if value.is_integer() and abs(value) < 2**63 else value
