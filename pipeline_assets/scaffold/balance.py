"""The running balance of a new feed, as it is declared and told."""

import re
from dataclasses import dataclass

from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.profile.balances import FoundBalance
from pipeline_assets.scaffold.profile.vocabulary import words_of
from pipeline_assets.sql import literal

_CREDIT = re.compile(r"credits?|cr|c|haben|h|deposits?|in")
_DEBT = re.compile(r"arrears|owed|owing|debt")
_DEBIT = re.compile(r"debits?|dr|d|soll|s|withdrawals?|out|charges?")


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
        terms += [(-sign, column) for column in awaited if _leaning(column.name) * _leaning(given.name) < 0]
    terms.sort(key=lambda term: -term[0])
    moves = " ".join(f"{'+' if sign > 0 else '-'} {drafts[column].name}" for sign, column in terms)
    moves = moves.removeprefix("+ ") if terms[0][0] > 0 else f"-{moves[2:]}"
    # A fee that is nil so far comes off the balance too, unless the amount is net of it.
    if len(terms) == 1 and not movement.side and "net" not in terms[0][1].name.lower():
        fees = (c for c in columns if c.examined.is_number and words_of(c.examined.name) in (["fee"], ["fees"]))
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
    is_owed = leaning < 0 or (not leaning and any(map(_DEBT.fullmatch, words_of(found.column.name))))
    return BalanceDraft(drafts[found.column], moves, [drafts[column] for _, column in terms], is_owed)


def _leaning(name: str) -> int:
    """1 for a credit, and -1 for a debit."""
    words = words_of(name)
    return any(map(_CREDIT.fullmatch, words)) - any(map(_DEBIT.fullmatch, words))
