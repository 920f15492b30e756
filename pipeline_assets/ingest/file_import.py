"""Reading one file into the raw store."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from pipeline_assets.declarations.columns import Day, Exact, Number
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.ingest.discovery import SourceFile
from pipeline_assets.ingest.headers.matching import HeaderMatcher, Match
from pipeline_assets.ingest.headers.unknown_columns import (
    in_one_currency,
    noting_numbers,
    with_objects_as_bad_values,
    without_new_marks,
)
from pipeline_assets.ingest.pii.mask_key import KeyForStored, MaskKey
from pipeline_assets.ingest.pii.masking import mask_batch, mask_constants, people_in
from pipeline_assets.ingest.pii.redaction import Redactor, known_names
from pipeline_assets.ingest.pii.redeclared import follow_renamed_columns, has_personal_data
from pipeline_assets.ingest.pii.scrubbing import erase_values
from pipeline_assets.ingest.raw_store import rewrite_parts, rows_set_aside, write_parts
from pipeline_assets.ingest.reshaping import Slice, counted_once, merged_amounts, reshaped, with_rows_left_out
from pipeline_assets.ingest.struck import struck_lines, with_struck_settled
from pipeline_assets.names import header_key
from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.forms import GRID, PDF, STATEMENT
from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.limits import MAX_FILE_BYTES, PERFECT_SCORE, RefusedFile
from pipeline_assets.readers.sheets import ReadOptions, Sheet, cell_names
from pipeline_assets.readers.totals.marking import with_totals_set_aside
from pipeline_assets.readers.totals.preamble import labelled_figures
from pipeline_assets.readers.values.choices import translated
from pipeline_assets.storage.ledger import Source, Stated, StoredSheet, Version
from pipeline_assets.wording import counted, listed

_WORDS = r"^\D*\p{L}\D*$"


def _has_names_moved(row: Sequence[str], header: Sequence[str]) -> bool:
    """Whether most of a row's cells are the header's names, and not all in their own columns."""
    names = [*map(header_key, header)]
    found = {at: key for at, key in enumerate(map(header_key, row)) if key and key in names}
    return 2 * len(found) > max(len(names), 2) and any(names[at] != key for at, key in found.items())


def _names_other_figures(row: Sequence[str], header: Sequence[str], figures: Sequence[int]) -> bool:
    """Whether a row has a name over each column of figures, some the header's own and some not."""
    if any(kind_of(row[at]) != "word" for at in figures):
        return False
    is_kept = [
        bool(key := header_key(name)) and key == header_key(cell) for name, cell in zip(header, row, strict=True)
    ]
    return any(is_kept) and not all(is_kept[at] for at in figures)


