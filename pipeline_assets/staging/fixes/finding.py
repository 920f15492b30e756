"""Which rows of a batch the fixes are about."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from pipeline_assets.decisions.fixes import WHOLE_LINE, Fix
from pipeline_assets.declarations.columns import Code, Column, Person
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.readers.sheets import source_text
from pipeline_assets.readers.totals.table import DOUBTFUL_TOTAL
from pipeline_assets.sql import words_in
from pipeline_assets.staging.casting import Caster, cell_text
from pipeline_assets.staging.format_inference import SourceFormat
from pipeline_assets.staging.raw_batches import RawBatch

Identity = tuple[tuple[str, ...], tuple[str, ...]]
"""Some columns, and a row's values in them."""


@dataclass
class WrittenRows:
    """A batch's values as plain text, which is the same however a file writes its dates and numbers."""

    context: BusinessContext
    feed: Feed
    records: RawBatch
    source_format: SourceFormat
    parsed: dict[str, pl.DataFrame] = field(default_factory=dict)
    """The columns that have been cast already."""

    def positions(self, are_broken: bool) -> pl.Series:
        if (problems := self.records.problems()) is None:
            return pl.int_range(0 if are_broken else len(self.records), dtype=pl.UInt32, eager=True)
        return ((problems != DOUBTFUL_TOTAL).fill_null(False) == are_broken).arg_true()

    def texts(self, name: str, positions: pl.Series) -> pl.Series:
        """A cell that can't be read is given as it is written."""
        if name == WHOLE_LINE:
            return self._as_written(source_text(self.source_format.header, self.source_format.form), positions)
        column = self.feed.column(name)
        if name not in self.parsed:
            self.parsed |= Caster(self.context, self.source_format, {}).columns(self.records, [column])
        found = self.parsed[name].select("value", "is_bad")
        found = found if len(positions) == len(found) else found[positions]
        texts = _plainly(found["value"]).fill_null("")
        if len(bad := found["is_bad"].arg_true()):
            written = self._as_written(cell_text(column, self.source_format), positions[bad])
            texts = texts.scatter(bad, written.str.strip_chars())
        return texts

    def _as_written(self, text: pl.Expr, positions: pl.Series) -> pl.Series:
        return self.records.rows(positions).with_columns(_written=text)["_written"]


def _plainly(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.Decimal) and values.dtype.scale:  # A change of `places` is no change of the row.
        return values.cast(pl.String).str.strip_chars_end("0").str.strip_chars_end(".")
    return (values.to_physical() if isinstance(values.dtype, pl.Duration) else values).cast(pl.String)


def telling_columns(feed: Feed, fixed: Sequence[str], unread: Sequence[str]) -> list[str]:
    """Those that a row is known by. A key that starts again, as a line's number does, goes with the feed's `Same`.

    With nothing `fixed` the row is dropped. That goes with its day, or a later sale with its number would vanish.
    """
    key = [*feed.key, *filter(None, [feed.closed_by])]
    known_by = {*key, *fixed, *(name for same in feed.restated_by for name in same.columns)}
    is_plain = all(not (c.derive or c.convert) for c in map(feed.column, known_by - {*fixed}))
    dated = {feed.day, *words_in(feed.column(feed.day).derive)} if feed.day else set()
    if feed.withdraws == "all" and not fixed:  # A later list has the key again, with news of it.
        return whole_row(feed, known_by)
    if feed.key and is_plain and {*feed.key}.isdisjoint([*fixed, *unread]):
        known_by |= set() if fixed or feed.dates_get_fixed else dated
        return [*feed.key, *(c.name for c in feed.read if c.name in known_by - {*key} | {*fixed} | {feed.closed_by})]
    if feed.balance and not feed.key and feed.balance.column not in unread:  # Banks reword and renumber their lines.
        known_by |= {*feed.within, *dated, feed.balance.column, *words_in(feed.balance.moves)}
        return [c.name for c in feed.read if c.name in known_by]
    return whole_row(feed, known_by)


def whole_row(feed: Feed, also: Collection[str] = ()) -> list[str]:
    """A person's mask changes with the key."""
    return [c.name for c in feed.read if not isinstance(c, Person) or c.name in also]


class Found(NamedTuple):
    position: int
    sheet_id: int
    line: int
    fix: Fix


class RowFinder:
    """It takes a sheet's batches in their order, and counts its equal rows."""

    def __init__(self, feed: Feed, fixes: Sequence[Fix]) -> None:
        read = {column.name: column for column in feed.read}
        self._fixes: dict[Identity, list[Fix]] = defaultdict(list)
        for fix in (fix for fix in fixes if {*fix.row, *fix.values} <= {*read, WHOLE_LINE}):
            values = (_as_staged(read.get(name), text) for name, text in fix.row.items())
            self._fixes[tuple(fix.row), tuple(values)].append(fix)
        rows = defaultdict(list)
        for names, values_in_them in self._fixes:
            rows[names].append(values_in_them)
        self._wanted = {
            names: pl.DataFrame(own, dict.fromkeys(names, pl.String), orient="row") for names, own in rows.items()
        }
        self._seen, self._whole_row = Counter[tuple[int, Identity]](), set(whole_row(feed))

    def found_in(self, rows: WrittenRows) -> list[Found]:
        found = []
        for position, sheet_id, line, identity in self.alike(rows):
            nth = self._seen[sheet_id, identity]
            self._seen[sheet_id, identity] += 1
            found += [Found(position, sheet_id, line, fix) for fix in self._fixes[identity] if fix.nth == nth]
        return found

    def in_doubt(self) -> set[tuple[int, str]]:
        """Each sheet and fix whose row can't be told: equal rows have gone, or another has a dropped one's key."""
        return {
            (sheet_id, fix.id)
            for (sheet_id, identity), count in self._seen.items()
            for fix in self._fixes[identity]
            if fix.nth < count < fix.among
            or (count > fix.among and not fix.values and WHOLE_LINE not in fix.row and self._whole_row - {*fix.row})
        }

    def alike(self, rows: WrittenRows) -> Iterator[tuple[int, int, int, Identity]]:
        """The position, sheet and line of each row that has the values of a fix's row."""
        for names, wanted in self._wanted.items():
            left = pl.DataFrame({"_at": rows.positions(are_broken=WHOLE_LINE in names)})
            # The column that rules out most goes first, so that the others are written out for few rows.
            for name in sorted(names, key=lambda name: -wanted[name].n_unique()):
                if left.is_empty():
                    break
                left = left.with_columns(rows.texts(name, left["_at"]).alias(name))
                left = left.join(wanted, on=left.columns[1:], how="semi", maintain_order="left")
            else:
                places = rows.records.places[left["_at"]].rows()
                for (at, *values), (sheet_id, line) in zip(left.select("_at", *names).rows(), places, strict=True):
                    yield at, sheet_id, line, (names, tuple(values))


def _as_staged(column: Column | None, text: str) -> str:
    """What `erase` leaves of a code is staged in upper case too."""
    return text.upper() if isinstance(column, Code) and "[" in text else text


def cast_already(feed: Feed, details: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """A reference was cast to its surrogate key, which another warehouse wouldn't know."""
    return {name: detail for name, detail in details.items() if feed.column(name) not in feed.references}
