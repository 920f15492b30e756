"""A column's name, type, unit and range, stated once. Parsing, error reasons, checks and docs all read them here."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from operator import ge, gt, le
from typing import Any

from pipeline_assets.errors import UsageError
from pipeline_assets.sql import is_among, literal, quoted
from pipeline_assets.wording import listed

_ERASED = r".*\[ERASED \d+\].*"
"""What `pipeline erase` leaves of a code, which must not cost its record."""
_COMPARISONS = {">=": ge, ">": gt, "<=": le}


def check_name(name: str, kind: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise UsageError(f"{name!r} can't name a {kind}: use lower-case letters, digits and _, starting with a letter.")


def check_lists(declaration: object, *attributes: str) -> None:
    """A lone string would otherwise be taken letter by letter."""
    for attribute in attributes:
        if isinstance(value := getattr(declaration, attribute), str):
            raise UsageError(f"{attribute} takes a list: write {attribute}=[{value!r}].")


@dataclass(frozen=True)
class Column:
    """Any column of a table. A feed's columns use the kinds below."""

    name: str
    description: str = ""
    _: KW_ONLY
    unit: str = ""
    required: bool = False
    """A missing or bad value rejects the record."""
    strict: bool = False
    """The value may be empty, but a bad one rejects the record."""
    may_be_empty_with: str = ""
    """A required value may still be empty when this other column is empty too."""
    may_be_absent: bool = False
    """The header need not have the column."""
    headers: Sequence[str] = ()
    """What files call the column, if not by its name. The likeliest comes first."""
    convert: str = ""
    """SQL for the staged value, from the values as read."""
    derive: str = ""
    """SQL for a column that is in no file, from the staged values."""
    type: str = "VARCHAR"

    privacy = "business"
    noun = "text"

    def __post_init__(self) -> None:
        check_name(self.name, "column")
        check_lists(self, "headers")

    @property
    def sql_type(self) -> str:
        return self.type

    @property
    def expected(self) -> str:
        """What a good value is, in words."""
        return self.noun

    @property
    def allowed(self) -> str:
        """The same as a SQL condition, where the type alone doesn't say it all."""
        return ""

    def allows_all_between(self, least: Any, greatest: Any) -> bool:
        """Whether these ends alone show that all values are allowed, so that no value need be looked at."""
        return not self.allowed

    @property
    def file_headers(self) -> Sequence[str]:
        return self.headers or [self.name]


@dataclass(frozen=True)
class Text(Column):
    """Text as written, trimmed and in Unicode NFC."""


@dataclass(frozen=True)
class Name(Text):
    """A name, which matches another whatever their case and spacing."""

    privacy = "name"


@dataclass(frozen=True, kw_only=True)
class Code(Text):
    """An identifier, staged in upper case."""

    pattern: str = ""
    example: str = ""

    @property
    def expected(self) -> str:
        return f"a code such as {self.example}" if self.example else "a code"

    @property
    def allowed(self) -> str:
        return self.pattern and f"regexp_full_match({quoted(self.name)}, {literal(f'{self.pattern}|{_ERASED}')})"


@dataclass(frozen=True, kw_only=True)
class Reference(Code):
    """Names a record of another feed, and is staged as that record's key.

    Rules and conversions can use the record's columns, as in `turbines.rated_power_kw`.
    """

    to: str
    """The other feed's table suffix."""
    also_by: Sequence[str] = ()
    """Further columns of that feed by which a file may name the record."""

    @property
    def expected(self) -> str:
        return f"an id that names one record of the {self.to.replace('_', ' ')} feed (add it there, if it is new)"


@dataclass(frozen=True, kw_only=True)
class Choice(Column):
    """One of a few values, whatever its case and spacing."""

    values: Sequence[str]
    synonyms: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_lists(self, "values")

    @property
    def meanings(self) -> dict[str, str]:
        """The value that each accepted word stands for."""
        return {value: value for value in self.values} | dict(self.synonyms)

    @property
    def expected(self) -> str:
        return listed([*self.values, *self.synonyms], most=20, last="or")

    @property
    def allowed(self) -> str:
        return is_among(quoted(self.name), self.values)


