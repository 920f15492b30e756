"""How much of a business's money is in files that add up to their own totals."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feed_rules import MOVEMENT
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.quality.status import Status
from pipeline_assets.report.numbers import in_words, is_money
from pipeline_assets.report.totals import NO_CURRENCY, feed_totals, rank
from pipeline_assets.report.view import Proved
from pipeline_assets.staging.tables import live_records
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.staged_sheets import count_proved_files, proved_sheets_sql
from pipeline_assets.wording import counted, listed

_OWN_TOTALS = "own totals or balances"


def proved_share(warehouse: Warehouse, context: BusinessContext, status: Status) -> Proved | None:
    """Money counts whichever way it went, and each currency by itself. The meter shows the least proved."""
    feeds = [(feed, own) for feed, own in zip(context.business.feeds, status.feeds, strict=True) if not feed.parent]
    # After a failure, the last good tables may be older than the declarations.
    if status.failures or not any(own.rows.staged for _, own in feeds):
        return None
    proved, files = map(sum, zip(*(count_proved_files(warehouse, feed) for feed, _ in feeds), strict=True))
    what = "the money" if any(_money(feed) for feed, _ in feeds) else "this"
    if proved == files:
        return Proved(f"All of {what} is proved: every file adds up to its {_OWN_TOTALS}.", 1)
    if not proved:
        return Proved(f"None of {what} is proved yet: no file has been shown to add up to its {_OWN_TOTALS}.", 0)
    count = f"{proved:,} of {counted(files, 'file')}"
    if not (shares := _shares(warehouse, [feed for feed, own in feeds if own.proofs and _money(feed)])):
        return Proved(f"{count} are proved: they add up to their {_OWN_TOTALS}.", proved / files)
    parts = [f"{_percent(share)} of the {unit if len(shares) > 1 else 'money'}" for unit, share in shares.items()]
    return Proved(
        f"{listed(parts)} is proved: it is in files that add up to their {_OWN_TOTALS} ({count}).", min(shares.values())
    )


def _money(feed: Feed) -> Sequence[Column]:
    """Its main column of money, if it has one."""
    columns = (c for c in feed.summed if is_money(f"{c.name}, {c.unit}".removesuffix(", ")))
    return [feed.column(MOVEMENT)] if feed.balance else sorted(columns, key=lambda c: rank(in_words(c.name)))[:1]


def _shares(warehouse: Warehouse, feeds: list[Feed]) -> dict[str, float]:
    sums: dict[str, list[Decimal]] = defaultdict(lambda: [Decimal(), Decimal()])
    for feed in feeds:
        source = f"(from {live_records(feed)} where not _rejected)"
        for total in feed_totals(warehouse, feed, source, _money(feed)):
            size = f"sum(abs({total.sql}))"
            [found] = warehouse.tuples(
                f"select {size} filter (_sheet in ({proved_sheets_sql(feed)})), {size} from {source}"
            )
            for at, value in enumerate(found):
                sums[f"money {total.unit}" if total.unit == NO_CURRENCY else total.unit or "money"][at] += Decimal(
                    value or 0
                )
    return {unit: float(proved / whole) for unit, (proved, whole) in sums.items() if whole}


def _percent(share: float) -> str:
    """Only the whole is 100%, and only nothing 0%."""
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
