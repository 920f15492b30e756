"""A child feed's raw records: the objects in the lists that its parent's records hold."""

import json
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import PARENT_LINE, Feed
from pipeline_assets.ingest.headers.matching import HeaderMatcher
from pipeline_assets.ingest.layouts import header_fingerprint
from pipeline_assets.ingest.raw_store import scan_sheet, write_parts
from pipeline_assets.names import header_key
from pipeline_assets.progress import no_op
from pipeline_assets.readers.json import read_lists
from pipeline_assets.readers.sheets import is_set_aside, source_text
from pipeline_assets.readers.values.cells import tidy_text
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import (
    Source,
    StoredSheet,
    Version,
    delete_versions,
    raw_parts,
    read_ledger,
    save_versions,
)
from pipeline_assets.storage.parquet_files import ParquetFolder


def sync_children(warehouse: Warehouse, context: BusinessContext, feed: Feed, parent: Feed) -> list[Version]:
    """Gives the child a version for each of the parent's that counts, and returns those that were made anew.

    So a file that is held, forgotten, renamed or erased takes its children with it.
    """
    store = ParquetFolder.raw(context, feed)
    damaged = store.survey(warehouse, raw_parts(warehouse, feed)).damaged
    before, made = {version.id: version for version in read_ledger(warehouse, feed)}, []
    for source in (version for version in read_ledger(warehouse, parent) if version.status == "loaded"):
        layout = context.layout_for(feed, source.source_file)
        contents = [(sheet.sheet_id, sheet.parts, sheet.sources) for sheet in source.sheets]
        read_with = header_fingerprint(feed, (layout.columns, layout.constants, source.source_file, contents), "")
        known = before.pop(source.id ^ feed.id_mask, None)
        is_intact = known and not any(part.name in damaged for sheet in known.sheets for part in sheet.parts)
        if known and is_intact and known.read_with == read_with:
            continue
        # A record that lacks a required key is rejected on its own, so that no file counts without its children.
        matcher = HeaderMatcher(feed, layout, source.source_file, may_lack=[column.name for column in feed.read])
        sheets = [_exploded(context, feed, parent, sheet, matcher) for sheet in source.sheets if sheet.parts]
        counted_in = known.counted_in if known else None
        made.append(replace(source, id=source.id ^ feed.id_mask, read_with=read_with, sheets=sheets, warnings=[]))
        made[-1].counted_in, made[-1].message = counted_in, ""
        made[-1].proof = made[-1].proof_detail = None
    delete_versions(warehouse, list(before))
    save_versions(warehouse, feed, made)
    written = {part.name for version in made for sheet in version.sheets for part in sheet.parts}
    store.survey(warehouse, raw_parts(warehouse, feed), written).save(warehouse)
    return made


def _lone_object(parent: Feed, feed: Feed, source: StoredSheet) -> pl.Expr:
    """An object in place of the list was read as columns, such as `lines.sku`. This is its JSON again."""
    names = {header_key(name) for c in parent.read if c.name == feed.listed_in for name in (c.name, *c.file_headers)}
    pairs = []
    for at, key in enumerate(source.header if source.form == "json" else ()):
        parts, cell = key.split("."), pl.col(f"c{at}")
        if depth := next((n for n in range(1, len(parts)) if header_key(".".join(parts[:n])) in names), 0):
            quoted = pl.struct(v=cell).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
            value = pl.when(pl.col(f"n{at}") | cell.is_null()).then(cell).otherwise(quoted)
            pairs.append(pl.lit(f"{json.dumps('.'.join(parts[depth:]))}: ") + value)
    if not pairs:
        return pl.lit(None, pl.String)
    joined = pl.concat_str(pairs, separator=", ", ignore_nulls=True)
    return pl.when(joined != "").then("{" + joined + "}")


def _exploded(
    context: BusinessContext, feed: Feed, parent: Feed, source: StoredSheet, matcher: HeaderMatcher
) -> StoredSheet:
    cells = [pl.col(f"c{s.position}") for s in source.sources if s.column == feed.listed_in and s.position is not None]
    lists = (
        scan_sheet(context, parent, source)
        .filter(~is_set_aside(pl.col("problem")))
        .select("line", objects=pl.coalesce(*map(tidy_text, cells), _lone_object(parent, feed, source)))
        .collect()
    )
    sheet, counts = read_lists(lists["objects"])
    parent_lines = pl.Series(lists["line"].to_numpy().repeat(counts.to_numpy())).cast(pl.String)
    [match], width = matcher.match(sheet.header, is_json=True), len(sheet.header)
    sources = [*(s for s in match.sources if s.column != PARENT_LINE), Source(PARENT_LINE, width)]
    header = [*sheet.header, PARENT_LINE]
    stored = StoredSheet(source.sheet_id ^ feed.id_mask, source.name, "json", header, [], 0, sources, match.unknown)

    def batches() -> Iterator[tuple[StoredSheet, pl.DataFrame]]:
        for records in sheet.batches:
            link = parent_lines.gather(records["line"] - 1).alias(f"c{width}"), pl.lit(True).alias(f"n{width}")
            text = source_text(sheet.header, "json") if width else pl.col("text")
            yield stored, records.with_columns(*link, text=text)

    write_parts(context, feed, batches(), no_op)
    return stored
