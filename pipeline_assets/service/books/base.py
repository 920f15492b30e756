"""What every method of `Books` starts from."""

import os
from collections.abc import Sequence
from datetime import date

from pipeline_assets.decisions.fixes import Place
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.project import Project
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home
from pipeline_assets.progress import Logger, Progress, no_op
from pipeline_assets.service.files import source_file_of

PathLike = str | os.PathLike[str]
Names = str | Sequence[str]
Day = date | str | None


class Base:
    def __init__(
        self,
        home: PathLike,
        business: str,
        *,
        log: Logger = no_op,
        progress: Progress = no_op,
        caller: str = "Python",
        by: str | None = None,
    ) -> None:
        """Decisions are recorded as made `by` that person, or else by the system's user."""
        self.home, self.business, self.by = Home.at(home), business, by
        self.log, self.progress, self.caller = log, progress, caller
        Project(self.home).folder_of(business)

    @property
    def context(self) -> BusinessContext:
        return Project(self.home).context(self.business)

    def _place(self, place: str, sheet: str, version: int | None, column: str) -> Place:
        file, _, line = place.rpartition(":")
        if not (file and line.isdecimal()):
            raise UsageError(f"{place} names no line. Write it like shop/sales/march.csv:3.")
        return Place(source_file_of(self.home, file), int(line), sheet, version, column)
