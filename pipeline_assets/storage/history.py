"""The lasting history: a record of each run, the figures as they were last published, and those that moved."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import Literal, NamedTuple

from pipeline_assets.sql import is_among, literal, quoted
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.facts import run_number
from pipeline_assets.storage.ledger import VERSION_LABEL, now

_FLOAT_NOISE = 1e-11
"""The order in which floats are summed changes their last digits, which is no restatement."""


class Ending(StrEnum):
    PUBLISHED = "published"
    NEEDS_ATTENTION = "needs attention"
    FAILED = "failed"


class Restatement(NamedTuple):
    day: date
    figure: str
    before: Decimal | None
    after: Decimal | None
    cause: str = ""


def save_run(warehouse: Warehouse, started_by: str, ending: Ending, tables: Iterable[str]) -> None:
    """The run under way, with the files that it first read or first counted. They go by id, as names get erased."""
    warehouse.execute(
        """insert into ledger.runs
        select $1, $2, $3, $4, coalesce(list(id), []), $5 from ledger.files where $1 in (arrived_in, counted_in)""",
        *(run_number(warehouse), now(), started_by, str(ending), list(tables)),
    )


def last_run(warehouse: Warehouse, not_started_by: str = "") -> tuple[int, datetime] | None:
    """Its number, and when it was published."""
    newest = "select run, published_at from ledger.runs where started_by <> ? order by run desc limit 1"
    return next(iter(warehouse.tuples(newest, not_started_by)), None)


def runs_sql(since: date | None) -> str:
    return f"""
        select run, {_PUBLISHED_AT}, started_by, coalesce(files, '') as files, outcome
        from ledger.runs left join (
            select run, string_agg(label, ', ' order by label) as files from (
                select distinct run, {VERSION_LABEL} as label
                from (select run, unnest(file_ids) as id from ledger.runs) join ledger.files using (id)
            ) group by run
        ) using (run)
        where {_is_since(since)} order by run"""


def restatements_sql(since: date | None) -> str:
    return f"""
        select run, {_PUBLISHED_AT}, day, figure, before, after, cause
        from ledger.restatements join ledger.runs using (run) where {_is_since(since)} order by run, day, figure"""


def latest_restatements(
    warehouse: Warehouse, figures: Sequence[str], with_others: bool, most: int
) -> tuple[list[tuple[datetime, Restatement]], int]:
    """The newest first, each with its time, and how many there are. Those of the run under way are among them.

    `with_others` adds other figures, where none of these moved on that day in that run.
    """
    found = warehouse.tuples(f"""
        select {_PUBLISHED_AT}, day, figure, before, after, cause, count(*) over () from (
            select restatements.*, coalesce(published_at, {literal(now())}) as published_at,
                list_position({literal(figures)}::varchar[], figure) as place
            from ledger.restatements left join ledger.runs using (run)
            qualify place is not null or ({with_others} and count(place) over (partition by run, day) = 0)
        ) order by run desc, day desc, place, figure limit {most}""")
    return [(row[0], Restatement(*row[1:-1])) for row in found], found[0][-1] if found else 0


_PUBLISHED_AT = "date_trunc('second', (published_at at time zone 'UTC')::timestamp) as published_at"
"""On the business's clocks, which are the connection's."""


def _is_since(day: date | None) -> str:
    return f"(runs.published_at at time zone 'UTC')::date >= {literal(day or date.min)}"


def update_figures(
    warehouse: Warehouse, by_day_sql: str, names: Collection[str], first: date | None, last: date | None
) -> list[Restatement]:
    """Takes a query with a date and then these figures, for the days from `first` to `last`. Gives those that moved.

    A figure that is empty or has gone is kept as such, so that a later value is a restatement too.
    """
    warehouse.execute(f"create or replace temp table by_day as {by_day_sql}")
    day, *_ = types = warehouse.schema("by_day")
    figures = f"columns(* exclude ({quoted(day)}))"
    floats = [name for name in names if types[name] in ("DOUBLE", "FLOAT")]
    warehouse.execute(f"""
        create or replace temp table figure_changes as
        select day, figure, old.value as before, new.value as after, old.figure is not null as was_published
        from (
            from ledger.figures where {is_among("figure", names)}
                and day between {literal(first or date.min)} and {literal(last or date.max)}
        ) as old
        full join (
            select _day as day, figure, value
            from (select {quoted(day)} as _day, try_cast({figures} as decimal(38, 10)) from by_day)
            unpivot include nulls (value for figure in (columns(* exclude (_day))))
            where _day is not null
        ) as new using (figure, day)
        where old.figure is null or old.value is distinct from new.value and (
            {is_among("figure", floats)} and abs(old.value - new.value) <= {_FLOAT_NOISE} * abs(old.value) + 1e-9
        ) is not true""")
    changes = warehouse.tuples(
        "select day, figure, before, after from figure_changes where was_published order by 1, 2"
    )
    if moved := [Restatement(*change) for change in changes]:
        warehouse.execute("""
            delete from ledger.figures using figure_changes as changes
            where figures.figure = changes.figure and figures.day = changes.day""")
    warehouse.execute("insert into ledger.figures select figure, day, after from figure_changes")
    return moved


def drop_figures(warehouse: Warehouse, but: Collection[str]) -> None:
    warehouse.execute(f"delete from ledger.figures where not {is_among('figure', but)}")


def save_restatements(warehouse: Warehouse, restatements: Iterable[Restatement]) -> None:
    run = run_number(warehouse)
    warehouse.insert("ledger.restatements", ({"run": run, **one._asdict()} for one in restatements))


def restatements_of(warehouse: Warehouse, runs: Iterable[int | None]) -> dict[int, list[Restatement]]:
    """By run."""
    found: dict[int, list[Restatement]] = {}
    listing = f"select run, day, figure, before, after, cause from ledger.restatements where {is_among('run', runs)}"
    for run, *restatement in warehouse.tuples(f"{listing} order by day, figure"):
        found.setdefault(run, []).append(Restatement(*restatement))
    return found


def forget_earlier_values(warehouse: Warehouse, restatements: Iterable[Restatement]) -> None:
    """Deletes what these days' figures were before, from which an erased file's amounts could be worked out."""
    days = {restatement.day for restatement in restatements}
    warehouse.execute(f"delete from ledger.restatements where {is_among('day', days)}")


def edit_restatements(
    warehouse: Warehouse, column: Literal["cause", "figure"], edited: Callable[[str], str | None]
) -> None:
    """One whose text is edited to None is deleted."""
    for text in warehouse.column(f"select distinct {column} from ledger.restatements"):
        if (new := edited(text)) is None:
            warehouse.execute(f"delete from ledger.restatements where {column} = ?", text)
        elif new != text:
            warehouse.execute(f"update ledger.restatements set {column} = ? where {column} = ?", new, text)
