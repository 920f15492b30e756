"""A bank's statements as claims: the entries of each lead from its opening balance to its closing one.

The balance beside each entry is the reader's own working, so it proves nothing. It only tells where a file ends.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import groupby

import polars as pl

from pipeline_assets.proof.chain import chain_of
from pipeline_assets.proof.claims.running_balance import Stretch, stretch_of
from pipeline_assets.proof.figures import shown
from pipeline_assets.proof.findings import MOST_TOLD
from pipeline_assets.proof.lines import Claim
from pipeline_assets.proof.sums import Addends, Sums, positions
from pipeline_assets.readers.sheets import ClaimKind


@dataclass(frozen=True)
class _Statement:
    rows: range
    opening: int
    closing: int


def hold_against_statements(sums: Sums) -> list[Stretch]:
    lines, findings, feed = sums.lines, sums.findings, sums.lines.feed
    if not (feed.balance or feed.summed):
        return []
    moves = Addends(lines.rows["move"] if feed.balance else lines.values(feed.summed[0].name))
    pairs = zip(lines.ends[::2], lines.ends[1::2], strict=False)
    statements = [_Statement(range(one.at, other.at + 1), _figure(one), _figure(other)) for one, other in pairs]
    holding = [statement for statement in statements if _holds(sums, moves, statement)]
    for statement in holding:
        findings.close(positions(statement.rows))
    findings.failing += (
        f"Its balance on {lines.place(end.at)} is carried to a further page of the statement, which it lacks."
        for end in lines.ends
        if end.kind is ClaimKind.CARRIED
    )
    if len(holding) > 1:
        findings.holding.append(
            f"The entries of {len(holding):,} statements lead from their opening balances to their closing ones."
        )
    elif holding:
        findings.holding.append(
            f"Its entries lead from its opening balance of {shown(holding[0].opening)} "
            f"to its closing one of {shown(holding[0].closing)}."
        )
    return list(_stretches(sums, statements)) if feed.balance else []


def _figure(claim: Claim) -> int:
    return next(iter(claim.figures.values()))[0]


def _holds(sums: Sums, moves: Addends, statement: _Statement) -> bool:
    rows, opening, closing, place = statement.rows, statement.opening, statement.closing, sums.lines.place
    if sums.note_unread(moves, rows, closing - opening, f"the closing balance on {place(rows[-1])}"):
        return False
    if excess := opening + (moved := moves.total(rows)) - closing:
        # Looking for the cause is slow, and only the first few are told.
        cause = sums.explained(moves, rows, excess) if len(sums.findings.failing) < MOST_TOLD else ""
        sums.findings.failing.append(
            f"The statement from {place(rows[0])} to {place(rows[-1])} opens with {shown(opening)}. Its entries of "
            f"{shown(moved)} make {shown(opening + moved)}, and it closes with {shown(closing)}. {cause}"
        )
    return not excess


def _stretches(sums: Sums, statements: list[_Statement]) -> Iterator[Stretch]:
    rows, sheet_id = sums.lines.rows, sums.lines.sheets[0].stored.sheet_id
    accounts, days = rows["account"].to_list(), rows.select(pl.when("is_line").then("day")).to_series().to_list()
    stated = []
    for one in statements:
        own = sorted(filter(None, days[one.rows.start : one.rows.stop])) or [None]
        stated.append(Stretch(sheet_id, accounts[one.rows[0]], own[0], own[-1], one.opening, one.closing, 0))
    for _, of_account in groupby(sorted(stated, key=lambda one: one.account), lambda one: one.account):
        # A file lists its statements in their order, which their days don't always show, or else in any.
        yield from _joined(sorted(_joined(list(of_account)), key=lambda one: one.first_day or date.min))
    others = rows.filter("is_line", ~pl.col("account").is_in(list({one.account for one in stated})))
    for (account,), own_rows in others.partition_by("account", as_dict=True).items():
        if not (chain := chain_of(own_rows)).breaks:
            yield from stretch_of(chain, own_rows, sheet_id, account)


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    """Statements that go on from each other make one stretch."""
    joined = stretches[:1]
    for one in stretches[1:]:
        if one.opening == (last := joined[-1]).closing:
            days = [day for day in (last.first_day, last.last_day, one.first_day, one.last_day) if day]
            first_day, last_day = min(days, default=None), max(days, default=None)
            joined[-1] = last._replace(first_day=first_day, last_day=last_day, closing=one.closing)
        else:
            joined.append(one)
    return joined
