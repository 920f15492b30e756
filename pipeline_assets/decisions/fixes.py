"""Fixes: what a person says a row should be. The row is known by what it holds, and not by its line."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from pipeline_assets.decisions.decision_file import DecisionFile
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.wording import shell_argument

WHOLE_LINE = "source_text"
"""What a broken line is known by, since its cells may be in the wrong columns."""


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    sheet: str = ""
    version: int | None = None
    column: str = ""
    """In a row that is unpivoted, the header over the record's cell."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f" (sheet {self.sheet})" if self.sheet else "")

    def command(self, change: str) -> str:
        options = f" --sheet {shell_argument(self.sheet)}" if self.sheet else ""
        options += f" --column {shell_argument(self.column)}" if self.column else ""
        options += f" --version {self.version}" if self.version else ""
        return f"pipeline fix {shell_argument(f'{self.file}:{self.line}')}{options} {change}"


@dataclass(frozen=True)
class Fix:
    file: str
    line: int
    row: dict[str, str]
    """The values that tell the row, as its file has them: its key and the fixed cells, or with no key, all."""
    by: str
    at: str
    values: dict[str, str] = field(default_factory=dict)
    """With none, the row is dropped."""
    why: str = ""
    sheet: str = ""
    nth: int = 0
    among: int = 1
    """How many such rows the sheet had, of which it is the `nth`, from 0."""

    def __post_init__(self) -> None:
        if not (
            self.row and all(isinstance(text, str) for text in (*dict(self.row).values(), *dict(self.values).values()))
        ):
            raise TypeError("row and values must give a text for each column")

    @cached_property
    def id(self) -> str:
        row = self.file, self.sheet, self.row, self.nth, self.among
        return fingerprint(row, self.values, self.by, self.at, self.why)

    @property
    def place(self) -> Place:
        """Where the row was when it was fixed."""
        return Place(self.file, self.line, self.sheet)

    @property
    def change(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.values.items()) or "dropped"

    @property
    def told(self) -> str:
        return f"{self.change} by {self.by} on {self.at[:10]}" + (f": {self.why}" if self.why else "")

    def edited(self, text: Callable[[str], str], path: Callable[[str], str]) -> "Fix":
        """With each of its texts changed as the stored records are."""
        row, values = ({name: text(value) for name, value in cells.items()} for cells in (self.row, self.values))
        return replace(
            self,
            file=path(self.file),
            row=row,
            values=values,
            by=text(self.by),
            why=text(self.why),
            sheet=text(self.sheet),
        )


FIXES = DecisionFile("fixes.jsonl", Fix)


def fixes_of(context: BusinessContext, feed: Feed) -> list[Fix]:
    """The oldest first."""
    folder = f"{context.path_of(feed)}/"
    return [] if feed.parent else [fix for fix in FIXES.read(context.home) if fix.file.startswith(folder)]
