"""Numbers with either decimal mark and any thousands mark, and money as accountants write it."""

from decimal import Decimal
from functools import partial

import polars as pl

from pipeline_assets.readers.values.cells import evidence_of, per_distinct_value, tidy_measure
from pipeline_assets.readers.values.currencies import CURRENCY, WRITTEN, spellings_of
from pipeline_assets.readers.values.evidence import Evidence

EXACT = pl.Decimal(38, 18)
"""Holds any amount as it is written, until `rounded` gives it its column's places."""

CURRENCIES = pl.Enum(sorted(WRITTEN))
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_SPACED = r"[1-9]\d{0,2}(?:[ '’]\d{3})+"
_WITH_POINT = rf"^(?:\d*|{_SPACED}|[1-9]\d{{0,2}}(?:,\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:\.\d*)?{_EXPONENT}$"
_WITH_COMMA = rf"^(?:\d*|{_SPACED}|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d*)?{_EXPONENT}$"
_FIGURES = rf"[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?[.,]?{_EXPONENT}"
# What is left of a cell once its unit is gone, with 0 for its figures. Two signs, as in `(-5)`, are a bad value.
_SIGNS = {"0": "", "+0": "", "0+": "", "-0": "-", "0-": "-", "(0)": "-"}
_SIDES = {"0dr": "DR", "dr0": "DR", "0cr": "CR", "+0cr": "CR", "cr0": "CR"}
_NO_CENTS = r"(\d)(?:[.,]--?| ?/[-=])( |$)"
_SOLL_AND_HABEN = {r"(,\d\d) ?S$": "${1} DR", r"(,\d\d) ?H$": "${1} CR"}


def parse_numbers(
    text: pl.Series,
    mark: str,
    is_native: pl.Series | None = None,
    unit: str = "",
    *,
    is_exact: bool = False,
    negative: str = "",
) -> pl.DataFrame:
    """Columns `value`, `is_bad` and `needs`. Native numbers, from JSON or a sheet, have a point whatever the `mark`.

    An exact value is a decimal that has never been a float. Where there is no `unit`, any currency may stand beside
    a number, and is given in `currency`. `has_side` marks DR and CR, which are bad until `negative` names one.
    """
    cell = pl.col("text")
    native = pl.lit(False if is_native is None else is_native)
    if is_native is not None and unit == "%":
        text = text.str.strip_suffix(unit).zip_with(is_native, text)
    kind = EXACT if is_exact else pl.Float64()
    mark_at = pl.col("mark_at")
    if mark == ".":
        plain, marked_needs = cell, Evidence.USUAL
    else:
        plain = pl.when(native | ~cell.str.contains(".", literal=True)).then(cell.str.replace(",", ".", literal=True))
        marked_needs = Evidence.OTHER

    # A cast settles most cells. The rest, and those where the mark could also group thousands, get a closer look.
    may_be_thousands = (cell.str.len_bytes() - mark_at == 4).fill_null(False) & ~native
    quick = (
        text.to_frame("text")
        .with_columns(value=_cast(plain, kind), mark_at=cell.str.find(mark, literal=True))
        .select(
            "value",
            is_bad=((pl.col("value").is_null() & (cell != "")) | may_be_thousands).fill_null(False),
            needs=(mark_at.is_not_null() & ~native).cast(pl.UInt8) * marked_needs.value,
            has_side=False,
            currency=pl.lit(None, CURRENCIES),
        )
    )
    unsettled = quick["is_bad"].arg_true()
    if unsettled.is_empty():
        return quick
    are_native = is_native.gather(unsettled).fill_null(False) if is_native is not None else unsettled.is_null()
    for rows, own_mark in ((unsettled.filter(~are_native), mark), (unsettled.filter(are_native), "")):
        if len(rows):
            read = partial(_carefully, mark=own_mark or ".", unit=unit, kind=kind, negative=negative)
            careful = per_distinct_value(text.gather(rows), read).with_columns(pl.col("needs") * bool(own_mark))
            quick = pl.DataFrame([column.scatter(rows, careful[column.name]) for column in quick])
    return quick


