"""Commands that change what a warehouse makes of its files: `decide`, `expect`, `forget`, `erase` and `rekey`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.cli.display.terminal import say, warn
from pipeline_assets.cli.options import BusinessName, all_books, books_of, books_with, with_progress
from pipeline_assets.wording import counted, listed

if TYPE_CHECKING:
    from pipeline_assets.decisions.questions import Question
    from pipeline_assets.service.books import Books
    from pipeline_assets.service.erase import ErasurePlan

_FILE_HELP = "Its path in materials/, as in source_file."
VersionNumber = Annotated[int | None, typer.Option("--version", min=1, help="Which version of it, as in raw_files.")]


def decide(
    file: Annotated[str | None, typer.Argument(help=_FILE_HELP)] = None,
    answer: Annotated[str | None, typer.Argument(help="One that the question offers, such as merge.")] = None,
    always: Annotated[bool, typer.Option("--always", help="Also for later files that are named alike.")] = False,
    version: VersionNumber = None,
) -> None:
    """Say what a held file means. With no arguments, go through the open questions."""
    from pipeline_assets.cli.display.status import print_questions

    if file and answer:
        (books := books_with(file)).decide(file, answer, always=always, version=version)
        say(f"Noted in {books.home.answers.name}. `pipeline run {books.business}` updates the tables.")
        return
    if file:
        asked = [(books := books_with(file), books.question(file, version))]
    else:
        asked = [(books, question) for books in all_books() for question in books.questions()]
    if not asked:
        say("No question is open.")
    elif not sys.stdin.isatty():
        print_questions([question for _, question in asked])
    else:
        _go_through(asked)


def expect(
    file: Annotated[str, typer.Argument(help=_FILE_HELP)],
    totals: Annotated[list[str], typer.Argument(help="Such as amount=1234.50, or rows=40.")],
) -> None:
    """Say what a file adds up to on paper. It is held if it doesn't."""
    (books := books_with(file, may_be_new=True)).expect(file, **dict(total.partition("=")[::2] for total in totals))
    say(f"Noted in {books.home.answers.name}. `pipeline run {books.business}` holds the file against it.")


def forget(
    file: Annotated[str, typer.Argument(help=_FILE_HELP)],
    version: VersionNumber = None,
    undo: Annotated[bool, typer.Option("--undo", help="Put it back.")] = False,
) -> None:
    """Take all versions of a file back out, until its bytes change."""
    versions = counted(count := (books := books_with(file)).forget(file, version, undo=undo), "version")
    say(f"{'Put back' if undo else 'Forgot'} {versions} of {file}. `pipeline run {books.business}` updates the tables.")
    if count > 1 and not undo:
        say("Any earlier period that it held goes too. To keep one, give --undo with its --version.")


def erase(
    business: BusinessName,
    files: Annotated[list[str] | None, typer.Option("--file", help="Remove every trace of this file.")] = None,
    values: Annotated[
        list[str] | None, typer.Option("--value", help="Replace this text, now and in later loads.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False,
) -> None:
    """Erase a file, or a text such as a name, from the warehouse, its history and its report. It can't be undone."""
    from pipeline_assets.cli.display.prompts import confirm

    def is_confirmed(plan: "ErasurePlan") -> bool:
        say("This will:", "bold")
        for version in plan.removed:
            say(f"  remove {version.label}, with its {counted(version.records, 'record')}")
        if plan.values:
            places = listed((version.label for version in plan.rewritten), most=20) or "no file so far"
            say(
                f"  put {listed(map(plan.values, values or ()))} in place of the text, "
                f"in the records of {places} and in later loads"
            )
        if plan.longer_names:
            say(f"  change these names too, which have it among their words: {listed(plan.longer_names, most=20)}")
        in_dagster = f", and its runs in Dagster{'' if plan.touches_records else ' if one quotes the text'}"
        say(f"  build {business}'s tables and report again, and delete the earlier ones{in_dagster}")
        return yes or (sys.stdin.isatty() and confirm("It can't be undone. Go on?"))

    with with_progress(books := books_of(business)):
        plan = books.erase(files=files or (), values=values or (), confirm=is_confirmed)
    say("Erased. Backups and exports that were made before still hold it.")
    for source_file in plan.still_held_by:
        warn(f"materials/{source_file} still holds it. That file is yours to change or delete.")
    if plan.declared_in:
        warn(
            f"It still stands in {listed(plan.declared_in)}, and so in the names of columns or figures that are built "
            "from there. Change it there, run, and erase again."
        )


def rekey(business: BusinessName) -> None:
    """Accept a new mask key. Names in files that are gone keep their old ids."""
    books_of(business).rekey()
    say(f"The key is accepted. `pipeline run {business}` masks the files that are still there with it.")


def _go_through(asked: list[tuple["Books", "Question"]]) -> None:
    """What a later version of a file would do depends on the answer about the earlier, so it waits for the next run."""
    answered: dict[str, str] = {}
    for books, question in asked:
        if question.source_file not in answered and _ask(books, question):
            answered[question.source_file] = books.business
    if answered:
        say(f"`pipeline run {' '.join(dict.fromkeys(answered.values()))}` updates the tables.")


def _ask(books: "Books", question: "Question") -> bool:
    from pipeline_assets.cli.display.prompts import choose, confirm
    from pipeline_assets.decisions.questions import ACCEPT, FLIP

    version = f" (version {question.version})" if question.names_version else ""
    say(f"\n{question.source_file.rpartition('/')[0]}{version}: {question.situation}", "bold")
    for number, option in enumerate(question.options, 1):
        say(f"{option.meaning}: {option.outcome} ({option.answer})", label=f"  {number}. ", label_style="cyan")
    if given := choose("Which is it? Enter skips it", question.answers):
        always = given not in (ACCEPT, FLIP) and confirm("The same for later files that are named alike?")
        books.decide(question.file, given, always=always, version=question.version)
    return bool(given)
