"""Matching a file's header to a feed's columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pipeline_assets.declarations.columns import Column, Note, Number
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.ingest.headers.units import overrules, unit_in, with_unit_conversion, without_unit
from pipeline_assets.ingest.layouts import YEAR, aliases_of, constant_sources, layout_target
from pipeline_assets.names import header_key
from pipeline_assets.readers.headers import distinct_names
from pipeline_assets.readers.limits import PERFECT_SCORE, RefusedFile
from pipeline_assets.storage.ledger import Source
from pipeline_assets.wording import listed

_IN_LAYOUT, _DECLARED, _ALSO_DECLARED, _IN_ANOTHER_UNIT = range(4)
"""Why a header stands for a column, the strongest reason first."""


@dataclass(frozen=True)
class Match:
    sources: list[Source]
    unknown: list[str]
    absent: list[str]
    """Columns that no record of a JSON file has a key for."""
    unpivoted: tuple[int, ...] = ()
    """Where a row gives several records, the cells that are this one's alone."""


@dataclass(frozen=True)
class _Alias:
    column: Column
    priority: int
    factor: float = 1.0


class HeaderMatcher:
    def __init__(self, feed: Feed, layout: Layout, source_file: str, may_lack: Collection[str] = ()) -> None:
        self.feed, self.layout = feed, layout
        self.expected = [c for c in feed.read if not c.may_be_absent and c.name not in may_lack]
        self.constants = {name: str(value) for name, value in layout.constants.items()} | layout.in_name(source_file)
        patterns = [layout.from_name, layout.from_sheet, *layout.unpivot.values()]
        named = [*self.constants, *(name for pattern in patterns if pattern for name in re.compile(pattern).groupindex)]
        self.needed = {c.name for c in self.expected} - {
            t[0].name for name in named if (t := layout_target(feed, name))
        }
        self.aliases: dict[str, _Alias] = {}
        self._without_unit: dict[str, Column] = {}
        for column in (column for column in feed.columns if not column.derive):
            for order, (header, factor) in enumerate(aliases_of(column).items()):
                alias = _Alias(column, _ALSO_DECLARED if order else _DECLARED, factor)
                self.aliases[_key(header)] = alias
                self.aliases.setdefault(header_key(header), alias)
                if column.unit and factor == 1:
                    self._without_unit[without_unit(header, column)] = column
                if column.unit and not column.convert and factor == 1:
                    self.aliases.setdefault(header_key(f"{header} {column.unit}"), alias)
        for name, headers in layout.columns.items():
            if target := layout_target(feed, name):
                self.aliases[_key(_joined_name(headers))] = _Alias(target[0], _IN_LAYOUT, target[1])
                if target[0].unit and target[1] == 1:
                    self._without_unit[header_key(_joined_name(headers))] = target[0]

    def score(self, cells: Sequence[str]) -> int:
        found = set(self._candidates([*cells, *self.joins(cells)]))
        found |= {column.name for own in self._unpivoted(cells).values() for column, _ in own}
        if not (found and found >= self.needed):
            return len(found)
        return PERFECT_SCORE - cells[0].lstrip().startswith("#")  # A comment gives way to a header below it.

    def joins(self, header: Sequence[str]) -> dict[str, list[int]]:
        """The cells that a layout makes of several others, by the name that each gets at the end of the header."""
        joined = [parts for parts in self.layout.columns.values() if not isinstance(parts, str)]
        keys = list(map(_key, distinct_names(header))) if joined else []
        return {
            _joined_name(parts): [keys.index(_key(part)) for part in parts]
            for parts in joined
            if all(_key(part) in keys for part in parts) and _key(_joined_name(parts)) not in keys
        }

    def position_of(self, name: str, header: Sequence[str], match: Match) -> int:
        """Of a cell that a setting names, by its header or by its column."""
        if not (found := _positions(name, header, match)):
            raise RefusedFile(f"It has no column {name}, which its layout names. Mend the header, or the layout.")
        return found[0]

    def is_rightly_absent(self, name: str, header: Sequence[str], match: Match) -> bool:
        """Whether a setting names a column that may be absent, and is, under all of its names."""
        alias, given = self._alias(name), {source.column for source in match.sources}
        columns = (c for c in self.feed.read if c.name == name or (alias and c.name == alias.column.name))
        return any(c.may_be_absent and c.name not in given for c in columns) and not _positions(name, header, match)

    def match(self, header: Sequence[str], is_json: bool, sheet_name: str = "") -> list[Match]:
        """One for each record that a row gives. Positions count the header's `joins` too."""
        joins = self.joins(header)
        cells, unpivoted = [*header, *joins], self._unpivoted(header)
        own = {at for columns in unpivoted.values() for _, at in columns}
        found = self._candidates(["" if at in own else cell for at, cell in enumerate(cells)])
        shared = [source for candidates in found.values() for source in self._choose(candidates, cells, is_json)]
        used = {*own, *(source.position for source in shared), *(at for parts in joins.values() for at in parts)}
        settings = set(map(_key, [*self.layout.keep, *self.layout.drop, *self.layout.fill_down]))
        unknown = [c.strip() for at, c in enumerate(cells) if c.strip() and at not in used and _key(c) not in settings]
        constants = self.constants | self.layout.in_sheet_name(sheet_name)
        notes = {column.name for column in self.feed.columns if isinstance(column, Note)}

        matches = []
        for groups, columns in (unpivoted or {(): []}).items():
            sources = [with_unit_conversion(Source(c.name, at), c, header[at], self.layout) for c, at in columns]
            if len({source.column for source in sources}) < len(sources):
                raise RefusedFile(
                    "Two of its columns give unpivot the same values. Name a group that tells them apart."
                )
            from_header = {*(source.column for source in sources), *dict(groups)} - {YEAR}
            sources += [source for source in shared if source.column not in from_header]
            given = {source.column for source in sources}
            sources += [s for s in constant_sources(self.feed, constants | dict(groups)) if s.column not in given]
            given = {source.column for source in sources}
            absent = [column for column in self.expected if column.name not in given]
            if missing := [c for c in absent if not is_json or (c.required and not c.may_be_empty_with)]:
                raise RefusedFile(self._refusal(missing, unknown if len(found) > 1 else []))
            if is_json:
                self._refuse_objects(absent, unknown)
            stored = [source for source in sources if source.column not in notes]
            matches.append(Match(stored, unknown, [c.file_headers[0] for c in absent], tuple(at for _, at in columns)))
        return matches

    def _refuse_objects(self, absent: Sequence[Column], unknown: Sequence[str]) -> None:
        """An amount that has become an object in every record would be staged as empty."""
        for key in unknown:
            alias = self._alias(key.rpartition(".")[0])
            if alias and alias.column in absent and isinstance(alias.column, Number):
                raise RefusedFile(
                    f"Its {alias.column.name} is an object, where a number is expected. "
                    "Map the key that holds the number under [[layouts]] in pipeline.toml."
                )

    def _candidates(self, header: Sequence[str]) -> dict[str, list[tuple[int, _Alias]]]:
        found: dict[str, list[tuple[int, _Alias]]] = {}
        for position, (name, cell) in enumerate(zip(distinct_names(header), header, strict=True)):
            if alias := self._alias(name) or self._alias(cell) or self._in_another_unit(cell):
                found.setdefault(alias.column.name, []).append((position, alias))
        return found

    def _alias(self, cell: str) -> _Alias | None:
        forms = (header_key(cell.replace("%", word)) for word in (("pct", "percent", "") if "%" in cell else ("",)))
        return next((self.aliases[form] for form in forms if form and form in self.aliases), None)

    def _in_another_unit(self, cell: str) -> _Alias | None:
        name, unit = unit_in(cell, among=self._without_unit)
        return _Alias(self._without_unit[name], _IN_ANOTHER_UNIT) if unit else None

    def _unpivoted(self, header: Sequence[str]) -> dict[tuple[tuple[str, str], ...], list[tuple[Column, int]]]:
        """By what the patterns' groups find in a header, the cells that make one record."""
        found: dict[tuple[tuple[str, str], ...], list[tuple[Column, int]]] = {}
        for name, pattern in self.layout.unpivot.items():
            for position, cell in enumerate(header):
                fit = re.fullmatch(pattern, " ".join(cell.split()), re.IGNORECASE)
                if fit and (target := layout_target(self.feed, name)):
                    found.setdefault(tuple(sorted(fit.groupdict("").items())), []).append((target[0], position))
        return found

    def _choose(self, candidates: list[tuple[int, _Alias]], header: Sequence[str], is_json: bool) -> list[Source]:
        """One cell per unit. A JSON record uses one spelling or another, so there all are tried in turn."""
        chosen: list[tuple[int, _Alias]] = []
        for position, alias in sorted(candidates, key=lambda candidate: (candidate[1].priority, candidate[0])):
            rivals = [other for _, other in chosen if other.factor == alias.factor or other.priority == _IN_LAYOUT]
            if chosen and chosen[0][1].priority < alias.priority == _IN_ANOTHER_UNIT:
                break
            if is_json or not rivals:
                chosen.append((position, alias))
            elif rivals[0].priority == alias.priority:
                raise RefusedFile(
                    f"Its columns {chosen[-1][0] + 1} and {position + 1} could both be {alias.column.name}. "
                    "Rename one, or name the right one under [[layouts]] in pipeline.toml."
                )
        # What the declaration itself says of a header is taken at its word.
        return [
            with_unit_conversion(
                Source(alias.column.name, at, alias.factor),
                alias.column,
                header[at]
                if alias.priority in (_IN_LAYOUT, _IN_ANOTHER_UNIT) or overrules(header[at], alias.column)
                else "",
                self.layout,
            )
            for at, alias in chosen
        ]

    def _refusal(self, missing: list[Column], unknown: list[str]) -> str:
        for setting, subject in (("from_name", "Its name"), ("from_sheet", "A sheet's name")):
            pattern = getattr(self.layout, setting)
            if pattern and missing[0].name in re.compile(pattern).groupindex:
                return f"{subject} doesn't fit {setting} in its layout, so it gives no {missing[0].name}. Mend either."
        names = listed((column.file_headers[0] for column in missing), most=20)
        others = f" Its other columns are {listed(unknown)}." if unknown and not self.feed.is_private else ""
        return (
            f"It has no header with the column{'s' * (len(missing) > 1)} {names}.{others} "
            "Mend the header, or map its names under [[layouts]] in pipeline.toml."
        )


def _positions(name: str, header: Sequence[str], match: Match) -> list[int]:
    found = [at for at, cell in enumerate(distinct_names(header)) if _key(cell) == _key(name)]
    return found + [s.position for s in match.sources if s.column == name and s.position is not None]


def _key(header: str) -> str:
    return header_key(header.replace("%", "pct"))


def _joined_name(headers: str | Sequence[str]) -> str:
    return headers if isinstance(headers, str) else " with ".join(headers)
