"""Reads the annotations trialhook.dev/sweep and trialhook.dev/sweep-options. Each error says how to fix it."""

import functools
import itertools
import math
import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import NamedTuple, TypeAlias

import yaml

from webhook.contract import keys
from webhook.contract.sweep import ranges
from webhook.contract.sweep.points import MAX_POINTS, MAX_VARIABLES, Sweep, count_cells, rows_of
from webhook.contract.sweep.ranges import Axis, Listed
from webhook.errors import suggest

OWN_INDEXES = "index"  # each index of the user's own Indexed Job is a trial

_MAX_BYTES = 32 * 1024
_MAX_OPTIONS_BYTES = 1024
_MAX_DEPTH = 4
_FEWEST_VALUES = 50  # of a range that has no step
_EXAMPLE = "LR: [0.01, 0.1]"
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,12}(?:\.[0-9]{0,12})?|\.[0-9]{1,12})(?:[eE][-+]?0?[0-2]?[0-9])?")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,18}")

_Node: TypeAlias = "str | list[_Node] | dict[str, _Node] | None"  # None is an alias, or text that no variable can hold


class BadOptions(ValueError):
    """The fault is in trialhook.dev/sweep-options. With any other ValueError, it is in trialhook.dev/sweep."""


class _Options(NamedTuple):
    trials: int | None = None
    seed: int | None = None
    repeat: str = ""


@functools.lru_cache(maxsize=32)
def read(text: str, options_text: str) -> Sweep:
    """The sweep that the two annotations describe. Raises ValueError."""
    try:
        options = _read_options(options_text)
    except ValueError as error:
        raise BadOptions(str(error)) from None
    if text.strip() == OWN_INDEXES:
        if options != _Options():
            raise BadOptions(f"the sweep `{OWN_INDEXES}` has no variables to draw or to repeat; remove the options")
        return Sweep({}, [])
    document = _parse(text, _MAX_BYTES, _EXAMPLE)
    if document and isinstance(document, dict):
        return _of_variables(document, options)
    if document and isinstance(document, list) and isinstance(document[0], dict):
        return _of_points(document, options)
    raise ValueError(
        f"it must be a map of variables to lists or ranges, such as `{_EXAMPLE}`, a list of points, such as"
        f" `- {{MODEL: small, LR: 0.1}}`, or the word {OWN_INDEXES}"
    )


def _read_options(text: str) -> _Options:
    fields = _parse(text, _MAX_OPTIONS_BYTES, "trials: 30") or {}
    if not isinstance(fields, dict):
        raise ValueError("it must be a map; write a line like `trials: 30`")
    _require_known(fields, _Options._fields, "")
    repeat = fields.get("repeat", "")
    if not isinstance(repeat, str) or ("repeat" in fields and not _NAME.fullmatch(repeat)):
        raise ValueError("repeat must name a variable; write `repeat: SEED`, and `SEED: [0, 1, 2]` in the sweep")
    return _Options(_whole_number(fields, "trials", least=1), _whole_number(fields, "seed", least=0), repeat)


def _whole_number(fields: dict[str, _Node], name: str, least: int) -> int | None:
    if name not in fields:
        return None
    if not isinstance(text := fields[name], str) or not _WHOLE_NUMBER.fullmatch(text) or int(text) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}; write it like `{name}: 30`")
    return int(text)


def _of_variables(written: dict[str, _Node], options: _Options) -> Sweep:
    """The sweep of a map from variables to their lists or ranges. A configuration's repeats follow each other."""
    _require_names(written, options.repeat)
    # Ranges get more digits only where the largest sweep would otherwise run out of combinations.
    for least in (_FEWEST_VALUES, MAX_POINTS):
        axes = {name: _read_axis(name, node, least) for name, node in written.items()}
        searched = {name: axis for name, axis in axes.items() if name != options.repeat}
        if count_cells(searched) >= MAX_POINTS:
            break
    if options.repeat and not isinstance(axes[options.repeat], Listed):
        raise BadOptions(f"repeat: {options.repeat} is a range; list its values, like {options.repeat}: [0, 1, 2]")
    _require_drawable(searched, options)
    repeats = axes[options.repeat].size if options.repeat else 1
    _require_few((options.trials or count_cells(searched)) * repeats)
    rows = rows_of(searched, options.trials, options.seed or 0)
    return Sweep(axes, (row | {options.repeat: level} for row in rows for level in range(repeats)), options.repeat)


