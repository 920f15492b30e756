"""A file's statements as one table, whatever its format."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from pipeline_assets.readers.encoding import opening_text, read_blocks
from pipeline_assets.readers.forms import STATEMENT
from pipeline_assets.readers.limits import MAX_STATEMENT_BYTES, RefusedFile, check_size
from pipeline_assets.readers.sheets import SET_ASIDE, ClaimKind, ReadOptions, Sheet, record_schema
from pipeline_assets.readers.statements import camt, mt940, ofx
from pipeline_assets.readers.statements.entries import Balance, Entry, Statement

HEADER = (
    "account", "currency", "date", "value_date", "amount", "counterparty", "description", "reference", "balance",
)  # fmt: skip
_FIGURES = ("amount", "balance")
_BATCH_ROWS = 50_000
_EMPTY = f"{SET_ASIDE}it is a statement with no entries"
_REPEATED = f"{SET_ASIDE}its statement is in the file twice"


class Format(Protocol):
    def knows(self, start: str) -> bool:
        """By the first lines of a file."""

    def declared_encoding(self, start: str) -> str:
        """What the file says of its own encoding, if anything."""

    def statements(self, text: str) -> Iterator[Statement]:
        """Raises `RefusedFile`."""


_FORMATS: tuple[Format, ...] = (ofx, camt, mt940)


def format_of(path: Path) -> Format | None:
    start = opening_text(path)
    return next((one for one in _FORMATS if one.knows(start)), None)


def read_statements(path: Path, form: Format, options: ReadOptions) -> Sheet:
    check_size(path.stat().st_size, MAX_STATEMENT_BYTES, "This statement", "Download a shorter period.")
    encoding = options.encoding or _code_page(form.declared_encoding(opening_text(path)))
    text = b"".join(read_blocks(path, encoding, longest_line=4 * MAX_STATEMENT_BYTES)).decode()
    return Sheet(HEADER, _batches(_rows(form.statements(text))), STATEMENT)


def _code_page(name: str) -> str | None:
    """Banks declare ASCII or UTF-8 whatever they write, and Unicode shows itself. So only a code page is believed."""
    name = name.lower().removeprefix("iso").strip("-_")
    name = f"iso{name}" if name.startswith("8859") else f"cp{name}" if name.isdecimal() else name
    try:
        return name if "ascii" not in name and "utf" not in name and b"<".decode(name) == "<" else None
    except (LookupError, ValueError):
        return None


def _rows(statements: Iterable[Statement]) -> Iterator[tuple[Any, ...]]:
    """Where a statement has both balances, they stand around its entries as claims."""
    earlier = _Earlier()
    for statement in statements:
        opening, closing = statement.opening, statement.closing
        if earlier.is_repeated_by(statement):
            opening = closing = None
            for entry in statement.entries:
                entry.problem = _REPEATED
        if opening and closing:
            yield _claim(statement, opening, ClaimKind.OPENING)
        for entry, balance in zip(statement.entries, _running_balances(statement), strict=True):
            yield (
                entry.line, statement.account, entry.currency or statement.currency, entry.date, entry.value_date,
                _written(entry.amount), entry.counterparty, entry.description, entry.reference, _written(balance),
                entry.text, entry.problem, isinstance(entry.amount, Decimal),
            )  # fmt: skip
        if opening and closing:
            yield _claim(statement, closing, ClaimKind.CARRIED if statement.lacks_a_page else ClaimKind.CLOSING)
        elif not statement.entries:  # It still tells its account and currency.
            yield statement.line, statement.account, statement.currency, *[""] * 7, None, _EMPTY, False
    if not earlier.statements:
        raise RefusedFile("It holds no statement of an account. Download it again.")


class _Earlier:
    """The statements so far in a file, which may be several downloads that someone has joined."""

    def __init__(self) -> None:
        self.statements: set[tuple[object, ...]] = set()
        self.entries: set[tuple[object, ...]] = set()
        self.openings: set[tuple[str, Decimal]] = set()
        self.closings: set[tuple[str, Decimal]] = set()
        """Those that no statement has gone on from yet."""

    def is_repeated_by(self, statement: Statement) -> bool:
        """Notes it too. Raises `RefusedFile` if it repeats only a part."""
        account = f"{statement.account} {statement.currency}"
        opening, closing = (end and (account, end.amount) for end in (statement.opening, statement.closing))
        booked = (entry for entry in statement.entries if not entry.problem)
        entries = tuple((account, e.date, e.amount, e.counterparty, e.description, e.reference) for e in booked)
        # Two that end where they began may be alike and still be two, so there their numbers count.
        if (
            identity := (account, opening, closing, opening == closing and statement.number, entries)
        ) in self.statements:
            return True
        goes_on = opening in self.closings or closing in self.openings
        if not goes_on and not self.entries.isdisjoint(entries):
            raise RefusedFile(
                f"The statement around line {statement.entries[0].line} repeats entries of an earlier one. "
                "Save each download as a file of its own."
            )
        self.statements.add(identity)
        self.entries.update(entries)
        if opening in self.closings:
            self.closings.remove(opening)
        elif opening:
            self.openings.add(opening)
        self.closings.update([closing] if closing else [])
        return False


def _claim(statement: Statement, balance: Balance, kind: ClaimKind) -> tuple[Any, ...]:
    figure = _written(balance.amount)
    cells = statement.account, statement.currency, "", "", figure, "", "", "", figure
    return balance.line, *cells, balance.text, kind.value, True


def _running_balances(statement: Statement) -> list[Decimal | None]:
    """The balance after each entry, worked out from either end. It proves nothing, since we made it."""
    balances: list[Decimal | None] = [None] * len(statement.entries)
    booked = [(at, entry) for at, entry in enumerate(statement.entries) if not _is_set_aside(entry)]
    if booked and booked[0][1].date > booked[-1][1].date:
        booked.reverse()
    booked.sort(key=lambda pair: pair[1].date)
    own = (entry for _, entry in booked if not entry.problem and entry.currency in ("", statement.currency))
    moves = [entry.amount for entry in own if isinstance(entry.amount, Decimal)]
    if len(moves) == len(booked) and (end := statement.opening or statement.closing):
        start = end.amount if statement.opening else end.amount - sum(moves)
        for (at, _), moved in zip(booked, accumulate(moves), strict=True):
            balances[at] = start + moved
    return balances


def _is_set_aside(entry: Entry) -> bool:
    return entry.problem is not None and entry.problem.startswith(SET_ASIDE)


def _written(amount: Decimal | str | None) -> str:
    return f"{amount:f}" if isinstance(amount, Decimal) else amount or ""


def _batches(rows: Iterator[tuple[Any, ...]]) -> Iterator[pl.DataFrame]:
    """A line names a record, so of several that start on one line, each later one gets the next number."""
    schema, last_line = record_schema(len(HEADER)) | {"is_read": pl.Boolean}, 0
    is_native = {f"n{at}": pl.col("is_read") if name in _FIGURES else False for at, name in enumerate(HEADER)}
    while chunk := list(islice(rows, _BATCH_ROWS)):
        batch, position = pl.DataFrame(chunk, schema, orient="row"), pl.int_range(len(chunk), dtype=pl.Int32)
        line = (pl.col("line") - position).cum_max().clip(last_line + 1) + position
        batch = batch.with_columns(line=line, **is_native).drop("is_read")
        last_line = batch["line"][-1]
        yield batch
