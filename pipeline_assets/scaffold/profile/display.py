"""A profile as rows for a person to read."""

from typing import Any

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.formatting import as_text, markdown_table, markdown_text
from pipeline_assets.ingest.raw_store import scan_sheet
from pipeline_assets.scaffold.profile.table import ExaminedFile, Profile, examine_records, profile_of
from pipeline_assets.storage.ledger import Version

_BARS = " ▁▂▃▄▅▆▇█"
_ROWS_FOR_AN_ASSET = 2_000
_COLUMNS_FOR_AN_ASSET = 50


def column_rows(profile: Profile) -> list[dict[str, Any]]:
    return [
        {
            "column": name,
            "type": facts["type"],
            "nulls": facts["nulls"],
            "distinct": facts["distinct"],
            "range": f"{as_text(facts['min'])} to {as_text(facts['max'])}" if "min" in facts else "",
            "mean": round(facts["mean"], 2) if "mean" in facts else "",
            "shape or commonest": _bars(facts["histogram"])
            if "histogram" in facts and facts["distinct"] > len(facts["commonest"])
            else ", ".join(f"{entry['value'][:24]} ({entry['count']:,})" for entry in facts["commonest"][:3]),
        }
        for name, facts in profile["columns"].items()
    ]


def stored_profile(context: BusinessContext, feed: Feed, version: Version) -> str:
    """Markdown, from the raw store, which holds no personal data."""
    sheet = max(version.sheets, key=lambda sheet: sheet.records)
    records = scan_sheet(context, feed, sheet).head(_ROWS_FOR_AN_ASSET).collect()
    header = sheet.header[:_COLUMNS_FOR_AN_ASSET]
    profile = profile_of(ExaminedFile(examine_records(records, header, sheet.form), records.height))
    findings = "".join(f"\n- {markdown_text(finding['message'])}" for finding in profile["findings"])
    title = (
        f"The newest file, {markdown_text(version.source_file)}: {records.height:,} of its {version.records:,} rows."
    )
    title += f" These are its first {len(header)} columns." * (header != sheet.header)
    return f"{title}\n\n{markdown_table(column_rows(profile))}\n{findings}"


def _bars(counts: list[int]) -> str:
    return "".join(_BARS[-(-count * (len(_BARS) - 1) // max(counts))] for count in counts)
