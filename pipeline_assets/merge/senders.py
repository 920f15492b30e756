"""A file from somebody who may only send waits for the owner, if it would change or withdraw anyone else's rows."""

from collections.abc import Mapping

from pipeline_assets.decisions.grants import senders_folders
from pipeline_assets.decisions.questions import ACCEPT, SENDER, Option, Question, outcome_sql, outcome_text
from pipeline_assets.ingest.stored_names import StoredNames
from pipeline_assets.merge.files import File
from pipeline_assets.merge.questions import Decisions, Held
from pipeline_assets.sql import is_among, quoted
from pipeline_assets.staging.tables import dispositions_table, key_text, left_out_table
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.staged_sheets import StagedSheet
from pipeline_assets.wording import counted, listed


class Senders:
    def __init__(self, store: TypedStore, sheets: Mapping[int, StagedSheet]) -> None:
        self.store, self.sheets, self.warehouse, self.feed = store, sheets, store.warehouse, store.feed
        files = [f"{folder}x" for folder in senders_folders(store.context, store.feed)]
        stored = StoredNames(store.warehouse, store.context, store.feed).of(files).values() if files else ()
        self.folders = [name.removesuffix("x") for name in stored]

    def folder_of(self, source_file: str) -> str:
        return next((folder for folder in self.folders if source_file.startswith(folder)), "")

    def guard_endings(self, file: File, decisions: Decisions, endings_sql: str) -> None:
        """Raises `Held`. An equal row changes nothing, and the other's returns if the sender's goes."""
        if others := self._others(file, decisions):
            self._hold(
                file,
                f"""select sheet_id, line from ({endings_sql}) where was_live and disposition <> 'closed' and if(
                    {is_among("sheet_id", others)},
                    differs or scope <> 'overlap',
                    differs and {self._stands_in_sql(others)}
                )""",
            )

    def guard_keys(self, file: File, decisions: Decisions) -> None:
        """The same for what ends after the merge: by a row that `keep` leaves out, or by one that closes another."""
        feed = self.feed
        if not feed.key or not (others := self._others(file, decisions)):
            return
        own, keys = is_among("sheet_id", (sheet.sheet_id for sheet in file.version.sheets)), key_text(feed)
        ending = f"{keys} in (select key from {left_out_table(feed)} where {own})"
        if feed.closed_by:
            closed = f"""
                select {keys} from {self.store.records(file.sheet_ids)} as records
                where {quoted(feed.closed_by)} is not null"""
            ending += f" or ({quoted(feed.closed_by)} is null and {keys} in ({closed}))"
        elif not self.warehouse.value(f"select 1 from {left_out_table(feed)} where {own} limit 1"):
            return
        in_force = self.store.records(sheet.sheet_id for sheet in self.sheets.values() if sheet.is_in_force)
        self._hold(
            file,
            f"""from (select _sheet as sheet_id, source_line as line from {in_force} as records
                where not _rejected and ({ending}))
            where {is_among("sheet_id", others)} or {self._stands_in_sql(others)}
            except select sheet_id, source_line from {dispositions_table(feed)}""",
        )

    def _stands_in_sql(self, others: list[int]) -> str:
        """Whether a sender's record counts in the place of another's. Changing it later would change that one."""
        return f"""(sheet_id, line) in (
            select (by_sheet, by_line) from {dispositions_table(self.feed)} as ended
            where scope = 'overlap' and by_line is not null and {is_among("ended.sheet_id", others)})"""

    def _others(self, file: File, decisions: Decisions) -> list[int]:
        """The sheets that it must leave alone. None once it has counted, or the owner has weighed it against one."""
        folder = self.folder_of(file.version.source_file)
        if not folder or file.version.counted_in is not None or decisions.own([SENDER], []):
            return []
        used = (answer for answer in decisions.answers.all if answer.id in decisions.used)
        if any(not other.startswith(folder) for answer in used for other in answer.other_files):
            return []
        return [s.sheet_id for s in self.sheets.values() if s.merged_as and not s.source_file.startswith(folder)]

    def _hold(self, file: File, touched_sql: str) -> None:
        if not (sheet_ids := self.warehouse.column(f"select distinct sheet_id from ({touched_sql})")):
            return
        touched = f"""{self.store.records(sheet_ids)} as records
            semi join ({touched_sql}) as touched on (touched.sheet_id, touched.line) = (_sheet, source_line)"""
        own = f"{self.store.records(file.sheet_ids)} where not _rejected"
        ours, theirs = (self.warehouse.tuples(outcome_sql(self.feed, records)) for records in (own, touched))
        count = sum(records for _, records, *_ in theirs)
        version, paths = file.version, {self.sheets[sheet_id].source_file for sheet_id in sheet_ids}
        names = [path.split("/", 2)[2] for path in paths if not path.startswith(self.folder_of(version.source_file))]
        situation = (
            f"{version.label_in_feed} would change or withdraw {counted(count, 'record')} that somebody else sent"
            f"{', in ' * bool(names)}{listed(sorted(names), 3)}."
        )
        comes, goes = outcome_text(self.feed.totals, *ours), outcome_text(self.feed.totals, *theirs)
        options = [Option(ACCEPT, "If it is right", f"{comes} in place of {goes}")]
        raise Held(Question(version.source_file, version.version, version.sha256, SENDER, situation, options), [])
