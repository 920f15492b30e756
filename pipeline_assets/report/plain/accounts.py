"""The page of a feed with a running balance: what came in, what went out, and what is left."""

from collections.abc import Sequence

from pipeline_assets.report.balances import Account
from pipeline_assets.report.numbers import amount, shown
from pipeline_assets.report.page import Page
from pipeline_assets.report.periods import Period
from pipeline_assets.report.records import Records

_MOST_LEADING, _MOST_DAILY_POINTS = 3, 400


def balance_figures(
    accounts: Sequence[Account], records: Records, period: Period, earlier: Period | None
) -> dict[str, Page.Figure]:
    """Those that moved last. The others are in the table."""
    figures = {}
    for account in sorted(accounts, key=lambda account: account.days[-1].day, reverse=True)[:_MOST_LEADING]:
        if not (now := account.on(period.last)):
            continue
        before = account.on(earlier.last) if earlier else None
        if now.closing is None:
            note = "The files don't give it."
        else:
            note = "" if now.is_stated else "Worked out from the last one that the files give."
            note = f"On {shown(now.day)}, its last line. {note}".strip() if now.day < period.first else note
        opens = records.where(account.label, Period.month_of(now.day), account.equal)
        figure = Page.Figure(
            now.closing, account.unit, before=before and before.closing, opens=opens, note=note, places=2
        )
        figures[account.label] = figure
    return figures


def balance_sentence(accounts: Sequence[Account], period: Period) -> str:
    if len(accounts) != 1 or not (now := accounts[0].on(period.last)) or now.closing is None:
        return ""
    left = amount(now.closing, accounts[0].unit, 2)
    where = accounts[0].name and f" in {accounts[0].name}"
    return f" That leaves {left} owed{where}." if accounts[0].is_owed else f" That leaves a balance of {left}{where}."


def join_the_lead(page: Page, accounts: Sequence[Account], records: Records) -> None:
    """A later feed's balances stand beside the first one's."""
    if accounts and accounts[0].name and page.figures and (period := page.figures[0].period):
        for label, figure in balance_figures(accounts, records, period, None).items():
            page.figures.append(figure.headline(label, period, page.shared.link(figure.opens)))


def write_balances(page: Page, accounts: Sequence[Account], records: Records, span: Period, of: str) -> None:
    if not (known := [account for account in accounts if account.is_known]) or span.days == len(accounts) == 1:
        return
    page.section(f"{of} balance", f"At the end of each day, {span}.")
    step = -(-span.days // _MOST_DAILY_POINTS)
    for unit in dict.fromkeys(account.unit for account in known):
        points = [
            (account.label, day, found.closing)
            for account in known
            if account.unit == unit
            for day in reversed(span.dates[::-step])
            if day <= account.days[-1].day and (found := account.on(day))
        ]
        page.lines("What is owed" if known[0].is_owed else "The balance over time", points, unit)
    rows = [
        {
            "Account": account.name,
            "Balance": account.days[-1].closing,
            "Currency": account.unit,
            "On": account.days[-1].day,
            "opens": records.statement(f"Statement of {account.name}", span, account.equal),
        }
        for account in accounts
    ]
    page.table(rows if len(rows) > 1 else [])
