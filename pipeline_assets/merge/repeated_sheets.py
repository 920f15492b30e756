"""A sheet that repeats another of its workbook. With no key, its rows could be copies or other records."""

from pipeline_assets.decisions.questions import Option, Question, outcome_text
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.comparison import Comparison
from pipeline_assets.merge.files import File
from pipeline_assets.merge.questions import Decisions, Held
from pipeline_assets.merge.shares import is_most
from pipeline_assets.staging.tables import dispositions_table
from pipeline_assets.wording import counted

REPEATED_SHEET = "sheets"


def may_repeat_a_sheet(comparison: Comparison, file: File) -> bool:
    feed = comparison.feed
    if feed.key or feed.restated_by or file.is_from_earlier_release:
        return False
    has_several = len({sheet.name for sheet in file.sheets}) > 1
    return has_several and comparison.store.context.layout_for(feed, file.version.source_file).sheets != "*"


def settle_repeated_sheets(comparison: Comparison, file: File, decisions: Decisions) -> None:
    """Raises `Held` unless it is answered."""
    warehouse, sheets = comparison.warehouse, {sheet.sheet_id: sheet for sheet in file.sheets}
    comparison.load("new_records", [file])
    warehouse.execute("""
        create or replace temp table repeats as
        select sheet_id, line, first(sheet_id) over equal as by_sheet, first(line) over equal as by_line
        from (select *, row_number() over (partition by sheet_id, content order by id) as nth from new_records)
        window equal as (partition by content, nth order by id)
        qualify row_number() over equal > 1""")
    repeating = [
        (sheets[later].name, sheets[first].name, count)
        for later, first, count in warehouse.tuples(
            "select sheet_id, by_sheet, count(*) from repeats group by all order by 3 desc, 1"
        )
        if sheets[later].name != sheets[first].name
        # With no day, the sheets may be months that have a few rows in common, such as the rent.
        and (comparison.feed.day or (count > 1 and is_most(count, min(sheets[later].records, sheets[first].records))))
    ]
    answer = decisions.own([REPEATED_SHEET], []) or decisions.given_always([REPEATED_SHEET], [file])
    if repeating and not answer:
        raise Held(_question(comparison, file, *repeating[0]), [])
    if repeating and answer and answer.answer == Action.MERGE:
        warehouse.execute(f"""
            insert into {dispositions_table(comparison.feed)} by name
            select * rename (line as source_line), 'repeated' as disposition, 'file' as scope from repeats""")


def _question(comparison: Comparison, file: File, later: str, first: str, count: int) -> Question:
    empty = "select sheet_id, line from repeats limit 0"
    comparison.warehouse.execute("create or replace temp table old_records as from new_records limit 0")
    options = []
    for answer, meaning, ending in [
        (Action.MERGE, "If they are the same records", "select sheet_id, line from repeats"),
        (Action.ADD, "If they are different ones", empty),
    ]:
        _, records, *totals = comparison.outcome(ending)
        options.append(Option(answer.value, meaning, outcome_text(comparison.feed.totals, records, totals)))
    version = file.version
    situation = f"In {version.label_in_feed}, sheet {later} repeats {counted(count, 'record')} of sheet {first}."
    return Question(version.source_file, version.version, version.sha256, REPEATED_SHEET, situation, options)
