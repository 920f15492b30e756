"""A total above the header as a claim about its sheet, or about the whole file."""

from itertools import product

from pipeline_assets.proof.figures import ONE, shown
from pipeline_assets.proof.lines import Claim
from pipeline_assets.proof.sums import Sums, positions
from pipeline_assets.readers.sheets import ClaimKind


def hold_against_stated_totals(sums: Sums) -> None:
    """Any may prove the file. Only a plain total that stands over a summed column surely means that column's sum."""
    for claim in (claim for claim in sums.lines.stated if claim.kind in (ClaimKind.TOTAL, ClaimKind.NAMED)):
        [(over, figures)] = claim.figures.items()
        if not _holds(sums, claim, figures) and over and not _counts_the_lines(sums, claim, figures):
            _fail(sums, claim, over, figures[0])


def _holds(sums: Sums, claim: Claim, figures: list[int]) -> bool:
    lines = sums.lines
    columns = [column.name for column in lines.feed.summed if not claim.figures.keys().isdisjoint([column.name, ""])]
    for scope, column, figure in product([sums.sheet_of(claim.at), range(lines.rows.height)], columns, figures):
        places = None if lines.is_count(column) else claim.places
        if any(one.come_to(figure, scope, places) and not one.unread(scope) for one in sums.readings(column)):
            if figure:  # An empty column comes to nothing, whatever is missing.
                sums.findings.close(positions(scope))
                where = lines.place(claim.at, claim.line_above)
                sums.findings.holding.append(f"Its lines add up to its total on {where}: {column} {shown(figure)}.")
            return True
    return False


def _counts_the_lines(sums: Sums, claim: Claim, figures: list[int]) -> bool:
    return int(sums.is_line[positions(sums.sheet_of(claim.at))].sum()) * ONE in figures


def _fail(sums: Sums, claim: Claim, column: str, figure: int) -> None:
    sheet, addends = sums.sheet_of(claim.at), sums.readings(column)[0]
    where, made = sums.lines.place(claim.at, claim.line_above), addends.total(sheet)
    if not sums.note_unread(addends, sheet, figure, f"the total on {where}"):
        sums.findings.failing.append(
            f"Its lines make {shown(made)} in {column}, and its total on {where} says {shown(figure)}. "
            f"{sums.explained(addends, sheet, made - figure)}"
        )
