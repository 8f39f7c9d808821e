"""A key of a site file as a field of a form: what it shows, what typing in it means, and what is wrong."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from microgrid.app.toml_edit import in_toml
from microgrid.errors import InputError
from microgrid.io.site_file import parse_value
from microgrid.model.site import Site
from microgrid.schema import Key, Table

_LIMITS = {"ge": "{} or more", "gt": "more than {}", "le": "{} or less", "lt": "less than {}"}


def _options(annotation: Any) -> Iterator[Any]:
    """The types that an annotation allows."""
    if get_origin(annotation) is Annotated:
        yield from _options(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for each in get_args(annotation):
            yield from _options(each)
    elif annotation is not NoneType:
        yield annotation


def _is_table(option: Any) -> bool:
    return get_origin(option) is None and isinstance(option, type) and issubclass(option, Table)


@dataclass(frozen=True)
class Field:
    table: type[Table]
    key: str

    @property
    def meaning(self) -> Key:
        return self.table.meaning(self.key)

    @property
    def help(self) -> str:
        """The key's help, in which other keys go by the labels that the forms show."""

        def label(found: re.Match[str]) -> str:
            homes = [self.table] if found[1] in self.table.model_fields else _tables_with(found[1])
            labels = {table.meaning(found[1]).label for table in homes}
            return f"“{labels.pop()}”" if len(labels) == 1 else found[1]

        words = re.sub(r"`([^`]*)`", label, self.meaning.help)
        return words.replace("true", "“yes”").replace("false", "“no”") if self._types == [bool] else words

    @property
    def is_required(self) -> bool:
        return self.table.model_fields[self.key].is_required()

    @property
    def _types(self) -> list[Any]:
        return list(_options(self.table.model_fields[self.key].annotation))

    @property
    def is_number(self) -> bool:
        return set(self._types) <= {int, float} or float in self._types

    @property
    def choices(self) -> list[Any]:
        if self._types == [bool]:
            return [True, False]
        return [choice for each in self._types if get_origin(each) is Literal for choice in get_args(each)]

    def nested(self, container: type | None = None) -> type[Table] | None:
        """The table that the key holds: by itself, or in a `dict` or a `list`."""
        containers = (each for each in self._types if container and get_origin(each) is container)
        held = [option for each in containers for option in _options(get_args(each)[-1])]
        return next(filter(_is_table, held if container else self._types), None)

    @property
    def default_text(self) -> str:
        default = None if self.is_required else self.table.model_fields[self.key].default
        return "" if default in ([], {}) else self.text(default)

    def text(self, value: Any) -> str:
        """What the field shows. A share is in per cent."""
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, int | float):
            return f"{value * self._scale:.12g}"
        return in_toml(value)

    def value(self, text: str) -> Any:
        """What typed text means. Text that means nothing stays as it is, for `problem` to explain."""
        if not (text := text.strip()) or self._types == [str]:
            return text or None
        if self._types == [bool]:
            return {"yes": True, "no": False}.get(text, text)
        if self.is_number:
            with suppress(ValueError):
                number = float(f"{float(text.removesuffix('%' * (self._scale > 1))) / self._scale:.12g}")
                if math.isfinite(number):
                    return int(number) if number.is_integer() and abs(number) < 2**53 else number
        value = parse_value(text)
        if isinstance(value, str) and any(get_origin(each) is list for each in self._types):
            listed = parse_value(f"[{text}]")
            value = listed if isinstance(listed, list) else value
        return text if value is None or isinstance(value, float) and not math.isfinite(value) else value

    def problem(self, value: Any) -> str | None:
        """What is wrong with this value by itself, in the field's own unit."""
        if value is None:
            return "Fill this in." if self.is_required else None
        try:
            _adapter(self).validate_python(value)
        except (ValidationError, InputError) as error:
            if self.is_number and isinstance(value, str):
                return "Give a number, with a point for decimals and no commas."
            return self._explain(error) if isinstance(error, ValidationError) else str(error)
        return None

    def _explain(self, error: ValidationError) -> str:
        first = error.errors()[0]
        context = first.get("ctx", {})
        for limit in _LIMITS.keys() & context.keys():
            bound = self.text(context[limit]) + " %" * (self._scale > 1)
            return f"Give {_LIMITS[limit].format(bound)}."
        if first["type"] == "int_from_float":
            return "Give a whole number."
        message = str(context.get("error", first["msg"].replace("Input", "It", 1))).rstrip(".")
        return f"{message[0].upper()}{message[1:]}."

    @property
    def _scale(self) -> int:
        return 100 if self.meaning.unit == "%" else 1


@cache
def _tables_with(key: str) -> list[type[Table]]:
    return [table for _, table in Site.tables() if key in table.model_fields]


def answer_label(value: Any) -> str:
    """One of a question's choices, in words. Of a table, only the last entry is new."""
    if isinstance(value, dict):
        return answer_label(list(value.values())[-1])
    if isinstance(value, list):
        return " + ".join(map(answer_label, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return {".": "point", ",": "comma"}.get(value, str(value))


@cache
def _adapter(field: Field) -> TypeAdapter[Any]:
    return TypeAdapter(field.table.model_fields[field.key].rebuild_annotation())


def fields_of(*tables: type[Table]) -> list[Field]:
    """Each key once. Those that are common or must be stated come first."""
    by_key: dict[str, Field] = {}
    for table in tables:
        for key in table.model_fields:
            by_key.setdefault(key, Field(table, key))
    return sorted(by_key.values(), key=lambda field: not (field.meaning.is_common or field.is_required))
