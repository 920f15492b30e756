"""Telling apart the records of an unpivoted row, which share a file, a sheet and a line."""

from collections import Counter, defaultdict

from pipeline_assets.storage.ledger import StoredSheet, Version


def unpivoted_columns(version: Version) -> dict[int, str]:
    """Such a table is stored as a sheet for each column. By their ids, what each is called; "" for any other sheet."""
    tables: dict[str, list[StoredSheet]] = defaultdict(list)
    for sheet in version.sheets:
        tables[sheet.name].append(sheet)
    columns = {}
    for sheets in tables.values():
        counts = Counter(label for sheet in sheets for label in {*_labels(sheet)})
        for number, sheet in enumerate(sheets, 1):
            own = (label for label in _labels(sheet) if counts[label] == 1)
            columns[sheet.sheet_id] = next(own, f"number {number}") if len(sheets) > 1 else ""
    return columns


def _labels(sheet: StoredSheet) -> list[str]:
    """A private feed doesn't store its files' headers, but only the values that were read from them."""
    return [text.strip() for text in (*sheet.header, *(source.constant for source in sheet.sources)) if text]
