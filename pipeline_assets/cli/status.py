"""`pipeline status`."""

from dataclasses import asdict
from typing import Annotated

import typer

from pipeline_assets.cli.display.terminal import say
from pipeline_assets.cli.options import AsJson, all_books


def status(business: Annotated[str | None, typer.Argument()] = None, as_json: AsJson = False) -> None:
    """Show files, sources, row accounting, watermarks, open errors and failing checks."""
    from multiprocessing.pool import ThreadPool

    from pipeline_assets.cli.display.status import (
        print_accounts,
        print_failing_checks,
        print_failures,
        print_files,
        print_questions,
        print_sources,
    )
    from pipeline_assets.service.exports import to_json

    chosen = {books: books.context for books in all_books([business] if business else None)}
    built = [books for books, context in chosen.items() if context.database.exists() or context.sources]
    with ThreadPool(4) as pool:  # Unlike an executor's, its threads don't hold up a Ctrl-C while they wait for a lock.
        found = pool.map(lambda books: books.status(), built, chunksize=1)
    if as_json:
        print(to_json({one.business: asdict(one) for one in found}, indent=1))
        return
    for one in found:
        say(one.business + (f", last built {one.built_at:%Y-%m-%d %H:%M} UTC" if one.built_at else ""), "bold")
        print_failures(one)
        print_accounts(one)
        print_files(one)
        print_sources(one.sources)
        print_failing_checks(one, most=30, with_examples=True)
        print_questions(one.questions, one)
        say()
    if not found:
        say("Nothing is loaded yet. Put files in materials/ and run `pipeline run`.")
