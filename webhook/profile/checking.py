"""Checks a profile, and puts pydantic's findings in the words of someone who wrote YAML."""

import re

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from webhook.errors import BadInput
from webhook.kube import Json
from webhook.kube.names import suggest
from webhook.profile.model import TrialProfile

_SHOWN = 3  # the message may become an admission's warning, which must be short
_WORD = re.compile(r"[-\w]{1,80}", re.ASCII)
_MESSAGES = {
    "missing": "is required; add it",
    "string_type": "must be text",
    "int_type": "must be a whole number, without quotes",
    "float_type": "must be a number, without quotes",
    "bool_type": "must be true or false, without quotes",
    "list_type": "must be a list; write [a, b], or start each entry with a dash",
    "dict_type": "must be a map of keys to values",
    "model_type": "must be a map of fields",
    "string_too_short": "must not be empty",
    "string_too_long": "must be at most {max_length} characters long",
    "too_short": "must not be empty",
    "too_long": "has too many entries; the most is {max_length}",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le}",
    "literal_error": "must be {expected}",
    "value_error": "{error}",
}


def checked_spec(obj: Json) -> Json:
    try:
        spec = TrialProfile.model_validate(obj).spec
    except ValidationError as failure:
        faults = failure.errors(include_url=False)
        more = [f"and {len(faults) - _SHOWN} more"] if len(faults) > _SHOWN else []
        raise BadInput("; ".join([*map(_explain, faults[:_SHOWN]), *more])) from None
    return spec.model_dump(by_alias=True, exclude_none=True) if spec else {}


def _explain(fault: ErrorDetails) -> str:
    """The value itself is not repeated, since it may be a secret."""
    kind, given, context = fault["type"], fault["input"], fault.get("ctx", {})
    message = _MESSAGES[kind].format(**context) if kind in _MESSAGES else fault["msg"]
    if kind == "literal_error":
        message += suggest(str(given), re.findall(r"'([^']+)'", context["expected"]))
    elif kind == "string_type" and isinstance(given, int | float):
        message += (
            f", but YAML reads it as {'true or false' if isinstance(given, bool) else 'a number'}; put it in quotes"
        )
    return f"{_path(*fault['loc'], *getattr(context.get('error'), 'path', ()))}: {message}"


def _path(*parts: str | int) -> str:
    """Such as spec.env[0].name, or spec.labels['example.com/team']."""
    steps = (
        f"[{part}]" if isinstance(part, int) else f".{part}" if _WORD.fullmatch(part) else f"[{part[:100]!r}]"
        for part in parts
    )
    return "".join(steps).removeprefix(".") or "the profile"
