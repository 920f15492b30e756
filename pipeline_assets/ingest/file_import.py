"""Reading one file into the raw store."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import polars as pl
import pyarrow as pa

from pipeline_assets.declarations.columns import Day
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.ingest.discovery import SourceFile
from pipeline_assets.ingest.header_matching import HeaderMatcher, Match
from pipeline_assets.ingest.pii.mask_key import MaskKey
from pipeline_assets.ingest.pii.masking import mask_batch, mask_constants, people_in
from pipeline_assets.ingest.pii.redaction import Redactor, known_names
from pipeline_assets.ingest.pii.scrubbing import erase_values
from pipeline_assets.ingest.raw_store import write_parts
from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.limits import PERFECT_SCORE, RefusedFile
from pipeline_assets.readers.sheets import Sheet, cell_names
from pipeline_assets.storage.ledger import StoredSheet, Version
from pipeline_assets.wording import counted, listed

_WORDS = r"^\D*\p{L}\D*$"


@dataclass(frozen=True)
class FileImporter:
    context: BusinessContext
    feed: Feed
    key: MaskKey | None
    known_people: Collection[str]
    erased: Redactor
    advance: Callable[[], object]

    def store(self, file: SourceFile, version: Version, matcher: HeaderMatcher) -> None:
        """Fills in the version's sheets and warnings, or its refusal."""
        try:
            if not version.sha256 and file.stat.st_size < 1e9:
                raise RefusedFile("It can't be opened. Check its permissions, and close it in other programs.")
            self._store_sheets(file, version, matcher)
            version.warnings = [self.erased(warning) for warning in version.warnings]
        except RefusedFile as refusal:
            version.sheets, version.warnings, version.refusal = [], [], self.erased(str(refusal))

    def _store_sheets(self, file: SourceFile, version: Version, matcher: HeaderMatcher) -> None:
        skipped: list[tuple[int, str, RefusedFile]] = []
        is_empty_array = False
        for number, sheet in enumerate(read_sheets(file.path, matcher.score), 1):
            label = f"number {number}" if self.feed.is_private else sheet.name
            if sheet.form == "json" and not sheet.header:
                is_empty_array = True
                continue
            try:
                match = matcher.match(sheet.header, sheet.form == "json")
            except RefusedFile as refusal:
                skipped.append((matcher.score(sheet.header), label, refusal))
                continue
            sheet = replace(sheet, batches=self._with_one_header(sheet, matcher, match))
            identity = fingerprint(version.id, number)
            self._store_sheet(sheet, int(identity, 16), label if sheet.form == "xlsx" else "", match, version)
        if not version.sheets and not is_empty_array:
            nearest = max(skipped, key=lambda sheet: sheet[0], default=None)
            raise nearest[2] if nearest else RefusedFile("Its sheets are all empty. Export it again, or remove it.")
        if skipped:
            names = listed(label for _, label, _ in skipped)
            version.warnings.append(f"{counted(len(skipped), 'sheet')} without the feed's header not read: {names}.")

    def _with_one_header(self, sheet: Sheet, matcher: HeaderMatcher, match: Match) -> Iterator[pa.Table]:
        """Records below a second header with its columns in another order would be misread."""
        dated = [
            s.position for s in match.sources if s.position is not None and isinstance(self.feed.column(s.column), Day)
        ]
        for batch in sheet.batches:
            if dated and pl.Series(batch[f"c{dated[0]}"].unique()).str.contains(_WORDS).any():
                records = pl.DataFrame(batch).filter(pl.col(f"c{dated[0]}").str.contains(_WORDS))
                cells = cell_names(len(sheet.header))
                for line, *row in (
                    records.unique(cells, maintain_order=True).head(100).select("line", *cells).fill_null("").rows()
                ):
                    if matcher.score(row) == PERFECT_SCORE and matcher.match(row, False).sources != match.sources:
                        raise RefusedFile(f"Line {line} is a second header, with other columns. Split the file there.")
            yield batch

    def _store_sheet(self, sheet: Sheet, sheet_id: int, name: str, match: Match, version: Version) -> None:
        header, unknown = [*map(self.erased, sheet.header)], [*map(self.erased, match.unknown)]
        stored = StoredSheet(sheet_id, self.erased(name), sheet.form, header, [], 0, match.sources, unknown)
        batches = sheet.batches
        if self.erased:
            batches = (erase_values(batch, match.sources, self.feed, self.erased) for batch in batches)
        if key := self.key:
            batches = (self._masked(pl.DataFrame(batch), match, stored, key) for batch in batches)
            stored.sources = mask_constants(match.sources, self.feed, key)
            stored.header = [source.column for source in stored.sources if source.constant is None]
            stored.unknown_columns = [f"{counted(len(match.unknown), 'column')}, not stored"] if match.unknown else []
        if match.absent and match.unknown:
            version.warnings.append(
                f"No record has the key {listed(match.absent)}. Other keys: {listed(stored.unknown_columns)}. "
                "If one is the same thing, map it under [[layouts]] in pipeline.toml."
            )
        version.sheets.append(stored)
        write_parts(self.context, self.feed, stored, batches, self.advance)

    def _masked(self, batch: pl.DataFrame, match: Match, stored: StoredSheet, key: MaskKey) -> pa.Table:
        stored.people = sorted(people_in(batch, match.sources, self.feed, key).union(stored.people))
        names = known_names(key, {*self.known_people, *stored.people})
        return mask_batch(batch, match.sources, self.feed, key, names).to_arrow()
