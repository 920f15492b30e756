"""`raw_X`: a view that shows the raw store's cells under the feed's column names."""

import glob

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import literal, quoted
from pipeline_assets.staging.tables import live_records
from pipeline_assets.storage.ledger import Version

EMPTY = "''"


def raw_sql(context: BusinessContext, feed: Feed, versions: list[Version]) -> str:
    mappings = {tuple(sheet.sources) for version in versions for sheet in version.sheets if sheet.records}
    if not mappings:
        nulls = "".join(f"null::varchar as {quoted(column.name)}, " for column in feed.read)
        return (
            f"select {nulls}null::varchar as source_file, null::integer as source_line, 1 as source_version where false"
        )

    sources = {source for mapping in mappings for source in mapping}
    cells = sorted({source.position for source in sources if source.position is not None})
    types = {"sheet_id": "BIGINT", "line": "INTEGER"} | {f"c{position}": "VARCHAR" for position in cells}
    schema = ", ".join(
        f"'{name}': {{name: '{name}', type: '{kind}', default_value: null}}" for name, kind in types.items()
    )

    def text(name: str) -> str:
        positions = sorted({s.position for s in sources if s.column == name and s.position is not None})
        cell = "".join(f"when {position} then c{position} " for position in positions)
        tried = max(sum(source.column == name for source in mapping) for mapping in mappings) or 1
        picks = [f"{name}__sources[{number}]" for number in range(1, tried + 1)]
        picks = [
            f"case {pick}.position {cell}else {pick}.constant end" if cell else f"{pick}.constant" for pick in picks
        ]
        return f"coalesce({''.join(f'nullif({pick}, {EMPTY}), ' for pick in picks[:-1])}{picks[-1]})"

    columns = "".join(f"{text(column.name)} as {quoted(column.name)},\n    " for column in feed.read)
    found = "".join(f",\n        [s for s in sources if s.column = '{c.name}'] as {c.name}__sources" for c in feed.read)
    # A feed that stages every record shows here exactly the records that are staged.
    scope = (
        f"semi join {live_records(feed)} as live on live._sheet = cells.sheet_id and live.source_line = cells.line"
        if feed.keeps_invalid
        else "where status = 'loaded'"
    )
    return f"""select {columns}source_file, line as source_line, version as source_version
from read_parquet(
    {_location(context)} || '/{feed.suffix}/*.parquet', schema = map {{{schema}}}, hive_partitioning = false
) as cells
join (
    select sheet_id, source_file, version, status{found}
    from ledger.sheets join ledger.files using (feed, source_file, version)
    where feed = {literal(feed.suffix)}
) using (sheet_id)
{scope}"""


def _location(context: BusinessContext) -> str:
    """The raw store's folder, found from wherever the database now is, so that a home can be moved.

    A view can't ask for its database's path, but the default temporary folder is that path plus `.tmp`.
    """
    temporary, ending = "current_setting('temp_directory')", f"{context.database.name}.tmp"
    beside = rf"regexp_replace({temporary}[:-{len(ending) + 1}], '([\[*?])', '[\1]', 'g') || '{context.raw_store.name}'"
    return f"if(ends_with({temporary}, '{ending}'), {beside}, {literal(glob.escape(str(context.raw_store)))})"
