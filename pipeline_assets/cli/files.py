"""Commands that change what a warehouse makes of its files: `forget` and `rekey`."""

from typing import Annotated

import typer

from pipeline_assets.cli.options import BusinessName, project
from pipeline_assets.errors import UsageError


def forget(file: Annotated[str, typer.Argument(help="Its path in materials/, as in source_file.")]) -> None:
    """Take all versions of a file back out, until its bytes change."""
    from pipeline_assets.cli.terminal import mention, say
    from pipeline_assets.ingest.forget import forget
    from pipeline_assets.storage.snapshots import open_for_writing
    from pipeline_assets.wording import counted

    current = project()
    source_file = file.replace("\\", "/").removeprefix(f"{current.home.root.as_posix()}/").removeprefix("./")
    source_file = source_file.removeprefix("materials/")
    business = source_file.partition("/")[0]
    if business not in current.folders or not current.home.database(business).exists():
        raise UsageError(f"{file} was never loaded. Give its path as in source_file, such as mill/mill1/day1.csv.")
    with open_for_writing(current.context(business), mention) as warehouse:
        versions = forget(warehouse, source_file)
    say(f"Forgot {counted(versions, 'version')} of {source_file}. `pipeline run {business}` updates the tables.")


def rekey(business: BusinessName) -> None:
    """Accept a new mask key. Names in files that are gone keep their old ids."""
    from pipeline_assets.cli.terminal import mention, say
    from pipeline_assets.ingest.pii.mask_key import adopt_key
    from pipeline_assets.storage.snapshots import open_for_writing
    from pipeline_assets.storage.table_state import mark_everything_stale

    context = project().context(business)
    if not any(feed.is_private for feed in context.business.feeds):
        raise UsageError(f"{business} masks nothing, so it has no key.")
    with open_for_writing(context, mention) as warehouse, warehouse.transaction():
        adopt_key(warehouse, context)
        mark_everything_stale(warehouse)
    say(f"The key is accepted. `pipeline run {business}` masks the files that are still there with it.")
