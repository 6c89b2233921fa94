"""Typed, frozen records that read values as people write them."""

import re
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import pydantic

Vector = tuple[float, float, float]


class Record(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _as_people_write(cls, value: Any, field: pydantic.ValidationInfo) -> Any:
        """One item stands for a list of one, and 1e5 is a whole number."""
        if not isinstance(value, str):
            return value
        kind = cls.model_fields[str(field.field_name)].annotation
        if get_args(kind)[1:] == (...,):
            return (value,)
        return _whole_number(value) if _is_integer(kind) else value


def _is_integer(kind: Any) -> bool:
    is_wrapped = get_origin(kind) in (Annotated, Union, UnionType)
    return kind is int or (is_wrapped and _is_integer(get_args(kind)[0]))


def _whole_number(text: str) -> str | int:
    if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text):
        raise ValueError(
            f"{text} is ambiguous. Write {re.sub('[.,]', '', text)}, or a plain number"
        )
    if re.fullmatch(r"\d+(\.\d+)?[eE]\+?\d{1,2}", text) and float(text).is_integer():
        return int(float(text))
    return text


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Lay `changes` over `base`, section by section."""
    result = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_sections else value
    return result
