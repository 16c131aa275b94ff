"""Sweeps: what their two annotations mean, and what each of their pods is told.

reading   the annotations' text, and what can be wrong with it
points    which values each index gets
ranges    the values that a range stands for
drawing   an even choice among those values

A point depends only on the annotations and its index. Live Jobs rely on that, so no release may change what is drawn.
"""

import contextlib
import zlib
from collections.abc import Mapping

import msgspec

from webhook.contract import keys
from webhook.contract.sweep.points import MAX_POINTS, Point, Repeat, Sweep
from webhook.contract.sweep.reading import OWN_INDEXES, BadOptions, read
from webhook.kube.names import MAX_LABEL

__all__ = [
    "INDEX",
    "MAX_POINTS",
    "OWN_INDEXES",
    "BadOptions",
    "Point",
    "Repeat",
    "Sweep",
    "point_in",
    "read",
    "trial_name",
]

INDEX = "batch.kubernetes.io/job-completion-index"  # the annotation that tells a pod its index


def trial_name(base: str, index: int) -> str:
    """A label value. Where it is cut short, a checksum of `base` keeps it distinct."""
    if len(name := f"{base}-{index}") <= MAX_LABEL:
        return name
    ending = f"-{zlib.crc32(base.encode()):08x}-{index}"
    return base[: MAX_LABEL - len(ending)] + ending


def point_in(annotations: Mapping[str, str], index: int) -> Point:
    """The point that a pod carries, or else the one at `index` of the sweep in its annotations. Empty if neither."""
    with contextlib.suppress(ValueError, RecursionError, msgspec.DecodeError):
        text = annotations.get(keys.SWEEP, OWN_INDEXES)
        if text == OWN_INDEXES and keys.POINT in annotations:
            return msgspec.json.decode(annotations[keys.POINT], type=Point)
        return read(text, annotations.get(keys.SWEEP_OPTIONS, "")).point(index)
    return Point()
