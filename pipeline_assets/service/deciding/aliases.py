"""Suggesting, making and undoing aliases."""

import unicodedata
from collections import defaultdict

from pipeline_assets.decisions.aliases import ALIASES, Alias, aliases_of, final_names
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.names import name_key
from pipeline_assets.service.deciding.author import moment, storable
from pipeline_assets.service.deciding.listing import rows_sql
from pipeline_assets.service.deciding.similar_names import similar_names
from pipeline_assets.sql import quoted, quoted_list
from pipeline_assets.staging.aliases import with_aliases
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.wording import listed


def suggestions_sql(warehouse: Warehouse, context: BusinessContext) -> str:
    """The commoner spelling is the `other`. Pairs that are decided are left out, also before the next run."""
    decided = aliases_of(context)
    merged = {name_key(name): other for name, other in final_names(decided).items()}
    apart = {alias.pair for alias in decided if alias.different}
    pairs = {
        (name, other): why
        for names in _staged_names(warehouse, context).values()
        for (other, name), why in similar_names([n for n in names if merged.get(name_key(n), n) == n]).items()
        if frozenset(map(name_key, (name, other))) not in apart
    }
    return rows_sql(dict.fromkeys(("name", "other", "why"), "varchar"), ((*pair, why) for pair, why in pairs.items()))


def make_alias(
    warehouse: Warehouse, context: BusinessContext, name: str, other: str, different: bool, by: str
) -> Alias:
    name, other = (unicodedata.normalize("NFC", " ".join(text.split())) for text in (name, other))
    keep, staged = storable(warehouse, context), [n for own in _staged_names(warehouse, context).values() for n in own]
    if not (name and other) or name == other:
        raise UsageError("Give two spellings: the one that should go, and then the one that should stay.")
    if (keep(name), keep(other)) != (name, other):
        raise UsageError("One of these is erased or masked, so it can't be stored.")
    if name_key(name) not in map(name_key, [*staged, *(alias.name for alias in aliases_of(context))]):
        hint = suggest(name, staged)
        raise UsageError(f"No record of {context.name} has the name {name}. {hint if len(hint) < 300 else ''}".strip())
    alias = Alias(context.name, name, other, keep(by), moment(), different)

    def with_it(aliases: list[Alias]) -> list[Alias]:
        aliases = [*(one for one in aliases if not _gives_way(one, alias)), alias]
        _refuse_repeated_keys(warehouse, context, final_names(a for a in aliases if a.business == context.name))
        return aliases

    ALIASES.edit(context.home, with_it)
    return alias


def undo_alias(context: BusinessContext, name: str, other: str | None) -> list[Alias]:
    """The alias of a name, or whatever was said of a pair."""
    pair = frozenset(map(name_key, (name, other or "")))
    undone = [
        alias
        for alias in aliases_of(context)
        if (alias.pair == pair if other else name_key(alias.name) == name_key(name) and not alias.different)
    ]
    if not undone:
        raise UsageError(f"Nothing was said of {name} and {other}." if other else f"{name} has no alias.")
    ALIASES.edit(context.home, lambda aliases: [alias for alias in aliases if alias not in undone])
    return undone


def _gives_way(earlier: Alias, later: Alias) -> bool:
    if earlier.business != later.business:
        return False
    if earlier.different or later.different:
        return earlier.pair == later.pair
    return name_key(earlier.name) == name_key(later.name)


def _staged_names(warehouse: Warehouse, context: BusinessContext) -> dict[str, list[str]]:
    """By column, over all the feeds that have one of that name. The commonest comes first."""
    selects = defaultdict(list)
    for feed in context.business.feeds:
        for column in feed.names:
            selects[column].append(f"select {quoted(column)} as name from stg_{feed.suffix}")
    if not selects:
        raise UsageError(f"{context.name} has no column of names. Declare one with Name in business.py.")
    counting = "select name from ({}) where name is not null group by 1 order by count(*) desc, strlen(name) desc, 1"
    return {column: warehouse.column(counting.format(" union all ".join(own))) for column, own in selects.items()}


def _refuse_repeated_keys(warehouse: Warehouse, context: BusinessContext, aliases: dict[str, str]) -> None:
    for feed in (feed for feed in context.business.feeds if {*feed.key} & {*feed.names}):
        key = quoted_list(filter(None, [*feed.key, feed.closed_by]))
        named = with_aliases(f"stg_{feed.suffix}", feed, aliases)
        repeated = f"""
            select list(source_file || ':' || source_line) from {named} group by {key} having count(*) > 1"""
        if places := warehouse.value(repeated):
            raise UsageError(
                f"That would give {listed(sorted(places))} the same {listed(feed.key)}, which must differ. "
                f"If they are one record, leave one out first. It is the key of {feed.folder}."
            )
