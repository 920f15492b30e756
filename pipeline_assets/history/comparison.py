"""Two runs side by side, and the rows in which a table differs between them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from pipeline_assets.declarations.tables import Table
from pipeline_assets.sql import hashable, quoted
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import PartitionState, is_on_days, read_partitions

EARLIER = "_earlier"
PLACE = ("source_file", "source_line")
_NUMERIC = ("DOUBLE", "FLOAT", "DECIMAL", "BIGINT", "INTEGER", "HUGEINT")


@dataclass(frozen=True)
class TwoRuns:
    before: Warehouse
    after: Warehouse
    """It has the earlier run attached, as `EARLIER`."""

    @cached_property
    def earlier_tables(self) -> dict[str, str]:
        return self.before.relations()

    def schemas(self, name: str) -> tuple[dict[str, str], dict[str, str]]:
        """Before and after. A new table was empty before."""
        now = self.after.schema(name)
        return self.before.schema(name) if name in self.earlier_tables else now, now

    def days(self, name: str) -> tuple[dict[date, PartitionState], dict[date, PartitionState]]:
        """Those that have rows, before and after."""
        then, now = ({p.first_day: p for p in read_partitions(w, name) if p.rows} for w in (self.before, self.after))
        return then, now

    def changed_days(self, name: str) -> dict[date, int]:
        """Each day whose digest differs, with its rows in both runs, which is what comparing it costs."""
        then, now = self.days(name)
        return {
            day: sum(side[day].rows for side in (then, now) if day in side)
            for day in then.keys() | now.keys()
            if day not in then or day not in now or then[day].digest != now[day].digest
        }

    def compare(self, table: Table, days: Collection[date] | None) -> list[str]:
        """Fills the temporary table `row_changes`, for these days or all, and gives the columns that both runs have.

        It has `kind` (added, removed or changed), `day`, and then `old_<n>` and `new_<n>` for each of those columns.
        """
        name, (theirs, ours) = table.name, self.schemas(table.name)
        shared = [column for column in ours if column in theirs]
        is_dated = table.day in shared and not table.until
        scope = (
            is_on_days(quoted(table.day), days)
            if days is not None and is_dated and ours[table.day] == "DATE"
            else "true"
        )
        earlier = f"{EARLIER}.main.{name}" if name in self.earlier_tables else f"(from {name} limit 0)"
        ignored = () if name.startswith("err_") else PLACE
        compared = [_comparable(c, ours[c], theirs[c]) for c in shared if c not in (*ignored, "source_version")]
        has_key = table.key and all(c in shared and ours[c] == theirs[c] for c in table.key)
        # With no key, equal rows pair off one for one, and the rest were added or removed.
        key = ", ".join(hashable(quoted(column), ours[column]) for column in table.key if has_key)
        identity = key or "_content, row_number() over (partition by _content)"
        day = f"{quoted(table.day)}::date" if is_dated else "null::date"
        before, after = (
            f"""(select *, hash({identity}) as _identity from (
                select *, {day} as _day, hash({", ".join(compared) or 0}) as _content from {source} where {scope}))"""
            for source in (earlier, name)
        )
        rows = "".join(f", {side}.{quoted(c)} as {side}_{n}" for side in ("old", "new") for n, c in enumerate(shared))
        self.after.execute(f"""
            create or replace temp table row_changes as
            select if(old._identity is null, 'added', if(new._identity is null, 'removed', 'changed')) as kind,
                coalesce(new._day, old._day) as day{rows}
            from {before} as old full join {after} as new on old._identity = new._identity
            where old._content is distinct from new._content""")
        return shared


@contextmanager
def two_runs(warehouse: Warehouse, previous: Path) -> Iterator[TwoRuns]:
    with warehouse.attached(previous, EARLIER), warehouse.read_only(EARLIER) as before:
        yield TwoRuns(before, warehouse)


def _comparable(column: str, ours: str, theirs: str) -> str:
    """The order in which floats are summed changes their last digits, which is no change."""
    is_numeric = ours.startswith(_NUMERIC) and theirs.startswith(_NUMERIC) and "[" not in ours + theirs
    if is_numeric and (ours != theirs or ours in ("DOUBLE", "FLOAT")):
        return f"round({quoted(column)}::double, 7)"
    return hashable(quoted(column), ours) if ours == theirs else f"{quoted(column)}::varchar"
