"""A feed of bank statements. Their columns are always the same, so nothing is learnt from their values."""

import polars as pl

from pipeline_assets.readers.statements.table import HEADER
from pipeline_assets.scaffold.balance import BalanceDraft
from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.draft import FeedDraft
from pipeline_assets.scaffold.profile.columns import examine
from pipeline_assets.scaffold.samples import Group

_BY_THE_BANK = {"ahead": True, "any_date_when": "true"}
"""No hand typed its dates, and a bank may book on the next working day."""
_COLUMNS: dict[str, tuple[str, dict[str, object]]] = {
    "date": ("Day", {"description": "The day that it was booked.", "required": True, **_BY_THE_BANK}),
    "value_date": ("Day", {"description": "The day that interest runs from.", **_BY_THE_BANK}),
    "amount": ("Exact", {"description": "Money in is above zero.", "required": True, "places": 8}),
    "balance": ("Exact", {"description": "After this entry, worked out from the statement's own.", "places": 8}),
}


def draft_statement(name: str, group: Group, layout: dict[str, object]) -> FeedDraft:
    columns = {}
    for column in group.columns():
        kind, options = _COLUMNS.get(column.name, ("Text", {}))
        columns[column.name] = ColumnDraft(column.name, kind, column, dict(options))
    amount, currency = columns["amount"], columns["currency"]
    if not len(amount.examined.text):  # With no entries yet, the rows of its balances name it.
        named = pl.concat(table.records[f"c{HEADER.index('currency')}"].cast(pl.String) for table in group.tables)
        currency.examined = examine("currency", named, None, ".")
    amount.not_summed, amount.splits = "", [currency] if currency.examined.text.count() else []
    return FeedDraft(
        name,
        group,
        list(columns.values()),
        {setting: value for setting, value in layout.items() if value is not None},
        moment=columns["date"],
        day="date",
        within=["account", "currency"],
        balance=BalanceDraft(columns["balance"], "amount", [amount], owed=False),
    )
