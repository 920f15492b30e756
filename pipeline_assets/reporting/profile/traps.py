"""Finding what would mislead someone who took a file at face value."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import polars as pl

from pipeline_assets.reporting.profile.columns import Examined
from pipeline_assets.wording import counted, listed

Trap = tuple[str, str]
"""A column and a message."""

_SAMPLE_ROWS = 30_000
_MOST_GROUPS = 30
_LEAST_IN_A_GROUP = 5
_UNIT_FACTORS = {"knots and m/s": 1.944, "pounds and kilograms": 2.205, "km/h and m/s": 3.6}


def traps(columns: Sequence[Examined]) -> Iterator[Trap]:
    rows = len(columns[0].text) if columns else 0
    sampled = pl.int_range(rows, eager=True).sample(min(rows, _SAMPLE_ROWS), seed=0)
    sample = [column.rows(sampled) for column in columns]
    groups = [
        column
        for column in sample
        if 1 < column.text.drop_nulls().n_unique() <= min(_MOST_GROUPS, rows / _LEAST_IN_A_GROUP)
    ]
    for column, part in zip(columns, sample, strict=True):
        others = sorted(
            (group for group in groups if group.name != column.name), key=lambda group: group.text.n_unique()
        )
        messages = [_two_scales(part, others), _clustered_nulls(part, others), _mixed_dates(part), *_unreadable(column)]
        yield from ((column.name, message) for message in messages if message)
    if key := likely_key(columns):
        yield from _repeats(key, columns)


def likely_key(columns: Sequence[Examined]) -> list[Examined]:
    """An id, or a pair such as an id and a time, that is nearly always filled and nearly never repeats."""
    rows = len(columns[0].text) if columns else 0
    filled = [column for column in columns if rows and column.text.count() >= 0.95 * rows]
    ids = [column for column in filled if _is_like_an_id(column)]
    labels = [column for column in filled if column.kind == "text" or column in ids]
    pairs = [[label, day] for day in filled if day.is_dated for label in labels[:4]]
    pairs += [list(pair) for pair in combinations(ids[:3], 2)]
    for candidate in [*([column] for column in ids), *pairs]:
        sizes = [column.text.n_unique() for column in candidate]
        distinct = pl.DataFrame([column.text.alias(column.name) for column in candidate]).n_unique()
        # A key's pairs fill most of their grid. Other pairs are unique only by chance.
        if distinct >= 0.8 * rows and (len(candidate) == 1 or (min(sizes) > 1 and 2 * distinct >= sizes[0] * sizes[1])):
            return candidate
    return []


def _is_like_an_id(column: Examined) -> bool:
    """Codes with digits in them, or whole numbers that count up."""
    if column.kind == "whole number":
        steps = column.values.drop_nulls().unique().sort().diff().drop_nulls()
        rises = column.values.drop_nulls().diff().drop_nulls()
        return (
            len(steps) > 0
            and 2 * (steps == 1).sum() >= len(steps)
            and 2 * (rises.is_between(-1, 1)).sum() >= len(rises)
        )
    top = column.text.drop_nulls().head(200)
    return column.kind == "text" and top.str.contains(r"^\S*\d\S*$").sum() >= 0.9 * len(top)


def _repeats(key: list[Examined], columns: Sequence[Examined]) -> Iterator[Trap]:
    keys = pl.DataFrame([column.text.alias(column.name) for column in key]).drop_nulls()
    if repeats := keys.height - keys.n_unique():
        example = ", ".join(keys.filter(keys.is_duplicated()).row(0))
        subject = listed(column.name for column in key) + (" together look" if len(key) > 1 else " looks")
        yield (
            key[0].name,
            f'{subject} like a key, but it is repeated in {counted(repeats, "row")}, such as "{example}".',
        )


def _two_scales(column: Examined, groups: Sequence[Examined]) -> str:
    """Groups whose ranges lie far apart, or whose quartiles all differ by a known unit's factor."""
    distinct = column.values.drop_nulls().n_unique() if column.is_number else 0
    if distinct < 4:
        return ""
    for group in (group for group in groups if distinct > group.text.n_unique() and not group.is_dated):
        frame = pl.DataFrame({"group": group.text, "value": column.values}).drop_nulls()
        quantiles = [pl.col("value").quantile(q).alias(f"q{round(q * 100)}") for q in (0.05, 0.25, 0.5, 0.75, 0.95)]
        spreads = frame.group_by("group").agg(pl.len(), *quantiles).filter(pl.col("len") >= _LEAST_IN_A_GROUP)
        spreads = spreads.sort("q50", "group")
        for cut, (below, above) in enumerate(pairwise(spreads.iter_rows(named=True)), 1):
            low, high = spreads[:cut], spreads[cut:]
            (low_from, low_to), (high_from, high_to) = ((min(side["q5"]), max(side["q95"])) for side in (low, high))
            is_apart = high_from - low_to > 0.2 * (low_to - low_from) and above["q50"] >= 1.5 * below["q50"]
            if is_apart or (units := _unit_between(below, above)):
                such_as = "" if is_apart else f", such as {units}"
                return (
                    f"{column.name} looks to be on two scales{such_as}, split by {group.name}: "
                    f"about {low_from:g} to {low_to:g} for {listed(low['group'], 4)}, "
                    f"and {high_from:g} to {high_to:g} for {listed(high['group'], 4)}."
                )
    return ""


