"""Laying a new file's records beside older ones, in temporary tables, and finding which correspond.

- `new_records`, `old_records`: what each record is compared by, and whether it is still live.
- `twins`: the equal ones, one for one. `new_left` and `old_left` are the others.
- `pairs`: which of those are alike, and by what. A pair `restates` if a declaration says that it is one record.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from pipeline_assets.decisions.questions import currency_sql, outcome_text
from pipeline_assets.merge.files import File
from pipeline_assets.merge.likeness import Likeness
from pipeline_assets.sql import any_of, is_among, literal, quoted
from pipeline_assets.staging.fixes.state import fixed_table, has_fix_tables
from pipeline_assets.staging.tables import day_of, dispositions_table, unchanged_table
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.wording import listed

TWINS = "twins join old_records as old on old.id = old_id join new_records as new on new.id = new_id"
PAIRS = "pairs join old_left as old on old.id = old_id join new_left as new on new.id = new_id"
SAME_KEY = "same key"

_MOST_ERROR_COMPARISONS = 1_000_000


class Span(NamedTuple):
    first: datetime
    last: datetime


class Comparison:
    def __init__(self, store: TypedStore, likeness: Likeness) -> None:
        self.store, self.likeness, self.warehouse, self.feed = store, likeness, store.warehouse, store.feed

    def load(self, table: str, files: Sequence[File], where: str = "true") -> None:
        self.warehouse.execute(f"create or replace temp table {table} as from {self.records_sql(files)} where {where}")

    def records_sql(self, files: Sequence[File]) -> str:
        feed, likeness = self.feed, self.likeness
        sheets = [sheet for file in files for sheet in file.sheets]
        ids = is_among("sheet_id", (sheet.sheet_id for sheet in sheets))
        endings = ", ".join(
            f"({n}, {s.sheet_id}, {s.file_id}, {literal(s.ended_by)}::bigint)" for n, s in enumerate(sheets)
        )
        extras = [f"records.{quoted(column.name)} as total_{n}" for n, column in enumerate(feed.totals)]
        extras.append(f"{currency_sql(feed)} as currency")
        extras += [f"{likeness.bare_key} as bare_key"] if likeness.bare_key != likeness.key else []
        extras += [f"{likeness.signature(feed.key)} as open_key"] if feed.closed_by else []
        for n, same in enumerate(feed.restated_by):
            unless = likeness.signature([same.unless_differs]) if same.unless_differs else "null::ubigint"
            extras += [f"{likeness.signature(same.columns)} as same_{n}", f"{unless} as unless_{n}"]
        return f"""(
            select (sheets.position::bigint << 32) + records.source_line as id,
                records._sheet as sheet_id, records.source_line as line, sheets.file_id,
                coalesce(unchanged.since, sheets.file_id) as since,
                {day_of(feed, "records")} as day, {likeness.moment} as moment,
                not records._rejected and ended.disposition is distinct from 'conflict' as is_good,
                coalesce(ended.disposition, 'conflict') = 'conflict' and sheets.ended_by is null as is_live,
                coalesce(ended.disposition, 'replaced') as disposition, coalesce(ended.scope, 'version') as scope,
                coalesce(ended.by_sheet, sheets.ended_by) as by_sheet, ended.by_line,
                {likeness.key} as key, {likeness.signature([], feed.within)} as within,
                {", ".join([*extras, *(f"{cell} as {name}" for name, cell in likeness.cell_hashes.items())])},
                hash({", ".join(likeness.cell_hashes)}, is_good) as content
            from {self.store.records(sheet.sheet_id for sheet in sheets)} as records
            join (values {endings}) as sheets(position, sheet_id, file_id, ended_by)
                on sheets.sheet_id = records._sheet
            left join (from {dispositions_table(feed)} where {ids}) as ended
                on ended.sheet_id = records._sheet and ended.source_line = records.source_line
            left join (from {unchanged_table(feed)} where {ids}) as unchanged
                on unchanged.sheet_id = records._sheet and unchanged.source_line = records.source_line
            where coalesce(ended.disposition, '') not in ('repeated', 'unbooked', 'dropped')
        )"""

    def span(self, source: str) -> Span | None:
        """Of the good records, or else of any that has a time."""
        [(first, last)] = self.warehouse.tuples(f"""
            select coalesce(min(moment) filter (is_good), min(moment)),
                coalesce(max(moment) filter (is_good), max(moment))
            from {source}""")
        return first and Span(first, last)

    def count(self, source: str) -> int:
        return int(self.warehouse.value(f"select count(*) from {source}"))

    def counts(self, **sources: str) -> dict[str, int]:
        listing = ", ".join(f"(select count(*) from {source}) as {name}" for name, source in sources.items())
        return self.warehouse.rows(f"select {listing}")[0]

    def find_twins(self, old: str = "true", new: str = "true", others: str = "true") -> None:
        """Takes conditions on the records that may be twins. `others` are the old ones that may still be paired."""
        cells, undated = self.likeness.cell_hashes, self.likeness.undated_cells
        in_detail = f"select *, [{', '.join(cells)}] as cells, hash({', '.join(undated) or 0}) as undated"
        self.warehouse.execute(f"""
            create or replace temp table twins as
            select old.id as old_id, new.id as new_id
            from ({numbered("old_records", "content", old)}) as old
            join ({numbered("new_records", "content", new)}) as new using (signature, nth);
            create or replace temp table old_left as
            {in_detail} from old_records anti join twins on old_id = id where {others};
            create or replace temp table new_left as
            {in_detail} from new_records anti join twins on new_id = id where {new};
            create or replace temp table pairs (
                old_id bigint, new_id bigint, rule varchar, restates boolean, is_alike boolean, is_contested boolean
            )""")

    def pair_as_declared(self, between_versions: bool) -> None:
        """By the key, and by each `Same` among the records that no earlier `Same` has paired."""
        feed, matches = self.feed, list[tuple[str, str]]()
        for n, same in enumerate(feed.restated_by):
            if between_versions or not same.versions_only:
                unpaired = "".join(
                    f" and old.id not in (select old_id from {name}) and new.id not in (select new_id from {name})"
                    for name, _ in matches
                )
                matches.append((f"by_same_{n}", f"""
                    select old.id as old_id, new.id as new_id, {literal(f"same {listed(same.columns)}")} as rule,
                        false as is_key, true as is_alike, old.is_good and new.is_good as are_good
                    from old_left as old join new_left as new using (same_{n})
                    where coalesce(old.unless_{n} = new.unless_{n}, true){unpaired}"""))  # fmt: skip
        if feed.key:
            is_alike = self.likeness.are_alike_by_key("old.cells", "new.cells")
            if not between_versions:  # A refund often has its payment's id.
                signs = any_of(f"sign(old.total_{n}) * sign(new.total_{n}) < 0" for n in range(len(feed.totals)))
                is_alike += f" and not coalesce(old.day <> new.day and ({signs}), false)"
            matches.append(("by_key", f"""
                select old.id as old_id, new.id as new_id, '{SAME_KEY}' as rule, true as is_key,
                    not new.is_good or ({is_alike}) as is_alike,
                    old.is_good and new.is_good as are_good
                from old_left as old join new_left as new using (key)"""))  # fmt: skip
        if matches:
            self.warehouse.execute(f"""
                insert into pairs
                with {", ".join(f"{name} as ({query})" for name, query in matches)},
                merged as (
                    select old_id, new_id, arg_max(rule, is_key) as rule, bool_or(is_key) as is_key,
                        bool_or(is_alike) as is_alike, bool_or(are_good) as are_good
                    from ({" union all ".join(f"from {name}" for name, _ in matches)}) group by old_id, new_id
                ),
                counted as (
                    select *, countif(are_good) over (partition by old_id) as claimants,
                        countif(are_good) over (partition by new_id) as candidates
                    from merged
                )
                -- Of several that match equally well, none goes, unless there are new records for all.
                select old_id, new_id, rule, is_key or candidates <= greatest(claimants, 1), is_alike,
                    are_good and greatest(claimants, candidates) > 1
                from counted""")

    def pair_by(
        self, rule: str, signature: str, old: str, new: str = "true", restates: bool = False, only_unpaired: bool = True
    ) -> None:
        """Pairs, one for one, the records that meet the conditions and share a signature."""
        if only_unpaired:
            old += " and id not in (select old_id from pairs where is_alike)"
            new += " and id not in (select new_id from pairs where is_alike)"
        self.warehouse.execute(f"""
            insert into pairs select distinct old.id, new.id, {literal(rule)}, {restates}, true, false
            from ({numbered("old_left", signature, old)}) as old
            join ({numbered("new_left", signature, new)}) as new using (signature, nth)""")

    def pair_by_likeness(self, across_files: bool, old: str = "true") -> None:
        """These pairs only ever decide whether to ask."""
        if self.feed.closed_by and not across_files:
            self.pair_by(SAME_KEY, "open_key", old)
        elif not self.feed.key:
            near, new = f"unnest({self.likeness.near_signatures('cells', across_files)})", "true"
            if across_files:  # The day must agree there, which rules out most records before they are hashed.
                old, new = f"{old} and {_on_a_day_of('new_left')}", _on_a_day_of("old_left")
            self.pair_by("one value changed", near, old, new)

    def pair_mended_errors(self) -> None:
        """A broken line can't be matched by its key. A new record that has most of its values closes it."""
        sources = {
            "errors": "old_left where not is_good and id not in (select old_id from pairs)",
            "records": "new_left where id not in (select new_id from pairs where is_alike)",
        }
        sizes = self.counts(**sources)
        if 0 < sizes["errors"] * sizes["records"] <= _MOST_ERROR_COMPARISONS:
            self.warehouse.execute(f"""
                insert into pairs
                select old_id, new_id, 'mended', true, true, false from (
                    select old.id as old_id, new.id as new_id,
                        len([i for i in range(1, len(old.cells) + 1) if old.cells[i] = new.cells[i]]) as agreeing
                    from (from {sources["errors"]}) as old, (from {sources["records"]}) as new
                    where agreeing >= 2 and 2 * agreeing > list_count(old.cells)
                        and {self.likeness.may_be_one("old.cells", "new.cells")}
                    qualify row_number() over (partition by old_id order by agreeing desc, new_id) = 1
                )
                qualify row_number() over (partition by new_id order by agreeing desc, old_id) = 1""")

    def lacking(self, side: str, where: str) -> int:
        """How many of one side's records have neither a twin nor one alike, counting each of the other's once."""
        other = "new" if side == "old" else "old"
        return int(
            self.warehouse.value(f"""
                with wanted as (select id from {side}_left where {where})
                select (select count(*) from wanted) - least(count(distinct {side}_id), count(distinct {other}_id))
                from pairs where is_alike and {side}_id in (from wanted)""")
        )

    def turned_dates(self, other: str) -> str:
        """In words, the pairs with day and month swapped, as a spreadsheet leaves them. One may be a correction."""
        is_turned = "(year(old.day), month(old.day), day(old.day)) = (year(new.day), day(new.day), month(new.day))"
        if self.feed.dates_get_fixed or (count := self.count(f"{PAIRS} where old.day <> new.day and {is_turned}")) < 2:
            return ""
        return f"has {count:,} records of {other} with day and month swapped. If that is a mistake, answer older"

    def outcome(self, endings: str) -> tuple[int, str]:
        """A digest of the good records that would be left, and their count and totals in words."""
        totals = "".join(f", sum(total_{n})" for n in range(len(self.feed.totals)))
        if has_fix_tables(self.warehouse, self.feed):  # With no key, a dropped row is left out only after the merge.
            dropped = f"select sheet_id, source_line from {fixed_table(self.feed)} where is_dropped"
            endings = f"select sheet_id, line from ({endings}) union all {dropped}"
        left = self.warehouse.tuples(f"""
            select sum(content), currency, count(*){totals} from (from old_records union all from new_records)
            anti join ({endings}) using (sheet_id, line) where is_good and is_live group by 2 order by 2""")
        return sum(one[0] for one in left), outcome_text(self.feed.totals, *(one[1:] for one in left))


def numbered(table: str, signature: str, where: str = "true") -> str:
    """Numbers the records that share a signature, so that a join on both pairs them one for one."""
    return f"""
        select id, signature, row_number() over (partition by signature order by is_live desc, id) as nth
        from (select id, is_live, {signature} as signature from {table} where {where})"""


def _on_a_day_of(table: str) -> str:
    return f"(day is null or day in (select day from {table}))"


def of_files(files: Iterable[File], column: str = "file_id") -> str:
    return is_among(column, (file.version.id for file in files))
