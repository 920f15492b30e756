"""Finding the few files whose records can bear on each other's, so that only those are compared."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import all_of, is_among, quoted
from pipeline_assets.staging.merge.ways import comparable, ways_of
from pipeline_assets.staging.tables import errors_table, records_of
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.staged_sheets import StagedSheet, sheets_of


def linked_groups(
    warehouse: Warehouse, feed: Feed, sheets: Collection[StagedSheet], seeds: set[int]
) -> Iterator[set[int]]:
    """The groups of linked files, by rank, that have one of the seeds in them."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    for one, other in _links(warehouse, feed, sheets):
        neighbours[one].add(other)
        neighbours[other].add(one)
    unvisited = set(seeds)
    while unvisited:
        group, frontier = set[int](), {unvisited.pop()}
        while frontier:
            group |= frontier
            frontier = {other for rank in frontier for other in neighbours[rank]} - group
        unvisited -= group
        yield group


def _links(warehouse: Warehouse, feed: Feed, sheets: Collection[StagedSheet]) -> Iterator[tuple[int, int]]:
    logical_files: dict[str, dict[int, StagedSheet]] = defaultdict(dict)
    for sheet in sheets:
        logical_files[sheet.logical_file][sheet.rank] = sheet
    versions = [sheet.sheet_id for sheet in sheets if len(logical_files[sheet.logical_file]) > 1]

    for way in ways_of(feed):
        if way.versions_only and not versions:
            continue
        compared = (["sheets.logical_file"] if way.versions_only else []) + [
            comparable(feed, name) for name in way.columns
        ]
        conditions = [f"records.{quoted(name)} is not null" for name in way.columns if not way.matches_nulls]
        yield from warehouse.tuples(f"""
            with signed as materialized (
                select sheets.rank, hash({", ".join(compared)}) as signature
                from {records_of(feed)} as records
                join {sheets_of(feed)} as sheets on sheets.sheet_id = _sheet
                where {all_of(conditions + [is_among("_sheet", versions)] * way.versions_only)}
            )
            select distinct first, rank
            from (select signature, min(rank) as first from signed group by signature having first < max(rank))
            join signed using (signature)""")

    # A record with no readable key has no signature, but may stand for one in a neighbouring version.
    unreadable = set(warehouse.column(f"select distinct sheet_id from {errors_table(feed)} where not has_identity"))
    for sheet in (sheet for sheet in sheets if sheet.sheet_id in unreadable):
        logical_file = logical_files[sheet.logical_file]
        ranks = sorted(logical_file)
        at = ranks.index(sheet.rank)
        nearby = ranks[max(0, at - 1) : at + 2] + [rank for rank in ranks if logical_file[rank].is_corrected]
        yield from ((sheet.rank, rank) for rank in nearby)
