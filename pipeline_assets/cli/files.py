"""Commands that change what a warehouse makes of its files: `decide`, `forget`, `erase` and `rekey`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.cli.options import BusinessName, file_in_materials, migrate, opened, project
from pipeline_assets.errors import UsageError
from pipeline_assets.wording import counted, listed

if TYPE_CHECKING:
    from pipeline_assets.decisions.questions import Question
    from pipeline_assets.declarations.context import BusinessContext

_FILE_HELP = "Its path in materials/, as in source_file."
VersionNumber = Annotated[int | None, typer.Option("--version", min=1, help="Which saving of it, as in raw_files.")]


def decide(
    file: Annotated[str | None, typer.Argument(help=_FILE_HELP)] = None,
    answer: Annotated[str | None, typer.Argument(help="One that the question offers, such as merge.")] = None,
    always: Annotated[bool, typer.Option("--always", help="Also for later files that are named alike.")] = False,
    version: VersionNumber = None,
) -> None:
    """Say what a held file means. With no arguments, go through the open questions."""
    from pipeline_assets.cli.status_display import print_questions
    from pipeline_assets.cli.terminal import say
    from pipeline_assets.service.decide import answer_question, open_questions, question_about

    current, answer = project(), answer and answer.lower()
    if file:
        context, source_file = file_in_materials(current, file)
        migrate(context)
        with opened(context, confined=False) as warehouse:
            asked = [(context, question_about(warehouse, context, source_file, version, answer))]
    else:
        asked = [(context, question) for context in current.contexts() for question in open_questions(context)]
    if not asked:
        say("No question is open.")
    elif answer:
        answer_question(*asked[0], answer, always)
        say(f"Noted in {current.home.answers.name}. `pipeline run {asked[0][0].name}` updates the tables.")
    elif not sys.stdin.isatty():
        print_questions([question for _, question in asked])
    else:
        _go_through(asked)


def forget(file: Annotated[str, typer.Argument(help=_FILE_HELP)], version: VersionNumber = None) -> None:
    """Take all versions of a file back out, until its bytes change."""
    from pipeline_assets.cli.terminal import mention, say
    from pipeline_assets.ingest.forget import forget
    from pipeline_assets.storage.drafts import amending

    context, source_file = file_in_materials(project(), file)
    with amending(context, mention) as warehouse:
        versions = forget(warehouse, context, source_file, version)
    say(f"Forgot {counted(versions, 'version')} of {source_file}. `pipeline run {context.name}` updates the tables.")


def erase(
    business: BusinessName,
    files: Annotated[list[str] | None, typer.Option("--file", help="Remove every trace of this file.")] = None,
    values: Annotated[
        list[str] | None, typer.Option("--value", help="Replace this text, now and in later loads.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False,
) -> None:
    """Erase a file, or a text such as a name, from the warehouse, its history and its report. It can't be undone."""
    from pipeline_assets.cli.prompts import confirm
    from pipeline_assets.cli.terminal import mention, say, showing_progress, warn
    from pipeline_assets.service.erase import carry_out, plan_erasure
    from pipeline_assets.storage.drafts import drafting

    current = project()
    context = current.context(business)
    if not files and not values:
        raise UsageError("Say what to erase, with --file FILE or --value TEXT.")
    migrate(context)
    with drafting(context, mention) as draft:
        plan = plan_erasure(draft, [file_in_materials(current, file)[1] for file in files or ()], values or ())
        say("This will:", "bold")
        for version in plan.removed:
            say(f"  remove {version.label}, with its {counted(version.records, 'record')}")
        if plan.values:
            places = listed((version.label for version in plan.rewritten), most=20) or "no file so far"
            say(
                f"  put {listed(map(plan.values, values or ()))} in place of the text, "
                f"in the records of {places} and in later loads"
            )
        say(f"  build {business}'s tables and report again, and delete its earlier runs, in Dagster too")
        if not yes and not (sys.stdin.isatty() and confirm("It can't be undone. Go on?")):
            raise UsageError("Nothing was erased. Add --yes to go ahead without being asked.")
        with showing_progress() as progress:
            carry_out(draft, plan, progress)
    _erase_dagster_history(context)
    say("Erased. Backups and exports that were made before still hold it.")
    for source_file in plan.still_held_by:
        warn(f"materials/{source_file} still holds it. That file is yours to change or delete.")


def rekey(business: BusinessName) -> None:
    """Accept a new mask key. Names in files that are gone keep their old ids."""
    from pipeline_assets.cli.terminal import mention, say
    from pipeline_assets.ingest.pii.mask_key import adopt_key
    from pipeline_assets.storage.drafts import amending
    from pipeline_assets.storage.table_state import mark_everything_stale

    context = project().context(business)
    if not any(feed.is_private for feed in context.business.feeds):
        raise UsageError(f"{business} masks nothing, so it has no key.")
    with amending(context, mention) as warehouse:
        adopt_key(warehouse, context)
        mark_everything_stale(warehouse)
    say(f"The key is accepted. `pipeline run {business}` masks the files that are still there with it.")


def _go_through(asked: list[tuple["BusinessContext", "Question"]]) -> None:
    """What a later saving of a file would do depends on the answer about the earlier, so it waits for the next run."""
    from pipeline_assets.cli.terminal import say

    answered: dict[str, str] = {}
    for context, question in asked:
        if question.source_file not in answered and _ask(context, question):
            answered[question.source_file] = context.name
    if answered:
        say(f"`pipeline run {' '.join(dict.fromkeys(answered.values()))}` updates the tables.")


def _ask(context: "BusinessContext", question: "Question") -> bool:
    from pipeline_assets.cli.prompts import choose, confirm
    from pipeline_assets.cli.terminal import say
    from pipeline_assets.service.decide import answer_question

    saving = f" (saving {question.version})" if question.names_version else ""
    say(f"\n{question.source_file.rpartition('/')[0]}{saving}: {question.situation}", "bold")
    for number, option in enumerate(question.options, 1):
        say(f"{option.meaning}: {option.outcome} ({option.answer})", label=f"  {number}. ", label_style="cyan")
    if given := choose("Which is it? Enter skips it", [option.answer for option in question.options]):
        answer_question(context, question, given, confirm("The same for later files that are named alike?"))
    return bool(given)


def _erase_dagster_history(context: "BusinessContext") -> None:
    from pipeline_assets.orchestration.history import erase_history
    from pipeline_assets.orchestration.instance import open_instance

    for folder in {context.home.dagster, context.home.root / ".dagster"}:
        if folder.exists():
            with open_instance(folder) as instance:
                erase_history(instance, context)
    context.history_to_erase.unlink(missing_ok=True)
