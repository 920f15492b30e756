"""Which of a new feed's rows count."""

import polars as pl

from pipeline_assets.errors import UsageError
from pipeline_assets.readers.values.choices import NO, YES
from pipeline_assets.scaffold.draft import FeedDraft
from pipeline_assets.scaffold.interview import Interview
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.roles import memo_column, sides_of, status_columns, unsettled_column
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.wording import counted, listed

_NEVER_PAID = [
    "Failed",
    "Declined",
    "Denied",
    "Rejected",
    "Cancelled",
    "Canceled",
    "Void",
    "Voided",
    "Reverted",
    "Expired",
    "Blocked",
    "Incomplete",
    "Uncaptured",
    "requires_payment_method",
    "Draft",
    "Deleted",
    "RJCT",
    "PDNG",
]
_NOT_BOOKED_YET = ["Pending", "Vorgemerkt", "Umsatz vorgemerkt"]
"""In a bank's download such a row comes again, often under another date. In a shop's it is a sale all the same."""
_MONEY_IN = (
    r"(?i)^(?:sales?|sales (?:invoice|receipt)|invoice|payment|charge|income|revenue|ingresos?|receitas?|entradas?"
    r"|ven[dt]as?|vente|recette|verkauf|einnahmen?)$"
)
MONEY_OUT = (
    r"(?i)^(?:refund|return|void|(?:sales )?credit (?:note|memo)|chargeback|payout|purchases?|expenses?|expenditure"
    r"|bill|gastos?|egresos?|despesas?|sa[ií]das?|salidas?|compras?|devoluci[oó]n|reembolso|achat|d[eé]pense"
    r"|remboursement|avoir|ausgaben?|einkauf|storno|retoure|gutschrift)$"
)
_MOST_KINDS = 8
_NEARLY_ALL = 0.9


def settle_rows(feed: FeedDraft, interview: Interview) -> None:
    keep: dict[str, list[str]] = {}
    for name, has_value, value in (rule.partition("=") for rule in interview.flags.keep):
        if not has_value:
            raise UsageError("Write --keep like Status=Paid.")
        if column := feed.column(name):
            keep.setdefault(column.examined.name, []).append(value)
    for kept in (c.examined for c in feed.columns if c.examined.name in keep):
        is_settled = "" in keep[kept.name] or kept.name in feed.layout.get("fill_down", ())
        if (empty := kept.text.null_count()) and not is_settled:
            interview.remark(
                f"{kept.name} is empty in {counted(empty, 'row')}, which --keep leaves out. If such a row belongs "
                f'to the one above, as an order\'s further lines do, give --fill-down "{kept.name}".'
            )
    _drop_what_was_never_paid(feed, interview)
    _drop_what_is_flagged(feed, interview)
    _keep_kinds_apart(feed)
    status, unsettled = unsettled_column([column.examined for column in feed.columns]) or (None, [])
    dropped = feed.layout.get("drop", {}).get(status and status.name, ())
    if status and not keep and (unsettled := [value for value in unsettled if value not in dropped]):
        others = sorted(set(status.text.fill_null("")) - {*unsettled, *dropped})
        situation = f"{status.name} has rows that are {listed(unsettled)}."
        said = (
            f"{situation} They are apart in the mart, but count in the metrics. "
            f'To leave them out, give --keep "{status.name}=VALUE" for each other value.'
        )
        if others and interview.offer(f"{situation} Do they count in the totals?", ["yes", "no"], said) == "no":
            keep[status.name] = others
        else:
            feed.status = feed.column(status.name)
    memo = memo_column([column.examined for column in feed.columns])
    if memo and memo.name not in keep and feed.group.is_in_all(memo):
        keep[memo.name] = ["Credit", "Debit", ""]
        interview.remark(f"Rows whose {memo.name} is Memo move no money, and are left out by keep in the layout.")
    if keep:
        feed.layout["keep"] = keep


