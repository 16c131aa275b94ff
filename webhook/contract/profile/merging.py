"""Merges profiles into one and fills in their macros, as the marks on the model's fields say."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from pydantic import BaseModel

from webhook.contract import limits
from webhook.contract.profile.model import Defaults
from webhook.contract.profile.settings import ByKey, Combine, Macros, Section, Setting, Settings
from webhook.contract.profile.text import MACRO
from webhook.kube.expansion import literal

S = TypeVar("S", bound=Section)
T = TypeVar("T")

_MIN_BYTES_PER_MACRO = 64  # each use of a macro takes time, however short its value
_MACRO = re.compile(MACRO)
# The way to each value that holds a macro, by field and key, so that an admission looks at no other.
_MacroPlaces: TypeAlias = "Macros | dict[str, _MacroPlaces] | None"


class Outranked(NamedTuple):
    field: str  # as a profile spells it
    source: str
    winner: str


class Merged(NamedTuple):
    profiles: Mapping[str, Defaults]  # by source, in order of precedence
    defaults: Defaults
    entries: int
    macro_places: _MacroPlaces
    macro_uses: int

    def filled(self, macros: Mapping[str, str], references: Mapping[str, str]) -> Defaults:
        """The defaults with their macros expanded, once: a value that itself looks like a macro stays as it is.

        Where the kubelet will expand the result, `references` such as $(NAME) stand in for some of the `macros`.
        """
        if not self.macro_places:
            return self.defaults
        longest = max(_MIN_BYTES_PER_MACRO, *map(len, macros.values()))
        limits.require(
            self.macro_uses * longest, limits.MACRO_BYTES, "the bytes that profiles' macros bring in", "use fewer"
        )
        escaped = {name: references.get(name) or literal(value) for name, value in macros.items()}
        values = {Macros.AS_TEXT: macros, Macros.ESCAPED: escaped}
        filled: Defaults = _fill(self.defaults, self.macro_places, values)
        return filled


def merge(profiles: Mapping[str, Defaults]) -> Merged:
    """`profiles` are by source, and come in order of precedence. Denies a trial that they would give too much."""
    defaults = _merge_sections(Defaults, list(profiles.values()), "", None)
    fix = "select fewer profiles, or move variables into a ConfigMap"
    limits.require(
        entries := count_entries(defaults), limits.MERGED_ENTRIES, "the entries of the trial's profiles", fix
    )
    limits.require(len(defaults.labels), limits.MERGED_LABELS, "the labels of the trial's profiles", "set fewer")
    kinds = len({*defaults.resources.requests, *defaults.resources.limits})
    limits.require(kinds, limits.RESOURCES, "the resources that the trial's profiles name", fix)
    uses: list[int] = []
    return Merged(profiles, defaults, entries, _find_macros(defaults, None, uses), sum(uses))


def outranked(profiles: Mapping[str, Defaults]) -> list[Outranked]:
    """Each value that loses to another profile's when they are merged."""
    found: list[Outranked] = []
    _merge_sections(Defaults, list(profiles.values()), "", found)
    return found


def count_entries(node: Any) -> int:
    """How many values a Section holds, counting each entry of a map or a list."""
    if isinstance(node, Section):
        return sum(count_entries(getattr(node, name)) for name in node.model_fields_set)
    if isinstance(node, Setting):
        return len(node.value) if isinstance(node.value, list) else 1
    return len(node)


def _merge_sections(model: type[S], sections: Sequence[S], path: str, losers: list[Outranked] | None) -> S:
    merged: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        written = [value for section in sections if (value := section.__dict__[name])]
        if not written:
            continue
        place = f"{path}{field.alias}"
        if isinstance(written[0], Section):
            merged[name] = _merge_sections(type(written[0]), written, f"{place}.", losers)
        elif by_key := _mark(model, name, ByKey):
            merged[name] = _merge_entries(written, by_key, place, losers)
        else:
            rule = _mark(model, name, Combine)
            winner = merged[name] = rule.combine(written, sections) if rule else written[0]
            if losers is not None and winner in written:
                losers += (Outranked(place, each.source, winner.source) for each in written if each[0] != winner[0])
    return model.model_construct(**merged)


def _merge_entries(
    written: list[Settings[T]], by_key: ByKey, place: str, losers: list[Outranked] | None
) -> Settings[T]:
    merged: dict[str, Setting[T]] = {}
    added = []
    for settings in written:
        added.append({key: settings[key] for key in settings if key not in merged})
        merged |= added[-1]
        if losers is not None:
            beaten = (key for key in settings if settings[key].value != merged[key].value)
            losers += (Outranked(f"{place}[{key}]", settings[key].source, merged[key].source) for key in beaten)
    return {key: each for part in reversed(added) for key, each in part.items()} if by_key.lesser_first else merged


def _mark(model: type[Section], name: str, kind: type[T]) -> T | None:
    return next((mark for mark in model.model_fields[name].metadata if isinstance(mark, kind)), None)


def _find_macros(node: Any, how: Macros | None, uses: list[int]) -> _MacroPlaces:
    """Returns where the macros under `node` are, and appends each value's count of them to `uses`."""
    if isinstance(node, Setting):
        if not how or not (found_here := _MACRO.findall(repr(node.value))):
            return None
        uses.append(len(found_here))
        return how
    if isinstance(node, Section):
        marks = {name: _mark(type(node), name, Macros) or how for name in node.model_fields_set}
        found = {name: _find_macros(getattr(node, name), mark, uses) for name, mark in marks.items()}
    else:
        found = {key: _find_macros(setting, how, uses) for key, setting in node.items()} if how else {}
    return {key: places for key, places in found.items() if places}


def _fill(node: Any, places: Any, values: Mapping[Macros, Mapping[str, str]]) -> Any:
    if isinstance(places, Macros):
        return Setting(expand(node.value, values[places]), node.source)
    if isinstance(node, dict):
        return node | {key: _fill(node[key], inner, values) for key, inner in places.items()}
    return node.model_copy(update={name: _fill(getattr(node, name), inner, values) for name, inner in places.items()})


def expand(value: Any, macros: Mapping[str, str]) -> Any:
    """`value` with the macros in each of its strings replaced."""
    if isinstance(value, str):
        return _MACRO.sub(lambda match: macros[match[0][2:-1]], value) if "${" in value else value
    if isinstance(value, list):
        return [expand(item, macros) for item in value]
    if isinstance(value, dict):
        return {key: expand(item, macros) for key, item in value.items()}
    return value.model_copy(update=expand(vars(value), macros)) if isinstance(value, BaseModel) else value
