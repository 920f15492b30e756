"""The question about a file whose dates or numbers read two ways."""

from collections.abc import Sequence

import polars as pl

from pipeline_assets.decisions.questions import Option, Question, outcome_rows, outcome_text, own_currency
from pipeline_assets.declarations.columns import Column, Day
from pipeline_assets.staging.casting import Caster
from pipeline_assets.staging.format_inference import CHOICES, MARK_ANSWERS, SIDE_ANSWERS, FormatInference, setting_value
from pipeline_assets.staging.raw_batches import raw_batches
from pipeline_assets.storage.ledger import Version
from pipeline_assets.storage.parquet_files import ParquetFolder
from pipeline_assets.wording import counted

_MOST_AMOUNTS = 12
_MEANINGS = {
    "day-first": "If the day comes first",
    "month-first": "If the month comes first",
    "year-first": "If the year comes first",
    "decimal-point": "If the point is the decimal mark, as in 1,234.50",
    "decimal-comma": "If the comma is, as in 1.234,50",
    "dr-negative": "If DR is below zero, as on a bank statement",
    "cr-negative": "If CR is below zero, as on a card bill",
}


def format_question(formats: FormatInference, version: Version, setting: str) -> Question:
    feed = formats.feed
    if setting == "decimal":
        situation, answers = "numbers that can be read with a decimal point or a decimal comma", list(MARK_ANSWERS)
    elif setting == "negative":
        situation, answers = "amounts marked DR or CR. Those with no mark stay as they are written", list(SIDE_ANSWERS)
    else:
        situation = "dates that can be read in more than one order"
        answers = [*CHOICES["date_order"], *(["year-first"] if version.id in formats.maybe_year_first else [])]
    dated = sorted((c for c in feed.read if isinstance(c, Day)), key=lambda column: column.name != feed.day)[:1]
    amounts = [column for column in feed.amounts[:_MOST_AMOUNTS] if column in feed.read]
    columns = [*dated, *amounts, *own_currency(feed)]
    readings = {answer: _read_as(formats, version, {setting: setting_value(answer)}, columns) for answer in answers}
    moved = [c for c in amounts if len({values[c.name].sum() for values in readings.values()}) > 1]
    totals, options = (moved or amounts)[: len(feed.totals)], []
    for answer, values in readings.items():
        outcome = outcome_text(totals, *outcome_rows(feed, totals, values))
        if setting == "date_order":
            days = values[dated[0].name].cast(pl.Date)
            if ordered := days.drop_nulls().unique().sort().dt.strftime("%d %b %Y").to_list():
                outcome += f", from {ordered[0]} to {ordered[-1]}"
            outcome += f", {counted(days.null_count(), 'date')} bad or empty" if days.null_count() else ""
        options.append(Option(answer, _MEANINGS[answer], outcome))
    return Question(
        version.source_file,
        version.version,
        version.sha256,
        setting,
        f"{version.label_in_feed} has {situation}.",
        options,
    )


def _read_as(
    formats: FormatInference, version: Version, reading: dict[str, str | None], columns: Sequence[Column]
) -> pl.DataFrame:
    context, feed, frames = formats.context, formats.feed, []
    for sheet in version.sheets:
        caster = Caster(context, formats.of(version, sheet)._replace(**reading), {})  # type: ignore[arg-type]
        for batch in raw_batches(ParquetFolder.raw(context, feed), [sheet]):
            values = {name: found["value"] for name, found in caster.columns(batch, columns).items()}
            frames.append(batch.places.select("source_line", **values))
    return pl.concat(frames)