def _require_drawable(axes: dict[str, Axis], options: _Options) -> None:
    if options.trials is None:
        if name := next((name for name, axis in axes.items() if not isinstance(axis, Listed)), None):
            raise ValueError(f"{name} is a range, so say how many to draw: add `{keys.SWEEP_OPTIONS}: 'trials: 30'`")
        if options.seed is not None:
            raise BadOptions("seed does nothing, since every combination runs; add `trials` to draw some, or remove it")
    elif options.trials > (cells := count_cells(axes)):
        raise BadOptions(
            f"trials is {options.trials:,}, but only {cells:,} combinations differ; lower it, or add values"
        )


def _of_points(written: list[_Node], options: _Options) -> Sweep:
    """The sweep of a list of maps. In each, the repeated variable may have a list."""
    if options.trials is not None or options.seed is not None:
        raise BadOptions("a list of points is run whole, so nothing is drawn; remove trials and seed")
    points = [_read_point(index, node, options.repeat) for index, node in enumerate(written)]
    _require_names(points[0], options.repeat)
    for index, point in enumerate(points):
        if odd := sorted(point.keys() ^ points[0].keys()):
            raise ValueError(f"only one of the points 0 and {index} sets {odd[0][:64]}; give all the same variables")
    _require_few(sum(math.prod(map(len, point.values())) for point in points))
    levels: dict[str, dict[str, int]] = {name: {} for name in points[0]}  # by variable, then by value
    rows = [
        {name: levels[name].setdefault(value, len(levels[name])) for name, value in zip(point, values, strict=True)}
        for point in points
        for values in itertools.product(*point.values())
    ]
    return Sweep({name: Listed(tuple(values)) for name, values in levels.items()}, rows, options.repeat)


def _read_point(index: int, point: _Node, repeat: str) -> dict[str, tuple[str, ...]]:
    if not point or not isinstance(point, dict):
        raise ValueError(f"point {index} must be a map of variables; write it like `- {{MODEL: small, LR: 0.1}}`")
    return {
        name: _read_list(name, node) if name == repeat and isinstance(node, list) else (_text(node, name[:64]),)
        for name, node in point.items()
    }


def _read_axis(name: str, node: _Node, least: int) -> Axis:
    if isinstance(node, list):
        return Listed(_read_list(name, node))
    if not isinstance(node, dict):
        example = f"{name}: [a, b], or as a range like {name}: {{range: [0, 1]}}"
        raise ValueError(f"{name} must be a list of values; write it like {example}")
    _require_known(node, ("range", "log", "step"), f"{name}: ")
    if ("range" in node) == ("log" in node):
        raise ValueError(f"{name} needs either range or log; write it like {{range: [0, 1]}} or {{log: [1e-5, 0.1]}}")
    if "log" in node:
        return _read_logarithmic(name, node, least)
    low, high = _read_bounds(f"{name}.range", node["range"])
    if "step" not in node:
        return ranges.plain(low, high, least)
    step = _number(node["step"], f"{name}.step")
    if step <= 0 or (axis := ranges.stepped(low, high, step)).size < 2:
        raise ValueError(f"{name}.step does not fit into its range; make it above 0, and at most the range's width")
    return axis


def _read_logarithmic(name: str, node: dict[str, _Node], least: int) -> Axis:
    low, high = _read_bounds(f"{name}.log", node["log"])
    if low <= 0:
        raise ValueError(f"{name}.log must lie above zero; start it at a small number such as 1e-6, or use range")
    if "step" in node:
        raise ValueError(f"{name}: log takes no step; list the values instead, like {name}: [16, 32, 64]")
    return ranges.logarithmic(low, high, least)


