"""Commands that change a warehouse."""

from contextlib import closing
from typing import Annotated

import typer

from pipeline_assets.cli.options import BusinessName, project
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home


def run(
    businesses: Annotated[list[str] | None, typer.Argument(metavar="[BUSINESS]...", help="With none, all.")] = None,
    no_reports: Annotated[bool, typer.Option("--no-reports", help="Leave out reports and statistics.")] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Build all again from the raw records.")] = False,
) -> None:
    """Bring every stale table up to date."""
    from pipeline_assets.runs.worker import Worker

    with closing(Worker(Home.from_environment())) as worker:
        from pipeline_assets.cli.running import Run

        raise typer.Exit(Run(project(), worker, businesses or [], not no_reports, rebuild).finish())


def ui(port: Annotated[int, typer.Option("--port", "-p", min=1, max=65535)] = 3000) -> None:
    """Serve Dagster's web UI on this machine, with schedules and sensors on."""
    from pipeline_assets.cli.terminal import say
    from pipeline_assets.orchestration.server import HOST, check_port, serve
    from pipeline_assets.runs.graph import graph_of

    current = project()
    for pipeline in current.pipelines():
        graph_of(pipeline)  # A mistake is easier to read here than in the server's log.
    check_port(port)
    say(f"Dagster is starting at http://{HOST}:{port}, and watches {current.home.materials}. Ctrl-C stops it.")
    raise typer.Exit(1 if serve(current.home, port) else 0)


def forget(file: Annotated[str, typer.Argument(help="Its path in materials/, as in source_file.")]) -> None:
    """Take all versions of a file back out, until its bytes change."""
    from pipeline_assets.cli.terminal import mention, say
    from pipeline_assets.warehouse.access import writing
    from pipeline_assets.warehouse.forgetting import forget
    from pipeline_assets.wording import counted

    current = project()
    source_file = file.replace("\\", "/").removeprefix(f"{current.home.root.as_posix()}/").removeprefix("./")
    source_file = source_file.removeprefix("materials/")
    business = source_file.partition("/")[0]
    if business not in current.folders or not current.home.database(business).exists():
        raise UsageError(f"{file} was never loaded. Give its path as in source_file, such as mill/mill1/day1.csv.")
    with writing(current.pipeline(business), mention) as warehouse:
        versions = forget(warehouse, source_file)
    say(f"Forgot {counted(versions, 'version')} of {source_file}. `pipeline run {business}` updates the tables.")


def rekey(business: BusinessName) -> None:
    """Accept a new mask key. Names in files that are gone keep their old ids."""
    from pipeline_assets.cli.terminal import mention, say
    from pipeline_assets.warehouse.access import writing
    from pipeline_assets.warehouse.mask_key import adopt_key
    from pipeline_assets.warehouse.states import mark_everything_stale

    pipeline = project().pipeline(business)
    if not any(feed.is_private for feed in pipeline.business.feeds):
        raise UsageError(f"{business} masks nothing, so it has no key.")
    with writing(pipeline, mention) as warehouse, warehouse.transaction():
        adopt_key(warehouse, pipeline)
        mark_everything_stale(warehouse)
    say(f"The key is accepted. `pipeline run {business}` masks the files that are still there with it.")
