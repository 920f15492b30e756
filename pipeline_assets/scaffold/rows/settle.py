"""Which of a new feed's rows count."""

from pipeline_assets.errors import UsageError
from pipeline_assets.scaffold.draft import FeedDraft
from pipeline_assets.scaffold.interview import Interview
from pipeline_assets.scaffold.profile.splits import is_memo, memo_column
from pipeline_assets.scaffold.profile.statuses import (
    unsettled_column,
)
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about
from pipeline_assets.scaffold.rows.kinds import keep_kinds_apart
from pipeline_assets.scaffold.rows.left_out import carry_to_further_lines, drop_what_was_never_paid
from pipeline_assets.wording import counted, listed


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
    drop_what_was_never_paid(feed, interview)
    for split in (split for split in feed.splits if is_about(split.examined.name, Topic.CURRENCY)):
        carry_to_further_lines(split.examined, feed)
    keep_kinds_apart(feed, interview)
    status, unsettled = unsettled_column([column.examined for column in feed.columns]) or (None, [])
    dropped = [*feed.layout.get("drop", {}).get(status and status.name, ())]
    dropped += [mark for c in feed.columns if c.examined is status and c.refunds for mark in c.refunds.marks]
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
    if memo and memo.name not in keep:
        feed.layout.setdefault("drop", {})[memo.name] = sorted(set(memo.text.filter(is_memo(memo)))) or ["Memo", "Mémo"]
        interview.remark(f"Rows whose {memo.name} is Memo move no money, and are left out by drop in the layout.")
    if keep:
        feed.layout["keep"] = feed.layout.get("keep", {}) | keep