@dataclass(frozen=True)
class FileImporter:
    context: BusinessContext
    feed: Feed
    key: MaskKey | None
    known_people: Collection[str]
    erased: Redactor
    advance: Callable[[], object]
    left_out: Collection[str] | None
    """The columns that its first files had and it doesn't declare. None while those files are read."""

    def store(self, file: SourceFile, version: Version, matcher: HeaderMatcher) -> None:
        """Fills in the version's sheets and warnings, or its refusal."""
        try:
            if not version.sha256 and file.size <= MAX_FILE_BYTES:
                raise RefusedFile("It can't be opened. Check its permissions, and close it in other programs.")
            self._store_sheets(file, version, matcher)
            version.warnings = [self.erased(warning) for warning in version.warnings]
        except RefusedFile as refusal:
            version.sheets, version.warnings, version.refusal = [], [], self.erased(str(refusal))

    def match_again(self, sheet: StoredSheet, matcher: HeaderMatcher) -> None:
        """Applies today's settings to a sheet whose file is gone. Raises `RefusedFile` if they need the file."""
        layout = matcher.layout
        if sheet.struck:  # This needs no cell, so it applies even where the rest can't.
            self._mark_again(sheet, lambda batch: with_struck_settled(batch, sheet.struck, layout))
        if self.key:
            if not follow_renamed_columns(self.feed, sheet):
                raise RefusedFile("Only the columns that it had then were stored.")
            return
        if sheet.is_reshaped or matcher.joins(sheet.header) or layout.unpivot or layout.fill_down:
            raise RefusedFile("Its rows were stored in another shape.")
        [match] = matcher.match(sheet.header, sheet.form == "json", sheet.name)
        shape = Sheet(tuple(sheet.header), iter(()), sheet.form)

        def marked(batch: pl.DataFrame) -> pl.DataFrame:
            is_marked = sheet.form in (STATEMENT, PDF)
            records = batch if is_marked else with_totals_set_aside(batch, shape, layout.not_totals)
            return with_struck_settled(with_rows_left_out(records, sheet.header, matcher, match), sheet.struck, layout)

        self._mark_again(sheet, marked)
        sheet.sources, sheet.unknown_columns = match.sources, match.unknown

    def _mark_again(self, sheet: StoredSheet, marked: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        def changed(batch: pl.DataFrame) -> pl.DataFrame:
            return batch if (records := marked(batch))["problem"].equals(batch["problem"]) else records

        if rewrite_parts(self.context, self.feed, sheet, changed):
            rows = sheet.records + sheet.set_aside
            sheet.set_aside = rows_set_aside(self.context, self.feed, sheet).height
            sheet.records = rows - sheet.set_aside

    def mask_stored(self, sheet: StoredSheet, number: int, matcher: HeaderMatcher) -> bool:
        """Whether it had personal data, from before the feed was declared to have any."""
        if not (self.key and has_personal_data(self.context, self.feed, sheet)):
            return False
        with suppress(RefusedFile):  # The last chance for a column that was not declared when it was stored.
            replace(self, key=None).match_again(sheet, matcher)
        follow_renamed_columns(self.feed, sheet)
        layout, sheet.name = matcher.layout, sheet.name and f"number {number}"
        importer, read = replace(self, key=KeyForStored(self.key.secret)), {column.name for column in self.feed.read}
        match = Match([source for source in sheet.sources if source.column in read], sheet.unknown_columns, [])
        masked = importer._stored(Sheet((), iter(()), sheet.form), sheet.sheet_id, Slice(sheet.header, match), match)
        rewrite_parts(
            self.context,
            self.feed,
            sheet,
            lambda batch: importer._fit_to_store(batch, match.sources, sheet, layout).hstack([batch["sheet_id"]]),
        )
        sheet.header, sheet.sources, sheet.unknown_columns = masked.header, masked.sources, masked.unknown_columns
        return True

    def _store_sheets(self, file: SourceFile, version: Version, matcher: HeaderMatcher) -> None:
        skipped: list[tuple[int, str, RefusedFile]] = []
        hidden: list[str] = []
        is_empty_array = False
        options = read_options(matcher.layout, self.feed)
        for number, sheet in enumerate(read_sheets(file.path, matcher.score, options, file.member), 1):
            label = f"number {number}" if self.feed.is_private and sheet.tab else sheet.name
            if sheet.is_hidden or (sheet.form == "json" and not sheet.header):
                hidden += [label] * sheet.is_hidden
                is_empty_array = not sheet.is_hidden
                continue
            try:
                matches = matcher.match(sheet.header, sheet.form == "json", sheet.name)
            except RefusedFile as refusal:
                # A sheet that has the feed's columns and still can't be read must not be passed over.
                if (points := matcher.score(sheet.header)) == PERFECT_SCORE and not matcher.layout.from_sheet:
                    raise
                skipped.append((points, label, refusal))
                continue
            sheet = replace(sheet, batches=self._with_one_header(sheet, matcher, matches), name=label)
            version.warnings += sheet.warnings
            self._store_sheet(sheet, number, matcher, matches, version)
        if not version.sheets and not is_empty_array:
            nearest = max(skipped, key=lambda sheet: sheet[0], default=None)
            emptiness = f"Its sheets are all empty{' or hidden' * bool(hidden)}. Export it again, or remove it."
            raise nearest[2] if nearest else RefusedFile(emptiness)
        if skipped:
            names = listed(label for _, label, _ in skipped)
            version.warnings.append(f"{counted(len(skipped), 'sheet')} without the feed's header not read: {names}.")
        if hidden:
            version.warnings.append(f"{counted(len(hidden), 'hidden sheet')} not read: {listed(hidden)}.")

    def _with_one_header(self, sheet: Sheet, matcher: HeaderMatcher, matches: list[Match]) -> Iterator[pl.DataFrame]:
        """Records below a second header would be misread, or be of another kind, as dividends below deposits are."""
        cells = cell_names(len(sheet.header))
        # A header shows as a word in a column of dates or, in a feed that has none, of numbers.
        sources = (
            s for kind in (Day, Number) for s in matches[0].sources if isinstance(self.feed.column(s.column), kind)
        )
        positions = [s.position for s in sources if s.position is not None and s.position < len(cells)]
        figures = cells[positions[0]] if positions else None
        for batch in sheet.batches:
            if figures and sheet.has_header and _has_words(batch[figures]):
                worded = batch.filter(pl.col(figures).str.contains(_WORDS)).unique(cells, maintain_order=True)
                for line, *row in worded.head(100).select("line", *cells).fill_null("").rows():
                    if matcher.score(row) == PERFECT_SCORE:
                        differs = matcher.match(row, False, sheet.name)[0].sources != matches[0].sources
                    else:
                        differs = _has_names_moved(row, sheet.header) or _names_other_figures(
                            row, sheet.header, positions
                        )
                    if differs:
                        raise RefusedFile(f"Line {line} is a second header, with other columns. Split the file there.")
            yield batch

    def _store_sheet(
        self, sheet: Sheet, number: int, matcher: HeaderMatcher, matches: list[Match], version: Version
    ) -> None:
        layout, width, match, rows_above = matcher.layout, len(sheet.header), matches[0], sheet.rows_above
        if merged := merged_amounts(sheet, matcher, match):
            version.warnings.append(
                f"A merged cell of {listed(merged.values())} counts once, in its first row. "
                "If it is meant for each of its rows, name the column in fill_down under [[layouts]]."
            )
        if match.unknown:
            sheet = replace(sheet, batches=with_objects_as_bad_values(sheet, self.feed, match))
        if match.unknown and version.counted_in is None:
            sheet = replace(sheet, batches=in_one_currency(sheet, self.feed, match))
        if version.counted_in is None and (new := self._new_columns(sheet, match)):
            sheet = replace(sheet, batches=noting_numbers(sheet, new, version))
            sheet = replace(sheet, batches=without_new_marks(sheet, new))
        struck = [struck_lines(sheet, matcher, match) for match in matches]
        sheet = reshaped(counted_once(sheet, merged), matcher, match)
        slices = [Slice(sheet.header, self._with_constants_erased(match)) for match in matches]
        targets = [
            self._stored(sheet, int(fingerprint(version.id, number, *[at] * bool(at)), 16), part, match)
            for at, part in enumerate(slices)
        ]
        for stored, lines in zip(targets, struck, strict=True):
            stored.struck = lines
            stored.is_reshaped = bool(match.unpivoted or layout.fill_down) or len(sheet.header) > width
        if len(targets) == 1 and not match.unpivoted:
            targets[0].stated = self._stated(rows_above, match)
        if match.absent and match.unknown:
            version.warnings.append(
                f"No record has the key {listed(match.absent)}. Other keys: {listed(targets[0].unknown_columns)}. "
                "If one is the same thing, map it under [[layouts]] in pipeline.toml."
            )
        version.sheets += targets

        def batches() -> Iterator[tuple[StoredSheet, pl.DataFrame]]:
            for batch in sheet.batches:
                for part, stored in zip(slices, targets, strict=True):
                    records = with_struck_settled(part.of(batch), stored.struck, layout)
                    yield stored, self._fit_to_store(records, part.sources, stored, layout)

        write_parts(self.context, self.feed, batches(), self.advance)

    def _new_columns(self, sheet: Sheet, match: Match) -> set[str]:
        """Those that could hold more of its money. A private feed keeps no headers, since one may be a name."""
        has_money = any(isinstance(column, Exact) for column in self.feed.summed)
        if self.left_out is None or self.key or sheet.form == STATEMENT or not has_money:
            return set()
        return {name for name in match.unknown if self.erased(name) not in self.left_out}

    def _stated(self, rows_above: Sequence[tuple[int, Sequence[str]]], match: Match) -> list[Stated]:
        over = {source.position: source.column for source in match.sources if source.constant is None}
        figures = (figure for figure in labelled_figures(rows_above) if self.erased(figure.text) == figure.text)
        return [Stated(line, kind, text, over.get(position)) for line, kind, text, position in figures]

    def _with_constants_erased(self, match: Match) -> Match:
        return replace(
            match, sources=[s._replace(constant=s.constant and self.erased(s.constant)) for s in match.sources]
        )

    def _stored(self, sheet: Sheet, sheet_id: int, part: Slice, match: Match) -> StoredSheet:
        header, unknown = [*map(self.erased, part.header)], [*map(self.erased, match.unknown)]
        sources = part.sources
        if self.key:
            sources = mask_constants(sources, self.feed, self.key)
            header = [source.column for source in sources if source.constant is None]
            unknown = [f"{counted(len(unknown), 'column')}, not stored"] if unknown else []
        name = self.erased(sheet.name) if sheet.form in (GRID, PDF) else ""
        return StoredSheet(sheet_id, name, sheet.form, header, [], 0, sources, unknown)

    def _fit_to_store(
        self, batch: pl.DataFrame, sources: list[Source], stored: StoredSheet, layout: Layout
    ) -> pl.DataFrame:
        """Without what was erased, and in a private feed without personal data."""
        if self.erased:
            batch = erase_values(batch, sources, self.feed, self.erased)
        if not (key := self.key):
            return batch
        # Masking withholds a word that is none of a column's values, so the layout's own words go first.
        records = batch.with_columns(
            translated(pl.col(f"c{source.position}"), layout.nulls, layout.values.get(source.column, {}))
            for source in sources
            if source.constant is None
        )
        stored.people = sorted(people_in(records, sources, self.feed, key).union(stored.people))
        names = known_names(key, {*self.known_people, *stored.people})
        return mask_batch(records, sources, self.feed, key, names)


def read_options(layout: Layout, feed: Feed) -> ReadOptions:
    sheets = [layout.sheets] if isinstance(layout.sheets, str) else layout.sheets
    return ReadOptions(
        layout.encoding,
        sheets,
        layout.header_rows,
        layout.escape,
        layout.short_lines,
        layout.not_totals,
        feed.is_private,
        feed.suffix,
    )


def _has_words(cells: pl.Series) -> bool:
    if all("0" <= str(end)[:1] <= "9" for end in (cells.min(), cells.max())):  # Then every cell starts with a digit.
        return False
    return cells.unique().str.contains(_WORDS).any()
