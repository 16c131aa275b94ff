"""What a workload asks for itself, with `trialhook.dev/` labels and annotations."""

import functools
from collections.abc import Iterable
from typing import TypeVar

from msgspec import Struct

from webhook.contract import keys, schema, sweep
from webhook.contract.collector import MAX_METRIC_NAME, MAX_METRICS, is_metric_name
from webhook.contract.profile.metrics import Metrics, MetricsOptions
from webhook.contract.profile.settings import Setting, Settings
from webhook.errors import BadInput, Denial, suggest
from webhook.kube import Json, documents

T = TypeVar("T", bound=str)

_KNOWN = {"labels": keys.LABELS, "annotations": keys.ANNOTATIONS}
MAX_OPTIONS_BYTES = 4096
_NO_POINTS = sweep.Sweep({}, [])
_MAX_WARNINGS = 20  # each costs a search for the nearest key


class Requested(Struct, frozen=True):
    labels: Settings[str]
    annotations: Settings[str]
    warnings: list[str]


def read(blocks: Iterable[tuple[str, Json]]) -> Requested:
    """Our keys in some metadata, each given with its field path: the pod's own, then its Job's, then its owners'."""
    labels: dict[str, Setting[str]] = {}
    annotations: dict[str, Setting[str]] = {}
    warnings: list[str] = []
    for path, metadata in blocks:
        for part, found in (("labels", labels), ("annotations", annotations)):
            for key, value in metadata.get(part, {}).items():
                if not key.startswith(keys.PREFIX) or key in keys.WRITTEN_BY_US:
                    continue
                field = f"{path}.{part}[{key}]"
                if key not in _KNOWN[part]:
                    if len(warnings) < _MAX_WARNINGS:
                        warnings.append(f"{field} is ignored: {_why_unknown(key)}")
                elif key not in found and (value or key != keys.TRIAL):
                    found[key] = Setting(value, field)
    if keys.INJECT in labels and labels[keys.INJECT].value not in ("true", "false"):
        warnings.append(f'{labels[keys.INJECT].source} is ignored: only "false" leaves a workload alone')
    return Requested(labels, annotations, warnings)


def has_any(blocks: Iterable[tuple[str, Json]]) -> bool:
    parts = (metadata.get(part, ()) for _, metadata in blocks for part in ("labels", "annotations"))
    return any(key.startswith(keys.PREFIX) for part in parts for key in part)


def _why_unknown(key: str) -> str:
    if key == keys.INJECTION:
        return f"it belongs on a namespace (did you mean {keys.INJECT}?)"
    for part, known in _KNOWN.items():
        if key in known:
            return f"it belongs under {part}"
    known_names = [known.removeprefix(keys.PREFIX) for known in (*keys.LABELS, *keys.ANNOTATIONS)]
    hint = suggest(key.removeprefix(keys.PREFIX), known_names).replace("mean ", f"mean {keys.PREFIX}")
    return f"trialhook has no such key{hint}"


def choice(annotations: Settings[str], key: str, choices: tuple[T, ...]) -> Setting[T] | None:
    """The annotation `key`, if it is there. Denies a value that is not among the `choices`."""
    if (setting := annotations.get(key)) is None:
        return None
    if setting.value not in choices:
        hint = suggest(setting.value, choices)
        raise _bad(setting, f"{setting.value[:64]!r} is not known{hint}; use one of: {', '.join(choices)}")
    return Setting(choices[choices.index(setting.value)], setting.source)


def metric_names(annotations: Settings[str]) -> Setting[list[str]] | None:
    """An empty annotation gives no names, which turns a profile's collection off."""
    setting = annotations.get(keys.METRICS)
    if setting and len(setting.value) > MAX_METRICS * (MAX_METRIC_NAME + 2):
        raise _bad(setting, f"it is too long; name at most {MAX_METRICS} metrics, of {MAX_METRIC_NAME} characters each")
    return _split_names(setting) if setting else None


@functools.lru_cache(maxsize=64)
def _split_names(setting: Setting[str]) -> Setting[list[str]]:
    found = list(dict.fromkeys(filter(None, map(str.strip, setting.value.split(",")))))
    if len(found) > MAX_METRICS:
        raise _bad(setting, f"{len(found)} metrics are named; name at most {MAX_METRICS}")
    for name in found:
        if not is_metric_name(name):
            rule = f"up to {MAX_METRIC_NAME} characters with no '='"
            raise _bad(setting, f"{name[:64]!r} is not a metric's name ({rule}); write them like accuracy,loss")
    return Setting(found, setting.source)


def sweep_points(annotations: Settings[str]) -> sweep.Sweep:
    setting, options = annotations.get(keys.SWEEP), annotations.get(keys.SWEEP_OPTIONS)
    if setting is None:
        if options and options.value:
            raise _bad(options, f"there is no sweep; add the annotation {keys.SWEEP}, or remove this one")
        return _NO_POINTS
    try:
        return sweep.read(setting.value, options.value if options else "")
    except ValueError as error:
        raise _bad(options if options and isinstance(error, sweep.BadOptions) else setting, str(error)) from None


def metrics_options(annotations: Settings[str], defaults: Metrics) -> Metrics:
    """The profiles' `metrics`, with each field that the workload's own annotation sets in their place."""
    if not (setting := annotations.get(keys.METRICS_OPTIONS)):
        return defaults
    if len(setting.value.encode()) > MAX_OPTIONS_BYTES:
        raise _bad(setting, f"it is longer than the limit of {MAX_OPTIONS_BYTES:,} bytes; shorten it, or use a profile")
    if isinstance(options := _parsed_options(setting.value), str):
        raise _bad(setting, options)
    own = {name: Setting(value, setting.source) for name, (value, _) in options.items()}
    return defaults.model_copy(update=own)


@functools.lru_cache(maxsize=64)
def _parsed_options(text: str) -> dict[str, Setting[object]] | str:
    """Returns the fields that are set, or an error message. It does not raise, so that errors are cached too."""
    try:
        found = documents.parse(text.encode(), "its YAML", max_alias_bytes=MAX_OPTIONS_BYTES)
        if len(found) > 1:
            return "it holds several YAML documents; merge them into one"
        options = schema.validate(MetricsOptions, found[0] if found else {})
    except BadInput as error:
        return str(error)
    return {name: getattr(options, name) for name in options.model_fields_set}


def _bad(setting: Setting[str], problem: str) -> Denial:
    return Denial("bad_annotation", f"{setting.source}: {problem}")
