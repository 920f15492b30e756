"""Fixing a row, or merging two spellings of a name, from Dagster's launchpad."""

import dagster as dg
from pydantic import Field

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.errors import UsageError
from pipeline_assets.orchestration.deciding.forms import form_job, form_link
from pipeline_assets.service.books import Books
from pipeline_assets.staging.fixes.offers import columns_at_fault, place_of
from pipeline_assets.storage.connection import Row
from pipeline_assets.wording import listed

_BY = "Who decides. Dagster doesn't know who you are."
_TO_FILL_IN = "?"
"""YAML writes it in quotes, so a number that is typed in its place is text, as the form needs."""


class FixConfig(dg.Config):
    place: str = Field(description="The file's path in materials/ and the line, as in shop/sales/march.csv:3.")
    values: dict[str, str] = Field(default={}, description='New values by column, in quotes, as in amount: "20.50".')
    drop: bool = Field(default=False, description="Leave the row out.")
    undo: bool = Field(default=False, description="Take the row's fixes back.")
    why: str = Field(default="", description="The reason, which trace shows.")
    by: str = Field(default="", description=_BY)
    sheet: str = Field(default="", description="The sheet, in a workbook.")
    column: str = Field(default="", description="The header over the cell, in a row that is unpivoted.")
    version: int | None = Field(default=None, description="Which version of the file, if not the latest.")


class AliasConfig(dg.Config):
    name: str = Field(description="The spelling that should go.")
    other: str = Field(default="", description="The one that should stay.")
    different: bool = Field(default=False, description="They are two. Don't suggest them again.")
    undo: bool = Field(default=False, description="Take it back.")
    by: str = Field(default="", description=_BY)


def _fix(books: Books, config: FixConfig) -> None:
    books.by = config.by or "Dagster"
    where = config.model_dump(include={"sheet", "column", "version"})
    if config.undo:
        books.undo_fix(config.place, **where)
    elif untouched := [name for name, value in config.values.items() if value == _TO_FILL_IN]:
        raise UsageError(f"Type the right value in place of the {_TO_FILL_IN} of {listed(untouched)}.")
    else:
        books.fix(config.place, config.values, drop=config.drop, why=config.why, **where)


def _alias(books: Books, config: AliasConfig) -> None:
    books.by = config.by or "Dagster"
    if config.undo:
        books.undo_alias(config.name, config.other)
    else:
        books.alias(config.name, config.other, different=config.different)


def fixing_jobs(business: BusinessContext) -> list[dg.JobDefinition]:
    jobs = [form_job(business, "fix", "mend", FixConfig, _fix, "Gives a row other values, or drops it.")]
    if any(feed.names for feed in business.business.feeds):
        jobs.append(form_job(business, "alias", "rename", AliasConfig, _alias, "Merges two spellings of a name."))
    return jobs


def fix_link(business: BusinessContext, feed: Feed, error: Row) -> str:
    """To the job's form, filled in for a row of `err_X`."""
    place, names = place_of(error), columns_at_fault(feed, error["reason"])
    fields: dict[str, object] = {"place": f"{place.file}:{place.line}", "sheet": place.sheet, "version": place.version}
    fields |= {"values": dict.fromkeys(names, _TO_FILL_IN)} if names else {"drop": True}
    hint = f"Replace each {_TO_FILL_IN} and keep its quotes." if names else ""
    return form_link(business, "fix", "mend", {k: v for k, v in fields.items() if v} | {"why": "", "by": ""}, hint)
