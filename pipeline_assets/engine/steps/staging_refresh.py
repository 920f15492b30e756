"""Bringing a feed's staging up to date with the ledger, the settings, the answers and the feeds that it refers to."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import replace
from datetime import date
from functools import cache, partial
from typing import TYPE_CHECKING

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.decisions.questions import Question, save_questions
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.engine.steps.staging_days import save_staged_days, tallied_days
from pipeline_assets.engine.steps.staging_fixes import reconsider, sheets_to_fix
from pipeline_assets.errors import PipelineError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.merge.children import follow_parent
from pipeline_assets.merge.fixed_rows import FixedRows, end_dropped, restore_dropped, tells_equal_rows_apart
from pipeline_assets.merge.left_out import restore_left_out, withdraw_left_out
from pipeline_assets.merge.merger import Merger
from pipeline_assets.merge.versions.mended import mended
from pipeline_assets.models.model import Measures
from pipeline_assets.progress import Progress
from pipeline_assets.proof.prover import Prover
from pipeline_assets.sql import is_among
from pipeline_assets.staging.aliases import aliases_in
from pipeline_assets.staging.fixes.state import FeedFixes
from pipeline_assets.staging.format_inference import CHOICES, FormatInference, SourceFormat, sources_of
from pipeline_assets.staging.questions.signs import sign_questions
from pipeline_assets.staging.questions.struck import struck_questions
from pipeline_assets.staging.references import refresh_lookup, surrogate_key_column
from pipeline_assets.staging.tables import delete_exceptions, left_out_table
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.staging.validation import mentioned_in, staging_fingerprint
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.facts import run_number
from pipeline_assets.storage.ledger import StoredSheet, Version, read_ledger, save_versions
from pipeline_assets.storage.parquet_files import ParquetFolder
from pipeline_assets.storage.staged_sheets import StagedSheet, read_staged_sheets, save_staged_sheets
from pipeline_assets.storage.table_state import read_states
from pipeline_assets.wording import listed

if TYPE_CHECKING:
    from pipeline_assets.staging.tally import Tally


class StagingRefresh:
    def __init__(self, warehouse: Warehouse, context: BusinessContext, feed: Feed) -> None:
        self.warehouse, self.context, self.feed = warehouse, context, feed
        self.store = TypedStore(warehouse, context, feed)
        self.answers = Answers(context, feed)
        self.fixes = FeedFixes(warehouse, context, feed)
        self.aliases = aliases_in(context, feed)
        self.ledger = read_ledger(warehouse, feed)
        self.versions = [
            version for version in self.ledger if version.status in ("loaded", "held") and not version.refusal
        ]
        self.stored: dict[int, tuple[Version, StoredSheet]] = {
            s.sheet_id: (v, s) for v in self.versions for s in v.sheets
        }
        self.staged = read_staged_sheets(warehouse, feed)
        self.questions: dict[int, Question] = {}
        """By the id of the version that is held."""
        self.newly_held: list[Version] = []
        """Those that counted until now."""
        self.unique_days: set[date] = set()
        self.tallied: dict[date, Measures] = {}
        """The days whose records were all typed in this run, and of which none has ended."""
        self.just_typed: dict[int, Tally] = {}
        """By sheet."""
        self._saved = {sheet_id: copy(sheet) for sheet_id, sheet in self.staged.items()}
        self._saved_versions = {version.id: copy(version) for version in self.versions}
        states = read_states(warehouse)
        looked_up = [states[name].state for name in sorted(mentioned_in(context, feed).intersection(states))]
        self._with_declarations = cache(partial(fingerprint, staging_fingerprint(context, feed), *looked_up))

    def run(self, progress: Progress) -> None:
        self.store.create_tables()
        self._drop(self.store.discard_damaged() | (lost := self.staged.keys() - self.stored.keys()))
        affected, today = self._refresh_lookups(), self.context.today
        for sheet in self.staged.values():
            if sheet.sheet_id in affected or (sheet.recheck_on and sheet.recheck_on <= today):
                sheet.staged_with = ""
        refixed = reconsider(self.fixes, self.answers, bool(lost)) | self.fixes.sheets_with_undone()
        prover = Prover(self.store, self.answers, self.staged, self.fixes)
        formats = self._conform_stale(progress)
        untyped = [sheet for sheet_id, sheet in self.staged.items() if sheet_id not in self.just_typed]
        refixed |= sheets_to_fix(self.fixes, self.context, formats, self.stored, untyped)
        self._fix_again(refixed & {sheet.sheet_id for sheet in untyped}, formats, progress)
        if self.feed.balance and self._settle_sides(prover, formats):
            formats = self._conform_stale(progress)
        self._judge_and_merge(prover, formats, progress)
        if self.fixes.is_used:
            self._follow_fixes(prover, formats, progress)
        self._save(formats)

    def _judge_and_merge(
        self, prover: Prover, formats: FormatInference, progress: Progress, afresh: bool = False
    ) -> None:
        self.questions = {}
        self._ask_about_formats(formats)
        if self.feed.parent:
            follow_parent(self.store, self.feed.parent, self._unasked(), self.staged)
            return
        self.questions |= struck_questions(self.store, self.answers, self._unasked())
        self.questions |= sign_questions(self.feed, self.answers, self._unasked(), self.staged)
        contradicted = prover.prove(self._unasked(), formats)
        self.questions |= contradicted
        self._discard(
            mended(self.store, [v for v in self.versions if v.id in contradicted], self.versions, self.staged)
        )
        restore_left_out(self.store)
        self.fixes.save_records()
        if self.fixes.is_used and not tells_equal_rows_apart(self.feed):
            restore_dropped(self.warehouse, self.feed)
        unique = {sheet_id for sheet_id, tally in self.just_typed.items() if sheet_id not in tally.may_repeat}
        merger = Merger(self.store, self.answers, self.ledger, self._unasked(), self.staged, self._saved, unique)
        self.questions |= merger.run(progress, afresh)
        self.questions |= merger.questions_without_records(self._unasked())
        self.unique_days = set() if self.aliases else merger.unique_days
        withdraw_left_out(self.store, self._unasked(), self.staged)

    def _unasked(self) -> list[Version]:
        return [version for version in self.versions if version.id not in self.questions]

    def _follow_fixes(self, prover: Prover, formats: FormatInference, progress: Progress) -> None:
        """A fix goes on each file's equal row, so that they pair. Where the merge finds two records, one loses it."""
        while mistaken := (rows := FixedRows(self.fixes, self.versions, self.staged)).mistaken():
            self.fixes.passed_over |= mistaken
            self._fix_again({sheet_id for sheet_id, _ in mistaken}, formats, progress)
            self._judge_and_merge(prover, formats, progress, afresh=True)
        end_dropped(self.warehouse, self.feed, (sheet.sheet_id for sheet in self.staged.values() if sheet.is_in_force))
        self.fixes.save_standings(rows.standings())

    def _fix_again(self, sheet_ids: Collection[int], formats: FormatInference, progress: Progress) -> None:
        """Each keeps its stamp, so that only the days of the fixed records change."""
        if stamps := {sheet_id: self.staged[sheet_id].stamp for sheet_id in sorted(sheet_ids)}:
            self._conform({sheet_id: formats.of(*self.stored[sheet_id]) for sheet_id in stamps}, progress)
        for sheet_id, stamp in stamps.items():
            self.staged[sheet_id].stamp, self.stored[sheet_id][0].proved_with = stamp, None

    @property
    def state(self) -> str:
        """Changes with any of the feed's tables."""
        sheets = sorted((s.sheet_id, s.stamp, s.merged_as, s.merged_with, s.ended_by) for s in self.staged.values())
        decided = [sorted(self.fixes.standings.items()), self.aliases] if self.fixes.is_used or self.aliases else []
        return fingerprint(sheets, [question.text for question in self.questions.values()], *decided)

    def _conform_stale(self, progress: Progress) -> FormatInference:
        """A sheet is first read on a guess at its format. What its values show may send it, or others, round again."""
        for _ in range(2):
            if not (stale := self._stale_sheets(formats := self._formats())):
                break
            self._conform(stale, progress)
        return formats

    def _settle_sides(self, prover: Prover, formats: FormatInference) -> bool:
        """Whether the balance of any file has told which of DR and CR is below zero."""
        unsettled = (version for version in self.versions if formats.open_setting(version) == "negative")
        sides = {version.id: prover.side_that_chains(version, formats) for version in unsettled}
        for sheet in (sheet for sheet in self.staged.values() if sheet.file_id in sides):
            sheet.proved_negative = sides[sheet.file_id]
        return any(sides.values())

    def _discard(self, versions: Iterable[Version]) -> None:
        for version in (discarded := list(versions)):
            version.status, version.message = "discarded", "It didn't add up, and was saved again."
            version.counted_in = None
            del self.questions[version.id]
            self.versions.remove(version)
            self._drop(sheet.sheet_id for sheet in version.sheets)
        save_versions(self.warehouse, self.feed, discarded)

    def as_read(self, sheet_id: int) -> StoredSheet:
        """With the signs that an answer has turned round, and without the columns that a fix or an alias changes."""
        version, sheet = self.stored[sheet_id]
        decided = {name for _, fix in self.fixes.of_sheet(sheet_id) for name in fix.values}
        decided |= {c.name for c in self.feed.read if getattr(c, "on", "") in decided}
        decided.update(self.feed.names if self.aliases else ())
        sources = sources_of(self.feed, self.answers, version, sheet)
        return replace(sheet, sources=[source for source in sources if source.column not in decided])

    def _formats(self) -> FormatInference:
        return FormatInference(self.context, self.feed, self.answers, self.versions, self.staged.values())

    def _refresh_lookups(self) -> set[int]:
        """The sheets that name a record of another feed that has changed."""
        warehouse, feed = self.warehouse, self.feed
        key = verified_key(warehouse, self.context) if feed.is_private else None
        # Records that were staged with other declarations are all read again, and may lack the column.
        current = [
            sheet_id for sheet_id, s in self.staged.items() if s.staged_with.startswith(self._with_declarations())
        ]
        changed = {
            surrogate_key_column(c): refresh_lookup(warehouse, self.context, feed, c, key, afresh=not current)
            for c in feed.references
        }
        scope = " or ".join(is_among(column, keys) for column, keys in changed.items() if keys)
        naming = f"""
            select _sheet from {self.store.records(current)} where {scope}
            union select sheet_id from {left_out_table(feed)}"""
        return set(warehouse.column(naming) if scope else ())

    def _stale_sheets(self, formats: FormatInference) -> dict[int, SourceFormat]:
        stale = {}
        for sheet_id, (version, sheet) in self.stored.items():
            source_format, staged = formats.of(version, sheet), self.staged.get(sheet_id)
            if staged is None or staged.staged_with != self._fingerprint(staged, source_format):
                stale[sheet_id] = source_format
        return stale

    def _fingerprint(self, sheet: StagedSheet, source_format: SourceFormat) -> str:
        version, stored = self.stored[sheet.sheet_id]
        contents = fingerprint(version.source_file, stored.name, stored.parts)
        return (
            f"{self._with_declarations()}/{self._with_declarations(source_format.as_it_matters_to(sheet))}/{contents}"
        )

    def _drop(self, sheet_ids: Iterable[int]) -> None:
        dropped = [sheet_id for sheet_id in sheet_ids if self.staged.pop(sheet_id, None)]
        self.store.drop(dropped)
        self.fixes.forget(dropped)
        delete_exceptions(self.warehouse, self.feed, dropped)

    def _conform(self, stale: dict[int, SourceFormat], progress: Progress) -> None:
        from pipeline_assets.staging.conform import Conformer  # Loads Polars.

        self._refuse_lost_records(stale)
        sides = {sheet_id: sheet.proved_negative for sheet_id, sheet in self.staged.items() if sheet_id in stale}
        self._drop(stale)
        jobs = []
        for sheet_id, source_format in stale.items():
            version, stored = self.stored[sheet_id]
            staged = StagedSheet(
                sheet_id, version.id, version.source_file, version.version, stored.name, stored.records
            )
            staged.date_order, staged.decimal = source_format.date_order, source_format.decimal
            staged.proved_negative = sides.get(sheet_id, "")
            staged.stamp, self.staged[sheet_id] = secrets.randbits(60), staged
            jobs.append((stored, staged, source_format))
        (conformer := Conformer(self.store, jobs, [*self.fixes.by_id.values()], self.fixes.passed_over)).run(progress)
        for record in conformer.fixed:
            self.fixes.on_sheet[record.sheet_id].append(record)
        self.just_typed |= dict.fromkeys(stale, conformer.tally)
        for _, staged, source_format in jobs:
            staged.staged_with = self._fingerprint(staged, source_format)
        if in_doubt := conformer.finder.in_doubt() - self.fixes.passed_over:
            self.fixes.passed_over |= in_doubt
            self._conform({sheet_id: stale[sheet_id] for sheet_id, _ in in_doubt}, progress)

    def _refuse_lost_records(self, sheet_ids: Iterable[int]) -> None:
        needed = [self.stored[sheet_id] for sheet_id in sheet_ids]
        checksums = {part.name: part.checksum for _, sheet in needed for part in sheet.parts}
        damaged = ParquetFolder.raw(self.context, self.feed).survey(self.warehouse, checksums).damaged
        if lost := {version.label for version, sheet in needed if any(part.name in damaged for part in sheet.parts)}:
            raise PipelineError(f"It needs the records of {listed(sorted(lost))}, which are lost.")

    def _ask_about_formats(self, formats: FormatInference) -> None:
        for version in self.versions:
            if setting := formats.open_setting(version):
                from pipeline_assets.staging.questions.formats import format_question  # Loads Polars.

                self.questions[version.id] = format_question(formats, version, setting)
        for version in (version for version in self.ledger if version.status == "held" and version.needs_encoding):
            from pipeline_assets.staging.questions.encodings import encoding_question

            self.questions[version.id] = encoding_question(self.warehouse, self.context, self.feed, version)

    def _save(self, formats: FormatInference) -> None:
        warehouse, feed, run = self.warehouse, self.feed, run_number(self.warehouse)
        changed = [sheet for sheet_id, sheet in self.staged.items() if sheet != self._saved.get(sheet_id)]
        save_staged_sheets(warehouse, feed, changed, self._saved.keys() - self.staged.keys())
        self.store.save(self.staged.values())
        in_force = [sheet for sheet in self.staged.values() if sheet.is_in_force]
        with_endings = save_staged_days(warehouse, feed, in_force, self.fixes, self.aliases)
        self.tallied = tallied_days(in_force, self.just_typed, but=with_endings)
        paths = Counter(question.source_file for question in self.questions.values())
        for question in self.questions.values():
            question.names_version = paths[question.source_file] > 1
        save_questions(warehouse, feed.suffix, self.questions.values())
        self.newly_held = [v for v in self.versions if v.id in self.questions and v.counted_in is not None]
        for version in self.versions:
            if version.id in self.questions:
                version.status, version.message, version.counted_in = "held", self.questions[version.id].situation, None
                continue
            version.status, version.message = "loaded", " ".join(version.warnings)
            version.counted_in = run if version.counted_in is None else version.counted_in
            for setting in CHOICES:
                setattr(version, setting, getattr(version, setting) or formats.borrowed[setting].get(version.id))
        save_versions(warehouse, feed, (v for v in self.versions if v != self._saved_versions[v.id]))
