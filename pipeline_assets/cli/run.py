"""`pipeline run`, `pipeline fetch` and `pipeline ui`."""

from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.cli.display.terminal import complain, say, warn
from pipeline_assets.cli.options import all_books, home, with_progress
from pipeline_assets.errors import PipelineError, UsageError
from pipeline_assets.home import Home
from pipeline_assets.wording import counted, listed

if TYPE_CHECKING:
    from pipeline_assets.service.running import RunResult

_MOST_WARNINGS = 10


def run(
    businesses: Annotated[list[str] | None, typer.Argument(metavar="[BUSINESS]...", help="With none, all.")] = None,
    no_reports: Annotated[bool, typer.Option("--no-reports", help="Leave out reports and statistics.")] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Build all again from the raw records.")] = False,
    select: Annotated[
        list[str] | None, typer.Option(metavar="TABLE", help="Only this table, and what it needs.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and publish nothing.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Fetch from no source first.")] = False,
) -> None:
    """Fetch what is new, and bring every stale table up to date."""
    from pipeline_assets.cli.display.status import print_fetched, print_source_problems
    from pipeline_assets.service.books import Books
    from pipeline_assets.service.running import RunKind

    if select and len(businesses or ()) != 1:
        raise UsageError("--select goes with one business, as in `pipeline run mill --select dim_farmers`.")
    chosen = {books: books.context for books in all_books(businesses)}  # A mistake in any stops all, before they start.
    exit_status, skipped = 0, []
    for books, context in chosen.items():
        try:
            with with_progress(books):
                result = books.run(
                    reports=not no_reports, rebuild=rebuild, select=select or (), dry_run=dry_run, offline=offline
                )
        except PipelineError as error:  # One business's failure doesn't stop the others.
            complain(f"{books.business}: {error}")
            exit_status = max(exit_status, error.exit_status)
            continue
        print_fetched(result.fetched)
        if result.kind is RunKind.NO_FILES:
            skipped.append(context)
        else:
            _print_result(result)
        fetched = [one.source for one in result.fetched]
        print_source_problems(fetched or result.status.sources, is_past=not fetched)
        exit_status = max(exit_status, result.exit_status)
    for context in skipped if businesses or len(skipped) == len(chosen) else ():
        folders = listed((f"{feed.folder}/" for feed in context.business.feeds), last="or")
        say(f"{context.name}: skipped, with no files in {context.materials}, under {folders}.")
    for stray in Books.strays(home()):
        warn(stray)
    raise typer.Exit(exit_status)


def fetch(
    businesses: Annotated[list[str] | None, typer.Argument(metavar="[BUSINESS]...", help="With none, all.")] = None,
) -> None:
    """Copy what is new at each source into materials/, and build nothing."""
    from pipeline_assets.cli.display.status import print_fetched, print_source_problems

    chosen, exit_status = [books for books in all_books(businesses) if books.context.sources], 0
    for books in chosen:
        try:
            with with_progress(books):
                fetched = books.fetch()
        except PipelineError as error:  # One business's failure doesn't stop the others.
            complain(f"{books.business}: {error}")
            exit_status = max(exit_status, error.exit_status)
            continue
        print_fetched(fetched)
        print_source_problems([one.source for one in fetched])
        exit_status = max(exit_status, *(int(bool(one.source.failure)) for one in fetched))
    if not chosen:
        say("There are no sources. Add one under [[sources]] in pipeline.toml.")
    raise typer.Exit(exit_status)


def _print_result(result: "RunResult") -> None:
    from pipeline_assets.cli.diff import print_changes
    from pipeline_assets.cli.display.status import print_accounts, print_failing_checks, print_questions
    from pipeline_assets.service.running import RunKind

    status, tables = result.status, sum(outcome.name != "report" for outcome in result.built)
    headlines = {
        RunKind.NOTHING_NEW: "nothing new",
        RunKind.DRY_RUN: "a dry run, which publishes nothing",
        RunKind.PUBLISHED: f"{counted(tables, 'table')} brought up to date",
        RunKind.FAILED: "nothing was published; the last good tables stay",
    }
    say(f"\n{status.business}: {headlines[result.kind]}", "bold")
    print_accounts(status)
    print_failing_checks(status, _MOST_WARNINGS)
    print_questions(status.questions, status)
    for note in result.notes:
        warn(note)
    for failure in result.failures:
        complain(failure.failure)
    if result.changes:
        print_changes(result.changes)
    if days := sorted({restatement.day for restatement in result.moved}):
        say(f"{listed(days, most=3)}. `pipeline history {status.business}` shows how.", label="Restated: ")
    if result.report:
        say(f"Report: {result.report}")


def ui(port: Annotated[int, typer.Option("--port", "-p", min=1, max=65535)] = 3000) -> None:
    """Serve Dagster's web UI on this machine, with schedules and sensors on."""
    from pipeline_assets.orchestration.hosting.server import HOST, check_port, graph_address, serve
    from pipeline_assets.orchestration.inspection.outline import outline_of

    served = Home.from_environment()
    outline = outline_of(served)  # A mistake is easier to read here than in the server's log.
    check_port(port)
    say(f"Dagster is starting at http://{HOST}:{port}, and watches {served.materials}. Ctrl-C stops it.")
    for name in outline.days:
        print(f"  {name}: {graph_address(port, name)}", flush=True)  # Unwrapped, so that it stays one link.
    raise typer.Exit(1 if serve(served, port, outline) else 0)
