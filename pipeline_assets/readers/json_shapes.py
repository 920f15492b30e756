"""Most JSON records repeat the keys of the one before, so one pattern splits them all, without a Python object each.

The patterns match only valid JSON whose reading is plain. Whatever they leave goes to the JSON parser.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

_SPACE = "[ \t\r]*"
_PLAIN = r'[^"\\\x00-\x1f]'
# Half of a surrogate pair is left to the parser.
_STRING = rf'"(?:{_PLAIN}|\\["\\/bfnrt]|\\u[0-9a-cefA-CEF][0-9a-fA-F]{{3}})*"'
_LITERAL = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null"

# A list is stored with one space after each comma and colon, so no string in it may look like what gets respaced.
_RESPACED = {'": ?': '": ', ', ?"': ', "', r"\}, ?\{": "}, {"}
_EDGE = r'[^"\\\x00-\x1f},: ]'
_INNER_STRING = rf'"(?:{_EDGE}(?:[^"\\\x00-\x1f}}]*{_EDGE})?)?"'
_PAIR = f"{_INNER_STRING}: ?(?:{_INNER_STRING}|{_LITERAL})"
FLAT_OBJECT = rf"\{{(?:{_PAIR}(?:, ?{_PAIR})*)?\}}"
LIST_OF_FLAT_OBJECTS = rf"\[(?:{FLAT_OBJECT}(?:, ?{FLAT_OBJECT})*)?\]"
_ANY_LITERAL, _ANY_STRING, _ANY_LIST = r"[-+.0-9a-zE]+", r'"(?:[^"\\]|\\.)*"', r'\[(?:[^"\]]|"[^"]*")*\]'


@dataclass(frozen=True)
class Shape:
    """The keys of a record, in their order and nesting."""

    pattern: str
    splitting: str
    """For the lines that match. It is laxer, and never has to go back, which makes its groups far quicker."""
    holds_list: dict[str, bool]
    """For each key, as flattened."""

    def split(self, lines: pl.Series) -> dict[str, tuple[pl.Series, pl.Series]]:
        """For each key its cells, and whether each was other than a string."""
        groups = lines.str.extract_groups(self.splitting).struct.unnest()
        return {
            key: _cells(_respaced(values) if is_list else values)
            for (key, is_list), values in zip(self.holds_list.items(), groups, strict=True)
        }


def shape_of(record: dict[str, Any], flat: dict[str, Any]) -> Shape:
    pattern, splitting = (
        f"^{_SPACE}{_object(record, *values)}{_SPACE}$"
        for values in ((_LITERAL, _STRING, LIST_OF_FLAT_OBJECTS), (_ANY_LITERAL, _ANY_STRING, _ANY_LIST))
    )
    return Shape(pattern, splitting, {key: isinstance(value, list) for key, value in flat.items()})


def _object(record: dict[str, Any], literal: str, string: str, items: str) -> str:
    def pairs() -> Iterator[str]:
        for key, value in record.items():
            other = items if isinstance(value, list) else string
            held = _object(value, literal, string, items) if isinstance(value, dict) else f"({other}|{literal})"
            yield f"{pl.escape_regex(json.dumps(key, ensure_ascii=not key.isprintable()))}{_SPACE}:{_SPACE}{held}"

    return rf"\{{{_SPACE}{f'{_SPACE},{_SPACE}'.join(pairs())}{_SPACE}\}}"


def _respaced(lists: pl.Series) -> pl.Series:
    for pattern, spaced in _RESPACED.items():
        lists = lists.str.replace_all(pattern, spaced)
    return lists


def _cells(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    is_string = values.str.starts_with('"')
    cells = values.set(values == "null", None)
    if is_string.any():
        has_escapes = values.str.contains("\\", literal=True).any()
        strings = values.set(~is_string, None)
        cells = (strings.str.json_decode(pl.String) if has_escapes else strings.str.strip_chars('"')).fill_null(cells)
    return cells, ~is_string
