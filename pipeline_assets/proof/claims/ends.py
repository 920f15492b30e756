"""An opening and a closing balance as a claim: the lines between them lead from the one to the other."""

from collections.abc import Iterator
from itertools import combinations, groupby, pairwise, product
from typing import NamedTuple

import numpy as np
import polars as pl

from pipeline_assets.proof.figures import as_series, shown
from pipeline_assets.proof.lines import Claim
from pipeline_assets.proof.sums import Addends, Scope, Sums, positions
from pipeline_assets.readers.sheets import ClaimKind

_MOST_COLUMNS = 6


class _Period(NamedTuple):
    opening: Claim
    closing: Claim
    scopes: list[Scope]


def hold_against_ends(sums: Sums) -> None:
    lines, findings, sentences = sums.lines, sums.findings, []
    periods = [*_periods(sums), *_stated_periods(sums)]
    movements = list(_movements(sums)) if periods else []
    for period in periods if movements else ():
        tried = [
            (abs(opening + addends.total(scope) - closing), opening, closing, addends, scope)
            for opening, closing in product(_balances(sums, period.opening), _balances(sums, period.closing))
            for scope in period.scopes
            for addends in [*movements, *(() if lines.feed.balance else sums.signed_by_a_side(scope))]
        ]
        off, opening, closing, addends, scope = min(tried, key=lambda one: one[0])
        where = lines.place(period.closing.at, period.closing.line_above)
        if sums.note_unread(addends, scope, closing - opening, f"the closing balance on {where}"):
            continue
        if not off:
            findings.close(positions(scope))
            sentences.append(
                f"Its lines lead from its opening balance of {shown(opening)} to its closing one of {shown(closing)}."
            )
        elif period.opening.kind is ClaimKind.OPENING and not _has_several_accounts(sums, scope):
            moved = addends.total(scope)
            findings.failing.append(
                f"Its opening balance of {shown(opening)} and movements of {shown(moved)} make "
                f"{shown(opening + moved)}, and its closing balance on {where} says {shown(closing)}. "
                f"{sums.explained(addends, scope, opening + moved - closing)}"
            )
    findings.holding += sentences[:1] if len(sentences) < 2 else ["Its lines lead to each of its closing balances."]


def _periods(sums: Sums) -> Iterator[_Period]:
    """The two stand around their lines, either way up, or side by side. A day may open with the last close."""
    for sheet, found in groupby(sums.lines.ends, lambda claim: sums.sheet_of(claim.at)):
        own = _without_carries(sums, list(found))
        if len(own) < 2:
            continue
        ordered = own if own[0].kind is ClaimKind.OPENING or own[-1].kind is ClaimKind.CLOSING else own[::-1]
        for first, second in pairwise(ordered):
            if second.kind is ClaimKind.CLOSING:
                between = range(min(first.at, second.at), max(first.at, second.at))
                scopes: list[Scope] = [between, sheet] if len(own) == 2 else [between]
                scopes = [_of_its_account(sums, scope, second) for scope in scopes if sums.has_lines(scope)]
                yield from [_Period(first, second, scopes)] if scopes else []


def _stated_periods(sums: Sums) -> Iterator[_Period]:
    """With either balance above the header, if the sheet has just one of each."""
    for sheet, stated in groupby(sums.lines.stated, lambda claim: sums.sheet_of(claim.at)):
        among_lines, above = [end for end in sums.lines.ends if end.at in sheet], list(stated)
        openings, closings = (
            [end for end in among_lines if end.kind is kind] or [end for end in above if end.kind is kind]
            for kind in (ClaimKind.OPENING, ClaimKind.CLOSING)
        )
        if len(openings) == len(closings) == 1 and len(among_lines) < 2 and sums.has_lines(sheet):
            yield _Period(openings[0], closings[0], [sheet, *_booked(sums, sheet)])


def _booked(sums: Sums, sheet: range) -> Iterator[Scope]:
    """A bank may list what is pending with a word for its day. Such a line is rejected, and is in neither balance."""
    lines, feed = sums.lines, sums.lines.feed
    if feed.day and (day := feed.column(feed.day)).required and day in feed.read:
        is_dated = lines.read(day)[sheet.start : sheet.stop].is_not_null()
        yield np.extract(is_dated.to_numpy(), sheet)


def _without_carries(sums: Sums, ends: list[Claim]) -> list[Claim]:
    """What is carried from the foot of one page to the head of the next opens and closes nothing."""
    carries = {
        end.at
        for foot, head in pairwise(ends)
        for end in (foot, head)
        if (foot.kind, head.kind, foot.figures) == (ClaimKind.CLOSING, ClaimKind.OPENING, head.figures)
        and not sums.has_lines(range(foot.at, head.at))
    }
    return [end for end in ends if end.at not in carries]


def _of_its_account(sums: Sums, scope: Scope, claim: Claim) -> Scope:
    accounts = sums.lines.rows.get_column("account", default=None)
    if accounts is None or not accounts[claim.at]:
        return scope
    return np.extract((accounts[positions(scope)] == accounts[claim.at]).fill_null(True).to_numpy(), scope)


def _balances(sums: Sums, claim: Claim) -> list[int]:
    """Among unsigned debits and credits, a balance shows its sign by its column."""
    feed = sums.lines.feed
    if feed.balance and feed.balance.column in claim.figures:
        return claim.figures[feed.balance.column]
    summed = {column.name for column in feed.summed}
    signs = {name: (1, -1) if name in summed and len(summed) > 1 else (1,) for name in claim.figures}
    return [sign * figure for name, figures in claim.figures.items() for figure in figures for sign in signs[name]]


def _movements(sums: Sums) -> Iterator[Addends]:
    """As the feed declares them. Otherwise any amount, or two or three of them, on either side."""
    rows, feed = sums.lines.rows, sums.lines.feed
    if feed.balance:
        is_pending = ~pl.Series(sums.findings.is_covered) & rows["balance"].is_null()
        for left_out in (~sums.counts, ~sums.counts | is_pending, sums.counts & False):
            yield Addends(rows["move"].set(left_out, 0))
        return
    names = [column.name for column in feed.summed][:_MOST_COLUMNS]
    for chosen in (chosen for size in (1, 2, 3) for chosen in combinations(names, size)):
        for signs, reading in product(product((1, -1), repeat=len(chosen)), range(len(sums.readings(chosen[0])))):
            first, *others = (
                sums.readings(name)[reading].values * as_series(sign) for name, sign in zip(chosen, signs, strict=True)
            )
            yield Addends(sum(others, first))


def _has_several_accounts(sums: Sums, scope: Scope) -> bool:
    lines = sums.lines.rows[positions(scope)].filter("is_line")
    return bool(sums.lines.feed.balance) and lines["account"].drop_nulls().n_unique() > 1
