"""A PDF's text as lines of phrases, each with its place on the page."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from io import BytesIO
from itertools import islice
from typing import NamedTuple

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTContainer, LTItem
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage

from pipeline_assets.readers.limits import MAX_PDF_PAGES, RefusedFile
from pipeline_assets.readers.pdf.dates import DATE
from pipeline_assets.readers.values.currencies import CURRENCY, is_currency

logging.getLogger("pdfminer").setLevel(logging.CRITICAL)  # It tells of every flaw that it gets past.

_MARK = r"(?:[CD]R?|[CD]r|[SH]|OD|[-+−–*])"
"""Stands after an amount, and gives its side."""
_DIGITS = r"(?:\d{1,3}(?:[,.'’ ]\d\d\d?)+|\d+)"
_FIGURE = re.compile(
    rf"[-+−–(]? ?(?:(?:{CURRENCY}) ?)?[-−–]?{_DIGITS}?(?:[.,]\d+|(?<=\d))\)?(?: ?(?:{CURRENCY}|%))?(?: ?{_MARK})?"
)
_MONEY = re.compile(rf"\d[.,]\d\d(?![\d%])|{CURRENCY}")
# In parts of the font's size.
_LETTER_GAP, _WORD_GAP, _FIXED_WORD_GAP, _BASELINE_DRIFT = 0.17, 0.5, 0.9, 0.35
_MOST_WORDS_IN_A_VALUE = 4


class Kind(Enum):
    WORDS = auto()
    DATE = auto()
    FIGURE = auto()


class Phrase(NamedTuple):
    """Words with no more than a space between them."""

    text: str
    left: float
    right: float
    kind: Kind = Kind.WORDS
    ends_words: bool = False
    """It is an amount with only a space before it, so it may be part of those words."""

    @property
    def is_money(self) -> bool:
        return self.kind is Kind.FIGURE and bool(_MONEY.search(self.text))

    @property
    def is_currency(self) -> bool:
        return is_currency(self.text)

    @property
    def is_mark(self) -> bool:
        """Whether it may belong to an amount beside it, as its side or its currency."""
        return self.is_currency or bool(re.fullmatch(_MARK, self.text))

    def distance_to(self, other: "Phrase") -> float:
        """Below zero, it is how far they overlap."""
        return max(self.left, other.left) - min(self.right, other.right)


@dataclass(frozen=True, eq=False)
class Line:
    page: int
    number: int
    depth: float
    """How far down the page its baseline is."""
    size: float
    phrases: list[Phrase]

    @property
    def text(self) -> str:
        return "  ".join(phrase.text for phrase in self.phrases)

    @property
    def is_dated(self) -> bool:
        return any(phrase.kind is Kind.DATE for phrase in self.phrases[:3])

    def of_kind(self, kind: Kind) -> list[Phrase]:
        return [phrase for phrase in self.phrases if phrase.kind is kind]

    def step_from(self, above: "Line") -> float:
        """In parts of the font's size. Lines of one paragraph are about 1.2 apart."""
        return (self.depth - above.depth) / max(self.size, above.size) if self.page == above.page else float("inf")


@dataclass(slots=True)
class _Word:
    text: str
    left: float
    right: float
    depth: float
    size: float
    font: str


def printed_pages(content: bytes) -> list[list[Line]]:
    return [list(_lines(number, letters)) for number, letters in enumerate(_pages(content), 1)]


def _pages(content: bytes) -> Iterator[list[LTChar]]:
    resources = PDFResourceManager()
    device = PDFPageAggregator(resources)
    try:
        if len(pages := list(islice(PDFPage.get_pages(BytesIO(content)), MAX_PDF_PAGES + 1))) > MAX_PDF_PAGES:
            raise RefusedFile(f"It is over the limit of {MAX_PDF_PAGES:,} pages. Download a shorter period.")
        for page in pages:
            PDFPageInterpreter(resources, device).process_page(page)
            yield list(_level_letters(device.get_result()))
    except PDFEncryptionError:
        raise RefusedFile("It is a PDF with a password. Open it, and print it to a PDF that has none.") from None
    except RefusedFile:
        raise
    except Exception:  # pdfminer has no one error for a damaged file, and lets any built-in one through.
        raise RefusedFile("It is not a readable PDF: it is cut off or damaged. Download it again.") from None


