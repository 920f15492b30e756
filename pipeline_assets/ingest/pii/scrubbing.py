"""Taking text out of records: as they are read, and out of those that are stored already."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from pipeline_assets.decisions.answers import rename_in_answers
from pipeline_assets.decisions.fixes import FIXES, Fix, fixes_of
from pipeline_assets.declarations.columns import Column, Day, Number, Person, Text
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.text_columns import is_free_text
from pipeline_assets.ingest.pii.mask_key import KeyForStored, MaskKey
from pipeline_assets.ingest.pii.masking import is_harmless, without_names
from pipeline_assets.ingest.pii.redaction import Redactor, known_names, phone_numbers
from pipeline_assets.ingest.raw_store import rewrite_parts, scan_sheet
from pipeline_assets.ingest.stored_names import StoredNames
from pipeline_assets.names import folded
from pipeline_assets.readers.archives import members
from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.facts import save_scrubbed_people, scrubbed_people
from pipeline_assets.storage.history import edit_restatements
from pipeline_assets.storage.ledger import Source, StoredSheet, Version, known_people, read_ledger, save_versions
from pipeline_assets.storage.parquet_files import DamagedFile
from pipeline_assets.storage.seen_files import read_seen, save_seen

_TEXT = pl.col("text")


def erase_values(batch: pl.DataFrame, sources: Sequence[Source], feed: Feed, values: Redactor) -> pl.DataFrame:
    """From every cell and source text. Amounts and dates are kept, even if one equals an erased value."""
    figures = {f"c{s.position}": feed.column(s.column) for s in sources if _is_declared_as(feed, s.column, Number, Day)}
    for name in (name for name in batch.columns if name == "text" or name.startswith("c")):
        is_figure = name in figures and (is_harmless(_TEXT, figures[name]) | ~_TEXT.str.contains(r"\pL"))
        batch = _with_changes(batch, name, values, _may_match(values) & ~pl.any_horizontal(is_figure))
    return batch


def erase_stored_values(
    context: BusinessContext, feed: Feed, sheet: StoredSheet, values: Redactor, masks: dict[str, str]
) -> None:
    """`masks` gives the masked form of each value, with that of its placeholder."""

    def erased(batch: pl.DataFrame) -> pl.DataFrame:
        for source in (s for s in sheet.sources if s.constant is None and _is_declared_as(feed, s.column, Person)):
            batch = _with_changes(
                batch, f"c{source.position}", lambda mask: masks.get(mask, mask), _TEXT.is_in([*masks])
            )
        return erase_values(batch, sheet.sources, feed, values)

    rewrite_parts(context, feed, sheet, erased)
    sheet.name, sheet.people = values(sheet.name), [person for person in sheet.people if person not in masks]
    sheet.header, sheet.unknown_columns = [*map(values, sheet.header)], [*map(values, sheet.unknown_columns)]
    # A file that is forgotten or gone may still be matched to a column that was named after the person.
    declared = {column.name for column in feed.columns}
    kept = (s for s in sheet.sources if s.column in declared or values(s.column) == s.column)
    sheet.sources = [s._replace(constant=s.constant and masks.get(s.constant, values(s.constant))) for s in kept]


def is_stored_in(context: BusinessContext, feed: Feed, sheet: StoredSheet, column: str, values: Redactor) -> bool:
    """Whether one of the values is in that column's cells."""
    cells = [f"c{source.position}" for source in sheet.sources if source.column == column and source.constant is None]
    if cells and sheet.parts:
        with suppress(DamagedFile):  # Nothing can be read from it, and every run names it.
            batch = scan_sheet(context, feed, sheet).select(cells).collect()
            return any(_with_changes(batch, cell, values, _may_match(values)) is not batch for cell in cells)
    return False


def holds_value(path: Path, feed: Feed, values: Redactor) -> bool:
    """Whether a user's own file has one of the values, as far as it can be read."""
    with suppress(RefusedFile, OSError):
        inside = [member.filename for member in members(path)] if path.suffix.lower() == ".zip" else [""]
        for sheet in (sheet for member in inside for sheet in read_sheets(path, member=member)):
            if any(values(cell) != cell for cell in sheet.header):
                return True
            if any(erase_values(batch, [], feed, values) is not batch for batch in sheet.batches):
                return True
    return False


def scrub_new_names(warehouse: Warehouse, context: BusinessContext, key: MaskKey) -> list[tuple[Feed, Version]]:
    """Masks, in all that is stored, the names that have become known since. Returns the versions that held one."""
    people, done = known_people(warehouse), scrubbed_people(warehouse)
    if not (new := {person for person in people if key.mask(person) not in done}):
        return []
    save_scrubbed_people(warehouse, map(key.mask, people))
    names, changed = known_names(key, new), []
    for feed in (feed for feed in context.business.feeds if feed.is_private):
        ledger = read_ledger(warehouse, feed)
        renamed = _mask_file_names(warehouse, context, feed, ledger) | _mask_origins(warehouse, context, feed, ledger)
        versions = [v for v in ledger if _scrubbed(context, feed, v.sheets, names) or v.id in renamed]
        save_versions(warehouse, feed, versions)
        changed += [(feed, version) for version in versions]
    return changed + _mask_fixes(warehouse, context, KeyForStored(key.secret), names)


