"""Checks that raw JSON has the types that our code relies on."""

from typing import Any, TypeAlias

from webhook.errors import Denial

# A shape says what a value must be. It is one of:
#   a type, such as str           a tuple of types, for any of them
#   [SHAPE], for a list           Fields, for a map: the shape of each field that we read
Fields: TypeAlias = dict[str, Any]

REQUIRED = "!"  # in Fields, the key for the names of the fields that must be there and not be empty
ANY_KEY = "*"  # in Fields, the key for the shape of every field that is not named

STRINGS = [str]
STRING_MAP: Fields = {ANY_KEY: str}
QUANTITIES: Fields = {ANY_KEY: (str, int, float)}

_TYPE_NAMES = {
    dict: "a map",
    list: "a list",
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    type(None): "null",
}


class _Mismatch(Exception):
    """A value that is not of its shape. Each map and list that it passes on its way up adds to `path`."""

    def __init__(self, problem: str, path: str = "") -> None:
        self.problem = problem
        self.path = path


def check(obj: dict[str, Any], shape: Fields, prefix: str = "") -> None:
    """Raises a Denial, which names the field after `prefix`, unless `obj` has this shape.

    Fields that the shape does not name are ignored. Named ones that are null are removed from `obj`, since Kubernetes
    reads them as absent.
    """
    try:
        _check_map(obj, shape)
    except _Mismatch as mismatch:
        raise Denial("malformed", f"{prefix}{mismatch.path.lstrip('.')}: {mismatch.problem}") from None


def _check_value(value: Any, shape: Any) -> None:
    found = type(value)
    if found is dict and type(shape) is dict:
        _check_map(value, shape)
    elif found is list and type(shape) is list:
        _check_list(value, shape[0])
    elif found is not shape and not (type(shape) is tuple and found in shape):
        raise _Mismatch(_wrong_type(found, shape))


def _check_map(obj: dict[str, Any], fields: Fields) -> None:
    unnamed_shape = fields.get(ANY_KEY)
    nulls = []
    for key, value in obj.items():
        shape = fields.get(key, unnamed_shape)
        if shape is None or shape is type(value) or (key == REQUIRED and REQUIRED in fields):
            continue
        if value is None:
            nulls.append(key)
            continue
        try:
            _check_value(value, shape)
        except _Mismatch as mismatch:
            raise _Mismatch(mismatch.problem, f".{key}{mismatch.path}") from None
    for key in nulls:
        del obj[key]
    for key in fields.get(REQUIRED, ()):
        if not obj.get(key) and obj.get(key, "") in ("", []):
            raise _Mismatch("is missing or empty; add it", f".{key}")


def _check_list(items: list[Any], shape: Any) -> None:
    for index, item in enumerate(items):
        try:
            _check_value(item, shape)
        except _Mismatch as mismatch:
            raise _Mismatch(mismatch.problem, f"[{index}]{mismatch.path}") from None


def _wrong_type(found: type, shape: Any) -> str:
    if isinstance(shape, tuple):
        shape = shape[0]
    wanted = shape if isinstance(shape, type) else type(shape)
    fix = "put it in quotes" if wanted is str and found in (int, float, bool) else "correct it"
    return f"must be {_TYPE_NAMES[wanted]}, not {_TYPE_NAMES[found]}; {fix}"
