"""Telling a download that stopped partway through a line from a correction of that line."""

from pipeline_assets.merge.files import File
from pipeline_assets.staging.typed_store import TypedStore


def cut_off_line(store: TypedStore, new: File, old: File) -> int | None:
    """The new version's last line, if it is the start of the old one's, and more than the rest of that is gone."""
    lost = old.version.size_bytes - new.version.size_bytes
    ours, theirs = new.version.sheets[0], old.version.sheets[0]
    if lost <= 0 or not (ours.is_delimited and theirs.is_delimited):
        return None
    from pipeline_assets.ingest.raw_store import scan_sheet  # These load Polars.
    from pipeline_assets.readers.sheets import source_text

    line = ours.parts[-1].last_line
    now, before = (
        "".join(
            scan_sheet(store.context, store.feed, s, [line]).select(source_text(s.header, s.form)).collect().to_series()
        )
        for s in (ours, theirs)
    )
    return line if before.startswith(now) and 0 < len(before.encode()) - len(now.encode()) < lost else None
