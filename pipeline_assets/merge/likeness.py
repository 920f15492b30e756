"""What records are compared by, as SQL over a feed's typed records."""

from collections.abc import Iterable
from functools import cached_property

from pipeline_assets.declarations.columns import Column, Day, Name, Number, Time
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import all_of, hashable, literal, quoted


class Likeness:
    """Each expression reads a relation named `records`."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        # A value that comes from the file's name would hide that two files hold the same records.
        self.columns = [
            column for column in feed.read if "source_name" not in column.convert or column.name in feed.key
        ]

    @cached_property
    def key(self) -> str:
        feed = self.feed
        return self.signature(feed.key, also=filter(None, [feed.closed_by])) if feed.key else "null::ubigint"

    @cached_property
    def bare_key(self) -> str:
        """The key without the leading zeros that a spreadsheet takes off. The same as `key` if it has no text."""
        feed = self.feed
        texts = [c.name for c in map(feed.column, feed.key) if c.sql_type == "VARCHAR" and c not in feed.references]
        if not texts or feed.closed_by:
            return self.key
        bare = "if(starts_with({0}, '0'), ltrim({0}, '0'), {0})"  # Trimming is slow, and few keys need it.
        values = (bare.format(self._value(name)) if name in texts else self._value(name) for name in feed.key)
        return f"case when {self.key} is not null then hash({', '.join(values)}) end"

    @cached_property
    def is_by_day(self) -> bool:
        """Whether a record can only match one of its own day in another file."""
        feed = self.feed
        sames = (same for same in feed.restated_by if not same.versions_only)
        return (feed.is_key_local_to_day or not feed.key) and all(feed.day in same.columns for same in sames)

    @property
    def moment(self) -> str:
        """When a record happened: at its time, if the feed has one, and else on its day."""
        feed = self.feed
        times = (
            [c for c in feed.read if isinstance(c, Time) and (c.on or c.name in feed.column(feed.day).derive)]
            if feed.day
            else []
        )
        names = [column.name for column in [*filter(None, [feed.stamp]), *times]][:1] + [feed.day] * bool(feed.day)
        return f"coalesce({''.join(f'records.{quoted(name)}::timestamp, ' for name in names)}null::timestamp)"

    @cached_property
    def cell_hashes(self) -> dict[str, str]:
        """A hash of each value, and null for an empty one, by a name for it."""
        return {f"cell_{at}": self.signature([column.name]) for at, column in enumerate(self.columns)}

    @property
    def undated_cells(self) -> list[str]:
        return [name for name, c in zip(self.cell_hashes, self.columns, strict=True) if not isinstance(c, Day)]

    @property
    def cells(self) -> str:
        """Those hashes as a list."""
        return f"[{', '.join(self.cell_hashes.values())}]"

    def signature(self, names: Iterable[str], also: Iterable[str] = ()) -> str:
        """A hash of the columns, or null if one of `names` is empty."""
        names = list(names)
        is_filled = all_of(f"records.{quoted(name)} is not null" for name in names)
        return f"case when {is_filled} then hash({', '.join(self._value(name) for name in [*names, *also]) or 0}) end"

    def content(self) -> str:
        return self.signature([], also=(column.name for column in self.columns))

    def near_signatures(self, cells: str, across_files: bool) -> str:
        """A list of hashes, of which two records share one if they differ in one column at most.

        Across files the day must agree, and so must a required name: two people can deliver the same amount.
        """

        def may_differ(column: Column) -> bool:
            return not across_files or not (
                column.name == self.feed.day or (isinstance(column, Name) and column.required)
            )

        free = self._positions(column for column in self.columns if may_differ(column)) or [0]
        whole = f"list_bit_xor([hash(cell, i) for cell, i in {cells}])"
        return f"[[xor(whole, hash({cells}[i], i)) for i in {literal(free)}] for whole in [{whole}]][1]"

    def are_alike_by_key(self, one: str, other: str) -> str:
        """Takes the `cells` of two records with one key. Most of a row changing is more likely a reused key."""
        others = [column for column in self.columns if column.name not in self.feed.key]
        numbers = self._positions(column for column in others if isinstance(column, Number))
        measurements = self._positions(column for column in others if type(column) is Number)
        differing, agreeing = (
            f"[i for i in {literal(self._positions(others))}::bigint[] if {one}[i] {operator} {other}[i]]"
            for operator in ("<>", "=")
        )
        return f"""(
            len({differing}) < greatest(2, len({agreeing}) + 1)
            or list_has_all({literal(measurements)}::bigint[], {differing})
            or (list_has_all({literal(numbers)}::bigint[], {differing})
                and not list_has_all({literal(numbers)}::bigint[], {agreeing}))
        )"""

    def may_be_one(self, error: str, record: str) -> str:
        """Whether a rejected record agrees with another in all that identifies it and can be read. An orphan can't."""
        identity = self._positions(
            c for c in self.columns if c.name in self.feed.identity and c not in self.feed.references
        )
        return all_of(f"coalesce({error}[{at}] = {record}[{at}], true)" for at in identity)

    def _positions(self, columns: Iterable[Column]) -> list[int]:
        return [self.columns.index(column) + 1 for column in columns]

    def _value(self, name: str) -> str:
        column, value = self.feed.column(name), f"records.{quoted(name)}"
        if name in self.feed.key:
            return value
        return f"name_key({value})" if isinstance(column, Name) else hashable(value, column.sql_type)
