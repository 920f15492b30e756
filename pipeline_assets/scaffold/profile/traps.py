"""Finding what would mislead someone who took a file at face value."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import polars as pl

from pipeline_assets.readers.values.cells import DITTO
from pipeline_assets.readers.values.evidence import Votes
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.repeated_amounts import repeated_amounts
from pipeline_assets.scaffold.profile.roles import likely_key, why_not_summed
from pipeline_assets.scaffold.profile.splits import splitting_columns
from pipeline_assets.scaffold.profile.statuses import unsettled_column
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about
from pipeline_assets.wording import counted, listed

Trap = tuple[str, str]
"""A column and a message."""

_SAMPLE_ROWS = 30_000
_MOST_GROUPS = 30
_LEAST_IN_A_GROUP = 5
_UNIT_FACTORS = {
    Topic.SPEED: {"knots and m/s": 1.944, "km/h and m/s": 3.6},
    Topic.WEIGHT: {"pounds and kilograms": 2.205},
}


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
        messages = [_mixed_dates(part), *bad_values(column), _two_readings(column, columns)]
        if _is_a_measurement(column):
            others = sorted((g for g in groups if g.name != column.name), key=lambda group: group.text.n_unique())
            messages = [_two_scales(part, others), _clustered_nulls(part, others), *messages]
        yield from ((column.name, message) for message in messages if message)
    yield from misleading_sums(columns)
    if key := likely_key(columns):
        yield from _repeats(key)


def misleading_sums(columns: Sequence[Examined]) -> Iterator[Trap]:
    """What a plain sum of the file's amounts would get wrong."""
    amounts = [column for column in columns if column.is_number and not why_not_summed(column)]
    for split in dict.fromkeys(split for own in splitting_columns(amounts, columns).values() for split in own):
        if len(values := sorted(split.some_texts)) > 1:
            yield split.name, f"{split.name} has {listed(values)}, whose amounts can't be added together."
    for amount, document in repeated_amounts(amounts, columns).items():
        yield amount.name, f"{amount.name} is repeated on each line of its {document.name}, so its sum is too high."
    if amounts and (found := unsettled_column(columns)):
        status = found[0].name
        yield status, f"{status} has rows that are {listed(found[1])}. Their amounts may not belong in a total."


def _is_a_measurement(column: Examined) -> bool:
    """Money and counts differ from one product or shop to the next, and are empty where they don't apply."""
    return column.is_number and not (column.currencies or is_about(column.name, Topic.MONEY, Topic.COUNT, Topic.CODE))


def _repeats(key: list[Examined]) -> Iterator[Trap]:
    keys = pl.DataFrame([column.cells.alias(column.name) for column in key]).drop_nulls()
    if repeats := keys.height - keys.hash_rows().n_unique():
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
            if is_apart or (units := _unit_between(column.name, below, above)):
                such_as = "" if is_apart else f", such as {units}"
                return (
                    f"{column.name} looks to be on two scales{such_as}, split by {group.name}: "
                    f"about {low_from:g} to {low_to:g} for {listed(low['group'], 4)}, "
                    f"and {high_from:g} to {high_to:g} for {listed(high['group'], 4)}."
                )
    return ""


def _unit_between(name: str, below: dict[str, float], above: dict[str, float]) -> str:
    if min(below["len"], above["len"]) < 40 or below["q25"] <= 0:
        return ""
    ratios = [above[quartile] / below[quartile] for quartile in ("q25", "q50", "q75")]
    factors = next((factors for topic, factors in _UNIT_FACTORS.items() if is_about(name, topic)), {})
    misfit = {units: max(abs(ratio / factor - 1) for ratio in ratios) for units, factor in factors.items()}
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


def bad_values(column: Examined) -> Iterator[str]:
    has_odd = column.values.count() < column.cells.count()
    if has_odd and len(odd := column.text.filter(column.values.is_null() & ~column.text.str.contains(DITTO))):
        examples = listed(f'"{text[:40]}"' for text in odd.unique(maintain_order=True).head(3))
        yield f"{column.name} has {counted(len(odd), 'value')} that can't be a {column.kind}, such as {examples}."
    if len(column.currencies) > 1:
        yield f"{column.name} has amounts in {listed(column.currencies)}, which can't be added together."


def reads_two_ways(column: Examined, columns: Sequence[Examined]) -> bool:
    """Whether nothing in the file settles the column's date order or decimal mark, and that matters."""
    if column.may_be_year_first or not any(column.votes):
        return column.may_be_year_first
    votes = Votes.total(other.votes for other in columns if other.is_dated == column.is_dated)
    return votes.usual == votes.other


def _two_readings(column: Examined, columns: Sequence[Examined]) -> str:
    if not reads_two_ways(column, columns):
        return ""
    if column.is_dated:
        other = "year" if column.may_be_year_first else "month"
        return f"{column.name} can be read day first or {other} first: set date_order under [[layouts]]."
    return f"{column.name} can be read with either decimal mark: set decimal under [[layouts]]."
