"""Rows as JSON and back, by the types of their columns."""

import base64
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from math import isfinite
from typing import Any

import sqlalchemy as sa

from persona.store.tables import Moment

Row = dict[str, Any]


def to_json(row: Mapping[Any, Any]) -> Row:
    return {str(name): _plain(value) for name, value in row.items()}


def reader(columns: Sequence[sa.Column[Any]]) -> Callable[[object], Row]:
    """Makes a row of just these columns, or raises a `ValueError` that names the field."""
    parsers = {column.name: (_parser(column.type), column.nullable) for column in columns}

    def read(row: object) -> Row:
        if not isinstance(row, dict):
            raise ValueError("不是一个 JSON 对象")
        if unknown := row.keys() - parsers:
            raise ValueError(f"有不认识的字段 {min(unknown)[:40]!r}")
        values = {}
        for name, (parse, is_optional) in parsers.items():
            try:
                value = row.get(name)
                values[name] = None if value is None and is_optional else parse(value)
            except (ValueError, TypeError, OverflowError):
                raise ValueError(f"{name} 缺了或者写得不对") from None
        return values

    return read


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def _parser(kind: sa.types.TypeEngine[Any]) -> Callable[[Any], object]:
    if isinstance(kind, Moment):
        return _moment
    if isinstance(kind, sa.Integer):
        limit = 2**63 if isinstance(kind, sa.BigInteger) else 2**31
        return lambda value: _provided(type(value) is int and abs(value) < limit, value)
    parsers: dict[type, Callable[[Any], object]] = {
        str: lambda value: str.encode(value).decode(),  # refuses half a surrogate pair
        bool: lambda value: _provided(isinstance(value, bool), value),
        float: lambda value: _provided(isfinite(value), float(value)),
        bytes: lambda value: base64.b64decode(value, validate=True),
    }
    return parsers[kind.python_type]


def _moment(value: str) -> object:
    moment = datetime.fromisoformat(value)
    return _provided(moment.tzinfo is not None and 1970 <= moment.year < 9000, moment)


def _provided(is_valid: bool, value: object) -> object:
    if not is_valid:
        raise ValueError
    return value