def looks_grouped(parsed: pl.DataFrame, needs: pl.Series, mark: str, may_be_money: bool) -> bool:
    """Takes numbers that were read with this decimal mark, and tells whether their points may group thousands.

    Beside 900, a program would write 12.5 for 12.500. And 12.125 would be far smaller than its neighbours.
    Few currencies have three decimals, and Rp12.500 is none of them. Nor, most likely, are 130.000 and 95.500.
    """
    thousandths = (parsed["value"].cast(pl.Float64).abs() * 1_000).round()
    doubtful, bare = (thousandths.filter(needs == kind.value) for kind in (Evidence.DOUBTFUL, Evidence.NEITHER))
    if mark == ",":
        doubtful = doubtful.filter(doubtful >= 1_000_000) / 1_000  # As if they had been read with a point.
    doubtful, bare = doubtful.filter(doubtful < 1_000_000), bare.filter(bare > 0)  # 1,250 has no point.
    if len(doubtful) and parsed["currency"].count() and (doubtful % 10 == 0).all():
        return True
    if may_be_money and doubtful.n_unique() > 1 and (doubtful % 500 == 0).all():
        return True
    if not (len(doubtful) and len(bare) and (bare < 1_000_000).all()):
        return False
    return (doubtful % 10 == 0).any() or ((bare >= 100_000) & (bare > doubtful.median())).all()


def rounded(value: pl.Expr, places: int) -> pl.Expr:
    return value.round(places, mode="half_away_from_zero").cast(pl.Decimal(38, places))


def exactly(number: float) -> pl.Expr:
    """A factor as it was written, such as 0.45359237, for multiplying exact values by."""
    return pl.lit(format(Decimal(repr(number)), "f")).cast(EXACT)


def _cast(digits: pl.Expr, kind: pl.DataType) -> pl.Expr:
    number = digits.cast(kind, strict=False)
    return number if kind == EXACT else pl.when(number.is_finite()).then(number)


def _carefully(distinct: pl.LazyFrame, mark: str, unit: str, kind: pl.DataType, negative: str) -> pl.LazyFrame:
    text, bare, figures, shape = map(pl.col, ["text", "bare", "figures", "shape"])
    spellings = sorted(spellings_of(unit), key=len, reverse=True)
    symbol = f"(?i:{'|'.join(map(pl.escape_regex, spellings))})" if unit else CURRENCY
    before, after = rf"^([-+( ]*)({symbol})(?:\b\.)?", rf"({symbol})([-+) ]*(?i:[cd]r\.?)?)$"
    # An apostrophe in front keeps a spreadsheet from taking a minus for the start of a formula.
    plain = text.str.replace_all("[−–]", "-").str.strip_prefix("'").str.replace(_NO_CENTS, "${1}${2}")
    for german, english in _SOLL_AND_HABEN.items():
        plain = plain.str.replace(german, english)
    stripped = plain.str.replace(before, "${1}")
    without_unit = pl.when(stripped != plain).then(stripped).otherwise(plain.str.replace(after, "${2}"))
    sides = {written: "-" * (side == negative) for written, side in _SIDES.items() if negative}
    sign = shape.replace_strict(_SIGNS | sides, default=None, return_dtype=pl.String)

    def read(pattern: str, thousands: str) -> pl.Expr:
        digits = figures.str.replace_all(f"[{thousands} '’]", "").str.replace(",", ".", literal=True)
        return pl.when(figures.str.contains(pattern)).then(digits)

    point, comma = pl.col("point"), pl.col("comma")
    usual, other = (point, comma) if mark == "." else (comma, point)
    # Neither `0,90 €` nor `3.0` can have lost a digit of a group, so they are read whatever the file's mark.
    is_plain = figures.str.contains(r"^\d+\.0$") | (figures.str.contains(r"^\d+[.,]\d\d$") & (bare != plain))
    is_blank = text.is_null() | bare.str.contains("^ *-+ *$")  # The accounting format shows nothing as `$ -`.
    is_number = shape.is_in([*_SIGNS, *_SIDES])
    currency = pl.coalesce(plain.str.extract(before, 2), plain.str.extract(after, 1))
    return (
        distinct.select(tidy_measure(text))
        .with_columns(bare=without_unit, currency=pl.lit(None, pl.String) if unit else currency)
        .with_columns(
            figures=bare.str.extract(_FIGURES, 0),
            shape=bare.str.to_lowercase().str.replace(_FIGURES, "0").str.replace_all(r" |\.$", ""),
        )
        .with_columns(point=read(_WITH_POINT, ","), comma=read(_WITH_COMMA, "."))
        .with_columns(value=_cast(sign + pl.coalesce(usual, pl.when(is_plain).then(other)), kind))
        .select(
            "value",
            is_bad=~is_blank & pl.col("value").is_null(),
            needs=evidence_of(*(pl.when(is_number).then(_cast(digits, pl.Float64())) for digits in (point, comma))),
            has_side=(shape.is_in(list(_SIDES)) & pl.coalesce(point, comma).is_not_null()).fill_null(False),
            currency=pl.when(pl.col("value").is_not_null()).then("currency").cast(CURRENCIES),
        )
    )
