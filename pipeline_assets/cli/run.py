"""`pipeline run` and `pipeline ui`."""

from contextlib import closing, nullcontext
from typing import Annotated

import typer

from pipeline_assets.cli.options import project
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home


def run(
    businesses: Annotated[list[str] | None, typer.Argument(metavar="[BUSINESS]...", help="With none, all.")] = None,
    no_reports: Annotated[bool, typer.Option("--no-reports", help="Leave out reports and statistics.")] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Build all again from the raw records.")] = False,
    select: Annotated[
        list[str] | None, typer.Option(metavar="TABLE", help="Only this table, and what it needs.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and publish nothing.")] = False,
) -> None:
    """Bring every stale table up to date."""
    from pipeline_assets.orchestration.worker import Worker

    if select and len(businesses or ()) != 1:
        raise UsageError("--select goes with one business, as in `pipeline run mill --select dim_farmers`.")
    with nullcontext() if dry_run else closing(Worker(Home.from_environment())) as worker:
        from pipeline_assets.cli.run_session import RunOptions, RunSession

        options = RunOptions(businesses or [], not no_reports, rebuild, select or [])
        raise typer.Exit(RunSession(project(), worker, options).run())


def ui(port: Annotated[int, typer.Option("--port", "-p", min=1, max=65535)] = 3000) -> None:
    """Serve Dagster's web UI on this machine, with schedules and sensors on."""
    from pipeline_assets.cli.terminal import say
    from pipeline_assets.orchestration.inspection.outline import outline_of
    from pipeline_assets.orchestration.server import HOST, check_port, graph_address, serve

    home = project().home
    outline = outline_of(home)  # A mistake is easier to read here than in the server's log.
    check_port(port)
    say(f"Dagster is starting at http://{HOST}:{port}, and watches {home.materials}. Ctrl-C stops it.")
    for name in outline.days:
        print(f"  {name}: {graph_address(port, name)}", flush=True)  # Unwrapped, so that it stays one link.
    raise typer.Exit(1 if serve(home, port, outline) else 0)
