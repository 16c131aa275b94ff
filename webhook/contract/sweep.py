"""The annotation that makes a Job a sweep, and the names of its trials."""

import functools
import itertools
import math
import re
import zlib
from collections.abc import Iterator

import yaml

OWN_INDEXES = "index"  # each index of the user's own Indexed Job is a trial
MAX_POINTS = 1000
MAX_VARIABLES = 32
MAX_BYTES = 32 * 1024
INDEX = "batch.kubernetes.io/job-completion-index"  # the annotation that tells a pod its index

_EXAMPLE = "LR: [0.01, 0.1]"
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")
_MAX_LABEL = 63


def trial_name(base: str, index: int) -> str:
    """A label value. Where it is cut short, a checksum of `base` keeps it distinct."""
    if len(name := f"{base}-{index}") <= _MAX_LABEL:
        return name
    ending = f"-{zlib.crc32(base.encode()):08x}-{index}"
    return base[: _MAX_LABEL - len(ending)] + ending


def points(text: str) -> list[dict[str, str]]:
    """Each index's variables; none for `index`. Raises ValueError with the fault and its fix."""
    grid = read_grid(text)
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())] if grid else []


def point(grid: dict[str, list[str]], index: int) -> dict[str, str]:
    """The variables of one index. The last variable changes fastest."""
    found = {}
    for name, values in reversed(grid.items()):
        index, position = divmod(index, len(values))
        found[name] = values[position]
    return dict(reversed(found.items()))


def size(grid: dict[str, list[str]]) -> int:
    return math.prod(map(len, grid.values()))


@functools.lru_cache(maxsize=32)
def read_grid(text: str) -> dict[str, list[str]]:
    """Each variable's values, exactly as they were typed; empty for `index`. Raises ValueError."""
    if text.strip() == OWN_INDEXES:
        return {}
    if len(text.encode()) > MAX_BYTES:
        raise ValueError(
            f"it is longer than the limit of {MAX_BYTES >> 10} KiB; shorten the values, or split the sweep"
        )
    try:
        # From the parser's events, since a loader would turn 1e-3, 010 and no into numbers and false.
        grid = _read_map(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" on line {mark.line + 1}" if mark else ""
        raise ValueError(f"it is not valid YAML{place}; write a line like `{_EXAMPLE}`, and quote odd values") from None
    if size(grid) > MAX_POINTS:
        raise ValueError(f"it has {size(grid):,} points, and the most is {MAX_POINTS:,}; use fewer values, or Katib")
    return grid


def _read_map(events: Iterator[yaml.Event]) -> dict[str, list[str]]:
    grid: dict[str, list[str]] = {}
    first = next(itertools.islice(events, 2, None), None)  # after the starts of the stream and the document
    while isinstance(first, yaml.MappingStartEvent) and not isinstance(key := next(events), yaml.MappingEndEvent):
        name = key.value if isinstance(key, yaml.ScalarEvent) else ""
        if not _NAME.fullmatch(name):
            raise ValueError(f"{name[:64]!r} is no variable's name; use letters, digits and _, and start with no digit")
        if name.startswith("TRIAL_"):
            raise ValueError(f"{name} starts with TRIAL_, like trialhook's own variables; rename it")
        if name in grid:
            raise ValueError(f"{name} is there twice; put its values into one list")
        if len(grid) == MAX_VARIABLES:
            raise ValueError(f"it has more than {MAX_VARIABLES} variables; set those that do not vary in `env`")
        grid[name] = _read_list(name, events)
    if not grid:
        raise ValueError(f"it must be a map of variables to lists, such as `{_EXAMPLE}`, or the word {OWN_INDEXES}")
    if any(isinstance(event, yaml.DocumentStartEvent) for event in events):
        raise ValueError("it holds several YAML documents; merge them into one")
    return grid


def _read_list(name: str, events: Iterator[yaml.Event]) -> list[str]:
    values: list[str] = []
    if not isinstance(next(events), yaml.SequenceStartEvent):
        raise ValueError(f"{name} must be a list of values; write it like {name}: [a, b]")
    while not isinstance(event := next(events), yaml.SequenceEndEvent):
        if not isinstance(event, yaml.ScalarEvent) or "\0" in event.value:
            raise ValueError(f"{name}[{len(values)}] must be a number or a text, not a list, map or alias; quote it")
        values.append(event.value)
    if not values:
        raise ValueError(f"{name} is an empty list, so there would be no trial; give it a value, or remove it")
    return values