def _level_letters(items: Iterable[LTItem]) -> Iterator[LTChar]:
    """Without watermarks, and codes that run up the margin."""
    for item in items:
        if isinstance(item, LTChar):
            if item.size > 0 and abs(item.matrix[1]) < item.matrix[0] / 50:
                yield item
        elif isinstance(item, LTContainer):
            yield from _level_letters(item)


def _words(letters: Iterable[LTChar]) -> list[_Word]:
    """In the order of printing, so that a long name which runs under an amount doesn't mingle with it."""
    words: list[_Word] = []
    word = None
    for letter in letters:
        text, depth = letter.get_text(), -letter.matrix[5]
        if text.isspace() or not text.isprintable():
            word = None
        elif word and abs(letter.x0 - word.right) < _LETTER_GAP * word.size > abs(depth - word.depth):
            word.text, word.right = word.text + text, letter.x1
        else:
            words.append(word := _Word(text, letter.x0, letter.x1, depth, letter.size, letter.fontname))
    # Some print a word twice to make it bold.
    kept: dict[tuple[str, int, int], _Word] = {}
    for word in words:
        x, y = round(word.left), round(word.depth)
        if not any((word.text, x + right, y + down) in kept for right in (0, -1, 1) for down in (0, -1, 1)):
            kept[word.text, x, y] = word
    return list(kept.values())


def _lines(page: int, letters: list[LTChar]) -> Iterator[Line]:
    widths: dict[str, set[float]] = defaultdict(set)
    for letter in letters:
        widths[letter.fontname].add(round(letter.width / letter.size, 2))
    gaps = {font: _FIXED_WORD_GAP if len(own) == 1 and max(own) > 0.58 else _WORD_GAP for font, own in widths.items()}
    rows: list[list[_Word]] = []
    for word in sorted(_words(letters), key=lambda word: word.depth):
        if not rows or word.depth - rows[-1][0].depth > _BASELINE_DRIFT * word.size:
            rows.append([])
        rows[-1].append(word)
    for number, row in enumerate(rows, 1):
        runs: list[list[_Word]] = []
        for word in sorted(row, key=lambda word: word.left):
            reach = gaps[word.font] * word.size
            if run := next((run for run in runs[:-3:-1] if -1 < word.left - run[-1].right < reach), None):
                run.append(word)
            else:
                runs.append([word])
        phrases = [phrase for at, run in enumerate(runs) for phrase in _phrases(run, is_first=at == 0)]
        yield Line(page, number, row[0].depth, max(word.size for word in row), phrases)


def _phrases(words: Sequence[_Word], is_first: bool) -> list[Phrase]:
    """Narrow columns leave a single space after a line's dates, and before its amounts."""
    first, last = list[Phrase](), list[Phrase]()
    while is_first and len(first) < 2:
        starts = (_phrase(words[:count]) for count in range(min(len(words), _MOST_WORDS_IN_A_VALUE), 0, -1))
        if not (date := next((start for start in starts if DATE.fullmatch(start.text)), None)):
            break
        first.append(date._replace(kind=Kind.DATE))
        words = words[len(date.text.split()) :]
    while words and _phrase(words).kind is Kind.WORDS and len(last) < 3:
        ends = (_phrase(words[-count:]) for count in (1, 2) if count < len(words))
        if not (amount := next((end for end in ends if end.is_money and re.search(r"\d[.,]\d\d", end.text)), None)):
            break
        last.insert(0, amount._replace(ends_words=True))
        words = words[: -len(amount.text.split())]
    return [*first, *([_phrase(words)] if words else []), *last]


def _phrase(words: Sequence[_Word]) -> Phrase:
    text = " ".join([word.text for word in words])
    text = text[:-4] + "EUR" if re.fullmatch(r"[-+\d., ]+\d Euro", text) else text
    is_figure = _FIGURE.fullmatch(text) and not re.search(r"[.,]\d\d \d|^\d+\.\d\d?\.\d\d(?:\d\d)?$", text)
    kind = Kind.FIGURE if is_figure else Kind.DATE if DATE.fullmatch(text) else Kind.WORDS
    return Phrase(text, words[0].left, words[-1].right, kind)
