"""The fix that would make a file add up."""

from pipeline_assets.decisions.fixes import Place
from pipeline_assets.formatting import as_text
from pipeline_assets.ingest.unpivoted import unpivoted_columns
from pipeline_assets.proof.checks import fix_command
from pipeline_assets.proof.findings import Suspect
from pipeline_assets.proof.lines import Lines
from pipeline_assets.storage.ledger import Version


def mending_command(version: Version, lines: Lines, suspect: Suspect | None) -> str:
    """It gives the value only where the figure that is wrong is one cell, and is staged as it is written."""
    if suspect is None:
        return fix_command(lines.feed, version.source_file)
    sheet = lines.sheets[lines.rows["sheet"][suspect.at]]
    line, column = lines.rows["line"][suspect.at], unpivoted_columns(version)[sheet.stored.sheet_id]
    place = Place(version.source_file, line, sheet.stored.name, column=column)
    filled = [column for column in lines.feed.summed if lines.values(column.name)[suspect.at]]
    if not suspect.right:
        return place.command("--drop")
    if not filled:
        return place.command("COLUMN=VALUE")
    written = [c for c in filled if lines.values(c.name)[suspect.at] == suspect.written and not c.convert]
    is_plain = len(written) == 1 and all(source.factor == 1 for source in sheet.source_format.sources)
    return place.command(f"{written[0].name}={as_text(suspect.right)}" if is_plain else f"{filled[0].name}=VALUE")
