"""Putting names and values into SQL so that users' text stays text."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal

_STRING_OR_COMMENT = r"'(?:[^']|'')*'|--[^\n]*|/\*.*?\*/"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted_list(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


def literal(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool() | int() | float() | Decimal():
            return str(value).lower()
        case datetime():
            return f"timestamp '{value}'"
        case date():
            return f"date '{value}'"
        case list() | tuple() | set() | frozenset():
            return f"[{', '.join(map(literal, value))}]"
        case _:
            return "'" + str(value).replace("'", "''") + "'"


def is_among(expression: str, values: Iterable[object]) -> str:
    """A condition that DuckDB can use to skip whole blocks of a table."""
    listing = ", ".join(map(literal, values))
    return f"{expression} in ({listing})" if listing else "false"


def any_of(conditions: Iterable[str]) -> str:
    return " or ".join(f"({condition})" for condition in conditions) or "false"


def all_of(conditions: Iterable[str]) -> str:
    return " and ".join(f"({condition})" for condition in conditions) or "true"


def words_in(sql: str) -> set[str]:
    """The names that a piece of SQL mentions."""
    return set(re.findall(r"\w+", re.sub(_STRING_OR_COMMENT, " ", sql, flags=re.DOTALL).lower()))


def with_sql(sql: str, pieces: Mapping[str, str]) -> str:
    """Puts each piece of SQL in the place of its `$name`, outside strings and comments."""
    return re.sub(rf"{_STRING_OR_COMMENT}|\$(\w+)", lambda found: pieces.get(found[1], found[0]), sql, flags=re.DOTALL)
