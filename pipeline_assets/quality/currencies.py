"""Amounts in different currencies must not be added up, even if each file keeps to one."""

from collections import defaultdict
from collections.abc import Iterable

from pipeline_assets.declarations.columns import Exact
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.readers.values.currencies import may_be_one_currency
from pipeline_assets.storage.check_results import CheckResult, CheckSpec
from pipeline_assets.storage.staged_sheets import StagedSheet
from pipeline_assets.wording import listed

ONE_CURRENCY = CheckSpec("one_currency", "All files give a column's amounts in one currency.")


def amounts_without_currency(feed: Feed) -> list[str]:
    """The columns for which neither a unit nor another column says what the currency is."""
    if any(word in column.name for column in feed.stored for word in ("currency", "ccy")):
        return []
    return [column.name for column in feed.read if isinstance(column, Exact) and not column.unit]


def check_currencies(feed: Feed, sheets: Iterable[StagedSheet]) -> CheckResult:
    files: dict[str, dict[str, str]] = defaultdict(dict)
    for sheet in (sheet for sheet in sheets if sheet.is_in_force):
        for name, currency in map(str.split, sheet.currencies):
            files[name].setdefault(currency, sheet.source_file)
    messages = [
        f"{name} is in {listed(f'{currency} in {file}' for currency, file in files[name].items())}, and they can't be "
        "added up. Give each currency a feed of its own, add a column named currency, or `pipeline forget` a file."
        for name in amounts_without_currency(feed)
        if not may_be_one_currency(files[name])
    ]
    return ONE_CURRENCY.found(f"stg_{feed.suffix}", messages)
