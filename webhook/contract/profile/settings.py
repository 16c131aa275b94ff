"""What a profile's fields are made of: values that know their source, and the marks that say how they merge."""

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, NamedTuple, TypeAlias, TypeVar, get_args

import msgspec
from pydantic import BaseModel, Field, GetCoreSchemaHandler, model_validator
from pydantic_core import CoreSchema, core_schema

from webhook.contract.schema import Block
from webhook.kube import Json

T = TypeVar("T")

BUILT_IN = "trialhook"  # the source of what nobody had to ask for


class Setting(NamedTuple, Generic[T]):
    """A value and where it came from."""

    value: T
    source: str  # for --explain, such as "TrialProfile research/vision"


class _WithSource:
    def __get_pydantic_core_schema__(self, declared: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        setting, _ = get_args(declared)
        written = handler.generate_schema(get_args(setting)[0])
        return core_schema.with_info_after_validator_function(lambda value, info: Setting(value, info.context), written)


Whole: TypeAlias = Annotated[Setting[T] | None, _WithSource()]  # a field that comes whole from one profile, or is unset
Settings: TypeAlias = Mapping[str, Setting[T]]


class Section(Block):
    """Fields that merge one by one. It is false if none is set. Values are shared, so never edit them."""

    @model_validator(mode="before")
    @classmethod
    def _read_null_as_unset(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given

    def __bool__(self) -> bool:
        return bool(self.__pydantic_fields_set__)


def section(model: type[Section], description: str) -> Any:
    """A field that holds a Section, which is empty where a profile leaves it out."""
    return Field(default_factory=model.model_construct, description=description)


def entries(description: str) -> Any:
    """A field that holds Settings, of which there are none where a profile leaves it out."""
    return Field(default_factory=dict, description=description)


def as_json(value: Any) -> Any:
    """A checked value as it goes into a pod."""
    return value.model_dump(by_alias=True, exclude_none=True) if isinstance(value, BaseModel) else value


def _whole_entry(entry: Json) -> str:
    return msgspec.json.encode(entry, order="sorted").decode()


@dataclass(frozen=True)
class ByKey:
    """Marks Settings that are `written` as a map or a list, and merge entry by entry.

    `key` tells the entries of a list apart. With `lesser_first`, those of a lesser profile go in front.
    """

    written: Any
    key: Callable[[Any], str] = _whole_entry
    lesser_first: bool = False

    def __get_pydantic_core_schema__(self, _declared: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        def keyed(written: Any, info: core_schema.ValidationInfo) -> Settings[Any]:
            if isinstance(written, list):
                written = {self.key(entry): entry for entry in map(as_json, written)}
            return {key: Setting(value, str(info.context)) for key, value in written.items()}

        return core_schema.with_info_after_validator_function(keyed, handler.generate_schema(self.written))


@dataclass(frozen=True)
class Written:
    """Marks a value that is `written` as another type, and is converted once that is checked."""

    written: Any
    convert: Callable[[Any], object] = as_json

    def __get_pydantic_core_schema__(self, _declared: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self.convert, handler.generate_schema(self.written))


@dataclass(frozen=True)
class Combine:
    """Marks a Whole field that is not simply the first. `combine` gets each profile's, and each profile's Section."""

    combine: Callable[[Sequence[Setting[Any]], Sequence[Any]], Setting[Any]]


class Macros(enum.Enum):
    """Marks a field in which macros expand."""

    AS_TEXT = enum.auto()
    # The kubelet expands $(VAR) in env values and commands, and a user's name must not pass for such a reference.
    ESCAPED = enum.auto()
