"""Checks that raw JSON has the types that our code relies on. Fields that a shape does not name are not looked at."""

from typing import Any, TypeAlias

from webhook.errors import Denial

# A type or several; [SHAPE] for a list; {"field": SHAPE}, with "*" for any field and "!" for those that must be there.
Shape: TypeAlias = type | tuple[type, ...] | list["Shape"] | dict[str, Any]

STRINGS: Shape = [str]
STRING_MAP: Shape = {"*": str}
QUANTITIES: Shape = {"*": (str, int, float)}

_WORDS = {
    dict: "a map",
    list: "a list",
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    type(None): "null",
}


class _Mismatch(Exception):
    def __init__(self, problem: str, path: str = "") -> None:
        self.problem = problem
        self.path = path


def check(value: object, shape: Shape, prefix: str = "") -> None:
    """Deny a mismatch, and drop the nulls among known fields, which Kubernetes reads as absent."""
    try:
        _check(value, shape)
    except _Mismatch as mismatch:
        raise Denial("malformed", f"{prefix}{mismatch.path.lstrip('.')}: {mismatch.problem}") from None


def _check(value: Any, shape: Any) -> None:
    kind = type(value)
    if kind is dict is type(shape):
        _check_fields(value, shape)
    elif kind is list is type(shape):
        [item_shape] = shape
        for index, item in enumerate(value):
            if type(item) is not item_shape:
                try:
                    _check(item, item_shape)
                except _Mismatch as mismatch:
                    raise _Mismatch(mismatch.problem, f"[{index}]{mismatch.path}") from None
    elif kind is not shape and not (type(shape) is tuple and kind in shape):
        wanted = shape[0] if type(shape) is tuple else shape if isinstance(shape, type) else type(shape)
        fix = "put it in quotes" if wanted is str and kind in (int, float, bool) else "correct it"
        raise _Mismatch(f"must be {_WORDS[wanted]}, not {_WORDS[kind]}; {fix}")


def _check_fields(value: dict[str, Any], shape: dict[str, Any]) -> None:
    any_field = shape.get("*")
    nulls: tuple[str, ...] = ()
    for key, field in value.items():
        field_shape = shape.get(key, any_field)
        if field_shape is None or type(field) is field_shape or key == "!":
            continue
        if field is None:
            nulls += (key,)
            continue
        try:
            _check(field, field_shape)
        except _Mismatch as mismatch:
            raise _Mismatch(mismatch.problem, f".{key}{mismatch.path}") from None
    for key in nulls:
        del value[key]
    for key in shape.get("!", ()):
        if value.get(key, "") in ("", []):
            raise _Mismatch("is missing or empty; add it", f".{key}")
