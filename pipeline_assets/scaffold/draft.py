"""A feed's declaration while it is being worked out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pipeline_assets.scaffold.balance import BalanceDraft
from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.documents import Documents
from pipeline_assets.scaffold.samples import Group


@dataclass
class FeedDraft:
    name: str
    group: Group
    columns: list[ColumnDraft]
    layout: dict[str, Any] = field(default_factory=dict)
    key: list[ColumnDraft] = field(default_factory=list)
    moment: ColumnDraft | None = None
    """The date or time that its records are counted under."""
    day: str = ""
    withdraws: str = "by file"
    within: list[str] = field(default_factory=list)
    balance: BalanceDraft | None = None
    orders: Documents | None = None
    """If some amounts stand on an order's first line alone."""
    invoices: Documents | None = None
    """If some amounts stand on each line of an invoice."""
    status: ColumnDraft | None = None
    """It has values such as Failed, so the totals are given for each."""
    unsigned: tuple[ColumnDraft, ColumnDraft] | None = None
    """A column that says only Sale so far, and the amount. Nothing tells yet whether a refund will have a sign."""
    timezone: str | None = None

    @property
    def is_daily(self) -> bool:
        return bool(self.moment and self.moment.options.get("required"))

    @property
    def splits(self) -> list[ColumnDraft]:
        return list(dict.fromkeys(split for column in self.columns for split in column.splits))

    def column(self, name: str) -> ColumnDraft | None:
        exact = (column for column in self.columns if name in (column.name, column.examined.name))
        return next(exact, None) or next((column for column in self.columns if column.goes_by(name)), None)

    def named(self, names: Sequence[str]) -> list[ColumnDraft]:
        """Those that a flag names, as often as it is given or with commas between."""
        parts = [part for name in names for part in ([name] if self.column(name) else name.split(","))]
        return [column for part in parts if (column := self.column(part.strip()))]
