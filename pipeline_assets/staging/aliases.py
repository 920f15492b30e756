"""Giving staged records the names that their aliases say. It follows the merge, which so never sees an alias."""

from collections.abc import Mapping

from pipeline_assets.decisions.aliases import aliases_of, final_names
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import literal, quoted


def aliases_in(context: BusinessContext, feed: Feed) -> dict[str, str]:
    """Those that can bear on a feed."""
    return final_names(aliases_of(context)) if feed.names else {}


def aliases_sql(aliases: Mapping[str, str]) -> str:
    """A subquery of `spelling`, with the name that it `means`."""
    return f"(select unnest({literal(list(aliases))}) as spelling, unnest({literal(list(aliases.values()))}) as means)"


def with_aliases(records_sql: str, feed: Feed, aliases: Mapping[str, str]) -> str:
    """Takes a subquery, and gives one."""
    if not aliases:
        return records_sql
    names = dict(enumerate(map(quoted, feed.names)))
    replaced = ", ".join(f"coalesce(alias_{at}.means, named.{name}) as {name}" for at, name in names.items())
    joins = "".join(
        f" left join {aliases_sql(aliases)} as alias_{at} on name_key(alias_{at}.spelling) = name_key(named.{name})"
        for at, name in names.items()
    )
    return f"(select named.* replace ({replaced}) from {records_sql} as named{joins})"
