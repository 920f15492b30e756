"""A version that doesn't add up needs no answer once its file has been saved again with its rows."""

from collections.abc import Iterator, Mapping, Sequence

from pipeline_assets.merge.comparison import Comparison
from pipeline_assets.merge.files import File
from pipeline_assets.merge.likeness import Likeness
from pipeline_assets.merge.overlaps.statements import are_downloads
from pipeline_assets.merge.shares import is_most
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.ledger import Version
from pipeline_assets.storage.staged_sheets import StagedSheet


def mended(
    store: TypedStore, held: Sequence[Version], versions: Sequence[Version], sheets: Mapping[int, StagedSheet]
) -> Iterator[Version]:
    """Another period under the same name mends nothing, so the earlier one goes on waiting."""

    def as_file(version: Version) -> File:
        return File(version, [sheets[sheet.sheet_id] for sheet in version.sheets if sheet.records], "")

    comparison = Comparison(store, Likeness(store.feed))
    for old in map(as_file, held):
        path, number = old.version.source_file, old.version.version
        later = (as_file(v) for v in versions if v.source_file == path and v.version > number and v.records)
        if any(not old.sheets or _has_its_rows(comparison, new, old) for new in later):
            yield old.version


def _has_its_rows(comparison: Comparison, new: File, old: File) -> bool:
    comparison.load("old_records", [old])
    comparison.load("new_records", [new])
    comparison.find_twins()
    unchanged, had = comparison.count("twins"), comparison.count("old_records")
    if are_downloads(comparison.feed, old):  # One wrong entry moves the balance beside every later one.
        unchanged = comparison.count("old_records semi join new_records using (within, day, total_0)")
    spans_its_days = min(new.days) <= min(old.days) and max(old.days) <= max(new.days)
    return had - unchanged <= 1 or (spans_its_days and is_most(unchanged, had))
