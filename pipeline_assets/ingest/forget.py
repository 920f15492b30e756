"""Taking a file back out."""

import unicodedata

from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.storage.connection import Warehouse


def forget(warehouse: Warehouse, source_file: str) -> int:
    """Marks every version of the file, and returns how many there are. The next run acts on the marks."""
    source_file = unicodedata.normalize("NFC", source_file)
    with warehouse.transaction():
        feeds = warehouse.column(
            "update ledger.files set is_forgotten = true where source_file = ? returning feed", source_file
        )
        if not feeds:
            known = warehouse.column("select distinct source_file from ledger.files order by 1")
            hint = suggest(source_file, known)
            raise UsageError(f"{source_file} was never loaded. {hint if len(hint) < 300 else 'See `context status`.'}")
        warehouse.execute("update work.tables set built_from = null where name = ?", f"raw_{feeds[0]}")
    return len(feeds)
