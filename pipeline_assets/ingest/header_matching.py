"""Matching a file's header to a feed's columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pipeline_assets import __version__
from pipeline_assets.declarations.columns import Column, Note, Number
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.names import header_key
from pipeline_assets.readers.limits import PERFECT_SCORE, RefusedFile
from pipeline_assets.storage.ledger import Source
from pipeline_assets.wording import listed


@dataclass(frozen=True)
class Match:
    sources: list[Source]
    unknown: list[str]
    absent: list[str]
    """Columns that no record of a JSON file has a key for."""


@dataclass(frozen=True)
class _Alias:
    column: Column
    priority: int
    factor: float


def aliases_of(column: Column) -> dict[str, float]:
    """The headers that stand for a column, each with its factor to the column's unit."""
    other_units = column.other_units if isinstance(column, Number) else {}
    return dict.fromkeys(column.file_headers, 1.0) | dict(other_units)


def layout_target(feed: Feed, name: str) -> tuple[Column, float] | None:
    """The column that a name in a layout's `columns` or `constants` means."""
    for column in feed.columns:
        known = {column.name: 1.0} | aliases_of(column)
        if name in known and not column.derive:
            return column, known[name]
    return None


def header_fingerprint(feed: Feed, layout: Layout, mask_check: str) -> str:
    """Covers all that decides which cells of a file are taken for which column."""
    columns = [(type(c).__name__, c.name, c.unit, c.required, c.may_be_absent, aliases_of(c)) for c in feed.columns]
    masking = (mask_check, [column.expected for column in feed.columns]) if feed.is_private else ()
    return fingerprint(__version__, columns, layout.columns, layout.constants, masking)


class HeaderMatcher:
    def __init__(self, feed: Feed, layout: Layout, may_lack: Collection[str] = ()) -> None:
        self.feed = feed
        self.expected = [c for c in feed.read if not c.may_be_absent and c.name not in may_lack]
        self.constants = [
            Source(target[0].name, None, target[1], str(value))
            for name, value in layout.constants.items()
            if (target := layout_target(feed, name))
        ]
        self.needed = {c.name for c in self.expected} - {source.column for source in self.constants}
        self.aliases: dict[str, _Alias] = {}
        for column in (column for column in feed.columns if not column.derive):
            for order, (header, factor) in enumerate(aliases_of(column).items()):
                alias = _Alias(column, 1 + bool(order), factor)
                self.aliases[header_key(header)] = alias
                if column.unit and not column.convert and factor == 1:
                    self.aliases.setdefault(header_key(f"{header} {column.unit}"), alias)
        for name, header in layout.columns.items():
            if target := layout_target(feed, name):
                self.aliases[header_key(header)] = _Alias(target[0], 0, target[1])

    def score(self, cells: Sequence[str]) -> int:
        found = {alias.column.name for cell in cells if (alias := self._alias(cell))}
        if not (found and found >= self.needed):
            return len(found)
        return PERFECT_SCORE - cells[0].lstrip().startswith("#")  # A comment gives way to a header below it.

    def match(self, header: Sequence[str], is_json: bool) -> Match:
        found: dict[str, list[tuple[int, _Alias]]] = {}
        for position, cell in enumerate(header):
            if alias := self._alias(cell):
                found.setdefault(alias.column.name, []).append((position, alias))
        sources = [source for candidates in found.values() for source in self._choose(candidates, is_json)]
        used = {source.position for source in sources}
        unknown = [cell.strip() for position, cell in enumerate(header) if cell.strip() and position not in used]
        sources += [constant for constant in self.constants if constant.column not in found]

        given = {source.column for source in sources}
        absent = [column for column in self.expected if column.name not in given]
        if missing := [c for c in absent if not is_json or (c.required and not c.may_be_empty_with)]:
            raise RefusedFile(self._refusal(missing, unknown if len(found) > 1 else []))
        notes = {column.name for column in self.feed.columns if isinstance(column, Note)}
        return Match([s for s in sources if s.column not in notes], unknown, [c.file_headers[0] for c in absent])

    def _alias(self, cell: str) -> _Alias | None:
        forms = (header_key(cell.replace("%", word)) for word in (("pct", "percent", "") if "%" in cell else ("",)))
        return next((self.aliases[form] for form in forms if form and form in self.aliases), None)

    def _choose(self, candidates: list[tuple[int, _Alias]], is_json: bool) -> list[Source]:
        """One cell per unit. A JSON record uses one spelling or another, so there all are tried in turn."""
        chosen: list[tuple[int, _Alias]] = []
        for position, alias in sorted(candidates, key=lambda candidate: (candidate[1].priority, candidate[0])):
            rivals = [other for _, other in chosen if other.factor == alias.factor or not other.priority]
            if is_json or not rivals:
                chosen.append((position, alias))
            elif rivals[0].priority == alias.priority:
                raise RefusedFile(
                    f"Its columns {chosen[-1][0] + 1} and {position + 1} could both be {alias.column.name}. "
                    "Rename one, or name the right one under [[layouts]] in pipeline.toml."
                )
        return [Source(alias.column.name, position, alias.factor) for position, alias in chosen]

    def _refusal(self, missing: list[Column], unknown: list[str]) -> str:
        names = listed((column.file_headers[0] for column in missing), most=20)
        others = f" Its other columns are {listed(unknown)}." if unknown and not self.feed.is_private else ""
        return (
            f"It has no header with the column{'s' * (len(missing) > 1)} {names}.{others} "
            "Mend the header, or map its names under [[layouts]] in pipeline.toml."
        )
