"""The records behind a page's figures. The page holds each set once, and a figure opens to a selection of it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from pipeline_assets.report.periods import Period


@dataclass(frozen=True, eq=False)
class Records:
    """The rows of a table or a subquery. Its `source_file` and `source_line` are shown with each."""

    source: str
    columns: Mapping[str, str]
    """Each heading, with its SQL."""
    _: KW_ONLY
    day: str = ""
    """SQL for a record's day. If the page can't hold every record, it keeps the latest days."""
    totals: Sequence[str] = ()
    """The headings to add up. The first is the main figure."""
    optional: Sequence[str] = ()
    """The headings under which no value means that there is none, and not that it is unknown."""
    note: str = ""

    def where(
        self,
        title: str,
        period: Period | None = None,
        equal: Mapping[str, Any] | None = None,
        without: Sequence[str] = (),
    ) -> "Selection":
        """The records of a period in which each piece of SQL has its value. `without` names headings to leave out."""
        return Selection(self, title, period, equal or {}, without)


@dataclass(frozen=True)
class Selection:
    records: Records
    title: str
    period: Period | None = None
    equal: Mapping[str, Any] = field(default_factory=dict)
    without: Sequence[str] = ()
