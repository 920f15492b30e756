"""The running balance of a new feed, as it is declared and told."""

import re
from dataclasses import dataclass

from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.profile.balances import FoundBalance
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.roles import currency_in
from pipeline_assets.scaffold.profile.splits import side_word
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.sql import literal

_CREDIT = re.compile(r"credits?|cr|c|haben|h|deposits?|in")
_DEBT = re.compile(r"arrears|owed|owing|debt")
_DEBIT = re.compile(r"debits?|dr|d|soll|s|withdrawals?|out|charges?")
_PURCHASE, _REPAYMENT = "(?i)^purchase$", r"(?i)^(?:online |mobile )?payment\W+(?:received\W+)?thank you"


@dataclass(frozen=True)
class BalanceDraft:
    column: ColumnDraft
    moves: str
    amounts: list[ColumnDraft]
    owed: bool

    @property
    def remark(self) -> str:
        reading = (
            "It is read as a debt, so what raises it is money out. If it is money that you have, take owed=True out of"
            if self.owed
            else "It is read as money that you have, so what raises it is money in. If it is a debt, add owed=True to"
        )
        return f"{self.column.examined.name} is a running balance, which moves by {self.moves}. {reading} its Balance."


def draft_balance(found: FoundBalance, columns: list[ColumnDraft], negative: str | None) -> BalanceDraft:
    """`negative` is the feed's setting, which may be the other one than the balance was found with."""
    drafts, movement = {column.examined: column for column in columns}, found.movement
    turn = -1 if negative not in (None, movement.negative) and not found.column.has_sides else 1
    terms = [(sign * (turn if column.has_sides else 1), column) for sign, column in movement.terms]
    # A column of credits may be empty so far, beside one of debits.
    for sign, given in terms[:1] if len(terms) == 1 and not movement.side else ():
        awaited = (c.examined for c in columns if c.kind == "Exact" and c.examined.kind == "empty")
        opposite = sign if (given.values < 0).any() else -sign
        terms += [(opposite, column) for column in awaited if _are_two_sides(column.name, given.name)]
    terms.sort(key=lambda term: -term[0])
    moves = " ".join(f"{'+' if sign > 0 else '-'} {drafts[column].name}" for sign, column in terms)
    moves = moves.removeprefix("+ ") if terms[0][0] > 0 else f"-{moves[2:]}"
    # A fee that is nil so far comes off the balance too, unless the amount is net of it.
    if len(terms) == 1 and not movement.side and not is_about(terms[0][1].name, Topic.NET):
        fees = (c for c in columns if c.examined.is_number and is_about(c.examined.name, Topic.FEE))
        moves += "".join(f" - abs({fee.name})" for fee in fees if not fee.examined.values.fill_null(0).abs().sum())
    # A credit is money in. Where it lowers the balance, that is a debt.
    leaning = sum(
        sign * _leaning(column.name) for sign, column in terms if not (column.is_number and (column.values < 0).any())
    )
    is_credit_below_zero = (negative or movement.negative) == "CR"
    leaning += sum(sign * (-1 if is_credit_below_zero else 1) for sign, column in terms if column.has_sides)
    if movement.side:
        side, mark, sign = movement.side
        marked, other = (moves, f"-{moves}")[::sign]
        moves, leaning = f"if({drafts[side].name}::varchar = {literal(mark)}, {marked}, {other})", sign * _leaning(mark)
    is_like_a_debt = any(map(_DEBT.fullmatch, words_of(found.column.name))) or _spending_raises_it(terms, columns)
    is_owed = leaning < 0 or (not leaning and is_like_a_debt)
    return BalanceDraft(drafts[found.column], moves, [drafts[column] for _, column in terms], is_owed)


def _are_two_sides(one: str, other: str) -> bool:
    leanings = _leaning(one), _leaning(other)
    return leanings[0] * leanings[1] < 0 or (not any(leanings) and "" != currency_in(one) == currency_in(other))


def _spending_raises_it(terms: list[tuple[int, Examined]], columns: list[ColumnDraft]) -> bool:
    """By the amounts' own signs, or by a purchase that raises it, or a payment with thanks that lowers it."""
    (sign, amount), *others = terms
    if others or not is_about(amount.name, Topic.MONEY):
        return False
    if sign < 0 and 2 * (amount.values < 0).sum() > amount.values.count():
        return True
    texts = (column.examined.text for column in columns if column.kind == "Text")
    return any(
        way * sign * amount.values.filter(text.str.contains(label)).sum() > 0
        for text in texts
        for way, label in ((1, _PURCHASE), (-1, _REPAYMENT))
    )


def _leaning(name: str) -> int:
    """1 for a credit, and -1 for a debit."""
    words = [*map(side_word, words_of(name))]
    return any(map(_CREDIT.fullmatch, words)) - any(map(_DEBIT.fullmatch, words))
