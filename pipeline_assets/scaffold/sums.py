"""What a new feed adds up: which columns, and how its balance moves."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline_assets.declarations.feeds import is_unlike_an_amount
from pipeline_assets.errors import UsageError
from pipeline_assets.scaffold.balance import draft_balance
from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.documents import has_summary_lines, on_each_line, on_first_lines
from pipeline_assets.scaffold.draft import FeedDraft
from pipeline_assets.scaffold.interview import Interview
from pipeline_assets.scaffold.profile.balances import FoundBalance, running_balances
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.repeated_amounts import repeated_amounts, repeated_quantities
from pipeline_assets.scaffold.profile.roles import (
    PRICE,
    is_for_one_piece,
    is_for_the_whole_line,
    is_of_one_sale,
    of_either_side,
    tax_rates,
    unnamed_prices,
)
from pipeline_assets.scaffold.profile.splits import (
    has_doubtful_currency,
    is_memo,
    memo_column,
    sides_of,
    sign_column,
    splitting_columns,
    unit_column,
)
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.wording import listed


def find_balance(feed: FeedDraft) -> FoundBalance | None:
    """Unless it is marked DR or CR itself, it also tells which of the two is below zero."""
    columns = [column.examined for column in feed.columns if column.kind != "Text" or not column.examined.is_number]
    day, rows = next((c for c in columns if c.is_dated), None), feed.group.tables[0].records["problem"].null_count()
    if not (balances := running_balances(columns, rows, day)):
        return None
    found, named = balances[0], [one for one in balances if is_about(one.column.name, Topic.BALANCE)]
    # With one for cash and one for the bank, neither tells all that came in.
    others = [one for one in named if not one.breaks and found.movement.columns.isdisjoint(one.movement.columns)]
    if found.starts_again or others:
        next(column for column in feed.columns if column.examined is found.column).not_summed = "a balance"
        return None
    if not found.column.has_sides and any(column.has_sides for column in found.movement.columns):
        feed.layout["negative"] = found.movement.negative
    return found


def settle_balance(found: FoundBalance | None, feed: FeedDraft, interview: Interview) -> None:
    if not found:
        return
    feed.balance = balance = draft_balance(found, feed.columns, feed.layout.get("negative"))
    balance.column.not_summed = "a balance"
    for column in (column for column in balance.amounts if column.not_summed == "a balance"):
        column.not_summed = ""
    # The next file may well be of another account, or in another currency.
    [splits] = splitting_columns([balance.amounts[0].examined], [c.examined for c in feed.columns]).values()
    constant = (
        c.examined for c in feed.columns if c.kind == "Text" and c.examined.text.count() == len(c.examined.text)
    )
    same = [
        c
        for c in constant
        if c.text.n_unique() == 1 and (is_about(c.name, Topic.ACCOUNT) or (c in splits and not sides_of(c)))
    ]
    feed.within = [
        column.name
        for column in feed.columns
        if column.examined in (*found.within, *same) or column.name in feed.within
    ]
    interview.remark(balance.remark)


def settle_sums(feed: FeedDraft, interview: Interview) -> None:
    chosen = feed.named(interview.flags.sums)
    if others := [column.name for column in chosen if column.kind not in ("Exact", "Number", "Whole")]:
        raise UsageError(f"--sum takes columns of numbers, and {others[0]} is not one.")
    columns, repeated = [column.examined for column in feed.columns], _repeated(feed)
    for column in (c for c in feed.columns if c.not_summed == PRICE and is_about(c.examined.name, Topic.MONEY)):
        price = column.examined
        if price.is_number and (is_for_the_whole_line(price, columns) or is_of_one_sale(price, columns)):
            column.not_summed = ""
    summed = [column.examined for column in feed.columns if not column.not_summed]
    for_one_piece = (column for column in summed if is_for_one_piece(column, columns))
    reasons = dict.fromkeys([*unnamed_prices(summed), *tax_rates(summed), *for_one_piece], PRICE)
    reasons |= dict.fromkeys(of_either_side(summed), "a debit or a credit, with no sign to tell which")
    reasons |= dict.fromkeys(repeated_quantities(summed, columns), "repeated on several lines of an order")
    names = {column.name for column in feed.columns}
    of_invoices: dict[ColumnDraft, str] = {}
    for column in feed.columns:
        if chosen or list(interview.flags.sums) == ["none"]:
            column.not_summed = "" if column in chosen else "left out"
        elif not column.not_summed and feed.group.is_merged(column.examined):
            column.not_summed = "merged over several rows"
        elif column.examined.name in repeated:
            column.not_summed = f"repeated on each line of its {repeated[column.examined.name]}"
            of_invoices[column] = repeated[column.examined.name]
        elif f"{column.name}_name" in names and _may_be_a_code(column):
            column.not_summed = "an id"
        elif column.examined in reasons:
            column.not_summed = reasons[column.examined]
        elif not column.not_summed and (invoice := _may_repeat_for(column.examined, columns)):
            column.not_summed = "a total that may stand on each line of its invoice"
            of_invoices[column] = invoice
        elif not column.not_summed and has_doubtful_currency(column.examined, columns):
            column.not_summed = "in either of two currencies"
        elif not column.not_summed and not is_about(column.examined.name, Topic.MONEY, Topic.COUNT, Topic.WEIGHT):
            question = f"Is {column.examined.name} an amount that adds up, unlike a price, a rate, a balance or an id?"
            column.not_summed = "" if interview.offer(question, ["yes", "no"]) == "yes" else "left out"
    for column in (column for column in feed.columns if column.kind in ("Exact", "Number", "Whole")):
        if column.not_summed or column.kind != "Exact" or is_unlike_an_amount(column.name):
            column.options["summed"] = not column.not_summed
    for column in (c for c in feed.columns if feed.key and not c.not_summed and is_about(c.examined.name, Topic.MONEY)):
        if column.examined.values.count() == column.examined.text.count():
            column.options["strict"] = True  # A typo in a later export then leaves the earlier amount standing.
    _settle_documents(feed, of_invoices, interview)
    once = feed.invoices.amounts if feed.invoices else []
    numbers = [c for c in feed.columns if c.not_summed not in ("no number", "left out") and c not in once]
    if left := [f"{column.name} ({column.not_summed})" for column in numbers if column.not_summed]:
        interview.remark(f"Not added up: {listed(left)}. Choose what is with --sum.")
    drafts = dict(zip(columns, feed.columns, strict=True))
    amounts = [column.examined for column in feed.columns if not column.not_summed or column in once]
    priced = [c.examined for c in feed.columns if c.not_summed == PRICE and is_about(c.examined.name, Topic.MONEY)]
    for amount, splits in splitting_columns([*amounts, *priced], columns).items():
        drafts[amount].splits = [drafts[split] for split in splits]
    if unit := unit_column(columns):
        before = columns[: columns.index(unit)][-1:]
        quantities = (c for c in amounts if c in before or is_about(c.name, Topic.COUNT, Topic.WEIGHT))
        for quantity in (column for column in quantities if not is_about(column.name, Topic.MONEY)):
            drafts[quantity].splits.append(drafts[unit])
    _take_signs(feed, interview)
    _settle_cents(feed, interview)


def _may_be_a_code(column: ColumnDraft) -> bool:
    """As a class of 1005 is, beside its `Class name`."""
    is_quantity = is_about(column.examined.name, Topic.MONEY, Topic.COUNT)
    return column.examined.kind == "whole number" and not (column.not_summed or is_quantity)


def _settle_cents(feed: FeedDraft, interview: Interview) -> None:
    """Payment services write money in JSON as a whole number of cents beside its currency, and don't say so."""
    is_json = feed.group.tables[0].sheet.form == "json"
    for column in (column for column in feed.columns if not column.not_summed):
        name, text = column.examined.name, column.examined.text
        is_unsaid = is_json and column.splits and is_about(name, Topic.MONEY) and not text.str.contains(r"\.").any()
        if not (is_unsaid or is_about(name, Topic.MINOR_UNIT)):
            continue
        convert = f"{column.name} / 100"
        said = f'{name} may be in cents, and then so are its totals. For whole units, give it convert="{convert}".'
        if interview.offer(f"Is {name} in cents, to be divided by 100?", ["no", "yes"], said) == "yes":
            column.options["convert"] = convert


