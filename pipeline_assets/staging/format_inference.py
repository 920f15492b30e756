"""Settling how each file writes its dates and numbers: by setting, by its own values, or by the feed's other files."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.readers.values.evidence import Votes
from pipeline_assets.storage.ledger import Source, StoredSheet
from pipeline_assets.storage.staged_sheets import StagedSheet
from pipeline_assets.wording import listed

_ORDERS = ("day-first", "month-first")
_MARKS = (".", ",")


class SourceFormat(NamedTuple):
    """All that it takes to read a sheet's text as values. Sheets that share one are read together."""

    form: str
    header: tuple[str, ...]
    sources: tuple[Source, ...]
    date_order: str
    decimal: str
    date_format: str
    timezone: str
    stamps_mark_end: bool
    usual_interval: int | None
    """Seconds between readings in the feed's other files."""

    def as_it_matters_to(self, sheet: StagedSheet) -> "SourceFormat":
        """Without the choices that make no difference to a sheet, so that changing them doesn't read it again."""
        return self._replace(
            date_order=self.date_order if any(sheet.date_needs) else "",
            decimal=self.decimal if any(sheet.number_needs) else "",
            usual_interval=None if sheet.own_interval else self.usual_interval,
        )


class FormatInference:
    """What a feed's files say of themselves and of each other."""

    def __init__(self, context: BusinessContext, feed: Feed, sheets: Iterable[StagedSheet]) -> None:
        self.context, self.feed = context, feed
        self.files: dict[tuple[str, int], list[StagedSheet]] = defaultdict(list)
        for sheet in sheets:
            self.files[sheet.source_file, sheet.version].append(sheet)
        self.orders = {
            file: Votes.total(s.date_needs for s in sheets).winner(*_ORDERS) for file, sheets in self.files.items()
        }
        self.marks = {
            file: Votes.total(s.number_needs for s in sheets).winner(*_MARKS) for file, sheets in self.files.items()
        }
        layouts = {file: context.layout_for(feed, file[0]) for file in self.files}
        self.agreed_order = _agreed(order for file, order in self.orders.items() if not layouts[file].date_order)
        self.agreed_mark = _agreed(mark for file, mark in self.marks.items() if not layouts[file].decimal)
        self.usual_interval = None
        if intervals := [s.own_interval for sheets in self.files.values() for s in sheets if s.own_interval]:
            from pipeline_assets.staging.timestamps import usual_interval  # Loads Polars.

            self.usual_interval = usual_interval(intervals)

    def of(self, source_file: str, version: int, sheet: StoredSheet) -> SourceFormat:
        layout, file = self.context.layout_for(self.feed, source_file), (source_file, version)
        return SourceFormat(
            sheet.form,
            tuple(sheet.header),
            tuple(sheet.sources),
            date_order=layout.date_order or self.orders.get(file) or self.agreed_order or _ORDERS[0],
            decimal=layout.decimal or self.marks.get(file) or self.agreed_mark or _MARKS[sheet.form == ";"],
            date_format=layout.date_format or "",
            timezone=layout.timezone or self.context.settings.timezone,
            stamps_mark_end=layout.stamps == "end",
            usual_interval=self.usual_interval if layout.stamps == "end" else None,
        )

    def guesses(self) -> list[str]:
        """A warning for each way of reading that nothing settled."""
        guessed: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for file, sheets in self.files.items():
            layout = self.context.layout_for(self.feed, file[0])
            for sheet in sheets:
                if any(sheet.date_needs) and not (layout.date_order or self.orders[file] or self.agreed_order):
                    guessed["date_order", sheet.date_order][file[0]] = None
                if any(sheet.number_needs) and not (layout.decimal or self.marks[file] or self.agreed_mark):
                    guessed["decimal", sheet.decimal][file[0]] = None
        subjects = {"date_order": "Dates such as 03/04/2024", "decimal": "Numbers such as 1.350 or 1,350"}
        return [
            f'{subjects[setting]} read both ways in {listed(files)}; they were read with {setting} = "{used}". '
            f"Set {setting} under [[layouts]] in pipeline.toml to be sure."
            for (setting, used), files in guessed.items()
        ]


def _agreed(verdicts: Iterable[str | None]) -> str | None:
    given = set(filter(None, verdicts))
    return given.pop() if len(given) == 1 else None
