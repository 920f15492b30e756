"""What text may be in a column of each kind."""

import re
from collections.abc import Sequence
from contextlib import suppress

from pipeline_assets.declarations.columns import Children, Choice, Code, Column, Name, Person, Reference

_PLACEHOLDERS = ("NA", "-")


def is_free_text(column: Column) -> bool:
    return column.sql_type == "VARCHAR" and not isinstance(column, Choice | Person | Reference)


def kept_words(column: Column) -> Sequence[str]:
    """The spellings of no value that are values in this column. Nobody is called NA, and no record is called -."""
    match column:
        case Choice():
            return list(column.meanings)
        case Name() | Person() | Children():
            return ()
        case Reference():
            return ["NA"]
        case Code():
            with suppress(re.error):  # The pattern is DuckDB's, which may go beyond Python's.
                return [word for word in _PLACEHOLDERS if re.fullmatch(column.pattern or ".*", word)]
            return ()
        case _:
            return _PLACEHOLDERS if is_free_text(column) else ()
