"""A feed: one folder of files with the same columns, and the rules by which its records correct each other."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal

from pipeline_assets.declarations.checks import Check
from pipeline_assets.declarations.columns import (
    Children,
    Column,
    Day,
    Exact,
    Name,
    Note,
    Number,
    Person,
    Reference,
    Time,
    Whole,
    check_lists,
)
from pipeline_assets.declarations.feed_rules import MOVEMENT, Withdraws, check_feed
from pipeline_assets.declarations.settings import Layout, validated
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.sql import tokens, words_in

PARENT_LINE = "parent_line"
CURRENCY_COLUMN = re.compile(r"(^|_)currency(_code)?$")
_NEVER_SUMMED = re.compile(r"(^|_)(balance|rate|pct|percent|per|unit|avg|average)(_|$)|(^|_)price$")


def is_unlike_an_amount(name: str) -> bool:
    return bool(_NEVER_SUMMED.search(name))


@dataclass(frozen=True)
class Rule:
    """A condition on a column that involves other columns. A value that fails it is a bad value."""

    column: str
    must: str
    expected: str


@dataclass(frozen=True)
class Same:
    """A way, besides the key, in which a later record restates an earlier one: these columns agree."""

    columns: Sequence[str]
    _: KW_ONLY
    versions_only: bool = False
    """Only between versions of one file."""
    unless_differs: str = ""
    """Not when both records have a value in this column, and the values differ."""

    def __post_init__(self) -> None:
        check_lists(self, "columns")


@dataclass(frozen=True)
class Balance:
    """A running balance, which each record changes by `moves`: SQL in which an empty amount is zero."""

    column: str
    _: KW_ONLY
    moves: str
    owed: bool = False
    """It is a debt, as on a card, so what raises it is money out."""


@dataclass(frozen=True)
class Feed:
    """Files in `materials/<business>/<folder>/`, which become `raw_`, `stg_`, `err_` and `old_` tables."""

    folder: str
    description: str
    _: KW_ONLY
    columns: Sequence[Column]
    key: Sequence[str] = ()
    day: str = ""
    """The `Day` column by which tables are rebuilt and trends are watched."""
    table: str = ""
    """The tables' suffix, if not the folder's name."""
    rules: Sequence[Rule] = ()
    checks: Sequence[Check] = ()
    restated_by: Sequence[Same] = ()
    dates_get_fixed: bool = False
    """A new version that repeats the records under other dates has put their dates right."""
    rolling: bool = False
    """Each export shows only the latest days, so the rows from before its start stay."""
    withdraws: Withdraws = "by file"
    """What a later file removes, besides the records that it restates."""
    within: Sequence[str] = ()
    """The columns, such as an account, whose values each have a `balance`, or their own days with "by period"."""
    balance: Balance | None = None
    closed_by: str = ""
    """A column, such as an end time, that tells records with one key apart. One that has it closes one that doesn't."""
    keeps_invalid: bool = False
    """Stage bad records too, with `is_valid` false."""
    partitioned: bool = False
    """Staging has a Dagster partition per day."""
    arrives: Literal["daily", "quarterly", "irregularly"] = "irregularly"
    layout: Mapping[str, Any] = field(default_factory=dict)
    """Layout settings for all of its files. Those in pipeline.toml go first."""
    parent: "Feed | None" = field(default=None, repr=False)
    """For a child feed, which a `Children` column makes: the feed that has the column."""
    listed_in: str = ""
    """The name of that column."""

    def __post_init__(self) -> None:
        check_feed(self)
        _ = self.own_layouts

    @cached_property
    def movement_sql(self) -> str:
        """By how much a record moves the running balance."""
        numbers = {column.name for column in self.columns if isinstance(column, Number)}
        parts = tokens(self.balance.moves) if self.balance else []
        return "".join(f"coalesce({p}\n, 0) " if p.strip().strip('"').lower() in numbers else p for p in parts)

    @property
    def movement_sign(self) -> int:
        """Times this, money in is what moves the balance, and the reverse."""
        return -1 if self.balance and self.balance.owed else 1

    @cached_property
    def own_layouts(self) -> list[Layout]:
        given = {**self.layout, "feed": self.folder}
        return [validated(Layout, given, f"The layout of feed {self.folder}")] if self.layout else []

    @cached_property
    def children(self) -> list["Feed"]:
        link = Whole(PARENT_LINE, "The source_line of its parent record.", required=True)
        return [
            Feed(
                f"{self.suffix}_{column.name}",
                column.description or f"The {column.name} of each record of {self.suffix}.",
                columns=[*column.columns, link],
                parent=self,
                listed_in=column.name,
            )
            for column in self.columns
            if isinstance(column, Children)
        ]

    @property
    def carried(self) -> list[Column]:
        """In a child feed, the key that its records have from their parent."""
        return self.parent.carried or list(map(self.parent.column, self.parent.key)) if self.parent else []

    @property
    def source_folder(self) -> str:
        """The folder that its files are in. A child feed has none of its own."""
        return self.parent.source_folder if self.parent else self.folder

    @property
    def id_mask(self) -> int:
        """The ids of a child feed's versions and sheets differ from those of its parent's in these bits."""
        return int(fingerprint(self.suffix), 16)

    def column(self, name: str) -> Column:
        if name not in self._by_name:
            raise UsageError(f"Feed {self.folder} has no column {name}. {suggest(name, self._by_name)}")
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.stored}

    @property
    def suffix(self) -> str:
        return self.table or self.folder.replace("-", "_")

    @cached_property
    def stored(self) -> list[Column]:
        """The staged columns."""
        stored = [column for column in self.columns if not isinstance(column, Note)]
        if self.balance:
            derive, about = f"{self.movement_sign} * ({self.movement_sql}\n)", "Money in, and below zero money out."
            stored.append(Exact(MOVEMENT, about, derive=derive, places=8, summed=False))
        return stored

    @cached_property
    def read(self) -> list[Column]:
        """The staged columns that come from files."""
        return [column for column in self.stored if not column.derive]

    @cached_property
    def references(self) -> list[Reference]:
        return [column for column in self.columns if isinstance(column, Reference)]

    @cached_property
    def names(self) -> list[str]:
        """The columns that aliases apply to."""
        return [column.name for column in self.stored if isinstance(column, Name)]

    @cached_property
    def stamp(self) -> Time | None:
        """The time that tells one reading of a series from the next."""
        return next((column for column in self.read if isinstance(column, Time) and column.name in self.key), None)

    @cached_property
    def currency(self) -> str:
        """The column that says which currency a record is in, if there is one."""
        return next((column.name for column in self.stored if CURRENCY_COLUMN.search(column.name)), "")

    @cached_property
    def is_private(self) -> bool:
        return any(isinstance(column, Person | Note) for column in self.columns)

    @property
    def identity(self) -> Sequence[str]:
        """The columns without which there is no telling what a record is about."""
        return self.key or [column.name for column in self.read if column.required]

    @cached_property
    def is_key_local_to_day(self) -> bool:
        """Whether records with one key always have one day."""
        if not (self.key and self.day):
            return False
        sources = words_in(self.column(self.day).derive) & {column.name for column in self.read}
        return self.day in self.key or bool(sources and sources <= set(self.key))

    @cached_property
    def is_told_by_file_name(self) -> bool:
        """Whether a record's key or day is worked out from `source_name`, so that equal files hold other records."""
        columns = map(self.column, filter(None, [*self.key, self.day]))
        return any("source_name" in words_in(f"{column.convert}\n{column.derive}") for column in columns)

    @cached_property
    def watched(self) -> list[str]:
        """The columns whose share of empty values, and mean, are compared from day to day."""
        columns = self.read if self.arrives == "daily" else []
        return [column.name for column in columns if column.name not in self.key and not isinstance(column, Day)]

    @cached_property
    def summed(self) -> list[Number]:
        """The columns of its files that a total can be held against."""
        return [column for column in self.amounts if not column.derive]

    @cached_property
    def totals(self) -> list[Number]:
        """The one or two columns whose sums say most of what is at stake in a record."""
        return self.amounts[:2]

    @cached_property
    def signed(self) -> list[Number]:
        """The main amounts that could be of either sign. A running balance tells that by itself."""
        return [c for c in self.totals if isinstance(c, Exact) and not (self.balance or c.derive or c.allowed)]

    @cached_property
    def amounts(self) -> list[Number]:
        """As declared. Otherwise money and weights, or if it has none, measurements with no upper limit."""
        others = {*self.key, self.balance and self.balance.column}
        numbers = [c for c in self.stored if isinstance(c, Number) and c.name not in others and c.unit != "%"]
        exact: list[Number] = [c for c in numbers if isinstance(c, Exact) or (isinstance(c, Whole) and c.unit)]
        likely = {c.name for c in exact or numbers if exact or (c.max is None and not isinstance(c, Whole))}
        return [
            c
            for c in numbers
            if c.summed or (c.summed is None and c.name in likely and not is_unlike_an_amount(c.name))
        ]
