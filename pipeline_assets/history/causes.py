"""Why two runs differ: lines of files, whole files, or code and settings."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.history.comparison import EARLIER, PLACE, TwoRuns
from pipeline_assets.sql import literal
from pipeline_assets.staging.fixes.state import FixState, read_standings
from pipeline_assets.staging.tables import old_sql
from pipeline_assets.storage.table_state import read_sources, read_states
from pipeline_assets.wording import counted

_LOADED_SQL = "select feed, source_file, version from {}raw_files where status = 'loaded'"
_NOW_SQL, _THEN_SQL = _LOADED_SQL.format(""), _LOADED_SQL.format(f"{EARLIER}.main.")
_MOST_LINES = 3
ALIAS_OF = "the alias of "
"""With a name, one of a run's sources."""


class Cause(NamedTuple):
    day: date | None
    """None if it can bear on any day, as a price list can."""
    text: str


class Explanation(NamedTuple):
    causes: list[str]
    is_certain: bool


def line_causes(runs: TwoRuns, feed: Feed, columns: list[str]) -> list[Cause]:
    """From the `row_changes` of a staging table with these columns.

    A record that is on the same line of the same version as before changed for some other reason.
    """
    file, line = (columns.index(column) for column in PLACE)
    came = f"select source_file from ({_NOW_SQL} except {_THEN_SQL})"
    causes = _fix_causes(runs, feed, file, line) + _alias_causes(runs, feed)
    causes += [
        Cause(
            day,
            f"{source}:{', '.join(map(str, lines))}"
            if count <= _MOST_LINES
            else f"{counted(count, 'line')} of {source}",
        )
        for day, source, count, lines in runs.after.tuples(f"""
            select day, new_{file}, count(*), min(new_{line}, {_MOST_LINES}) from row_changes
            where kind <> 'removed' and (new_{file} in ({came}) or new_{file} <> old_{file})
            group by all order by all""")
    ]
    if not runs.after.value("select 1 from row_changes where kind = 'removed' limit 1"):
        return causes or (file_causes(runs, feed) if runs.after.value("select 1 from row_changes limit 1") else [])
    return causes + [
        Cause(day, f"{source}:{first}{f' and {count - 1:,} more' * (count > 1)}, {reason or 'which no longer counts'}")
        for day, source, count, first, reason in runs.after.tuples(f"""
            select day, old_{file}, count(*), min(old_{line}), arg_min(reason, old_{line}) from row_changes as gone
            left join (
                select source_file, source_line, arg_max(reason, source_version) as reason
                from ({old_sql(feed)}) group by all
            ) on source_file = old_{file} and source_line = old_{line}
            anti join (select new_{file} as file, new_{line} as line from row_changes where file not in ({came}))
                as kept on (kept.file, kept.line) = (gone.old_{file}, gone.old_{line})
            where kind = 'removed' and not is_fixed group by all order by all""")
    ]


def _fix_causes(runs: TwoRuns, feed: Feed, file: int, line: int) -> list[Cause]:
    """Of the fixes that came to apply or stopped. It marks their records in `row_changes`."""
    then, now = (read_standings(side, feed) for side in (runs.before, runs.after))
    was, is_now = ({fix for fix, one in side.items() if one.state is FixState.APPLIED} for side in (then, now))
    texts = {now[fix].place: f"the fix of {now[fix].place} ({now[fix].told})" for fix in sorted(is_now - was)}
    for fix in sorted(was - is_now):
        ending = "lapsed" if fix in now else "was undone"
        texts.setdefault(then[fix].place, f"the fix of {then[fix].place} ({then[fix].told}), which {ending}")
    by_place = {f"{place.file}:{place.line}": text for place, text in texts.items()}
    places = f"[old_{file} || ':' || old_{line}, new_{file} || ':' || new_{line}]"
    runs.after.execute("alter table row_changes add column is_fixed boolean default false")
    if not by_place:
        return []
    runs.after.execute(f"update row_changes set is_fixed = list_has_any({places}, {literal([*by_place])})")
    fixed = runs.after.tuples(f"select distinct day, unnest({places}) from row_changes where is_fixed order by all")
    return [Cause(day, by_place[place]) for day, place in fixed if place in by_place]


def _alias_causes(runs: TwoRuns, feed: Feed) -> list[Cause]:
    then, now = ({*read_sources(side).items()} for side in (runs.before, runs.after))
    if not feed.names or not runs.after.value("select 1 from row_changes limit 1"):
        return []
    changes = [*((one, "") for one in sorted(now - then)), *((one, ", which was undone") for one in sorted(then - now))]
    return [Cause(None, f"{name} as {other}{end}") for (name, other), end in changes if name.startswith(ALIAS_OF)]


def file_causes(runs: TwoRuns, feed: Feed, named: Sequence[Cause] = ()) -> list[Cause]:
    """The feed's files that came to count or stopped, but for those whose lines are `named` already."""
    files = "select distinct source_file from ({} except {}) where feed = ? order by 1"
    came, went = (
        runs.after.column(files.format(*sides), feed.suffix) for sides in ((_NOW_SQL, _THEN_SQL), (_THEN_SQL, _NOW_SQL))
    )
    counting = runs.after.column(f"select source_file from ({_NOW_SQL})") if went else []
    texts = {file: f"{'a version of ' * (file in counting)}{file}, which no longer counts" for file in went}
    texts |= {file: file for file in came}
    return [Cause(None, text) for file, text in texts.items() if not any(file in cause.text for cause in named)]


def code_causes(runs: TwoRuns, business: str, lineage: Collection[str]) -> Iterator[str]:
    """The changes of SQL, declarations and settings that bear on these tables."""
    then, now = read_sources(runs.before), read_sources(runs.after)
    old, new = ({name: state.definition for name, state in read_states(w).items()} for w in (runs.before, runs.after))
    if not then or all(old.get(name) == new.get(name) for name in lineage):
        return
    for source in (s for s in now if then.get(s) != now[s] and not s.startswith(ALIAS_OF)):
        stem, _, suffix = source.rpartition(".")
        if source.startswith(f"[{business}]"):
            yield f"the setting {source}, which was {then.get(source)} and is {now[source]}"
        elif stem in lineage or (suffix != "sql" and stem != "report"):
            yield f"a change to {source}"


def likeliest(by_input: Mapping[str, Sequence[Cause]], day: date | None) -> Explanation:
    """Those of the day and those with no day, or else all. Rows are not traced, so only a lone cause is certain."""
    causes = [cause for found in by_input.values() for cause in found]
    likely = [cause for cause in causes if cause.day in (day, None)] if day else []
    texts = list(dict.fromkeys(cause.text for cause in likely or causes))
    is_of_its_day = bool(likely) and all(cause.day for cause in likely)
    return Explanation(texts, sum(map(bool, by_input.values())) == 1 and (is_of_its_day or len(texts) == 1))