def _settle_documents(feed: FeedDraft, of_invoices: dict[ColumnDraft, str], interview: Interview) -> None:
    """`of_invoices` has the amounts that repeat, each with the header that names its invoice."""
    if not feed.day or feed.balance:
        return
    if name := feed.column(next(iter(of_invoices.values()), "")) if of_invoices else None:
        feed.invoices = on_each_line(name, list(of_invoices), feed.columns)
        interview.remark(f"{listed(c.name for c in of_invoices)} will count once for each {name.examined.name}.")
    feed.orders = on_first_lines(feed.columns)
    if feed.orders and not interview.flags.sums and has_summary_lines(feed.orders, feed.sums_of_lines, feed.columns):
        for column in feed.sums_of_lines:
            column.not_summed, column.options["summed"] = "summed already on its order's first line", False


def _may_repeat_for(amount: Examined, columns: Sequence[Examined]) -> str:
    """Beside an amount for each line, a total is the whole invoice's, even while each invoice has only one line.

    Gives the header that names the invoice.
    """
    is_of_a_document = is_about(amount.name, Topic.DOCUMENT) and is_about(amount.name, Topic.MONEY)
    if not (is_of_a_document or "total" in words_of(amount.name)):
        return ""
    of_lines = [c for c in columns if c.is_number and is_about(c.name, Topic.MONEY) and "line" in words_of(c.name)]
    if not of_lines or amount in of_lines:
        return ""
    names = [
        c for c in columns if is_about(c.name, Topic.DOCUMENT) and not (c.is_dated or is_about(c.name, Topic.MONEY))
    ]
    return max(names, key=lambda c: (is_about(c.name, Topic.CODE), c.text.n_unique())).name if names else ""


