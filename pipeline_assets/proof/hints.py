"""What a bookkeeper looks for when lines don't add up."""

from collections.abc import Callable, Iterator

import polars as pl

from pipeline_assets.proof.figures import PLACES, as_decimal, shown
from pipeline_assets.proof.findings import Findings, Suspect

_MOST_HINTS = 3


def hints(lines: pl.DataFrame, excess: int, place: Callable[[int], str], findings: Findings) -> list[str]:
    """`lines` have `at` and `value`, and make `excess` more than they should. The likeliest cause comes first."""
    found = []
    for fits, sentence in _causes(excess):
        for at, value in lines.filter(fits).select("at", "value").tail(_MOST_HINTS).rows():
            where, findings.suspect = place(at), findings.suspect or Suspect(at, value, as_decimal(value - excess))
            found.append(f"{where[0].upper()}{where[1:]} is {shown(value)}. " + sentence.format(shown(value - excess)))
    return list(dict.fromkeys(found))[:_MOST_HINTS] or [f"A line of {shown(-excess)} may be missing."]


def _causes(excess: int) -> Iterator[tuple[pl.Expr, str]]:
    value, corrected = pl.col("value"), "If it were {}, they would agree."
    right = value - _figure(excess)
    yield right == 0, "Without it, they would agree."
    yield right + value == 0, "With the other sign, they would agree."
    for factor in (10, 100, 1000):  # The decimal point has slipped.
        yield (value == right * factor) | (right == value * factor), corrected
    # Swapping two neighbouring digits changes a figure by nine times their difference.
    for power in range(PLACES + 15):
        difference, rest = divmod(excess, 9 * 10**power)
        if not rest and abs(difference) < 10:
            higher, lower = (value.abs() // _figure(10**digit) % 10 for digit in (power + 1, power))
            yield (higher - lower) * value.sign() == difference, corrected


def _figure(number: int) -> pl.Expr:
    return pl.lit(number, pl.Int128)
