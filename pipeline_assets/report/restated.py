"""What the last run changed in figures that were already published, and why."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Computed, Table
from pipeline_assets.formatting import as_text
from pipeline_assets.history.diff import RowChange, TableChanges, changes_since
from pipeline_assets.report.numbers import in_words, short_name, shown
from pipeline_assets.report.subpage import Subpage
from pipeline_assets.report.totals import Total, feed_totals
from pipeline_assets.sql import quoted
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.partition_state import UNDATED, is_on_days, read_partitions
from pipeline_assets.storage.table_state import read_states
from pipeline_assets.wording import counted, listed

TITLE = "Restated since the last run"
_MOST_COMPARED_ROWS = 500_000
_MOST_EXAMPLES = 50
_MOST_DAYS = 400


@dataclass
class _Suspect:
    """A feed whose earlier days have other digests than before."""

    feed: Feed
    days: list[date]
    new_days: set[date]
    rows: int
    """In all the days that differ, which is what a comparison costs."""
    changes: TableChanges | None = None


@dataclass
class Restated:
    summary: list[str] = field(default_factory=list)
    days: list[list[Row]] = field(default_factory=list)
    """A table for each feed."""
    records: list[Row] = field(default_factory=list)


def restated_since(warehouse: Warehouse, context: BusinessContext, previous: Path) -> Restated:
    """A run that only adds new days is told by its digests, so no rows are compared for it."""
    with warehouse.attached(previous, "earlier"), warehouse.read_only("earlier") as before:
        suspects, redefined = list(_suspects(warehouse, before, context)), _redefined(warehouse, before, context)
    compared = [suspect for suspect in suspects if suspect.rows <= _MOST_COMPARED_ROWS]
    staged = (Table(f"stg_{s.feed.suffix}", "", key=s.feed.key, day=s.feed.day) for s in compared)
    tables = {table.name: table for table in staged} | redefined
    found = {}
    if tables:
        changes = changes_since(warehouse, context, previous, tables, dict.fromkeys(tables, ()), _MOST_EXAMPLES)
        found = {table.table.name: table for table in changes.tables}
    for suspect in compared:
        suspect.changes = found.get(name := f"stg_{suspect.feed.suffix}", TableChanges(tables[name]))
        suspect.days = [day for day in suspect.days if day in suspect.changes.restated or day in suspect.new_days]

    restated = Restated()
    if suspects:
        with warehouse.attached(previous, "earlier"), warehouse.read_only("earlier") as before:
            for suspect in suspects:
                _add_feed(restated, warehouse, before, suspect)
    for table in (found[name] for name in redefined if name in found and found[name].counts):
        cause = listed(table.causes) or "a change in how it is worked out"
        rows = counted(sum(table.counts.values()), "row")
        restated.summary.append(f"{in_words(table.table.name)}: {rows} changed after {cause}.")
    return restated


def write_restated(sheet: Subpage, restated: Restated, business: str) -> None:
    if not restated.summary:
        sheet.section(TITLE, "No figure of an earlier day has changed.")
        return
    sheet.section(TITLE, " ".join([*restated.summary, f"`pipeline diff {business}` compares the two runs in full."]))
    for days in restated.days:
        sheet.table(days[:_MOST_DAYS], count=len(days))
    sheet.table(restated.records, f"{counted(len(restated.records), 'example')} of the records that changed")


def _suspects(after: Warehouse, before: Warehouse, context: BusinessContext) -> Iterator[_Suspect]:
    feeds = context.business.feeds
    then, now = (
        {f.suffix: {p.first_day: p for p in read_partitions(w, f"stg_{f.suffix}") if p.rows} for f in feeds}
        for w in (before, after)
    )
    # One mill's late file restates a day that the other's had already put on the page.
    shown_days = [day for feed in feeds if feed.arrives == "daily" for day in then[feed.suffix]]
    for feed in feeds:
        old, new = then[feed.suffix], now[feed.suffix]
        last = max({*old, *(shown_days if feed.arrives == "daily" else ())} - {UNDATED}, default=date.min)
        differing = [
            d for d in old.keys() | new.keys() if d not in old or d not in new or old[d].digest != new[d].digest
        ]
        days = sorted((day for day in differing if day <= last and day != UNDATED), reverse=True)
        if days or (not feed.day and old and differing):
            rows = sum(side[day].rows for side in (old, new) for day in differing if day in side)
            yield _Suspect(feed, days, new.keys() - old.keys(), rows)


def _redefined(after: Warehouse, before: Warehouse, context: BusinessContext) -> dict[str, Table]:
    then, now = read_states(before), read_states(after)
    tables = (t for t in context.business.tables if not t.view and not isinstance(t, Computed))
    return {
        t.name: t for t in tables if t.name in then.keys() & now and then[t.name].definition != now[t.name].definition
    }


def _add_feed(restated: Restated, after: Warehouse, before: Warehouse, suspect: _Suspect) -> None:
    feed, changes = suspect.feed, suspect.changes
    if suspect.days:
        restated.summary.append(f"{feed.folder}: {counted(len(suspect.days), 'earlier day')} changed.")
        restated.days.append(_days(after, before, suspect))
    elif not feed.day and changes and (count := sum(changes.counts.get(kind, 0) for kind in ("changed", "removed"))):
        restated.summary.append(f"{feed.folder}: {counted(count, 'record')} changed or went.")
    elif not feed.day and not changes:
        restated.summary.append(f"{feed.folder} has changed, and is too large to compare here.")
    for example in changes.examples if changes else ():
        row = example.after or example.before or {}
        if row.get(feed.day) in suspect.days or example.before:
            restated.records.append(_record(feed, example, changes.causes if changes else []))


def _days(after: Warehouse, before: Warehouse, suspect: _Suspect) -> list[Row]:
    feed, table = suspect.feed, f"stg_{suspect.feed.suffix}"
    day, valid = quoted(feed.day), " and is_valid" if feed.keeps_invalid else ""
    source = f"(from {table} where ({is_on_days(day, suspect.days)}){valid})"
    totals = [*feed_totals(after, feed, source), Total("Records", "", "1")]
    sums = ", ".join(f"sum({total.sql})" for total in totals)
    query = f"select {day}, list(distinct source_file), {sums} from {source} group by 1"
    then, now = ({row[0]: row[1:] for row in side.tuples(query)} for side in (before, after))
    loaded = "select source_file, version from raw_files where status = 'loaded'"
    came = {file for file, _ in set(after.tuples(loaded)) - set(before.tuples(loaded))}
    rows = []
    for on in suspect.days:
        (old_files, *old), (new_files, *new) = (side.get(on, ([], *[0] * len(totals))) for side in (then, now))
        row: Row = {"Day": f"{shown(on)}, {feed.folder}"}
        for total, was, value in zip(totals, old, new, strict=True):
            row |= {total.heading: value, f"{total.label} before{total.heading.removeprefix(total.label)}": was}
        rows.append(row | {"Why": _why(set(old_files), set(new_files), came, suspect.changes)})
    return rows


def _why(old_files: set[str], new_files: set[str], came: set[str], changes: TableChanges | None) -> str:
    reasons = [f"{short_name(file)} was saved again" for file in sorted(came & old_files)]
    reasons += [f"{short_name(file)} now counts" for file in sorted(new_files - old_files)]
    reasons += [f"{short_name(file)} no longer counts" for file in sorted(old_files - new_files - came)]
    return listed([*reasons, *(changes.causes if changes else [])], most=4) or "another file changed what counts"


def _record(feed: Feed, change: RowChange, table_causes: list[str]) -> Row:
    old, new = change.before, change.after
    row = new or old or {}
    if old and new:
        names = [column.name for column in feed.stored if old.get(column.name) != new.get(column.name)]
        what = "; ".join(f"{in_words(n)} {as_text(old[n]) or 'empty'} → {as_text(new[n]) or 'empty'}" for n in names)
    else:
        values = [as_text(row.get(column.name)) for column in feed.read if column.privacy != "masked"]
        what = f"{'Added' if new else 'Removed'}: {', '.join(filter(None, values))}"
    place = f"{short_name(row['source_file'])}, line {row['source_line']}"
    return {"File and line": place, "Change": what, "Why": listed(change.causes or table_causes, most=3)}
