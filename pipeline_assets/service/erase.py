"""Erasing a file, or a text such as a name, from all that the warehouse has kept."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import cast

import duckdb

from pipeline_assets.decisions.aliases import ALIASES, Alias, with_other_spellings, without_names
from pipeline_assets.decisions.answers import Answer, edit_answers
from pipeline_assets.decisions.fixes import FIXES, Fix
from pipeline_assets.decisions.grants import GRANTS
from pipeline_assets.declarations.columns import Column, Number
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.engine.build import ERASE, Run
from pipeline_assets.engine.outcomes import Purge, Request
from pipeline_assets.errors import PipelineError, UsageError
from pipeline_assets.fetch.fetcher import redact_notes
from pipeline_assets.home import read_source
from pipeline_assets.ingest.discovery import discover_files
from pipeline_assets.ingest.forget import follow_forgotten, versions_of
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.ingest.pii.redaction import Redactor, erased_values, erasures_of, with_each_apostrophe
from pipeline_assets.ingest.pii.scrubbing import erase_stored_values, holds_value, is_stored_in
from pipeline_assets.ingest.stored_names import StoredNames, kept_apart
from pipeline_assets.names import name_key
from pipeline_assets.progress import Progress
from pipeline_assets.quality.reconciliation import reconcile
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about
from pipeline_assets.sql import quoted_list
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.erasures import Erasure, Erasures, keep_erasures, read_erasures, save_erasures
from pipeline_assets.storage.history import edit_restatements
from pipeline_assets.storage.ledger import Version, delete_versions, read_ledger, save_versions, stored_feeds
from pipeline_assets.storage.seen_files import read_seen, save_seen
from pipeline_assets.storage.staged_sheets import read_staged_sheets
from pipeline_assets.storage.writing.drafts import Draft

_ERASED_FILE = "an erased file"


@dataclass
class ErasurePlan:
    """Worked out in a draft, which holds the changes until they are carried out."""

    removed: list[Version] = field(default_factory=list)
    rewritten: list[Version] = field(default_factory=list)
    still_held_by: list[str] = field(default_factory=list)
    """The user's own files, which are never changed."""
    declared_in: list[str] = field(default_factory=list)
    """The files of the business's code and settings that have the text, as in a column's name. Tables then do too."""
    longer_names: list[str] = field(default_factory=list)
    """Those that have the text among their words. They change too, and may be of other people."""
    values: Redactor | None = None
    paths: dict[str, str] = field(default_factory=dict)
    """What each file that the ledger has is called afterwards."""

    def path(self, source_file: str) -> str:
        return self.paths.get(source_file) or _erased_path(source_file, self.values or str)

    @property
    def touches_records(self) -> bool:
        return bool(self.removed or self.rewritten)


def plan_erasure(draft: Draft, files: Sequence[str], values: Sequence[str]) -> ErasurePlan:
    erasures, plan = read_erasures(draft.warehouse), ErasurePlan()
    for source_file in files:
        _remove_file(draft, source_file, erasures, plan)
    if values:
        _replace_values(draft, with_other_spellings(draft.context, values), erasures, plan)
    save_erasures(draft.warehouse, erasures)
    return plan


def carry_out(draft: Draft, plan: ErasurePlan, progress: Progress) -> None:
    """Builds every table again from what is left, into a fresh file, and deletes all earlier runs."""
    context, text = draft.context, plan.values or str
    gone = _paths_gone(draft, plan)

    def fixes_left(fixes: list[Fix]) -> list[Fix]:
        own = f"{context.name}/"
        left = (fix for fix in fixes if fix.file not in gone)
        return [fix.edited(text, plan.path) if fix.file.startswith(own) else fix for fix in left]

    def aliases_left(aliases: list[Alias]) -> list[Alias]:
        left = without_names(aliases, context, names_gone)
        return [alias.edited(text) if alias.business == context.name else alias for alias in left]

    names_gone = _names_only_in(draft, plan.removed)
    erasures = read_erasures(draft.warehouse)
    with FIXES.editing(context.home, fixes_left), ALIASES.editing(context.home, aliases_left):
        _rebuild(draft, plan, progress)
    keep_erasures(context, erasures)
    _erase_from_answers(context, plan, gone)
    GRANTS.edit(
        context.home, lambda grants: [g for g in grants if g.business != context.name or text(g.name) == g.name]
    )
    for source in context.sources:
        redact_notes(context, source, text)


def _paths_gone(draft: Draft, plan: ErasurePlan) -> set[str]:
    """Those that only the removed versions had. One may be a copy that has since been saved over with other rows."""
    left = [version for feed in draft.context.business.feeds for version in read_ledger(draft.warehouse, feed)]
    removed, kept = ({path for v in some for path in (v.source_file, *v.former_names)} for some in (plan.removed, left))
    return removed - kept


