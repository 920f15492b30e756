"""A page as plain data, with every value written out. The file and the app show it through the same components.

A `link` names something to open, in a way that stays the same from run to run. It is empty where nothing opens.
"""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from pipeline_assets.report.periods import Period


class Place(NamedTuple):
    """A source line."""

    file: str
    """As in `source_file`."""
    line: int
    sheet: str | None = None
    version: int | None = None
    day: date | None = None
    """Where the version isn't known, this tells those of a file apart."""


class Need(StrEnum):
    """What a notice asks of its reader."""

    ANSWER = "answer"
    """A file waits for one of the notice's `choices`."""
    FILE = "file"
    """A file can't be read, is empty, or hasn't come."""
    ROWS = "rows"
    """Some rows need correcting."""
    ANALYST = "analyst"
    """Something is wrong that no file can mend."""
    LOOK = "look"


class Choice(NamedTuple):
    answer: str
    """As `Books.decide` takes it."""
    meaning: str
    outcome: str
    command: str


@dataclass(frozen=True)
class Notice:
    """All is in an owner's words, but for `for_analyst` and the choices' commands."""

    need: Need
    text: str
    advice: str = ""
    for_analyst: str = ""
    file: str = ""
    version: int | None = None
    choices: list[Choice] = field(default_factory=list)
    section: str = ""
    """The title of the section that has the details."""
    link: str = ""
    is_grave: bool = False


@dataclass(frozen=True)
class Headline:
    """One of the few figures that a page leads with."""

    label: str
    text: str
    unit: str = ""
    change: str = ""
    """Such as "▲ 12% from 100"."""
    note: str = ""
    """What it rests on, if not the whole period."""
    metric: str = ""
    period: Period | None = None
    link: str = ""


@dataclass(frozen=True)
class Drawing:
    title: str
    svg: str


@dataclass(frozen=True)
class Heading:
    text: str
    is_number: bool = False
    is_main: bool = False
    """On a phone it stands beside the row's name, and the other columns go below."""
    is_long: bool = False


@dataclass(frozen=True)
class Line:
    cells: list[str]
    link: str = ""
    notes: dict[int, str] = field(default_factory=dict)
    """By a cell's position, what its figure rests on."""
    place: Place | None = None


@dataclass(frozen=True)
class Listing:
    headings: list[Heading]
    lines: list[Line]
    total: Line | None = None
    folded_under: str = ""
    left_out: int = 0
    query: str = ""
    """SQL for all its rows, if some are left out."""
    is_whole: bool = False
    """It shows all its lines at once. Others start short."""


@dataclass
class Section:
    title: str
    note: str = ""
    drawings: list[Drawing] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    records: list[str] = field(default_factory=list)
    """Links to records that are shown in place."""
    for_analyst: str = ""
    """More of its note, with commands in backticks."""
    is_for_analyst: bool = False


@dataclass(frozen=True)
class View:
    """A page's own figures, or what one of them opens to."""

    title: str
    answer: str = ""
    when: str = ""
    """The figures' period, and the one that they are compared with."""
    figures: list[Headline] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    period: Period | None = None
    periods: list[Period] = field(default_factory=list)
    """For a statement, the usual ones to choose from."""
    part: int = 1
    parts: int = 1
    """A long list of records comes in parts. Its figures and totals are those of all the parts."""


@dataclass(frozen=True)
class Proved:
    text: str
    share: float
    """Of the money, or of the files where there is none."""


@dataclass(frozen=True)
class Overview:
    """A business's page."""

    business: str
    as_of: str
    notices: list[Notice]
    """The gravest first."""
    view: View
    proved: Proved | None = None
    moved: str = ""
    """The latest change to a figure that was already published."""
