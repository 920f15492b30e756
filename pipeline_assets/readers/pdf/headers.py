"""Finding the headers that a PDF prints. No word tells one: it is a line of names over values."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline_assets.names import header_key
from pipeline_assets.readers.pdf.printed import Kind, Line, Phrase

_LINES_THAT_SHOW_A_HEADER = 8
_MOST_HEADER_LINES = 3
_HEADER_STEP = 1.45
_REACH = 6
"""How far a figure may stand from its header, in parts of the font's size."""


@dataclass
class Section:
    """A header, and all that is printed from there to the next one."""

    header: list[Phrase]
    header_lines: Sequence[Line]
    title: str
    """The line above it."""
    lines: list[Line] = field(default_factory=list)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(phrase.text for phrase in self.header)

    def goes_on_from(self, other: "Section") -> bool:
        """A later page may add a word such as `continued` to one name."""
        if len(self.header) != len(other.header):
            return False
        keys = [tuple(map(header_key, pair)) for pair in zip(self.names, other.names, strict=True)]
        return all(ours.startswith(theirs) for ours, theirs in keys) and sum(a != b for a, b in keys) <= 1


def sections_of(lines: Sequence[Line], lacks_a_name: bool = False) -> list[Section]:
    """`lacks_a_name` looks for headers that have none over their amounts."""
    sections: list[Section] = []
    at = 0
    while at < len(lines):
        header, end = _header_from(lines, at)
        below = [line for line in lines[end : end + _LINES_THAT_SHOW_A_HEADER] if line.page == lines[at].page]
        header = _with_amounts(header, below) if header and lacks_a_name else header
        if header and _heads(header, below):
            sections.append(Section(header, lines[at:end], lines[at - 1].text if at else ""))
            at = end
        else:
            if sections:
                sections[-1].lines.append(lines[at])
            at += 1
    return sections


def name_over(header: Sequence[Phrase], phrase: Phrase) -> int | None:
    """Words start under their name, and a figure lies mostly under its own."""
    distances = [name.distance_to(phrase) for name in header]
    under = [at for at, distance in enumerate(distances) if distance < 0]
    return min(under, key=None if phrase.kind is Kind.WORDS else distances.__getitem__, default=None)


def _header_from(lines: Sequence[Line], start: int) -> tuple[list[Phrase], int]:
    """The names that start on a line, and the line after them. A name may be wrapped, as `Paid` over `out`."""
    header: list[Phrase] = []
    end = start
    for line in lines[start : start + _MOST_HEADER_LINES]:
        if line.of_kind(Kind.WORDS) != line.phrases or (header and not _wraps(header, line, lines[end - 1])):
            break
        for one in line.phrases:
            if (at := name_over(header, one)) is None:
                header.append(one)
            else:
                name = header[at]
                header[at] = Phrase(f"{name.text} {one.text}", min(name.left, one.left), max(name.right, one.right))
        header, end = sorted(header, key=lambda name: name.left), end + 1
    return (header, end) if len(header) > 1 else ([], start)


def _with_amounts(header: list[Phrase], below: Sequence[Line]) -> list[Phrase]:
    ends = [line.phrases[-1] for line in below if line.is_dated and line.phrases[-1].is_money]
    if not ends or (left := min(end.left for end in ends)) < header[-1].right:
        return []
    return [*header, Phrase("Amount", left, max(end.right for end in ends))]


def _wraps(header: list[Phrase], line: Line, above: Line) -> bool:
    """A line over the first columns alone is a title, and one under them is the end of a description."""
    if (step := line.step_from(above)) > _HEADER_STEP:
        return False
    fewer, more = sorted([header, line.phrases], key=len)
    is_on_the_left = len(more) > 1 and fewer[-1].left < more[max(1, len(more) // 2 - 1)].right
    touching = [(name, one) for name in header for one in line.phrases if name.distance_to(one) < 0]
    is_one_to_one = all(len(set(side)) == len(touching) for side in zip(*touching, strict=True))
    return is_one_to_one and (step < 1 or not is_on_the_left)


def _heads(header: list[Phrase], below: Sequence[Line]) -> bool:
    """Whether the first rows below it lie within its width, and it has a name for each of their values."""
    rows = [line for line in below if len(line.phrases) > 1 and line.of_kind(Kind.FIGURE)]
    # A balance brought forward has too few values to tell a header from the head of a page.
    for line in [line for line in rows if line.is_dated] or rows:
        dates, figures = line.of_kind(Kind.DATE), line.of_kind(Kind.FIGURE)
        values = len(dates) + sum(not figure.ends_words for figure in figures) + bool(line.of_kind(Kind.WORDS))
        starts_within = header[0].left - line.size * (1 if dates else _REACH) < line.phrases[0].right
        ends_within = header[1].left < figures[-1].right and figures[-1].left < header[-1].right + _REACH * line.size
        if values <= len(header) and starts_within and ends_within:
            return True
    return False
