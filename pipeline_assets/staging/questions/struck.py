"""The question about a workbook in which figures are struck through."""

from collections.abc import Iterable

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.decisions.questions import Option, Question, outcome_sql, outcome_text
from pipeline_assets.sql import any_of, is_among
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.ledger import Version
from pipeline_assets.wording import listed

STRUCK, COUNT, LEAVE_OUT = "struck", "count", "leave-out"


def struck_questions(store: TypedStore, answers: Answers, versions: Iterable[Version]) -> dict[int, Question]:
    """By the id of the version that is held. One that counts already is not asked about."""
    new = (v for v in versions if v.counted_in is None and any(sheet.struck for sheet in v.sheets))
    unsettled = (
        v for v in new if not (store.context.layout_for(store.feed, v.source_file).struck or answers.choice(v, STRUCK))
    )
    return {version.id: question for version in unsettled if (question := _question(store, version))}


def _question(store: TypedStore, version: Version) -> Question | None:
    """None if only rows that are no records are struck through."""
    warehouse, feed, names = store.warehouse, store.feed, {sheet.sheet_id: sheet.name for sheet in version.sheets}
    records = store.records(names)
    is_struck = any_of(f"_sheet = {s.sheet_id} and {is_among('source_line', s.struck)}" for s in version.sheets)
    if not (found := warehouse.tuples(f"select source_line, _sheet from {records} where {is_struck} order by 1")):
        return None

    def outcome(condition: str) -> str:
        counting = outcome_sql(feed, f"{records} where not _rejected and {condition}")
        return outcome_text(feed.totals, *warehouse.tuples(counting))

    rows = listed(dict.fromkeys(f"row {line} of {names[sheet_id]}" for line, sheet_id in found), most=3)
    situation = f"{version.label_in_feed} has figures that are struck through, in {rows}."
    options = [
        Option(COUNT, "If the line only ticks them off", outcome("true")),
        Option(LEAVE_OUT, "If they were mistakes", outcome(f"not ({is_struck})")),
    ]
    return Question(version.source_file, version.version, version.sha256, STRUCK, situation, options)
