"""What a new feed adds up: which columns, which rows, and how its balance moves."""

from pipeline_assets.declarations.feeds import is_unlike_an_amount
from pipeline_assets.errors import UsageError
from pipeline_assets.scaffold.balance import draft_balance
from pipeline_assets.scaffold.draft import FeedDraft
from pipeline_assets.scaffold.interview import Interview
from pipeline_assets.scaffold.profile.balances import FoundBalance, running_balance
from pipeline_assets.scaffold.profile.roles import (
    has_doubtful_currency,
    memo_column,
    repeated_amounts,
    sides_of,
    splitting_columns,
    unsettled_column,
)
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about
from pipeline_assets.wording import counted, listed


def find_balance(feed: FeedDraft) -> FoundBalance | None:
    """Unless it is marked DR or CR itself, it also tells which of the two is below zero."""
    columns = [column.examined for column in feed.columns if column.kind != "Text" or not column.examined.is_number]
    day, rows = next((c for c in columns if c.is_dated), None), feed.group.tables[0].records["problem"].null_count()
    found = running_balance(columns, rows, day)
    if found and not found.column.has_sides and any(column.has_sides for _, column in found.movement.terms):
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
    for column in feed.columns:
        if chosen or list(interview.flags.sums) == ["none"]:
            column.not_summed = "" if column in chosen else "left out"
        elif not column.not_summed and feed.group.is_merged(column.examined):
            column.not_summed = "merged over several rows"
        elif column.examined.name in repeated:
            column.not_summed = f"repeated on each line of its {repeated[column.examined.name]}"
        elif not column.not_summed and has_doubtful_currency(column.examined, columns):
            column.not_summed = "in either of two currencies"
        elif not column.not_summed and not is_about(column.examined.name, Topic.MONEY, Topic.COUNT, Topic.WEIGHT):
            question = f"Is {column.examined.name} an amount that adds up, unlike a price, a rate, a balance or an id?"
            column.not_summed = "" if interview.offer(question, ["yes", "no"]) == "yes" else "left out"
    for column in (column for column in feed.columns if column.kind in ("Exact", "Number", "Whole")):
        if column.not_summed or column.kind != "Exact" or is_unlike_an_amount(column.name):
            column.options["summed"] = not column.not_summed
    numbers = [column for column in feed.columns if column.not_summed not in ("no number", "left out")]
    if left := [f"{column.name} ({column.not_summed})" for column in numbers if column.not_summed]:
        interview.remark(f"Not added up: {listed(left)}. Choose what is with --sum.")
    drafts = dict(zip(columns, feed.columns, strict=True))
    for amount, splits in splitting_columns([c for c in columns if not drafts[c].not_summed], columns).items():
        drafts[amount].splits = [drafts[split] for split in splits]


def _repeated(feed: FeedDraft) -> dict[str, str]:
    """By their headers, each amount that is repeated and what it belongs to. Memo rows don't count."""
    columns = [column.examined for column in feed.columns]
    if memo := memo_column(columns):
        moving_money = (memo.text.str.to_lowercase() != "memo").fill_null(True).arg_true()
        columns = [column.rows(moving_money) for column in columns]
    amounts = [column for column, draft in zip(columns, feed.columns, strict=True) if not draft.not_summed]
    return {amount.name: document.name for amount, document in repeated_amounts(amounts, columns).items()}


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
    if not keep and (found := unsettled_column([column.examined for column in feed.columns])):
        status, unsettled = found
        others = sorted(set(status.text.fill_null("")) - set(unsettled))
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
