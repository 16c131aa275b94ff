"""Checks that raw JSON has the types that our code relies on."""

from typing import Any, TypeAlias

from pydantic_core import CoreSchema, ErrorDetails, SchemaValidator, ValidationError, core_schema

from webhook.errors import Denial
from webhook.kube import Json

# The fields that we read of a map, each with what its value must be:
#   a type, such as str         [SHAPE], for a list         Fields, for a map
Fields: TypeAlias = dict[str, Any]

REQUIRED = "!"  # in Fields, the key for the names of the fields that must be there and not be empty
ANY_KEY = "*"  # in Fields, the only key of a map whose values are all alike

QUANTITY = str | int | float
STRINGS = [str]
STRING_MAP: Fields = {ANY_KEY: str}
QUANTITIES: Fields = {ANY_KEY: QUANTITY}

_TYPE_NAMES = {
    dict: "a map",
    list: "a list",
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    type(None): "null",
}
_WANTED_BY_ERROR = {"dict_type": dict, "list_type": list, "string_type": str, "int_type": int, "bool_type": bool}


class Shape:
    """The types that a map's fields must have. Other fields are ignored."""

    def __init__(self, fields: Fields) -> None:
        self._validator = SchemaValidator(_schema(fields))

    def check(self, obj: Json, prefix: str = "") -> None:
        """Raises a Denial, which names the field after `prefix`, unless `obj` has this shape.

        Named fields that are null are removed from `obj`, since Kubernetes reads them as absent.
        """
        try:
            self._validator.validate_python(obj)
        except ValidationError as invalid:
            errors = invalid.errors(include_url=False, include_context=False)
            nulls = [each["loc"] for each in errors if each["input"] is None and isinstance(each["loc"][-1], str)]
            if not nulls:
                raise Denial("malformed", prefix + _describe(errors[0])) from None
            for path in nulls:
                _remove(obj, path)
            self.check(obj, prefix)


def _schema(shape: Any, *, is_required: bool = False) -> CoreSchema:
    least = 1 if is_required else None
    if isinstance(shape, list):
        return core_schema.list_schema(_schema(shape[0]), min_length=least)
    if isinstance(shape, dict) and ANY_KEY in shape:
        return core_schema.dict_schema(values_schema=_schema(shape[ANY_KEY]))
    if isinstance(shape, dict):
        return _fields_schema(shape)
    text = core_schema.str_schema(min_length=least)
    return {
        str: text,
        int: core_schema.int_schema(),
        bool: core_schema.bool_schema(),
        dict: core_schema.dict_schema(),
        QUANTITY: core_schema.union_schema([text, core_schema.float_schema()], custom_error_type="string_type"),
    }[shape]


def _fields_schema(fields: Fields) -> CoreSchema:
    required = fields.get(REQUIRED, ())
    shapes = {name: shape for name, shape in fields.items() if name != REQUIRED}
    return core_schema.typed_dict_schema(
        {
            name: core_schema.typed_dict_field(_schema(shape, is_required=name in required), required=name in required)
            for name, shape in shapes.items()
        },
        config={"strict": True},  # or else "4" would pass for a number
    )


def _remove(node: Any, path: tuple[str | int, ...]) -> None:
    for step in path[:-1]:
        node = node[step]
    del node[path[-1]]


def _describe(error: ErrorDetails) -> str:
    """The field's path, what is wrong with it, and the fix."""
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"]).removeprefix(".")
    if (wanted := _WANTED_BY_ERROR.get(error["type"])) is None:
        return f"{path}: is missing or empty; add it"
    found = type(error["input"])
    fix = "put it in quotes" if wanted is str and found in (int, float, bool) else "correct it"
    return f"{path}: must be {_TYPE_NAMES[wanted]}, not {_TYPE_NAMES[found]}; {fix}"
