"""The columns of a printed table, and which of them each phrase stands in."""

import re
from collections import Counter
from collections.abc import Sequence

from pipeline_assets.readers.pdf.dates import DAY_DOT_MONTH
from pipeline_assets.readers.pdf.headers import Section, name_over
from pipeline_assets.readers.pdf.printed import Kind, Line, Phrase

Header = Sequence[Phrase]


class Columns:
    """A column's kind is learnt from the dated lines. If they lack the amounts, other lines with figures join them."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self.names = sections[0].names
        lines = ((section.header, line) for section in sections for line in section.lines)
        samples = [(header, line) for header, line in lines if len(line.phrases) > 1 or line.is_dated]
        dated = [line for _, line in samples if line.is_dated]
        are_enough = 2 * sum(bool(line.of_kind(Kind.FIGURE)) for line in dated) > len(dated)
        samples = [(h, line) for h, line in samples if line.is_dated or (line.of_kind(Kind.FIGURE) and not are_enough)]
        values = [(header, one) for header, line in samples for one in line.phrases if not one.ends_words]
        held: list[list[Phrase]] = [[] for _ in self.names]
        for header, phrase in values:
            if (at := name_over(header, phrase)) is not None:
                held[at].append(phrase)
        self.kinds = list(map(_kind_of, held))
        # What stands under no name may be all that a column has, as amounts that are set right of theirs.
        for header, phrase in values:
            if name_over(header, phrase) is None and not phrase.is_mark:
                held[at := self._between(header, phrase)].append(phrase)
                self.kinds[at] = self.kinds[at] or phrase.kind
        has_dots = any(one.kind is Kind.DATE and re.fullmatch(DAY_DOT_MONTH, one.text) for _, one in values)
        for at, phrases in enumerate(held):
            if has_dots and phrases and all(re.fullmatch(DAY_DOT_MONTH, one.text) for one in phrases):
                self.kinds[at] = Kind.DATE
        lengths = [sum(len(one.text) for one in phrases if one.kind is Kind.WORDS) for phrases in held]
        self.wording = lengths.index(max(lengths))
        self.dates = [at for at, kind in enumerate(self.kinds) if kind is Kind.DATE]
        self.amounts = self._amounts(held)

    def cells(self, header: Header, line: Line) -> list[list[Phrase]]:
        cells: list[list[Phrase]] = [[] for _ in header]
        last = 0
        for phrase, following in zip(line.phrases, [*line.phrases[1:], None], strict=True):
            at = name_over(header, phrase)
            has_own_column = at is not None and (self.kinds[at] is Kind.WORDS or phrase.text in "-–")
            if phrase.ends_words and at is None:
                at = last
            elif phrase.is_mark and not has_own_column:
                if phrase.is_currency and following and following.kind is Kind.FIGURE:
                    at = self._place(header, following)
                elif last in self.amounts and cells[last]:
                    at = last
            last = self._place(header, phrase) if at is None else at
            cells[last].append(phrase)
        return cells

    def _amounts(self, held: list[list[Phrase]]) -> list[int]:
        """Beside money, whole numbers are codes. A column on the right that is empty so far may be `Paid in`."""
        figures = [at for at, kind in enumerate(self.kinds) if kind is Kind.FIGURE]
        money = [
            at for at in figures if 2 * sum(one.is_money for one in held[at]) > sum(not one.is_mark for one in held[at])
        ]
        awaited = (
            at for at, kind in enumerate(self.kinds) if kind is None and at > max([self.wording, *self.dates[:1]])
        )
        return sorted([*(money or figures), *awaited])

    def _place(self, header: Header, phrase: Phrase) -> int:
        return self._between(header, phrase) if (at := name_over(header, phrase)) is None else at

    def _between(self, header: Header, phrase: Phrase) -> int:
        """Of the names on either side, the one over the like of it. The one on the left has the first claim."""
        after = sum(name.left < phrase.left for name in header)
        left, right = max(after - 1, 0), min(after, len(header) - 1)
        if phrase.kind is not Kind.FIGURE:
            fitting = (at for kind in (phrase.kind, None, Kind.WORDS) for at in (left, right) if self.kinds[at] is kind)
            return next(fitting, left)
        if self.kinds[left] is Kind.DATE:
            return right
        is_beside_right = phrase.is_money and header[right].distance_to(phrase) < phrase.right - phrase.left
        return right if self.kinds[left] is Kind.WORDS and is_beside_right else left


def _kind_of(phrases: list[Phrase]) -> Kind | None:
    """A mark or a currency has a column of its own only where nothing else stands."""
    kinds = Counter(one.kind for one in phrases if not one.is_mark)
    return max(
        kinds, key=kinds.__getitem__, default=Kind.WORDS if any(one.text not in "-–" for one in phrases) else None
    )
