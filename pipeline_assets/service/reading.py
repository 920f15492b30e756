"""A look at a published warehouse, whose errors say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError
from pipeline_assets.progress import Logger
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.migrations import FORMAT, has_format_1_tables
from pipeline_assets.storage.snapshots import confine, format_of, open_read_only
from pipeline_assets.storage.writing.drafts import Draft, amending, drafting


@contextmanager
def for_users_sql(context: BusinessContext, log: Logger) -> Iterator[Warehouse]:
    """The published run in whichever format it has, from which no other file can be read."""
    with open_read_only(context, log) as warehouse, _explaining(warehouse, context):
        confine(warehouse, context)
        yield warehouse


@contextmanager
def in_todays_format(context: BusinessContext, log: Logger) -> Iterator[Warehouse]:
    """For reading the ledger. An older one is migrated first, and its tables stay as they are."""
    with open_read_only(context, log) as warehouse:
        if format_of(warehouse, context.database) == FORMAT:
            with _explaining(warehouse, context):
                yield warehouse
            return
    with amending(context, log):
        pass
    with in_todays_format(context, log) as warehouse:
        yield warehouse


@contextmanager
def drafting_in_todays_format(context: BusinessContext, log: Logger) -> Iterator[Draft]:
    """A migration is published first, since the draft may be thrown away."""
    with in_todays_format(context, log):
        pass
    with drafting(context, log) as draft:
        yield draft


@contextmanager
def _explaining(warehouse: Warehouse, context: BusinessContext) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        is_old = format_of(warehouse, context.database) < FORMAT or has_format_1_tables(warehouse)
        run = f"`pipeline run {context.name}`"
        for table in () if is_old else context.business.tables:
            if f"Table with name {table.name} does not exist" in str(error):
                raise UsageError(f"{table.name} has not been built yet. {run}, with reports, builds it.") from None
        hint = f"\nAn earlier release built these tables. {run} upgrades them." if is_old else ""
        raise UsageError(f"{error}{hint}") from None