def _drop_what_was_never_paid(feed: FeedDraft, interview: Interview) -> None:
    """A running balance says which rows count, so there only a status that never has one is left out."""
    amounts = [column.examined for column in feed.columns if not column.not_summed and column.examined.is_number]
    if interview.flags.keep or not amounts:
        return
    never_paid = [*_NEVER_PAID, *(_NOT_BOOKED_YET if _are_of_an_account(amounts) and not feed.balance else ())]
    like_those = rf"(?i)^(?:fail|cancel|declin|storn|(?:{'|'.join(never_paid)})$)"
    for status in filter(feed.group.is_in_all, status_columns([column.examined for column in feed.columns])):
        seen = status.text.filter(status.text.str.contains(like_those)).unique().sort().to_list()
        # Leaving out a row that takes another back would leave that other one standing.
        reversing = [value.lower() for value in seen if any(_reverses(amount, status, value) for amount in amounts)]
        words = {word.lower(): word for word in (*never_paid, *seen) if word.lower() not in reversing}
        if feed.balance:
            booked = set(status.text.filter(feed.balance.column.examined.values.is_not_null()))
            if not (seen := [value for value in seen if value not in booked]) or not booked:
                continue
            words = {value.lower(): value for value in seen}
        question = f"{status.name} has rows that are {listed(seen)}. Do they count in the totals?"
        if seen and interview.offer(question, ["no", "yes"]) == "yes":
            continue
        feed.layout.setdefault("drop", {})[status.name] = list(words.values())
        if _is_on_first_lines_only(status, feed):
            feed.layout["fill_down"] = list(dict.fromkeys([*feed.layout.get("fill_down", ()), status.name]))
        interview.remark(
            f"Rows whose {status.name} is {listed(words.values(), most=20, last='or')} are in no total. "
            "To count them, change drop in the layout."
        )


def _drop_what_is_flagged(feed: FeedDraft, interview: Interview) -> None:
    """A column such as `Voided` or `Is cancelled`, of yes and no."""
    amounts = [column.examined for column in feed.columns if not column.not_summed and column.examined.is_number]
    headers = {word.lower() for word in _NEVER_PAID}
    if interview.flags.keep or feed.balance or not amounts:
        return
    # A column of ones that is named so may as well count failures, and is summed.
    for flag in (column.examined for column in feed.columns if column.examined not in amounts):
        if " ".join(words_of(flag.name)).removeprefix("is ") not in headers or not feed.group.is_in_all(flag):
            continue
        given = set(flag.text.drop_nulls())
        seen = sorted(value for value in given if value.lower() in YES)
        is_a_flag = given and all(value.lower() in (*YES, *NO) for value in given)
        if not is_a_flag or any(_reverses(amount, flag, value) for amount in amounts for value in seen):
            continue
        if interview.offer(f"Do rows that are {flag.name} count in the totals?", ["no", "yes"]) == "no":
            feed.layout.setdefault("drop", {})[flag.name] = list(YES)
            interview.remark(f"Rows that are {flag.name} are in no total. To count them, change drop in the layout.")


def _are_of_an_account(amounts: list[Examined]) -> bool:
    """Most of them are spending, or they stand under Debit and Credit."""
    has_sides = {"debit", "credit"} <= {word for amount in amounts for word in words_of(amount.name)}
    return has_sides or any(2 * (amount.values < 0).sum() > len(amount.values) for amount in amounts[:1])


def _keep_kinds_apart(feed: FeedDraft) -> None:
    """Where sales and refunds, or income and spending, all have amounts above zero, no sum over both means anything."""
    amounts = [column for column in feed.columns if not column.not_summed and column.examined.is_number]
    amounts += feed.invoices.amounts if feed.invoices else []
    if feed.balance or not amounts or any(sides_of(split.examined) for split in feed.splits):
        return
    main = max(amounts, key=lambda column: column.examined.values.abs().sum())
    values = main.examined.values
    if (values < 0).any() or (values > 0).sum() < _NEARLY_ALL * len(values):  # It has signs, or is one of two sides.
        return
    for column in (c for c in feed.columns if c.kind == "Text" and c.examined.text.n_unique() <= _MOST_KINDS):
        text = column.examined.text.drop_nulls()
        if is_about(column.examined.name, Topic.METHOD, Topic.STATUS) or not text.str.contains(_MONEY_IN).any():
            continue
        is_out = column.examined.text.str.contains(MONEY_OUT)
        if text.str.contains("(?i)^invoice$").any():  # A payment then settles one.
            is_out |= column.examined.text.str.contains("(?i)^payment$")
        if not is_out.any() and text.str.contains(_MONEY_IN).all():
            feed.unsigned = feed.unsigned or (column, main)
        elif is_out.any() and not any((c.examined.values.filter(is_out) < 0).any() for c in amounts):
            feed.unsigned = None
            for amount in amounts:
                amount.splits = [*amount.splits, column]
            return


def _reverses(amount: Examined, status: Examined, value: str) -> bool:
    has_it = status.text.eq_missing(value)
    return bool({-own for own in amount.values.filter(has_it) if own} & set(amount.values.filter(~has_it)))


def _is_on_first_lines_only(status: Examined, feed: FeedDraft) -> bool:
    """Whether it is empty only where an order goes on from the row above."""
    is_empty = status.text.is_null()
    names = (c.examined.text for c in feed.columns if c.kind == "Text" and c.examined.text.n_unique() > 1)
    return is_empty.any() and any(_goes_on(name).equals(is_empty, check_names=False) for name in names)


def _goes_on(cells: pl.Series) -> pl.Series:
    return (cells == cells.shift()).fill_null(False)