def _unit_between(below: dict[str, float], above: dict[str, float]) -> str:
    if min(below["len"], above["len"]) < 40 or below["q25"] <= 0:
        return ""
    ratios = [above[quartile] / below[quartile] for quartile in ("q25", "q50", "q75")]
    misfit = {units: max(abs(ratio / factor - 1) for ratio in ratios) for units, factor in _UNIT_FACTORS.items()}
    return min((units for units in misfit if misfit[units] < 0.15), key=misfit.__getitem__, default="")


def _clustered_nulls(column: Examined, groups: Sequence[Examined]) -> str:
    nulls = column.text.null_count()
    for group in groups if _LEAST_IN_A_GROUP <= nulls < len(column.text) else ():
        frame = pl.DataFrame({"group": group.text, "is_null": column.text.is_null()}).drop_nulls()
        name, inside, size = frame.group_by("group").agg(pl.sum("is_null"), pl.len()).sort("is_null", "group").row(-1)
        share, elsewhere = inside / size, (nulls - inside) / max(len(column.text) - size, 1)
        if inside >= _LEAST_IN_A_GROUP and share >= 0.1 and share >= 5 * elsewhere:
            return (
                f"{column.name}'s nulls cluster where {group.name} is {name}: "
                f"it is empty in {share:.0%} of those rows, and in {elsewhere:.0%} of the others."
            )
    return ""


def _mixed_dates(column: Examined) -> str:
    if not column.is_dated:
        return ""
    text = pl.col("text")
    date_part = text.str.replace(r"[T ]+\d\d?:\d\d.*", "")
    shape = date_part.str.replace_all(r"\p{L}+", "a").str.replace_all(r"\d{4}", "y").str.replace_all(r"\d+", "9")
    dated = column.text.filter(column.values.is_not_null()).to_frame("text")
    examples = dated.group_by(shape.alias("shape")).agg(text.min())["text"].sort()
    return f"{column.name} has mixed date spellings: {listed(examples)}." if len(examples) > 1 else ""


def _unreadable(column: Examined) -> Iterator[str]:
    odd = column.text.filter(column.values.is_null()).drop_nulls()
    if len(odd):
        examples = listed(f'"{text[:40]}"' for text in odd.unique(maintain_order=True).head(3))
        yield f"{column.name} has {counted(len(odd), 'value')} that can't be a {column.kind}, such as {examples}."
    if column.is_ambiguous:
        choice = (
            "day first or month first: set date_order" if column.is_dated else "with either decimal mark: set decimal"
        )
        yield f"{column.name} can be read {choice} under [[layouts]], unless the rest of the file settles it."