def _take_signs(feed: FeedDraft, interview: Interview) -> None:
    """A column of marks is joined to the unsigned amount nearest to it, and is read as its sign."""
    if not (marks := sign_column(columns := [column.examined for column in feed.columns])):
        return
    amounts = [
        c for c in feed.columns if not c.not_summed and c.examined.is_number and not (c.examined.values < 0).any()
    ]
    amounts.sort(
        key=lambda c: (
            not is_about(c.examined.name, Topic.MONEY),
            abs(columns.index(c.examined) - columns.index(marks)),
        )
    )
    for amount in amounts[:1]:
        if feed.balance:  # It moves by the amount as it is written, and the three flows have the signs.
            amount.not_summed, amount.options["summed"] = "unsigned", False
            return
        feed.layout.setdefault("columns", {})[amount.name] = [amount.examined.name, marks.name]
        if "+" not in marks.some_texts:
            feed.layout.setdefault("negative", "CR")
        is_below = marks.text.str.to_uppercase().is_in(["-", "CR"] if feed.layout.get("negative") != "DR" else ["-"])
        signed = amount.examined.values * (1 - 2 * is_below.fill_null(False).cast(int))
        amount.examined = replace(amount.examined, typed=signed)
        interview.remark(f"{marks.name} gives {amount.examined.name} its sign.")


def _repeated(feed: FeedDraft) -> dict[str, str]:
    """By their headers, each amount that is repeated and what it belongs to. Memo rows don't count."""
    columns = [column.examined for column in feed.columns]
    if memo := memo_column(columns):
        moving_money = (~is_memo(memo)).arg_true()
        columns = [column.rows(moving_money) for column in columns]
    amounts = [column for column, draft in zip(columns, feed.columns, strict=True) if not draft.not_summed]
    return {amount.name: document.name for amount, document in repeated_amounts(amounts, columns).items()}
