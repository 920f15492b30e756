"""The balances that a statement prints: at the ends of its table, at its page breaks, and in a box beside it."""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from itertools import dropwhile, pairwise, takewhile

import polars as pl

from pipeline_assets.names import header_key
from pipeline_assets.readers.pdf.columns import Columns
from pipeline_assets.readers.pdf.dates import DATE
from pipeline_assets.readers.pdf.printed import Kind, Line, Phrase
from pipeline_assets.readers.pdf.rows import Row
from pipeline_assets.readers.sheets import SET_ASIDE, ClaimKind
from pipeline_assets.readers.totals.labels import claim_kind
from pipeline_assets.readers.values.numbers import parse_numbers
from pipeline_assets.readers.values.times import parse_times

_CARRIED = f"{SET_ASIDE}it is a balance along the way"
_AS_OF = re.compile(
    rf"(?i)(?:\b(?:as of|as at|at|on|au|al|am|em|per|vom) +)?(?:{DATE.pattern[4:]}).*|\(.*\)|^(?:your|total|\d{{4}}) |:"
    r"|\b(?:cr[ée]diteur|d[ée]biteur)\b"
)
_CARRY = (
    r"(?:(?:balance|bal\.?|amount) )?(?:(?:(?:brought|carried) )?forward|[bc]/?f(?:wd)?)"
    r"|übertrag|uebertrag|report|à reporter|a transportar|suma y sigue"
)
_BALANCE = r"(?:daily )?balance|kontostand|saldo(?: do dia)?|solde"
_START = (
    r"start balance|opening bal|last (?:month'?s|statement) balance|balance from (?:previous|last) statement|beginsaldo"
)
_END = r"end balance|eindsaldo|closing bal|(?:closing|ending) (?:account|statement) balance"


class _Label(Enum):
    OPENING = auto()
    CLOSING = auto()
    CARRIED = auto()
    """Forward to or from another page, or another statement."""
    BALANCE = auto()
    """Only its place tells at which end it stands."""


def stated_balances(
    rows: list[Row], outside: Sequence[Line], columns: Columns, not_totals: Collection[str], is_whole: bool
) -> dict[Row, str]:
    """The problem that sets each aside. A balance that only a box gives is a new row."""
    running = running_column(rows, columns)
    exempt = set(map(header_key, not_totals))
    labels = {row: label for row in rows if (label := _label_of_row(row, columns, running, exempt))}
    records = [at for at, row in enumerate(rows) if row not in labels and (row.has_date or not columns.dates)]
    if not records:
        return {}
    # Above and below the dated rows, a word for a balance is enough.
    below = rows[records[-1] + 1 :]
    # A row that could move a running balance is a record, unless that has been closed.
    for row in (*rows[: records[0]], *below) if running is None else dropwhile(lambda one: one not in labels, below):
        text = row.cells[columns.wording]
        if re.search(rf"(?i)\b(?:{_BALANCE})\b", text) and header_key(text) not in exempt:
            labels.setdefault(row, _Label.BALANCE)
    head, foot = ([row for row in part if row in labels] for part in (rows[: records[0]], rows[records[-1] :]))
    if is_newest_first := _is_newest_first([rows[at] for at in records], columns):
        head, foot = foot, head
    ends = [(row, labels[row]) for row in (*head, *foot)]
    position = columns.amounts[-1]
    boxed = list(_boxed(outside, columns))
    above = [line for line in outside if (line.page, line.number) < rows[0].place]
    last = rows[records[0 if is_newest_first else -1]]
    echoes = list(_echoes(above, last.cells[position], columns)) if running and is_whole else []
    found = dict.fromkeys(labels, _CARRIED)
    for kind, own, side in ((ClaimKind.OPENING, _Label.OPENING, head[::-1]), (ClaimKind.CLOSING, _Label.CLOSING, foot)):
        # One that is labelled so goes first: a balance carried forward may lead to a page that we couldn't read.
        in_boxes = {row.cells[position]: row for row, label in boxed if label is own}
        candidates = [
            *(row for row, label in ends if label is own),
            *(in_boxes.values() if len(in_boxes) == 1 else ()),
            *(row for row in side if labels[row] is _Label.BALANCE or (labels[row] is _Label.CARRIED and is_whole)),
            *(echoes if own is _Label.CLOSING else ()),
        ]
        found |= dict.fromkeys(candidates[:1], kind.value)
        found |= {row: kind.value for row, label in labels.items() if label is own and row not in (*head, *foot)}
    return found


def _label_of(text: str) -> _Label | None:
    text = " ".join(_AS_OF.sub("", text).split()).strip(" .,-").lower()
    if re.fullmatch(_CARRY, text):
        return _Label.CARRIED
    if re.fullmatch(_BALANCE, text):
        return _Label.BALANCE
    kind = (
        ClaimKind.OPENING
        if re.fullmatch(_START, text)
        else ClaimKind.CLOSING
        if re.fullmatch(_END, text)
        else claim_kind([text])
    )
    return {ClaimKind.OPENING: _Label.OPENING, ClaimKind.CLOSING: _Label.CLOSING}.get(kind)


