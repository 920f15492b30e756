"""Answering the question about a held file, from Dagster's launchpad."""

from collections.abc import Iterable

import dagster as dg
from pydantic import Field

from pipeline_assets.decisions.questions import Question
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.formatting import markdown_grid, markdown_text
from pipeline_assets.orchestration.deciding.forms import form_job, form_link
from pipeline_assets.orchestration.specs import fenced
from pipeline_assets.service.books import Books
from pipeline_assets.wording import forget_command


class AnswerConfig(dg.Config):
    file: str = Field(description="The held file's path in materials/, as the question gives it.")
    answer: str = Field(description="One that the question offers, such as replace, merge, add or older.")
    always: bool = Field(default=False, description="Also for later files that are named alike.")
    version: int | None = Field(default=None, description="Which version of the file, if several have a question.")


def _decide(books: Books, config: AnswerConfig) -> None:
    books.by = "Dagster"
    books.decide(config.file, config.answer, always=config.always, version=config.version)


def decide_job(business: BusinessContext) -> dg.JobDefinition:
    return form_job(business, "decide", "answer", AnswerConfig, _decide, "Says what a held file means.")


def questions_markdown(business: BusinessContext, questions: Iterable[Question]) -> str:
    """Each answer links to the job's form, filled in."""
    parts = []
    for question in questions:
        options = (
            [markdown_text(meaning), markdown_text(outcome), f"[{answer}]({_form(business, question, answer)})"]
            for answer, meaning, outcome in question.options
        )
        parts += [markdown_text(question.situation), markdown_grid(["Meaning", "Result", "Answer"], options)]
        forget = forget_command(question.source_file, question.version)
        parts += ["If it came by mistake, deleting it is not enough:", fenced("sh", forget)]
    return "\n\n".join(parts)


def _form(business: BusinessContext, question: Question, answer: str) -> str:
    fields = {"file": question.source_file, "version": question.version, "answer": answer, "always": False}
    return form_link(business, "decide", "answer", fields)