@dataclass(frozen=True, kw_only=True)
class Number(Column):
    """A measurement."""

    min: float | None = None
    above: float | None = None
    max: float | None = None
    other_units: Mapping[str, float] = field(default_factory=dict)
    """Headers that mean another unit, each with its factor to `unit`."""
    summed: bool | None = None
    """Whether its sum means something, so that a total under it is a claim. If not given, its type and name tell."""
    apart_by: Sequence[str] = ()
    """It adds up only within each value of these columns, such as a side. Metrics, if there are any, say so instead."""
    type: str = "DOUBLE"

    noun = "a number"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_lists(self, "apart_by")
        if not all(isinstance(limit, int | float) for limit, _, _ in self._limits):
            raise UsageError(f"The min, above and max of {self.name} must be numbers.")

    @property
    def expected(self) -> str:
        limits = [f"{words} {limit:,}" for limit, words, _ in self._limits]
        return f"{self.noun}{', ' if limits else ''}{' and '.join(limits)} {self.unit if limits else ''}".strip()

    @property
    def allowed(self) -> str:
        return " and ".join(f"{quoted(self.name)} {operator} {limit}" for limit, _, operator in self._limits)

    def allows_all_between(self, least: Any, greatest: Any) -> bool:
        ends = [] if least is None else [least, greatest]
        return all(_COMPARISONS[operator](end, limit) for limit, _, operator in self._limits for end in ends)

    @property
    def _limits(self) -> list[tuple[float, str, str]]:
        limits = [(self.min, "at least", ">="), (self.above, "above", ">"), (self.max, "at most", "<=")]
        return [(limit, words, operator) for limit, words, operator in limits if limit is not None]


@dataclass(frozen=True, kw_only=True)
class Whole(Number):
    """A count or a numeric id, of up to 15 digits."""

    type: str = "BIGINT"

    noun = "a whole number"


@dataclass(frozen=True, kw_only=True)
class Exact(Number):
    """Money, or anything else whose sums must be exact."""

    places: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.places not in range(19):
            raise UsageError(f"The places of {self.name} must be a whole number from 0 to 18.")

    @property
    def sql_type(self) -> str:
        """The widest, since DuckDB keeps a product of narrower ones to 18 digits, and overflows."""
        return f"DECIMAL(38,{self.places})"


@dataclass(frozen=True, kw_only=True)
class Day(Column):
    """A date from 2000 through tomorrow."""

    any_date_when: str = ""
    """A SQL condition under which earlier and later dates are good too."""
    ahead: bool = False
    """It may lie in the future, as a due date does. A two-digit year is then read as up to 2068."""
    type: str = "DATE"

    noun = "a date"

    @property
    def expected(self) -> str:
        span = "from 2000 on" if self.ahead else "from 2000 through tomorrow"
        return self.noun if self.any_date_when == "true" else f"{self.noun} {span}"

    @property
    def lies_behind(self) -> bool:
        """Whether a two-digit year that would be in the future is in the last century, as for a birth."""
        return self.any_date_when == "true" and not self.ahead


@dataclass(frozen=True, kw_only=True)
class Time(Day):
    """A date and time, on the business's clocks or in UTC."""

    utc: bool = False
    on: str = ""
    """A `Day` column that supplies the date when a file gives only the time."""
    interval_seconds: int | None = None
    """The time stamps readings in a series, which are this far apart where the files don't show it."""
    type: str = "TIMESTAMP"

    noun = "a date and time"

    @property
    def expected(self) -> str:
        return super().expected + (", outside the hour that clocks skip" if self.utc else "")


@dataclass(frozen=True, kw_only=True)
class Boolean(Column):
    """Yes or no."""

    type: str = "BOOLEAN"

    noun = "true, false, yes or no"


@dataclass(frozen=True, kw_only=True)
class TimeOfDay(Column):
    """A time with no date."""

    type: str = "TIME"

    noun = "a time of day such as 08:30"


@dataclass(frozen=True, kw_only=True)
class Duration(Column):
    """A length of time."""

    type: str = "INTERVAL"

    noun = "hours and minutes such as 37:15"


@dataclass(frozen=True, kw_only=True)
class Children(Column):
    """A JSON list of objects, which become the records of a child feed. The list itself is staged as text."""

    columns: Sequence[Column]

    noun = "a list of objects"


@dataclass(frozen=True)
class Person(Column):
    """A name that is replaced by a keyed hash before anything is stored. It makes its whole feed private."""

    privacy = "masked"


@dataclass(frozen=True)
class Note(Column):
    """Free text that may hold personal data. It is never stored, and makes its whole feed private."""

    privacy = "not stored"
