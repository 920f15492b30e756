"""`raw_X`: a view that shows the raw store's cells under the feed's column names."""

from collections import Counter, defaultdict
from collections.abc import Collection

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import quoted
from pipeline_assets.storage.ledger import Version
from pipeline_assets.storage.parquet_files import ParquetFolder
from pipeline_assets.storage.staged_sheets import IS_IN_FORCE, readable_sheets, sheets_of, staging_relation

_EMPTY = "''"


def raw_sql(context: BusinessContext, feed: Feed, versions: list[Version], damaged: Collection[str] = ()) -> str:
    versions = [version for version in versions if version.status in ("loaded", "held")]
    files = [p.name for v in versions for sheet in v.sheets for p in sheet.parts if p.name not in damaged]
    mappings = {tuple(sheet.sources) for version in versions for sheet in version.sheets if sheet.parts}
    if not files:
        nulls = "".join(f"null::varchar as {quoted(column.name)}, " for column in feed.read)
        return (
            f"select {nulls}null::varchar as source_file, null::integer as source_line, 1 as source_version, "
            "null::varchar as source_sheet where false"
        )

    counts = [Counter(source.column for source in mapping) for mapping in mappings]
    positions: dict[str, set[int]] = defaultdict(set)
    for source in (source for mapping in mappings for source in mapping):
        positions[source.column].update([] if source.position is None else [source.position])
    cells = sorted(set().union(*positions.values()))
    types = {"sheet_id": "BIGINT", "line": "INTEGER"} | {f"c{position}": "VARCHAR" for position in cells}
    schema = ", ".join(
        f"'{name}': {{name: '{name}', type: '{kind}', default_value: null}}" for name, kind in types.items()
    )

    # Most columns have one place in all files, and need no looking up.
    shared = set.intersection(*({(s.column, s.position) for s in mapping} for mapping in mappings))
    fixed = {name: at for name, at in shared if at is not None and all(count[name] == 1 for count in counts)}

    def text(name: str) -> str:
        if name in fixed:
            return f"c{fixed[name]}"
        cell = "".join(f"when {position} then c{position} " for position in sorted(positions[name]))
        tried = max(count[name] for count in counts) or 1
        picks = [f"{name}__sources[{number}]" for number in range(1, tried + 1)]
        picks = [
            f"case {pick}.position {cell}else {pick}.constant end" if cell else f"{pick}.constant" for pick in picks
        ]
        return f"coalesce({''.join(f'nullif({pick}, {_EMPTY}), ' for pick in picks[:-1])}{picks[-1]})"

    columns = "".join(f"{text(column.name)} as {quoted(column.name)},\n    " for column in feed.read)
    moving = (column.name for column in feed.read if column.name not in fixed)
    found = "".join(f",\n        [s for s in sources if s.column = '{name}'] as {name}__sources" for name in moving)
    # A feed that stages every record shows here exactly the records that are staged.
    staged = f"""
semi join (from {sheets_of(feed)} where {IS_IN_FORCE}) using (sheet_id)
anti join {staging_relation(feed, "dispositions")} as ended
    on ended.sheet_id = cells.sheet_id and ended.source_line = line
anti join {staging_relation(feed, "set_aside")} as aside
    on aside.sheet_id = cells.sheet_id and aside.source_line = line"""
    return f"""select {columns}source_file, line as source_line, version as source_version,
    nullif(name, '') as source_sheet
from {ParquetFolder.raw(context, feed).scan_sql(files, f", schema = map {{{schema}}}")} as cells
join (
    select sheet_id, source_file, version, name{found}
    from {readable_sheets(feed)}
) using (sheet_id){staged if feed.keeps_invalid else ""}"""
