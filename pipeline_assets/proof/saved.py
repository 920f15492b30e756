"""What proving a file leaves for the merge, for the checks, and in the error table."""

from pipeline_assets.proof.figures import as_decimal
from pipeline_assets.proof.lines import Lines
from pipeline_assets.proof.verdict import Verdict
from pipeline_assets.sql import is_among
from pipeline_assets.staging.tables import errors_table, stretches_table, unbooked_table
from pipeline_assets.storage.connection import Row

_IMPLIED = "; the (balance|closing balance on|total on|total that you expect) .*implies [-0-9,.]+$"


def save_findings(lines: Lines, verdict: Verdict, was_proved_before: bool) -> None:
    warehouse, errors = lines.warehouse, errors_table(lines.feed)
    own = is_among("sheet_id", (sheet.stored.sheet_id for sheet in lines.sheets))
    if lines.feed.balance:
        _save_chains(lines, verdict, own)
    if was_proved_before:
        warehouse.execute(f"update {errors} set reason = regexp_replace(reason, ?, '') where {own}", _IMPLIED)
    noting = f"update {errors} set reason = reason || '; ' || ? where sheet_id = ? and source_line = ?"
    for at, implied in verdict.findings.implied.items():
        warehouse.execute(noting, implied, *_place(lines, at).values())


def _save_chains(lines: Lines, verdict: Verdict, own_sheets_sql: str) -> None:
    feed, rows = lines.feed, lines.rows
    unbooked = (
        _place(lines, at) | {"day": rows["day"][at] if feed.day else None}
        for at in verdict.findings.unbooked
        if rows["is_kept"][at]
    )
    stretches = (
        one._asdict() | {end: str(as_decimal(getattr(one, end))) for end in ("opening", "closing", "pending")}
        for one in verdict.stretches
    )
    for table, found in ((unbooked_table(feed), unbooked), (stretches_table(feed), stretches)):
        lines.warehouse.execute(f"delete from {table} where {own_sheets_sql}")
        lines.warehouse.insert(table, found)


def _place(lines: Lines, at: int) -> Row:
    return {"sheet_id": lines.sheets[lines.rows["sheet"][at]].stored.sheet_id, "source_line": lines.rows["line"][at]}