def _read_bounds(field: str, node: _Node) -> tuple[Decimal, Decimal]:
    if not isinstance(node, list) or len(node) != 2:
        raise ValueError(f"{field} must be two numbers, the lowest and the highest; write it like [0.001, 0.1]")
    low, high = (_number(each, f"{field}[{place}]") for place, each in enumerate(node))
    if low == high:
        raise ValueError(f"{field} is empty, since its ends are the same; widen it, or write a list of one value")
    if low > high:
        raise ValueError(f"{field} is reversed; put the lower number first")
    return low, high


def _number(node: _Node, field: str) -> Decimal:
    if not isinstance(node, str) or not _NUMBER.fullmatch(node):
        limits = "at most 12 digits before and after the point, and an exponent below 30"
        raise ValueError(f"{field} must be a number with {limits}; write it like 0.5 or 1e-5")
    return Decimal(node)


def _read_list(name: str, nodes: list[_Node]) -> tuple[str, ...]:
    if not nodes:
        raise ValueError(f"{name} is an empty list, so there would be no trial; give it a value, or remove it")
    return tuple(_text(node, f"{name}[{place}]") for place, node in enumerate(nodes))


def _text(node: _Node, field: str) -> str:
    if not isinstance(node, str):
        raise ValueError(f"{field} must be a number or a text, not a list, map or alias; quote it")
    return node


def _require_names(names: Collection[str], repeat: str) -> None:
    if len(names) > MAX_VARIABLES:
        raise ValueError(f"it has more than {MAX_VARIABLES} variables; set those that do not vary in `env`")
    for name in names:
        if not _NAME.fullmatch(name):
            raise ValueError(f"{name[:64]!r} is no variable's name; use letters, digits and _, and start with no digit")
        if name.startswith("TRIAL_"):
            raise ValueError(f"{name} starts with TRIAL_, like trialhook's own variables; rename it")
    if repeat and repeat not in names:
        cause = f"repeat: the sweep has no variable {repeat}{suggest(repeat, names)}"
        raise BadOptions(f"{cause}; name one that it has, or add `{repeat}: [0, 1, 2]` to it")


def _require_known(fields: Collection[str], known: Collection[str], prefix: str) -> None:
    for field in fields:
        if field not in known:
            raise ValueError(f"{prefix}{field[:64]!r} is not known{suggest(field, known)}; use {', '.join(known)}")


def _require_few(points: int) -> None:
    if points > MAX_POINTS:
        fix = f"use fewer values, or draw fewer with `trials` in {keys.SWEEP_OPTIONS}"
        raise ValueError(f"it has {points:,} points, and the most is {MAX_POINTS:,}; {fix}")


def _parse(text: str, most_bytes: int, example: str) -> _Node:
    """YAML with each value as it was typed. A loader would turn 1e-3, 010 and no into numbers and false."""
    if len(text.encode()) > most_bytes:
        raise ValueError(f"it is longer than the limit of {most_bytes >> 10} KiB; shorten it, or split the sweep")
    try:
        events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        starts = (event for event in events if isinstance(event, yaml.DocumentStartEvent))
        documents = [_node(next(events), events, 0) for _ in starts]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" on line {mark.line + 1}" if mark else ""
        raise ValueError(f"it is not valid YAML{place}; write a line like `{example}`, and quote odd values") from None
    if len(documents) > 1:
        raise ValueError("it holds several YAML documents; merge them into one")
    return documents[0] if documents else None


def _node(first: yaml.Event, events: Iterator[yaml.Event], depth: int) -> _Node:
    """The value that starts with the event `first`."""
    if not isinstance(first, yaml.CollectionStartEvent):
        return first.value if isinstance(first, yaml.ScalarEvent) and "\0" not in first.value else None
    if depth == _MAX_DEPTH:
        raise ValueError("its lists and maps are nested too deeply; quote any value that is one")
    inside = itertools.takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), events)
    items = [_node(event, events, depth + 1) for event in inside]
    if isinstance(first, yaml.SequenceStartEvent):
        return items
    found: dict[str, _Node] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if (name := _text(key, "a name")) in found:
            raise ValueError(f"{name[:64]} is there twice; put its values into one list, or remove one")
        found[name] = value
    return found
