"""The collector's result: one line of strict JSON, in its termination message and its log. Public and versioned.

The standard `json` reads and writes it, since msgspec refuses the lone surrogates that a name or a path may hold.
"""

import enum
import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeGuard, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webhook.contract import curve
from webhook.contract.curve import Metric
from webhook.contract.masking import Masker

VERSION = 1
LONGEST_MESSAGE = 4096  # the kubelet's limit for one container
SHORTEST_MESSAGE = 64  # holds the version, the exit code and `partial`
MOST_LAST_BYTES = 2048  # of `last_lines`, in at most 64 lines
READ_FOR_LAST_LINES = 16 * 1024  # bytes
_FEW_LAST_LINES = 3
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_MOST_ENTRIES = curve.MOST_POINTS  # read from any one list or map; no collector of ours writes more

_T = TypeVar("_T")


class Ending(enum.StrEnum):
    """How one start of the trainer ended. The wrapper decides it."""

    FINISHED = "finished"
    STOPPED = "stopped"  # by a rule
    INTERRUPTED = "interrupted"  # from outside, whatever its exit code: by an eviction, a deletion or a suspension
    CRASHED = "crashed"


class Usage(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What the trainer's container used. A figure is None where it could not be read."""

    peak_memory_bytes: int | None = None
    cpu_seconds: float | None = None
    cached_bytes: int | None = (
        None  # the file cache at its end, which is part of the peak but which the kernel can drop
    )

    @classmethod
    def of_all(cls, usages: Sequence["Usage"]) -> "Usage | None":
        """The highest peak, and the CPU time of them all; None if none has a figure."""
        highest = max(usages, key=lambda each: each.peak_memory_bytes or 0, default=cls())
        seconds = round(sum(each.cpu_seconds or 0 for each in usages), 3)
        return replace(highest, cpu_seconds=seconds or None) if highest.peak_memory_bytes or seconds else None


class Breach(Struct, frozen=True):
    """A stop rule, and the report that fired it. A number is None only if `decode` could not read it."""

    name: str
    comparison: str  # or "patience" or "median"
    value: float | None  # the threshold, the patience or the median
    step: int  # the report's number
    observed: float | None  # for a patience or a median, the best value so far

    @property
    def rule(self) -> str:
        return f"{self.name} {self.comparison} {_shown(self.value)}"

    def describe(self) -> str:
        """Such as "the rule `loss greater 10`: loss was 19.9 at step 3". The name is a tenant's text."""
        seen = "the best " * (self.comparison in ("patience", "median")) + self.name
        return f"the rule `{self.rule}`: {seen} was {_shown(self.observed)} at step {self.step}"


class Result(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """All that the collector knows. `partial` says that something was left out to make it fit."""

    # These two are set only once the collector has read all that the trainer wrote.
    exit_code: int | None = None
    ending: Ending | None = None
    incomplete: bool = False  # some of the trainer's output never reached the collector
    partial: bool = False
    metrics: dict[str, Metric]
    stopped_by: Breach | None = None
    rule_fired: Breach | None = None  # in a run of several pods, which only the controller can stop
    missing: dict[str, str] = {}  # a hint for each name
    problems: list[str] = []
    usage: Usage | None = None
    last_lines: list[str] = []  # of an attempt that crashed, masked


def encode(result: Result, limit: float = math.inf) -> bytes:
    """The fullest form of `result` that fits into `limit` bytes, which must be SHORTEST_MESSAGE or more."""
    lines = (_json({"version": VERSION} | msgspec.to_builtins(form)).encode() for form in _shorter_forms(result))
    return next(line for line in lines if len(line) <= limit)


def decode(text: str) -> Result | None:
    """The last result in a termination message or a log, or None if there is none.

    Anyone who may create a pod can write `text`, so fields of the wrong type are left empty and long ones are cut.
    """
    for line in reversed(text.split("\n")):
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(fields, dict) and type(fields.get("version")) is int:
            return read(fields)
    return None


def last_lines(output: bytes, masker: Masker) -> list[str]:
    """A result's `last_lines`, from the end of a trainer's output. A progress bar counts once, and colours go."""
    text = output[-READ_FOR_LAST_LINES:].decode(errors="replace")
    if len(output) >= READ_FOR_LAST_LINES:  # its first line may start in the middle of a secret
        text = text.partition("\n")[2].strip() or text
    drawn_last = (line.rstrip().rpartition("\r")[2] for line in _COLOUR.sub("", text).split("\n"))
    return masker.last_lines("\n".join(drawn_last), MOST_LAST_BYTES)[-_MOST_ENTRIES:]


def encode_breach(breach: Breach, time: str) -> str:
    """The text of the annotation that stops a pod. `time` is when the stop was ordered."""
    return _json(msgspec.to_builtins(breach) | {"time": time})


def decode_breach(text: str) -> Breach:
    """The breach in a stop annotation. Fields that cannot be read are left empty."""
    try:
        return _read_breach(_entries(json.loads(text)))
    except (ValueError, RecursionError):
        return _read_breach({})


def jsonable(value: Any) -> Any:
    """`value` with each NaN and infinity in it as the string that Python, JavaScript, Go and MLflow all read."""
    if isinstance(value, dict):
        return {key: jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(each) for each in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def sparkline(values: list[float], width: int = 16) -> str:
    """The values in block characters, with ! for a NaN or an infinity."""
    if len(values) > width:
        values = [values[round(place * (len(values) - 1) / (width - 1))] for place in range(width)]
    halves = [value / 2 for value in values]  # whose differences cannot overflow
    finite = [value for value in halves if math.isfinite(value)]
    low, span = min(finite, default=0), max(finite, default=0) - min(finite, default=0) or 1
    return "".join("▁▂▃▄▅▆▇█"[round((value - low) / span * 7)] if math.isfinite(value) else "!" for value in halves)


def _json(value: object) -> str:
    return json.dumps(jsonable(value), separators=(",", ":"), allow_nan=False)


def _shown(number: float | None) -> str:
    return "?" if number is None else f"{number:g}"


def _shorter_forms(result: Result) -> Iterator[Result]:
    """Ever shorter forms of the result. Most last lines go first, then curves, hints and problems; last values stay."""
    yield result
    if len(result.last_lines) > _FEW_LAST_LINES:
        yield (result := replace(result, last_lines=result.last_lines[-_FEW_LAST_LINES:], partial=True))
    for points in (curve.MOST_POINTS, 32, 16, 8, 0):
        metrics = {name: _shortened(each, points) for name, each in result.metrics.items()}
        form = replace(result, metrics=metrics, partial=True)
        yield form
    if form.last_lines:
        yield (form := replace(form, last_lines=[]))
    form = replace(form, missing=dict.fromkeys(result.missing, ""), problems=[], usage=None)
    yield form
    last_values = [(name, Metric(each.last, unsure=each.unsure)) for name, each in result.metrics.items()]
    yield replace(form, metrics=dict(last_values))
    for kept in range(len(last_values), -1, -1):
        yield replace(form, metrics=dict(last_values[:kept]), missing={})
    yield Result(exit_code=result.exit_code, partial=True, metrics={})


def _shortened(metric: Metric, most: int) -> Metric:
    metric = curve.thinned(metric, most)
    return replace(metric, curve=[float(f"{value:.5g}") for value in metric.curve], bests=[])


def read(fields: dict[str, Any]) -> Result:
    """Like `decode`, for a result that has been parsed already."""
    problems = [each for each in _items(fields.get("problems")) if isinstance(each, str)]
    if _or_default(fields.get("version"), VERSION) > VERSION:
        problems.append("the result comes from a newer trialhook; upgrade this one to see all of it")
    metrics = {name: _read_metric(_entries(each)) for name, each in _entries(fields.get("metrics")).items()}
    stopped_by, rule_fired = (_entries(fields.get(key)) for key in ("stoppedBy", "ruleFired"))
    return Result(
        exit_code=fields["exitCode"] if type(fields.get("exitCode")) is int else None,
        ending=next((each for each in Ending if each == fields.get("ending")), None),
        incomplete=fields.get("incomplete") is True,
        partial=fields.get("partial") is True,
        metrics={name: metric for name, metric in metrics.items() if metric},
        stopped_by=_read_breach(stopped_by) if stopped_by else None,
        rule_fired=_read_breach(rule_fired) if rule_fired else None,
        missing={name: _or_default(hint, "") for name, hint in _entries(fields.get("missing")).items()},
        problems=problems,
        usage=_read_usage(_entries(fields.get("usage"))),
        last_lines=[each[:MOST_LAST_BYTES] for each in _items(fields.get("lastLines")) if isinstance(each, str)],
    )


def _read_usage(fields: dict[str, object]) -> Usage | None:
    sizes = map(fields.get, ("peakMemoryBytes", "cachedBytes"))
    peak, cached = (size if _is_whole(size) and size > 0 else None for size in sizes)
    seconds = _number(fields.get("cpuSeconds"))
    usage = Usage(peak, seconds if seconds and 0 < seconds < 2**63 else None, cached)
    return usage if usage != Usage() else None


def _read_metric(fields: dict[str, object]) -> Metric | None:
    last, lowest, highest = (_number(fields.get(key)) for key in ("last", "min", "max"))
    if last is None:
        return None
    values = [value for value in map(_number, _items(fields.get("curve"))) if value is not None]

    def for_each_value(key: str) -> list[Any]:
        found = [each for each in _items(fields.get(key)) if _is_whole(each) or _is_fraction(each)]
        return found if len(found) == len(values) else []

    count, resumed = (each if _is_whole(each) and each > 0 else None for each in map(fields.get, ("count", "resumed")))
    unit, steps, reports = fields.get("unit"), for_each_value("steps"), for_each_value("reports")
    if (unit == "report" and not _are_report_numbers(steps)) or unit not in ("step", "epoch", "report"):
        unit = ""
    pairs = (pair for pair in map(_items, _items(fields.get("bests"))) if len(pair) == 2)
    return Metric(
        last=last,
        min=lowest,
        max=highest,
        count=count,
        curve=values,
        steps=steps,
        unit=str(unit),
        epochs=for_each_value("epochs"),
        reports=reports if _are_report_numbers(reports) else [],
        resumed=resumed,
        unsure=fields.get("unsure") is True,
        bests=[(step, best) for step, value in pairs if _is_whole(step) and (best := _number(value)) is not None],
    )


def _are_report_numbers(numbers: list[Any]) -> bool:
    return all(map(_is_whole, numbers)) and all(before < after for before, after in itertools.pairwise([0, *numbers]))


def _is_whole(value: object) -> TypeGuard[int]:
    return type(value) is int and abs(value) < 2**63


def _is_fraction(value: object) -> TypeGuard[float]:
    return type(value) is float and abs(value) < 2**63


def _read_breach(fields: dict[str, object]) -> Breach:
    name, comparison = (_or_default(fields.get(key), "") for key in ("name", "comparison"))
    value, observed = (_number(fields.get(key)) for key in ("value", "observed"))
    return Breach(name, comparison, value, _or_default(fields.get("step"), 0), observed)


def _number(value: object) -> float | None:
    try:
        # Through text, so that an integer too large for a float becomes infinite.
        return float(str(value)) if isinstance(value, int | float | str) else None
    except ValueError:
        return None


def _or_default(value: object, default: _T) -> _T:
    return value if type(value) is type(default) else default


def _entries(value: object) -> dict[str, object]:
    return dict(itertools.islice(value.items(), _MOST_ENTRIES)) if isinstance(value, dict) else {}


def _items(value: object) -> list[object]:
    return value[:_MOST_ENTRIES] if isinstance(value, list) else []
