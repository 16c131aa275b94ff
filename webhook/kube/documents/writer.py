"""YAML that kubectl, and any YAML 1.1 or 1.2 parser, reads back as the same objects."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import yaml

from webhook.kube import Json
from webhook.kube.documents import scalars

if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import SafeDumper
else:
    from yaml import CSafeDumper as SafeDumper

_NEVER_FOLD = 2**30
_OTHER_LINE_BREAKS = re.compile("[\r\x85\u2028\u2029]")
# Wider than any one parser's numbers: they disagree on sizes, signs and underscores.
_NUMERIC = re.compile(r"[-+]?[0-9._]+(?:[eE][-+_0-9]+)?|[-+]?[0_]+[xXoObB][-+_0-9a-fA-F]+")


class _Dumper(SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    """Represents a string: as a block if it has several lines, and in quotes if any parser could misread it."""
    style = None  # PyYAML itself quotes what YAML 1.1 would misread
    if _OTHER_LINE_BREAKS.search(text):
        style = '"'
    elif "\n" in text:
        style = "|"
    elif not isinstance(scalars.plain(text), str) or (_NUMERIC.fullmatch(text) and text.count(".") < 2):
        style = "'"
    return dumper.represent_scalar(f"{scalars.TAG}str", text, style)


_Dumper.add_representer(str, _text)


def write(objects: Iterable[Json]) -> str:
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_NEVER_FOLD)
