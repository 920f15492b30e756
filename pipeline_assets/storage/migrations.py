"""Making a warehouse's schema, and bringing an older one up to today's format."""

import glob
from contextlib import suppress
from pathlib import Path

import duckdb

from pipeline_assets.declarations.columns import Person
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.sql import literal
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.facts import note_upgrade, save_fact
from pipeline_assets.storage.kept import save_kept
from pipeline_assets.storage.ledger import RAW_FILES
from pipeline_assets.storage.seen_files import sha256_of

FORMAT = 3

_RAW_VIEWS = """
select sql from duckdb_views()
where database_name = current_database() and view_name in (select 'raw_' || feed from old_files)
"""

_FROM_FORMAT_1 = """
insert into ledger.facts from old_facts where name <> 'format';
insert into ledger.watermarks from old_watermarks;

-- Each run noted its watermarks as it ended, which tells the files of one run from those of the next.
insert into ledger.files by name
select *, (hash(feed, source_file, version) >> 4)::bigint as id, []::varchar[] as former_names,
    case when status = 'loaded' then arrived_in end as counted_in
from (
    select *, (select count(distinct recorded_at) from old_watermarks where recorded_at < loaded_at) as arrived_in
    from old_files
);

insert into ledger.sheets by name
select old_sheets.* exclude (source_file, version, part_ends), id as file_id, parts, people
from old_sheets join ledger.files using (feed, source_file, version) join found using (sheet_id);

insert into ledger.facts select 'run', coalesce(max(arrived_in), 0) + 1 from ledger.files;
insert into state.tables select name, '', null, state, built_at from work.tables;
insert into state.partitions by name select * replace ('' as built_from) from work.days where name not like 'work.%';
insert into state.checks from work.checks;
"""


def create_schema(warehouse: Warehouse) -> None:
    warehouse.execute(_script("schema.sql"))
    _from_format_2(warehouse)
    define_macros(warehouse)


def define_macros(warehouse: Warehouse) -> None:
    warehouse.execute(_script("macros.sql"))


def migrate(warehouse: Warehouse, context: BusinessContext, found: int) -> None:
    """From the format that was `found`. The tables stay as they are."""
    if found == 1:
        _from_format_1(warehouse, context)
    else:
        _from_format_2(warehouse)
    note_upgrade(warehouse)


def _from_format_2(warehouse: Warehouse) -> None:
    warehouse.execute(f"{_script('format_3.sql')}; create or replace view raw_files as {RAW_FILES}")
    save_fact(warehouse, "format", FORMAT)


def _from_format_1(warehouse: Warehouse, context: BusinessContext) -> None:
    """Converts the ledger. The old tables and their schema `work` stay, until a whole run can take their place."""
    for table in (tables := ("facts", "files", "sheets", "watermarks")):
        warehouse.execute(f"create temp table old_{table} as from ledger.{table}")
    _detach_raw_views(warehouse, context)
    warehouse.execute("drop schema ledger cascade")
    warehouse.kept.clear()
    create_schema(warehouse)
    warehouse.execute("create temp table found as select sheet_id, parts, people from ledger.sheets limit 0")
    warehouse.insert("found", [_surveyed(warehouse, context, sheet) for sheet in warehouse.rows("from old_sheets")])
    save_kept(warehouse)
    warehouse.kept.clear()
    warehouse.execute(_FROM_FORMAT_1)
    for table in (*(f"old_{table}" for table in tables), "found"):
        warehouse.execute(f"drop table temp.{table}")


def has_format_1_tables(warehouse: Warehouse) -> bool:
    return bool(warehouse.relations("work"))


def drop_format_1_tables(warehouse: Warehouse) -> None:
    warehouse.execute("drop schema work cascade")


def _detach_raw_views(warehouse: Warehouse, context: BusinessContext) -> None:
    """The old raw views read the ledger. They get a copy, so that they too stay as they were published."""
    warehouse.execute("create table work.old_files as from old_files; create table work.old_sheets as from old_sheets")
    # They find their files from the temporary folder, as it is for the published file.
    ours = warehouse.value("select current_setting('temp_directory')")
    warehouse.execute(f"set temp_directory = {literal(f'{context.database}.tmp')}")
    for view in warehouse.column(_RAW_VIEWS):
        view = view.replace("ledger.files", "work.old_files").replace("ledger.sheets", "work.old_sheets")
        with suppress(duckdb.IOException):  # Its files are lost, which the run says.
            warehouse.execute(view.replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1))
    warehouse.execute(f"set temp_directory = {literal(ours)}")


def _surveyed(warehouse: Warehouse, context: BusinessContext, sheet: Row) -> Row:
    """What format 1 didn't note of a sheet: its files' checksums, and the masked names in them."""
    paths = [
        context.raw_store / sheet["feed"] / f"{sheet['sheet_id']}-{n}.parquet" for n in range(len(sheet["part_ends"]))
    ]
    parts = [
        {"name": path.name, "last_line": last_line, "checksum": sha256_of(path) or "lost"}
        for path, last_line in zip(paths, sheet["part_ends"], strict=True)
    ]
    feeds = (feed for feed in context.business.feeds if feed.suffix == sheet["feed"])
    persons = {column.name for feed in feeds for column in feed.columns if isinstance(column, Person)}
    people: set[str] = set()
    for source in (s for s in sheet["sources"] if s["column"] in persons and s["position"] is not None):
        with suppress(duckdb.Error):  # A damaged file is named by the run.
            files = literal([glob.escape(str(path)) for path in paths])
            people.update(filter(None, warehouse.column(f"select c{source['position']} from read_parquet({files})")))
    return {"sheet_id": sheet["sheet_id"], "parts": parts, "people": sorted(people)}


def _script(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
