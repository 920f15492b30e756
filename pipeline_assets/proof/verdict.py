"""All of a file's claims together."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl

from pipeline_assets.decisions.expected import ROWS
from pipeline_assets.decisions.questions import own_currency
from pipeline_assets.declarations.columns import Exact
from pipeline_assets.proof.claims.ends import hold_against_ends
from pipeline_assets.proof.claims.running_balance import Stretch, hold_against_balance
from pipeline_assets.proof.claims.statements import hold_against_statements
from pipeline_assets.proof.claims.totals import Totals
from pipeline_assets.proof.figures import from_decimal, shown
from pipeline_assets.proof.findings import MOST_TOLD, Findings
from pipeline_assets.proof.lines import Lines
from pipeline_assets.proof.sums import Scope, Sums, nearest, positions
from pipeline_assets.readers.forms import PDF, STATEMENT
from pipeline_assets.storage.ledger import NO_CLAIMS, Proof
from pipeline_assets.wording import counted, listed

_NO_OPENING = "It doesn't give both an opening and a closing balance to hold it against."


@dataclass(frozen=True)
class Verdict:
    proof: Proof
    detail: str
    findings: Findings
    stretches: list[Stretch]
    misses_expectation: bool


def verdict_on(lines: Lines, expected: Mapping[str, Decimal], by_balance: bool = False) -> Verdict:
    findings = Findings(*np.zeros((2, lines.rows.height), bool))
    if lines.form == STATEMENT:
        stretches = hold_against_statements(sums := Sums(lines, findings))
    else:
        stretches = hold_against_balance(lines, findings, by_balance) if lines.feed.balance else []
        hold_against_ends(sums := Sums(lines, findings))
        Totals(sums).hold()
    failing_before = len(findings.failing)
    for name, figure in expected.items():
        if name == ROWS:
            _hold_against_count(sums, int(figure))
        else:
            _hold_against_paper(sums, name, figure)
    return Verdict(*_judged(lines, findings), findings, stretches, len(findings.failing) > failing_before)


def _judged(lines: Lines, findings: Findings) -> tuple[Proof, str]:
    if failing := findings.failing:
        more = [f"{counted(len(failing) - MOST_TOLD, 'more claim fails', 'more claims fail')}."]
        return Proof.CONTRADICTED, " ".join(failing[:MOST_TOLD] + more * (len(failing) > MOST_TOLD))
    if findings.unread:
        places = listed(map(lines.place, sorted(findings.unread)), most=MOST_TOLD)
        return Proof.UNPROVED, f"It can't be added up, since the amount on {places} can't be read."
    if not findings.holding:
        return Proof.UNPROVED, _NO_OPENING if lines.form == STATEMENT else NO_CLAIMS
    is_record = (lines.rows["is_line"] & lines.rows["is_kept"]).to_numpy()
    if len(bare := np.flatnonzero(is_record & ~findings.is_covered)):
        rest = f"Nothing speaks for {counted(len(bare), 'record')}, from {lines.place(int(bare[0]))} on."
        return Proof.UNPROVED, " ".join([*findings.holding, rest])
    # Reading a page can lose its last lines, and a chain would not show it.
    if lines.form == PDF and (is_record & ~findings.is_closed).any():
        return Proof.UNPROVED, " ".join([*findings.holding, "It has no closing balance or total."])
    return Proof.PROVED, " ".join(findings.holding)


def _hold_against_count(sums: Sums, expected: int) -> None:
    found = int(sums.is_line.sum())
    if expected in (found, int((sums.is_line & sums.counts.to_numpy()).sum())):
        sums.findings.close(slice(None))
        sums.findings.holding.append(
            f"It has the {counted(expected, 'row')} expected, which says nothing of their amounts."
        )
    else:
        sums.findings.failing.append(
            f"It has {counted(found, 'row')}, and you expect {expected:,}. The difference is {abs(found - expected):,}."
        )


def _hold_against_paper(sums: Sums, column: str, expected: Decimal) -> None:
    """In a file with several currencies, it may be the total of any one."""
    figure, everything, readings = from_decimal(expected), range(len(sums.is_line)), sums.readings(column)
    places = None if sums.lines.is_count(column) else max(0, -int(expected.as_tuple().exponent))
    if sums.note_unread(readings[0], everything, figure, "the total that you expect"):
        return
    by_currency = _by_currency(sums, column)
    for name, scope in {"": everything, **by_currency}.items():
        if any(addends.come_to(figure, scope, places) for addends in readings):
            sums.findings.close(positions(scope))
            off = min(abs(addends.total(scope) - figure) for addends in readings)
            but, lines = f", but for {shown(off)} of rounding" * bool(off), f"Its lines{name and f' in {name}'}"
            sums.findings.holding.append(f"{lines} add up to the {column} of {shown(figure)} that you expect{but}.")
            return
    made = listed(f"{shown(readings[0].total(scope))} {name}" for name, scope in by_currency.items())
    scope = nearest(readings[0], [*by_currency.values()] or [everything], figure)
    sums.findings.failing.append(
        f"Its lines make {made or shown(readings[0].total(scope))} in {column}, and you expect {shown(figure)}. "
        f"{sums.explained(readings[0], scope, readings[0].total(scope) - figure)}"
    )


def _by_currency(sums: Sums, column: str) -> dict[str, Scope]:
    """The lines in each, if there are several."""
    feed = sums.lines.feed
    if not (isinstance(declared := feed.column(column), Exact) and not declared.unit and own_currency(feed)):
        return {}
    names = sums.lines.read(feed.column(feed.currency)).cast(pl.String).str.to_uppercase()
    found = names.filter(sums.is_line).drop_nulls().unique().sort()
    return {name: np.flatnonzero(sums.is_line & names.eq_missing(name).to_numpy()) for name in found if len(found) > 1}