def _names_only_in(draft: Draft, removed: Sequence[Version]) -> set[str]:
    """The `name_key` of each name that no other file has."""
    warehouse, file_ids = draft.warehouse, {version.id for version in removed}
    names: dict[bool, set[str]] = {True: set(), False: set()}
    for feed in (feed for feed in draft.context.business.feeds if feed.names and removed):
        store, sheets = TypedStore(warehouse, draft.context, feed), read_staged_sheets(warehouse, feed).values()
        for is_removed, found in names.items():
            if sheet_ids := [sheet.sheet_id for sheet in sheets if (sheet.file_id in file_ids) == is_removed]:
                written = f"select distinct unnest([{quoted_list(feed.names)}]) from {store.records(sheet_ids)}"
                found.update(map(name_key, filter(None, warehouse.column(written))))
    return names[True] - names[False]


def _rebuild(draft: Draft, plan: ErasurePlan, progress: Progress) -> None:
    feeds = draft.context.business.feeds
    rejected = [reconcile(draft.warehouse, feed).rejected for feed in feeds]
    run = Run(draft, Request([], quiet_seconds=math.inf, rebuild=True, started_by=ERASE), progress)
    run.must_purge = True
    run.build_tables()
    if run.failures:
        raise PipelineError(
            f"Nothing was erased, as the tables can't be built. {next(iter(run.failures.values())).failure}"
        )
    for feed, before in zip(feeds, rejected, strict=True):
        if not plan.removed and reconcile(draft.warehouse, feed).rejected > before:
            raise PipelineError(
                f"Nothing was erased: records of {feed.folder} need that text to be valid, and would be lost. "
                f"If a file or a decision has changed since the last run, `pipeline run {draft.context.name}` first."
            )
    edit_restatements(draft.warehouse, "cause", partial(_erased_cause, plan))
    edit_restatements(draft.warehouse, "figure", plan.values or str)
    follow_forgotten(draft.warehouse, draft.context)
    run.publish(Purge.EVERY_RUN if plan.touches_records else Purge.IF_IT_QUOTES_ERASED_TEXT)


def _erased_cause(plan: ErasurePlan, cause: str) -> str | None:
    """A figure that an erased file moved goes with it."""
    names = (name for version in plan.removed for name in (version.source_file, *version.former_names))
    return None if any(name in cause for name in names) else plan.values(cause) if plan.values else cause


def _remove_file(draft: Draft, source_file: str, erasures: Erasures, plan: ErasurePlan) -> None:
    """Its copies go too."""
    warehouse, context = draft.warehouse, draft.context
    feed, versions = versions_of(warehouse, context, source_file, feeds=_stored_feeds(draft))
    hashes = {version.sha256 for version in versions}
    removed = [version for version in read_ledger(warehouse, feed) if version.sha256 in hashes]
    names, seen = {version.source_file for version in removed}, read_seen(warehouse, feed.suffix)
    erasures.entries += [Erasure("bytes", erasures.digest(sha256)) for sha256 in hashes]
    erasures.entries += [Erasure("name", erasures.digest(name)) for name in names]
    delete_versions(warehouse, [version.id for version in removed])
    save_seen(warehouse, feed.suffix, {name: entry for name, entry in seen.items() if entry.sha256 not in hashes})
    plan.removed += removed
    stored = StoredNames(warehouse, context, feed).of(file.source_file for file in discover_files(context, feed))
    holding = {name for name in names if name not in seen or seen[name].sha256 in hashes}
    plan.still_held_by += [path for path, name in stored.items() if name in holding]


def _replace_values(draft: Draft, values: Sequence[str], erasures: Erasures, plan: ErasurePlan) -> None:
    warehouse, context = draft.warehouse, draft.context
    if any(len(name_key(value)) < 2 for value in values):
        raise UsageError("--value takes a text of two or more characters.")
    sought = {entries[0]: entries for entries in (erasures_of(value, erasures) for value in values)}
    _refuse_numbers(draft, replace(erased_values(Erasures(erasures.salt, [*chain(*sought.values())])), sought=values))
    erasures.entries += [entry for own, entries in sought.items() if own not in erasures.entries for entry in entries]
    plan.values = erased = replace(erased_values(erasures), sought=values)
    plan.declared_in = list(_declarations_with(context, erased))
    own = set(map(name_key, values))
    plan.longer_names = [name for name in _staged_names(draft) if erased(name) != name and name_key(name) not in own]
    key = verified_key(warehouse, context)
    masks = {key.mask(s): key.mask(erased(v)) for v in values for s in with_each_apostrophe(v)} if key else {}
    for feed in _stored_feeds(draft):
        ledger, seen = read_ledger(warehouse, feed), read_seen(warehouse, feed.suffix)
        _name_files(context, feed, [*sorted(seen), *(version.source_file for version in ledger)], plan)
        changed = [version for version in ledger if _erased_from(context, feed, version, plan, masks)]
        save_versions(warehouse, feed, changed)
        save_seen(warehouse, feed.suffix, {plan.path(name): entry for name, entry in seen.items()})
        plan.rewritten += changed
        # Notes and unknown columns of a private feed, and refused files, were never stored, so those are read to tell.
        hashes = {version.sha256 for version in changed}
        unstored = {v.source_file for v in read_ledger(warehouse, feed) if feed.is_private or not v.sheets}
        for file in discover_files(context, feed):
            is_known = file.source_file in seen and seen[file.source_file].signature == file.signature
            if (is_known and seen[file.source_file].sha256 in hashes) or (
                (not is_known or file.source_file in unstored) and holds_value(file.path, feed, erased)
            ):
                plan.still_held_by.append(file.source_file)


