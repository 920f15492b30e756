"""The totals and balances that stand above a table's header. They outlast a download that breaks off."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.sheets import ClaimKind
from pipeline_assets.readers.totals.labels import claim_kind, is_a_label
from pipeline_assets.readers.values.currencies import is_currency


class LabelledFigure(NamedTuple):
    line: int
    kind: ClaimKind
    text: str
    position: int | None
    """That of its cell. None if it shares one with its label, as in `Total: 12.50`."""


def labelled_figures(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[LabelledFigure]:
    """Takes rows with their lines. A label speaks for the figures between it and the next word."""
    for line, row in rows:
        cells = [cell for at, text in enumerate(row) for cell in _parts(text.strip(), at)]
        for after, (label, _) in enumerate(cells, 1):
            if not is_a_label(label) or (kind := claim_kind([label])) is ClaimKind.NONE:
                continue
            own = takewhile(lambda cell: kind_of(cell[0]) != "word" or is_currency(cell[0]), cells[after:])
            figures = [LabelledFigure(line, kind, text, at) for text, at in own if kind_of(text) == "number"]
            yield from figures if len(figures) == 1 or kind is ClaimKind.TOTAL else ()


def _parts(text: str, position: int) -> Sequence[tuple[str, int | None]]:
    label, _, figure = text.rpartition(":")
    is_a_pair = kind_of(label) == "word" and kind_of(figure) == "number"
    return [(label, None), (figure.strip(), None)] if is_a_pair else [(text, position)]
