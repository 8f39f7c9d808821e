"""What every table of a site shares: validation that ends in one plain message."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Self, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from microgrid.errors import InputError
from microgrid.spelling import nearest, suggest


def _not_true_or_false(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("needs a number, not true or false.")
    return value


Number = Annotated[float, BeforeValidator(_not_true_or_false)]
Amount = Annotated[Number, Field(ge=0)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Efficiency = Annotated[Number, Field(gt=0, le=1)]
Rate = Annotated[Number, Field(gt=-1, lt=1)]
WholeYears = Annotated[int, Field(ge=1, le=100)]
lower_case = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


@dataclass(frozen=True)
class Key:
    """What a key means. The reference, the report's assumptions and the app's forms are made from it."""

    label: str
    unit: str = ""  # ¤ stands for the currency. With %, the value is a fraction that is shown in per cent
    help: str = ""
    is_common: bool = False  # most sites state it


class _UnknownKey(ValueError):
    def __init__(self, key: str, known: Iterable[str]) -> None:
        self.key, self.known = key, list(known)
        super().__init__(f"unknown key {key}. {suggest(key, self.known)}")

    def explain(self, outermost: type[Table]) -> str:
        if nearest(self.key, self.known):
            return str(self)
        if homes := outermost.homes_of(self.key):
            return f"unknown key {self.key}. It belongs in {' or '.join(homes[:5])}."
        first_word = self.key.partition("_")[0]
        for heading, table in outermost.tables():
            if first_word in self.known and heading.strip("[]").rpartition(".")[2] == first_word:
                return f"unknown key {self.key}. {heading} is a table, with: {', '.join(table.model_fields)}."
        return str(self)


def _explain(error: ValidationError, outermost: type[Table]) -> str:
    first = error.errors()[0]
    # Union tags are not keys.
    path = [part + 1 if isinstance(part, int) else part for part in first["loc"] if str(part)[:1] != "\0"]
    key, given, limits = ".".join(map(str, path)), first["input"], first.get("ctx", {})
    if first["type"] == "value_error":
        cause = limits["error"]
        message = cause.explain(outermost) if isinstance(cause, _UnknownKey) else str(cause)
        return f"{key}: {message}" if key else message
    if first["type"] == "missing":
        return f"{key} is missing. Add it."
    if first["type"] in ("model_type", "dict_type"):
        table = key if first["type"] == "model_type" else f"{key}.NAME"
        named = f" Each part has a table of its own, such as [{path[0]}.NAME]." if len(path) == 2 else ""
        return f"{key} must be a table, as in [{table}].{named}"
    if 1 in (limits.get("le"), limits.get("lt")) and isinstance(given, int | float) and given <= 100:
        return f"{key} is {given:g}, but it is a fraction of 1. For {given:g} %, write {given / 100:g}."
    return f"{key} is {given!r}, but {first['msg'].replace('Input', 'it', 1)}."


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class _PlainErrors(ModelMetaclass):
    # Pydantic builds nested tables without this call, so the outermost one sees the whole key.
    def __call__(cls: Any, /, **keys: Any) -> Any:
        try:
            return super().__call__(**keys)
        except ValidationError as error:
            raise InputError(_explain(error, cls)) from None


class Table(BaseModel, metaclass=_PlainErrors):
    """A validated, unchangeable table of a site file."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        folded = {str(key).lower(): value for key, value in table.items()}
        if len(folded) < len(table):
            raise ValueError("a key stands twice, in upper and in lower case. Remove one.")
        for key in folded:
            if key not in cls.model_fields:
                raise _UnknownKey(key, cls.model_fields)
        return {key: value for key, value in folded.items() if value is not None}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.check()
        return self

    def check(self) -> None:
        """Raise ValueError where the keys contradict each other, or one would have no effect."""

    @classmethod
    def meaning(cls, key: str) -> Key:
        described = (each for each in cls.model_fields[key].metadata if isinstance(each, Key))
        return next(described, Key(key.replace("_", " ").capitalize()))

    @classmethod
    def tables(cls, above: str = "") -> Iterator[tuple[str, type[Table]]]:
        """Every table that this one can hold, at any depth, with its heading, such as `[battery.NAME]`."""
        for key, field in cls.model_fields.items():
            for heading, table in _tables_in(field.annotation, f"[{above}{key}]"):
                yield heading, table
                yield from table.tables(f"{heading.strip('[]')}.")

    @classmethod
    def homes_of(cls, key: str) -> list[str]:
        """The tables within this one that take a key."""
        return [heading for heading, table in cls.tables() if key in table.model_fields]

    def stated(self, *keys: str) -> list[str]:
        return [key for key in keys if key in self.model_fields_set]

    def needs(self, keys: Iterable[str], met: object, what: str) -> None:
        if not met and (stated := self.stated(*keys)):
            raise ValueError(f"{stated[0]} has no effect without {what}. Add that, or remove {stated[0]}.")

    def either(self, first: str, second: str) -> None:
        if len(self.stated(first, second)) == 2:
            raise ValueError(f"{first} and {second} exclude each other. Remove one.")

    def document(self) -> dict[str, Any]:
        """The stated keys, as nested dictionaries that can be changed. Series stay objects."""
        return {key: plain(getattr(self, key)) for key in self.stated(*type(self).model_fields)}


def _tables_in(annotation: Any, heading: str) -> Iterator[tuple[str, type[Table]]]:
    origin = get_origin(annotation)
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Table):
        yield heading, annotation
    inner_heading = {dict: heading.replace("]", ".NAME]", 1), list: f"[{heading}]"}.get(origin, heading)
    for inner in get_args(annotation):
        yield from _tables_in(inner, inner_heading)


def plain(value: Any) -> Any:
    """A copy in which every table is a dictionary."""
    if isinstance(value, Table):
        return value.document()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value