def _mask_fixes(
    warehouse: Warehouse, context: BusinessContext, key: MaskKey, names: Redactor
) -> list[tuple[Feed, Version]]:
    """A fix's row must go on reading as the stored one does. Gives the versions whose fixes held a name."""
    changed = []
    for feed in context.business.feeds:
        stored, masked = StoredNames(warehouse, context, feed), {}
        for fix in fixes_of(context, feed):
            in_cells = fix
            if feed.is_private:
                row, values = (_masked_cells(feed, key, names, cells) for cells in (fix.row, fix.values))
                in_cells = replace(fix.edited(names, stored.masked), row=row, values=values)
            if (edited := replace(in_cells, by=names(fix.by), why=names(fix.why))) != fix:
                masked[fix.id] = edited
        if masked:
            FIXES.edit(context.home, partial(_swapped, masked))
            edit_restatements(warehouse, "cause", names)
            changed += [(feed, version) for version in read_ledger(warehouse, feed)[:1]]
    return changed


def _masked_cells(feed: Feed, key: MaskKey, names: Redactor, cells: Mapping[str, str]) -> dict[str, str]:
    columns = {column.name: column for column in feed.columns}

    def masked(column: Column, text: str) -> str:
        return text and key.mask(text) if isinstance(column, Person) else without_names(names, column, text)

    return {name: masked(columns.get(name, Text("cell")), text) for name, text in cells.items()}


def _swapped(masked: dict[str, Fix], fixes: list[Fix]) -> list[Fix]:
    return [masked.get(fix.id, fix) for fix in fixes]


def _mask_file_names(warehouse: Warehouse, context: BusinessContext, feed: Feed, ledger: list[Version]) -> set[int]:
    """Wherever they are kept. Gives the ids of the versions that had one."""
    stored = StoredNames(warehouse, context, feed)
    names = {name: stored.masked(name) for version in ledger for name in version.former_names}
    names |= stored.of({version.source_file for version in ledger})
    if not (names := {old: new for old, new in names.items() if old != new}):
        return set()

    def renamed(text: str) -> str:
        return re.sub("|".join(map(re.escape, sorted(names, key=len, reverse=True))), lambda m: names[m[0]], text)

    changed = [
        version for version in ledger if not names.keys().isdisjoint([version.source_file, *version.former_names])
    ]
    for version in changed:
        version.source_file, version.former_names = renamed(version.source_file), [*map(renamed, version.former_names)]
    save_seen(warehouse, feed.suffix, {renamed(name): one for name, one in read_seen(warehouse, feed.suffix).items()})
    edit_restatements(warehouse, "cause", renamed)
    rename_in_answers(context.home, renamed)
    return {version.id for version in changed}


def _mask_origins(warehouse: Warehouse, context: BusinessContext, feed: Feed, ledger: list[Version]) -> set[int]:
    stored, changed = StoredNames(warehouse, context, feed), set()
    for version in ledger:
        if version.origin and (masked := stored.origin(version.origin)) != version.origin:
            version.origin = masked
            changed.add(version.id)
    return changed


def _scrubbed(context: BusinessContext, feed: Feed, sheets: Iterable[StoredSheet], names: Redactor) -> bool:
    free_text = {column.name: column for column in feed.read if is_free_text(column)}

    def masked(cells: Mapping[str, Column], batch: pl.DataFrame) -> pl.DataFrame:
        for cell, column in cells.items():
            batch = _with_changes(batch, cell, partial(without_names, names, column), _may_match(names))
        return batch

    has_changed = False
    for sheet in sheets:
        sources = (source for source in sheet.sources if source.constant is None and source.column in free_text)
        if cells := {f"c{source.position}": free_text[source.column] for source in sources}:
            has_changed |= rewrite_parts(context, feed, sheet, partial(masked, cells))
    return has_changed


def _may_match(values: Redactor) -> pl.Expr:
    """Rules out most texts at once, since the redactor takes them one by one."""
    is_long_enough = (_TEXT.str.count_matches(r"\p{L}") >= values.letters) & (
        _TEXT.str.count_matches(r"\d") >= values.digits
    )
    if not values.sought:
        return is_long_enough
    # Folding can change text that is not ASCII, a comma can turn a name round, and an escape can stand for a letter.
    squeezed = _TEXT.str.to_lowercase().str.replace_all("[^a-z0-9]", "")
    is_ascii = _TEXT.str.len_bytes() == _TEXT.str.len_chars()
    keys = map(folded, values.sought)
    wanted = [re.sub("[^a-z0-9]", "", form) for key in keys for form in (key, *phone_numbers(key))]
    return is_long_enough & (~is_ascii | _TEXT.str.contains(r"[,\\]") | squeezed.str.contains_any(wanted))


def _with_changes(batch: pl.DataFrame, name: str, change: Callable[[str], str], may_change: pl.Expr) -> pl.DataFrame:
    """The same table, if no text changes."""
    texts = pl.DataFrame({"text": batch[name].unique()}).cast(pl.String).filter(may_change).to_series()
    if not (changes := {text: changed for text in texts if (changed := change(text)) != text}):
        return batch
    return batch.with_columns(batch[name].replace(changes))


def _is_declared_as(feed: Feed, name: str, *kinds: type) -> bool:
    return any(column.name == name and isinstance(column, kinds) for column in feed.columns)
