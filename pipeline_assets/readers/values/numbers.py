"""Numbers with either decimal mark and any thousands mark."""

import polars as pl

from pipeline_assets.readers.values.cells import needs, per_distinct_value, tidy_measure
from pipeline_assets.readers.values.evidence import Evidence

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_SPACED = r"[1-9]\d{0,2}(?:[ '’]\d{3})+"
_WITH_POINT = rf"^[+-]?(?:\d*|{_SPACED}|[1-9]\d{{0,2}}(?:,\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:\.\d*)?{_EXPONENT}$"
_WITH_COMMA = rf"^[+-]?(?:\d*|{_SPACED}|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d*)?{_EXPONENT}$"


def parse_numbers(text: pl.Series, mark: str, is_native: pl.Series | None = None, unit: str = "") -> pl.DataFrame:
    """Columns `value`, `is_bad` and `needs`. Native numbers, from JSON or xlsx, have a point whatever the `mark`."""
    cell = pl.col("text")
    native = pl.lit(False if is_native is None else is_native)
    if is_native is not None and unit == "%":
        text = text.str.strip_suffix(unit).zip_with(is_native, text)
    value, mark_at = pl.col("value"), pl.col("mark_at")
    if mark == ".":
        plain, marked_needs = cell, Evidence.USUAL
    else:
        plain = pl.when(native | ~cell.str.contains(".", literal=True)).then(cell.str.replace(",", ".", literal=True))
        marked_needs = Evidence.OTHER

    # A cast settles most cells. The rest, and those where the mark could also group thousands, get a closer look.
    may_be_thousands = (cell.str.len_bytes() - mark_at == 4).fill_null(False) & ~native
    quick = (
        text.to_frame("text")
        .with_columns(value=plain.cast(pl.Float64, strict=False), mark_at=cell.str.find(mark, literal=True))
        .select(
            "value",
            is_bad=((~value.is_finite()).fill_null(cell != "") | may_be_thousands).fill_null(False),
            needs=(mark_at.is_not_null() & ~native).cast(pl.UInt8) * marked_needs.value,
        )
    )
    unsettled = quick["is_bad"].arg_true()
    if unsettled.is_empty():
        return quick
    careful = per_distinct_value(text.gather(unsettled), lambda distinct: _parse_carefully(distinct, mark, unit))
    return pl.DataFrame([column.scatter(unsettled, careful[column.name]) for column in quick])


def _parse_carefully(distinct: pl.LazyFrame, mark: str, unit: str) -> pl.LazyFrame:
    text = pl.col("text")
    bare = text.str.replace("−", "-", literal=True)
    if unit:
        symbol = pl.escape_regex(unit)
        bare = bare.str.replace(rf"(?i)^(-?){symbol} ?| ?{symbol}$", "${1}")

    def read(pattern: str, thousands: str) -> pl.Expr:
        digits = pl.col("bare").str.replace_all(f"[{thousands} '’]", "").str.replace(",", ".", literal=True)
        number = digits.cast(pl.Float64, strict=False)
        return pl.when(pl.col("bare").str.contains(pattern) & number.is_finite()).then(number)

    value = pl.col("point" if mark == "." else "comma")
    return (
        distinct.select(tidy_measure(text))
        .with_columns(bare=bare)
        .with_columns(point=read(_WITH_POINT, ","), comma=read(_WITH_COMMA, "."))
        .select(value=value, is_bad=text.is_not_null() & value.is_null(), needs=needs(pl.col("point"), pl.col("comma")))
    )
