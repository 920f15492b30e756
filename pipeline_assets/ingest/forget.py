"""Taking a file back out."""

import unicodedata
from collections.abc import Sequence

from pipeline_assets.decisions.forgotten import FORGOTTEN, Forgotten
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.ingest.stored_names import stored_name
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import Version, forgotten_files, read_ledger, save_versions
from pipeline_assets.storage.table_state import mark_stale


def versions_of(
    warehouse: Warehouse,
    context: BusinessContext,
    source_file: str,
    number: int | None = None,
    feeds: Sequence[Feed] = (),
) -> tuple[Feed, list[Version]]:
    """Those of a file that a user has named, or the one with this number."""
    source_file = stored_name(warehouse, context, unicodedata.normalize("NFC", source_file))
    for feed in feeds or context.business.feeds:
        if versions := read_ledger(warehouse, feed, source_file):
            if not (chosen := [version for version in versions if number in (None, version.version)]):
                raise UsageError(f"{source_file} has no version {number}. Its latest is {versions[-1].version}.")
            return feed, chosen
    known = {version.source_file for feed in context.business.feeds for version in read_ledger(warehouse, feed)}
    hint = suggest(source_file, sorted(known))
    raise UsageError(f"{source_file} was never loaded. {hint if len(hint) < 300 else 'See `pipeline status`.'}")


def forget(
    warehouse: Warehouse, context: BusinessContext, source_file: str, number: int | None = None, undo: bool = False
) -> int:
    """Marks the file's versions, and returns how many there are. The next run acts on the marks."""
    feed, versions = versions_of(warehouse, context, source_file, number)
    for version in versions:
        version.is_forgotten = not undo
    save_versions(warehouse, feed, versions)
    marks = [mark for version in versions for mark in Forgotten.of(version)]
    FORGOTTEN.edit(context.home, lambda known: [one for one in known if one not in marks] + ([] if undo else marks))
    mark_stale(warehouse, [f"raw_{feed.suffix}"])
    return len(versions)


def follow_forgotten(warehouse: Warehouse, context: BusinessContext) -> None:
    """Marks the forgotten files under their names of today, which a move or an erasure may have changed."""
    if marks := [Forgotten.named(*file) for file in forgotten_files(warehouse)]:
        FORGOTTEN.edit(context.home, lambda known: list(dict.fromkeys([*known, *marks])))