def _staged_names(draft: Draft) -> list[str]:
    warehouse, names = draft.warehouse, set[str]()
    for feed in draft.context.business.feeds:
        columns = warehouse.schema(table) if (table := f"stg_{feed.suffix}") in warehouse.relations() else {}
        if named := [name for name in feed.names if name in columns]:
            with suppress(duckdb.IOException):  # The erasure makes lost typed records again.
                names.update(warehouse.column(f"select distinct unnest([{quoted_list(named)}]) from {table}"))
    return sorted(filter(None, names))


def _stored_feeds(draft: Draft) -> list[Feed]:
    declared = {feed.suffix: feed for feed in draft.context.business.feeds}
    return [declared.get(name) or _undeclared(draft, name) for name in stored_feeds(draft.warehouse)]


def _undeclared(draft: Draft, suffix: str) -> Feed:
    """Its types went with its declaration, so only their names tell its amounts."""
    feed = Feed(suffix, "Undeclared.", columns=[])
    sheets = (sheet for version in read_ledger(draft.warehouse, feed) for sheet in version.sheets)
    names = sorted({source.column for sheet in sheets for source in sheet.sources})
    return replace(feed, columns=[column for column in map(Number, names) if not _may_name_someone(column)])


def _name_files(context: BusinessContext, feed: Feed, paths: Sequence[str], plan: ErasurePlan) -> None:
    plan.paths |= kept_apart(dict.fromkeys(paths), plan.path)
    for path in paths:
        names = [name.split("/", 2)[2] for name in (path, plan.path(path))]
        if any(len(set(map(layout.covers, names))) > 1 for layout in context.layouts_of(feed)):
            raise PipelineError(
                f"Nothing was erased: a layout in pipeline.toml picks {path} by that text. Rename the file, "
                "change the layout's `files` to fit, and run. Then erase again."
            )


def _declarations_with(context: BusinessContext, erased: Redactor) -> Iterator[str]:
    home = context.home
    code = (file for kind in ("py", "sql", "yml") for file in (home.businesses / context.name).rglob(f"*.{kind}"))
    for file in sorted(filter(Path.is_file, [home.settings, *code])):
        if erased(text := read_source(file)) != text:
            yield file.relative_to(home.root).as_posix()


def _refuse_numbers(draft: Draft, values: Redactor) -> None:
    """A column of numbers has no room for a placeholder, so a phone number there would stay."""
    for feed in draft.context.business.feeds:
        sheets = [sheet for version in read_ledger(draft.warehouse, feed) for sheet in version.sheets]
        for column in filter(_may_name_someone, feed.read):
            if any(is_stored_in(draft.context, feed, sheet, column.name, values) for sheet in sheets):
                raise PipelineError(
                    f"Nothing was erased: {column.name} of {feed.folder} holds that value, and numbers are never "
                    f"changed. Declare {column.name} as Text and erase again, or give it a unit if it is an amount."
                )


def _may_name_someone(column: Column) -> bool:
    is_amount = is_about(column.name, Topic.MONEY, Topic.COUNT, Topic.WEIGHT) and not is_about(column.name, Topic.CODE)
    return isinstance(column, Number) and not (column.unit or is_amount)


def _erased_from(
    context: BusinessContext, feed: Feed, version: Version, plan: ErasurePlan, masks: dict[str, str]
) -> bool:
    before, erased = repr(version), cast(Redactor, plan.values)
    for sheet in version.sheets:
        erase_stored_values(context, feed, sheet, erased, masks)
    version.source_file = plan.path(version.source_file)
    version.former_names = list(map(plan.path, version.former_names))
    version.warnings, version.message = [*map(erased, version.warnings)], erased(version.message)
    version.refusal = version.refusal and erased(version.refusal)
    version.origin = version.origin and erased(version.origin)
    return repr(version) != before


def _erased_path(source_file: str, erased: Callable[[str], str]) -> str:
    business, folder, path = source_file.split("/", 2)
    return f"{business}/{folder}/{erased(path)}"


def _erase_from_answers(context: BusinessContext, plan: ErasurePlan, gone: Collection[str]) -> None:
    """Answers go by the files' bytes, so they hold without the names."""
    hashes, text = {version.sha256 for version in plan.removed}, plan.values or str

    def renamed(path: str) -> str:
        return _erased_path(path, lambda _: _ERASED_FILE) if path in gone else plan.path(path)

    def edited(answers: list[Answer]) -> Iterator[Answer]:
        for one in answers:
            if not one.file.startswith(f"{context.name}/"):
                yield one
            elif one.sha256 not in hashes:
                others = tuple(map(renamed, one.other_files))
                yield replace(one, file=renamed(one.file), other_files=others, by=text(one.by))

    edit_answers(context.home, lambda answers: list(edited(answers)))
