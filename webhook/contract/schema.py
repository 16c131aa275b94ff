"""Models of what people write in YAML. A constraint is stated once, for both our own check and a CRD's schema."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from webhook.errors import BadInput, suggest
from webhook.kube import Json


class Fault(ValueError):
    """A mistake in the value being checked, or at a `path` inside it."""

    def __init__(self, message: str, *path: str) -> None:
        super().__init__(message)
        self.path = path


class Constraint(ABC):
    """Goes in `Annotated`, after the type that it narrows."""

    @abstractmethod
    def check(self, value: Any) -> None: ...

    @abstractmethod
    def describe(self, schema: Json) -> Json: ...

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        def checked(value: Any) -> Any:
            self.check(value)
            return value

        return core_schema.no_info_after_validator_function(checked, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Json:
        return self.describe(handler(schema))


@dataclass(frozen=True)
class Syntax(Constraint):
    """Text that matches a `pattern`, which Python and Go must read alike."""

    pattern: str
    what: str
    max_length: int

    def check(self, value: str) -> None:
        if len(value) > self.max_length:
            raise Fault(f"must be at most {self.max_length} characters long")
        if not re.fullmatch(self.pattern, value):
            raise Fault(f"must be {self.what}")

    def describe(self, schema: Json) -> Json:
        return schema | {"pattern": f"^(?:{self.pattern})$", "maxLength": self.max_length}


@dataclass(frozen=True)
class Rule(Constraint):
    """A condition in two languages: `cel` for the API server, None where it cannot tell, and `holds` for us."""

    message: str
    cel: str | None
    holds: Callable[[Any], object]

    def check(self, value: Any) -> None:
        if not self.holds(value):
            raise Fault(self.message)

    def describe(self, schema: Json) -> Json:
        if self.cel is None:
            return schema
        rules = [*schema.get("x-kubernetes-validations", ()), {"rule": self.cel, "message": self.message}]
        return schema | {"x-kubernetes-validations": rules}


class KeyRule(Rule):
    """A condition on each key of a map, which `cel` calls `key`."""

    def check(self, value: Json) -> None:
        for key in value:
            if not self.holds(key):
                raise Fault(self.message, key)

    def describe(self, schema: Json) -> Json:
        return Rule(self.message, self.cel and f"self.all(key, {self.cel})", self.holds).describe(schema)


@dataclass(frozen=True)
class UniqueBy(Constraint):
    """A list in which no two entries have the same `field`."""

    field: str

    def check(self, value: list[BaseModel]) -> None:
        for key, count in Counter(getattr(entry, self.field) for entry in value).items():
            if count > 1:
                raise Fault(f"the {to_camel(self.field)} {key!r} is there {count} times; keep one")

    def describe(self, schema: Json) -> Json:
        return schema | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [to_camel(self.field)]}


def one_of(*names: str, or_none: bool = False) -> Rule:
    """Just one of these fields, spelt as in a profile, is set."""
    return Rule(
        f"set {'at most' if or_none else 'exactly'} one of {', '.join(names)}",
        " + ".join(f"(has(self.{name}) ? 1 : 0)" for name in names) + (" <= 1" if or_none else " == 1"),
        lambda block: len(block.model_dump(by_alias=True, exclude_none=True).keys() & names) in (1, int(not or_none)),
    )


def optional(description: str, **constraints: Any) -> Any:
    return Field(None, description=description, **constraints)


def required(description: str, **constraints: Any) -> Any:
    return Field(description=description, **constraints)


def _describe_rules(schema: Json, block: type["Block"]) -> None:
    for rule in block.rules:
        schema.update(rule.describe(schema))


class Block(BaseModel):
    """A map of known fields, and the `rules` that span them."""

    model_config = ConfigDict(
        strict=True, alias_generator=to_camel, allow_inf_nan=False, defer_build=True, json_schema_extra=_describe_rules
    )
    rules: ClassVar[tuple[Rule, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                fix = suggest(str(key), known) or f"; the fields here are {', '.join(known)}"
                raise Fault(f"unknown field{fix}", str(key))
        return given

    @model_validator(mode="after")
    def _keep_the_rules(self) -> Self:
        for rule in self.rules:
            rule.check(self)
        return self


B = TypeVar("B", bound=Block)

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


def validate(model: type[B], written: object, context: object = None) -> B:
    """`written` as a `model`, or BadInput that names each faulty field and its fix. Validators get the `context`."""
    try:
        return model.model_validate(written, context=context)
    except ValidationError as failure:
        faults = failure.errors(include_url=False)
        more = [f"and {len(faults) - _SHOWN} more"] if len(faults) > _SHOWN else []
        raise BadInput("; ".join([*map(_explain, faults[:_SHOWN]), *more])) from None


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
    return "".join(steps).removeprefix(".") or "the document"
