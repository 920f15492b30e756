"""The fix that would mend a row of `err_X`."""

from pipeline_assets.decisions.fixes import Place
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.staging.tables import err_sql
from pipeline_assets.storage.connection import Row
from pipeline_assets.storage.ledger import RAW_FILES


def place_of(error: Row) -> Place:
    """Of a row of `err_X`. A later version of its file has other lines."""
    version = None if error["is_latest"] else error["source_version"]
    return Place(error["source_file"], error["source_line"], error["source_sheet"] or "", version)


def columns_at_fault(feed: Feed, reason: str) -> list[str]:
    """None for a broken line. A reason gives each fault after its column's name."""
    named = {fault.partition(" ")[0] for fault in reason.split("; ")}
    return [column.name for column in feed.read if column.name in named]


def mending_command(feed: Feed, error: Row) -> str:
    values = " ".join(f"{name}=VALUE" for name in columns_at_fault(feed, error["reason"]))
    return place_of(error).command(values or "--drop")


def open_errors_sql(feed: Feed) -> str:
    """A subquery of `err_X` in full, with what `place_of` needs."""
    return f"""(
        select errors.*, source_version = latest as is_latest from ({err_sql(feed, in_full=True)}) as errors
        join (
            select source_file, max(version) as latest from ({RAW_FILES}) where status in ('loaded', 'held') group by 1
        ) using (source_file))"""