def _label_of_row(row: Row, columns: Columns, running: int | None, exempt: set[str]) -> _Label | None:
    text, filled = row.cells[columns.wording], [at for at in columns.amounts if row.cells[at]]
    if header_key(text) in exempt:
        return None
    label = _label_of(text) or _label_of(" ".join(p.text for p in row.lines[0].of_kind(Kind.WORDS)))
    if filled == [running]:  # In any language, a line that moves nothing only states the balance.
        return label or _Label.BALANCE
    # A line that moves the balance is a payment, even to a shop called New Balance.
    may_be_a_name = text.lower().startswith(("new ", "report"))
    is_payment = (row.has_date and len(filled) == 2 and running in filled) or (
        may_be_a_name and (row.has_date or running is not None)
    )
    return None if is_payment else label


def running_column(rows: Sequence[Row], columns: Columns) -> int | None:
    """The last column of amounts, if it mostly changes by the size of another one."""
    if len(columns.amounts) < 2:
        return None
    *moves, balance = (_sizes([row.cells[at] for row in rows]) for at in columns.amounts)
    has_both = balance.is_not_null() & pl.select(pl.coalesce(moves)).to_series().is_not_null()
    steps = pl.concat(
        [balance.drop_nulls().diff().abs().round(2), (balance.drop_nulls() + balance.drop_nulls().shift()).round(2)]
    )
    fitting = steps.is_in(pl.concat(moves).drop_nulls().implode()).sum()
    is_named = balance.count() > 0 and re.search(_BALANCE, columns.names[columns.amounts[-1]].lower())
    return columns.amounts[-1] if is_named or 2 * fitting > has_both.sum() > 1 else None


def unmarked_totals(rows: Sequence[Row], problems: Sequence[str | None], columns: Columns) -> Iterator[int]:
    """Undated rows that add up the last few above them, and start with `Total` or have both money in and money out."""
    running = running_column(rows, columns)
    sizes = (_sizes([row.cells[at] for row in rows]).fill_null(0) for at in columns.amounts if at != running)
    figures = list(zip(*sizes, strict=True))
    sums, has_dates = [(0.0,) * len(figures[0])], False
    for at, (row, problem, own) in enumerate(zip(rows, problems, figures, strict=True)):
        if problem:
            continue
        is_like = sum(map(bool, own)) > 1 or re.match(r"(?i)(?:sub-?)?total\w? \w", row.cells[columns.wording])
        start = tuple(round(total - figure, 2) for total, figure in zip(sums[-1], own, strict=True))
        if has_dates and is_like and not row.has_date and start in sums:
            yield at
        else:
            sums.append(tuple(round(total + figure, 2) for total, figure in zip(sums[-1], own, strict=True)))
            has_dates |= row.has_date


def _sizes(cells: list[str]) -> pl.Series:
    readings = (parse_numbers(pl.Series(cells, dtype=pl.String), mark, negative="DR")["value"].abs() for mark in ".,")
    return max(readings, key=lambda values: values.count())


def _is_newest_first(records: Sequence[Row], columns: Columns) -> bool:
    if not columns.dates:
        return False
    days = parse_times(pl.Series([row.cells[columns.dates[0]] for row in records], dtype=pl.String))["day"].drop_nulls()
    steps = [later - earlier for earlier, later in pairwise(days)]
    return sum(step.days < 0 for step in steps) > sum(step.days > 0 for step in steps)


def _boxed(lines: Sequence[Line], columns: Columns) -> Iterator[tuple[Row, _Label]]:
    """A box gives a figure beside its label, or right under it. A label may be wrapped."""
    for number, line in enumerate(lines):
        upper = lines[number - 1].phrases if number and line.step_from(lines[number - 1]) < 2 else []
        lower = [one for below in lines[number + 1 : number + 2] if below.step_from(line) < 3 for one in below.phrases]
        for at, phrase in enumerate(line.phrases):
            if phrase.kind is not Kind.WORDS or not (label := _label_of(text := phrase.text)):
                continue
            if label is _Label.BALANCE:
                text = " ".join([*(one.text for one in upper if one.distance_to(phrase) < 0), text])
                label = _label_of(text) or label
            beside = takewhile(lambda one: one.kind is not Kind.WORDS or one.is_mark, line.phrases[at + 1 :])
            is_alone = len(line.phrases) == 1 and sum(not one.is_mark for one in lower) == 1
            if figure := _first_money([*beside, *(one for one in lower if is_alone or one.distance_to(phrase) < 0)]):
                yield _stating(line, text, figure, columns), label


def _echoes(lines: Sequence[Line], balance: str, columns: Columns) -> Iterator[Row]:
    """The last row's balance, where it is printed above the table too. That closes it, under any label."""
    for line in lines if (digits := re.sub(r"\D", "", balance)).strip("0") else ():
        for phrase in line.phrases:
            if phrase.is_money and re.sub(r"\D", "", phrase.text) == digits:
                yield _stating(line, "Closing balance", phrase._replace(text=balance), columns)


def _stating(line: Line, label: str, figure: Phrase, columns: Columns) -> Row:
    cells = [""] * len(columns.names)
    cells[columns.wording], cells[columns.amounts[-1]] = label, figure.text
    return Row([line], cells, has_amount=True)


def _first_money(phrases: Sequence[Phrase]) -> Phrase | None:
    return next((phrase for phrase in phrases if phrase.is_money), None)
