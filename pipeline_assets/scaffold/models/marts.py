"""The tables that a new feed starts with, and their test."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from pipeline_assets.declarations.feeds import CURRENCY_COLUMN
from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.documents import Documents
from pipeline_assets.scaffold.draft import FeedDraft, categories_of, summed_names, values_of
from pipeline_assets.scaffold.models.checks import CheckDraft
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.sql import literal
from pipeline_assets.wording import listed

_EXAMPLE_DAYS = ("2025-03-13", "2025-03-14")


@dataclass(frozen=True)
class InvoiceTable:
    """One row for each invoice of a feed whose lines repeat its amounts."""

    feed: FeedDraft
    invoices: Documents

    @property
    def source(self) -> str:
        return self.feed.name

    @property
    def name(self) -> str:
        return f"int_{self.source}_invoices"

    @property
    def number(self) -> str:
        return self.invoices.name.name

    @property
    def amounts(self) -> list[str]:
        return [column.name for column in self.invoices.amounts]

    @property
    def kept(self) -> list[str]:
        splits = (split.name for amount in self.invoices.amounts for split in amount.splits)
        return list(dict.fromkeys([self.number, *self.party, self.feed.day, *splits]))

    @property
    def party(self) -> list[str]:
        """Two suppliers may use one number. A name that stands after the invoice's amounts may be its line's own."""
        before = takewhile(lambda column: column not in self.invoices.amounts, self.feed.columns)
        parties = (c for c in before if c.holds_names and is_about(c.examined.name, Topic.PARTY))
        return [column.name for column in parties if not column.examined.text.has_nulls()][:1]

    @property
    def labels(self) -> list[str]:
        own = {column.name for column in self.invoices.own}
        return [name for name in categories_of(self.feed) if name in own and name not in self.kept]

    @property
    def is_of_one_day(self) -> bool:
        """Then its number may come again on another day, as a till's do."""
        moment = self.feed.moment
        return moment in self.invoices.own or bool(moment and is_about(moment.examined.name, Topic.DOCUMENT))

    @property
    def line_amount(self) -> ColumnDraft | None:
        money = (c for c in self.feed.sums_of_lines if is_about(c.examined.name, Topic.MONEY))
        return next((c for c in money if c.examined.is_number and "line" in words_of(c.examined.name)), None)

    @property
    def grain_sql(self) -> str:
        """A line with no number stands alone, unless its own amount can tell that it is a part."""
        alone = f"concat_ws(' ', {self.feed.day}, {', '.join(self.amounts)})"
        number = f"coalesce({self.number}::varchar, {alone if self.line_amount else 'source_file || source_line'})"
        return ", ".join([number, *self.party, *[self.feed.day] * self.is_of_one_day])

    @property
    def checks(self) -> Iterator[CheckDraft]:
        number, differ = self.number, " or ".join(f"min({name}) < max({name})" for name in self.amounts)
        amounts = listed(self.amounts, last="or")
        said = literal(f" has lines that differ in {amounts}, which counts once for each {number}.")
        lines = f"select min({number}) || {said} as message from stg_{self.source}"
        lines += f" group by {self.grain_sql} having {differ}"
        yield CheckDraft("lines_agree", f"All the lines of one {number} repeat its amounts.", lines, is_blocking=True)
        if self.is_of_one_day:
            said = literal(f" counts on several days with the same {self.amounts[0]}, and may be one invoice.")
            again = f"select {number} || {said} as message from {self.name} where {number} is not null"
            again += f" group by {', '.join([number, *self.party, self.amounts[0]])} having count(*) > 1"
            yield CheckDraft("counted_once", f"No {number} counts twice with one amount.", again)


@dataclass
class Mart:
    source: str
    """The suffix of the feed's tables."""
    sums: list[str]
    day: str = ""
    groups: list[str] = field(default_factory=list)
    """What it is grouped by besides the day."""
    is_daily: bool = False
    """Every record has a day."""
    parent: str = ""
    """For the lines of a list, the suffix of the feed whose records give them their `groups`."""
    key: list[str] = field(default_factory=list)
    """By which they find those."""

    @property
    def name(self) -> str:
        return f"fct_daily_{self.source}" if self.day else f"fct_{self.source}_totals"

    @property
    def grain(self) -> list[str]:
        return [*filter(None, [self.day]), *self.groups]

    @property
    def example(self) -> list[dict[str, Any]]:
        """A given/expect test: two records on one day, and one on the next."""

        def row(day: str, amount: int) -> dict[str, Any]:
            place = ({self.day: day} if self.day else {}) | dict.fromkeys(self.groups, "1")
            return place | dict.fromkeys(self.sums, amount)

        first, second = _EXAMPLE_DAYS
        given = [row(first, 1), row(first, 2), row(second, 4)]
        totals = [(first, 3, 2), (second, 4, 1)] if self.day else [(first, 7, 3)]
        name = "each day's records add up" if self.day else "the records add up"
        expect = [row(day, amount) | {"record_count": count} for day, amount, count in totals]
        tables = {f"stg_{self.source}": given}
        if self.parent:
            key = dict.fromkeys(self.key, "1")
            tables = {
                f"stg_{self.source}": [key | {name: one[name] for name in self.sums} for one in given],
                f"stg_{self.parent}": [key | dict.fromkeys(self.groups, "1")],
            }
        return [{"name": name, "given": tables, "expect": expect}]


def marts_of(feed: FeedDraft) -> Iterator[Mart]:
    periods = [column for column in feed.columns if not feed.day and is_about(column.examined.name, Topic.PERIOD)]
    groups = [column.name for column in dict.fromkeys([*periods, *feed.splits, feed.status]) if column]
    if not feed.day and len({table.sheet.name for table in feed.group.tables}) > 1:
        groups.append("source_sheet")
    yield Mart(feed.name, summed_names(feed.columns), feed.day, groups, feed.is_daily)
    currencies = (column for column in feed.columns if CURRENCY_COLUMN.search(column.name))
    splits, key = list(dict.fromkeys([*feed.splits, *currencies])), [column.name for column in feed.key]
    can_join = key and all(column.kind == "Text" for column in feed.key)
    for column in feed.columns:
        name, sums = f"{feed.name}_{column.name}", summed_names(column.children)
        own = [child for child in column.children if CURRENCY_COLUMN.search(child.name)]
        tells_its_own = own and not any(child.examined.text.has_nulls() for child in own)
        if sums and splits and can_join and not own:
            yield Mart(name, sums, groups=[split.name for split in splits], parent=feed.name, key=key)
        elif sums and (tells_its_own or all(len(values_of(split)) == 1 for split in splits)):
            yield Mart(name, sums, groups=[child.name for child in own])
