"""A running balance as a claim: the lines of each account in each sheet form a chain."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import polars as pl

from pipeline_assets.proof.chain import Chain, Link, chain_of
from pipeline_assets.proof.figures import shown
from pipeline_assets.proof.findings import Findings
from pipeline_assets.proof.hints import hints
from pipeline_assets.proof.lines import Lines
from pipeline_assets.readers.sheets import ClaimKind
from pipeline_assets.wording import counted, listed


class Stretch(NamedTuple):
    """One account's lines in one sheet, by their ends."""

    sheet_id: int
    account: str
    first_day: date | None
    last_day: date | None
    opening: int
    closing: int
    pending: int
    """What the lines after the last balance add up to."""
    pending_lines: Sequence[int] = ()


def hold_against_balance(lines: Lines, findings: Findings, by_balance: bool) -> list[Stretch]:
    """`by_balance` is the owner's word that lines which leave the balance as it was don't count."""
    stretches, holding = list[Stretch](), 0
    accounts = list(_accounts(lines))
    for sheet, account, own in accounts:
        chain = chain_of(own)
        if (chain.breaks or chain.unmoved) and not own["is_kept"].all():
            chain = min(chain, chain_of(own.filter("is_kept")), key=lambda one: one.faults)
        holding += chain.holding + len(chain.unbooked)
        findings.is_covered[chain.covered.to_numpy()] = True
        findings.is_covered[own.filter(pl.col("move") == 0)["at"].to_numpy()] |= bool(len(chain.covered))
        findings.unbooked.update(at for at in chain.unbooked if lines.rows["move"][at])
        _note_unread(findings, chain, own)
        _note_faults(lines, findings, chain, by_balance)
        if sum(other == sheet for other, _, _ in accounts) == 1:
            _hold_against_a_lone_end(lines, findings, chain, sheet)
        pages = own.partition_by("sheet", as_dict=True)
        for (page,), rows in pages.items():
            of_page = chain if len(pages) == 1 else chain_of(rows)
            stretches += stretch_of(of_page, rows, lines.sheets[page].stored.sheet_id, account)
    if holding:
        ends = f" from {shown(chain.opening or 0)} to {shown(chain.closing or 0)}" * (len(accounts) == 1)
        ends_given = [*lines.ends, *(c for c in lines.stated if c.kind in (ClaimKind.OPENING, ClaimKind.CLOSING))]
        limit = " That can't show a line that is missing at either end, or a wrong amount on the first."
        findings.holding.append(f"Its balance runs unbroken{ends}." + limit * (len(ends_given) < 2))
    return stretches


def stretch_of(chain: Chain, rows: pl.DataFrame, sheet_id: int, account: str) -> Iterator[Stretch]:
    """None, if the lines have no balance."""
    if chain.opening is not None and chain.closing is not None:
        days = rows["day"].drop_nulls().sort()
        first, last = (days[0], days[-1]) if len(days) else (None, None)
        lines = rows.filter(pl.col("at").is_in(chain.pending_lines))["line"].to_list() if chain.pending else []
        yield Stretch(sheet_id, account, first, last, chain.opening, chain.closing, chain.pending, lines)


def _accounts(lines: Lines) -> Iterator[tuple[int, str, pl.DataFrame]]:
    """A broken line could be of any account, so each has it."""
    rows = lines.rows.filter("is_line").drop("problem", "^value .*$")
    for (sheet,), of_sheet in rows.partition_by("table", as_dict=True).items():
        broken = of_sheet.filter(pl.col("account").is_null())
        for (account,), own in of_sheet.drop_nulls("account").partition_by("account", as_dict=True).items():
            yield sheet, account, pl.concat([own, broken]).sort("at") if broken.height else own


def _hold_against_a_lone_end(lines: Lines, findings: Findings, chain: Chain, sheet: int) -> None:
    """An opening balance with no closing one still shows where the chain must start, and the reverse."""
    ends = [claim for claim in lines.ends if lines.rows["table"][claim.at] == sheet]
    if len(ends) != 1 or chain.has_doubtful_ends or findings.unread or chain.opening is None or chain.closing is None:
        return
    [end], column = ends, lines.feed.balance and lines.feed.balance.column
    is_opening = end.kind is ClaimKind.OPENING
    found = [chain.opening] if is_opening else [chain.closing, chain.closing + chain.pending]
    if not (said := end.figures.get(column or "")):
        return
    if not set(said).isdisjoint(found):
        findings.is_closed[chain.covered.to_numpy()] |= not is_opening
    else:
        findings.failing.append(
            f"Its lines {'start from' if is_opening else 'end at'} a balance of {shown(found[0])}, and "
            f"{lines.place(end.at)} says {shown(said[0])}. The difference is {shown(abs(found[0] - said[0]))}."
        )


def _note_unread(findings: Findings, chain: Chain, own: pl.DataFrame) -> None:
    findings.unread.update(own.filter(pl.col("move").is_null())["at"])
    for link in chain.unread:
        if len(unread := findings.unread.intersection(link.lines)) == 1:
            findings.implied[unread.pop()] = f"the balance implies {shown(link.after - link.before - link.moved)}"


def _note_faults(lines: Lines, findings: Findings, chain: Chain, by_balance: bool) -> None:
    unmoved = [link for link in chain.unmoved if lines.rows["is_kept"][link.at]]
    if by_balance:
        findings.unbooked.update(link.at for link in unmoved)
    elif unmoved:
        findings.has_unmoved_lines = True
        places, first = listed((lines.place(link.at) for link in unmoved), most=4), unmoved[0]
        move = lines.rows["move"][first.at]
        findings.failing.append(
            f"Its balance stays as it was at {places}. A movement of {shown(move)} would make "
            f"{shown(first.after + move)}, and it says {shown(first.after)}. "
            "Such a line may be there twice, or never have been booked."
        )
    if chain.breaks and _lacks_signs(lines, chain):
        findings.failing.append(
            f"Its amounts have no signs, and only its balance shows which way each went, as at "
            f"{lines.place(chain.breaks[0].at)}. Download it in a format that has signs, or debits beside credits."
        )
    elif chain.breaks:
        others = f" It breaks in {counted(len(chain.breaks) - 1, 'more place')}." * (len(chain.breaks) > 1)
        findings.failing.append(_broken(lines, findings, chain.breaks[0]) + others)


def _lacks_signs(lines: Lines, chain: Chain) -> bool:
    is_one_way = not ((lines.rows["move"] < 0).any() and (lines.rows["move"] > 0).any())
    return is_one_way and all(link.before - link.moved == link.after for link in chain.breaks)


def _broken(lines: Lines, findings: Findings, link: Link) -> str:
    excess = link.before + link.moved - link.after
    suspects = lines.rows[link.lines].select("at", value="move")
    return (
        f"Its balance breaks at {lines.place(link.at)}: {shown(link.before)} and a movement of {shown(link.moved)} "
        f"make {shown(link.before + link.moved)}, and it says {shown(link.after)}. "
        f"The difference is {shown(abs(excess))}. {' '.join(hints(suspects, excess, lines.place, findings))}"
    )
