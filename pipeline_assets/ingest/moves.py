"""A file that has gone from one path, and whose bytes are now at a new one, is the same file."""

from collections import defaultdict

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.file_names import date_in_name, original_name
from pipeline_assets.ingest.discovery import FeedFolder, SourceFile
from pipeline_assets.storage.ledger import Version


def follow_moves(context: BusinessContext, feed: Feed, folder: FeedFolder, history: dict[str, list[Version]]) -> None:
    """Gives a moved file's versions their new path, in `history`."""
    present = {file.source_file for file in folder.files}
    gone: dict[int, list[Version]] = defaultdict(list)
    for source_file in sorted(history.keys() - present):
        gone[history[source_file][-1].size_bytes].append(history[source_file][-1])
    unseen = {file.source_file for file in folder.unseen()}
    for file in (file for file in folder.files if gone.get(file.size)):
        if [version.status for version in history.get(file.source_file, [])] not in ([], ["duplicate"]):
            continue
        sha256 = file.sha256() if file.source_file in unseen else folder.seen[file.source_file].sha256
        equal = (version for version in gone[file.size] if version.sha256 == sha256)
        if moved := next((version for version in equal if _may_move(context, feed, version, file)), None):
            gone[file.size].remove(moved)
            history[file.source_file] = history.pop(moved.source_file)
            for version in history[file.source_file]:
                version.stays_a_correction = bool(version.corrections)
                version.former_names = [*version.former_names, version.source_file]
                version.source_file = file.source_file


def _may_move(context: BusinessContext, feed: Feed, version: Version, file: SourceFile) -> bool:
    """Equal bytes are another file if the name gives other values, or dates another snapshot."""
    names = (version.source_file, file.source_file)
    old, new = (context.layout_for(feed, name).in_name(name) for name in names)
    is_saved_anew = file.stat.st_mtime_ns != version.modified_ns  # Renaming keeps the time.
    if old != new or (feed.is_told_by_file_name and is_saved_anew and len({*map(original_name, names)}) > 1):
        return False
    old_date, new_date = map(date_in_name, names)
    return feed.withdraws != "all" or old_date in (None, new_date)
