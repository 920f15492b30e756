"""Answering the question about a held file, from Dagster's launchpad."""

from collections.abc import Iterable
from urllib.parse import quote

import dagster as dg
import yaml
from pydantic import Field

from pipeline_assets.decisions.questions import Question
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.formatting import markdown_grid, markdown_text
from pipeline_assets.orchestration.resource import WarehouseResource, resource_key
from pipeline_assets.service.books import Books


class AnswerConfig(dg.Config):
    file: str = Field(description="The held file's path in materials/, as the question gives it.")
    answer: str = Field(description="One that the question offers, such as replace, merge, add or older.")
    always: bool = Field(default=False, description="Also for later files that are named alike.")
    version: int | None = Field(default=None, description="Which version of the file, if several have a question.")


def decide_job(business: BusinessContext) -> dg.JobDefinition:
    @dg.op(name=_op_name(business), required_resource_keys={resource_key(business)})
    def answer(context: dg.OpExecutionContext, config: AnswerConfig) -> None:
        resource: WarehouseResource = getattr(context.resources, resource_key(business))
        try:
            books = Books(resource.business().home.root, business.name, log=context.log.info)
            books.decide(config.file, config.answer, always=config.always, version=config.version)
        except PipelineError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        context.log.info(f"Noted in {books.home.answers.name}. The next run of {business.name} updates the tables.")

    @dg.job(
        name=f"decide_{business.name}",
        description="Says what a held file means, as `pipeline decide` does.",
        executor_def=dg.in_process_executor,
    )
    def job() -> None:
        answer()

    return job


def questions_markdown(business: BusinessContext, questions: Iterable[Question]) -> str:
    """Each answer links to the job's form, filled in."""
    parts = []
    for question in questions:
        options = (
            [markdown_text(meaning), markdown_text(outcome), f"[{answer}]({_form(business, question, answer)})"]
            for answer, meaning, outcome in question.options
        )
        parts += [markdown_text(question.situation), markdown_grid(["Meaning", "Result", "Answer"], options)]
    return "\n\n".join(parts)


def _form(business: BusinessContext, question: Question, answer: str) -> str:
    fields = {"file": question.source_file, "version": question.version, "answer": answer, "always": False}
    config = yaml.safe_dump({"ops": {_op_name(business): {"config": fields}}}, sort_keys=False, allow_unicode=True)
    # The UI looks up which code location has the job.
    return f"/guess/decide_{business.name}/playground/setup?config={quote(config, safe='')}"


def _op_name(business: BusinessContext) -> str:
    return f"answer_{business.name}"
