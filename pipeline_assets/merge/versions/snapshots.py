"""Snapshots of a list. Most differ from the one before in a few good records, which are found for many at once."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from pipeline_assets.ingest.file_versions import SIGNIFICANT_GAP, later_of
from pipeline_assets.merge.comparison import SAME_KEY, Comparison
from pipeline_assets.merge.dispositions import ending
from pipeline_assets.merge.files import File
from pipeline_assets.merge.shares import is_most
from pipeline_assets.staging.tables import dispositions_table, news_table

_ROWS_AT_ONCE = 500_000


def are_in_order(old: File, new: File) -> bool:
    """Whether their names or times tell that the new snapshot is the later."""
    moments = sorted(filter(None, (new.sheets[0].snapshot_at, old.sheets[0].snapshot_at)))
    are_apart = moments[-1] - moments[0] >= SIGNIFICANT_GAP or new.logical_file == old.logical_file
    return are_apart or later_of(new.version, old.version) is new.version


class PlainSnapshots:
    """Where the key alone pairs what has changed, a snapshot replaces the last as `VersionRules` would have it."""

    def __init__(self, comparison: Comparison, files: Sequence[File]) -> None:
        self.comparison, self.warehouse, self.feed = comparison, comparison.warehouse, comparison.feed
        self.files = files
        self._is_plain: dict[tuple[File, File], bool] = {}
        """For the pairs whose changes are in the table `snapshot_changes`."""

    def is_plain(self, old: File, new: File) -> bool:
        feed = self.feed
        if not feed.key or feed.restated_by or feed.closed_by or feed.dates_get_fixed or new.corrections:
            return False
        if new.position != old.position + 1 or len(old.sheets + new.sheets) > 2 or not are_in_order(old, new):
            return False
        if (old, new) not in self._is_plain:
            self._find_changes(self.files[old.position - 1 :])
        return self._is_plain[old, new]

    def replace(self, old: File, new: File) -> None:
        [old_sheet], [new_sheet] = old.sheet_ids, new.sheet_ids
        table, changes = dispositions_table(self.feed), f"from snapshot_changes where snapshot = {new.position}"
        rule = f"if(new.line is null, null, '{SAME_KEY}')"
        self.warehouse.execute(f"""
            delete from {table} where sheet_id = {old_sheet} and disposition = 'conflict';
            insert into {table} by name
            select * exclude (was_live) rename (line as source_line) from (
                select {ending("old", "'version'", rule, new_sheet, "new.line")}
                from ({changes} and has_gone) as old left join ({changes} and not has_gone) as new using (key)
            );
            insert into {news_table(self.feed)} select sheet_id, line {changes} and not has_gone""")
        old.sheets[0].ended_by = new_sheet

    def _find_changes(self, files: Sequence[File]) -> None:
        """Each record is weighed twice: as new in its own snapshot, and as old in the next. A twin cancels it out."""
        fitting = sum(rows <= _ROWS_AT_ONCE for rows in accumulate(file.version.records for file in files))
        files = files[: max(fitting, 2)]
        records = self.comparison.records_sql(files)
        places = ", ".join(str((file.version.id, file.position)) for file in files)
        self.warehouse.execute(f"""
            create or replace temp table snapshot_changes as
            select position + (weight < 0)::int as snapshot, sum(weight) < 0 as has_gone, true as is_live,
                any_value(columns(['sheet_id', 'line', 'day', 'key', 'is_good']))
            from {records}
            join (values {places}) as places(file_id, position) using (file_id), (values (1), (-1)) as sides(weight)
            where is_live and snapshot between {files[1].position} and {files[-1].position}
            group by snapshot, content having sum(weight) <> 0""")
        verdicts = self.warehouse.tuples("""
            with by_key as (
                select snapshot, bool_and(is_good) as are_good, bool_and(has_gone) as is_lacking
                from snapshot_changes group by snapshot, key
            )
            select snapshot, bool_and(are_good), countif(is_lacking) from by_key group by snapshot""")
        good = dict(self.warehouse.tuples(f"select file_id, countif(is_good and is_live) from {records} group by 1"))
        self._is_plain = dict.fromkeys(pairwise(files), True)
        for position, are_good, lacking in verdicts:
            old, new = self.files[position - 2 : position]
            self._is_plain[old, new] = are_good and not is_most(lacking, good.get(old.version.id, 0))
