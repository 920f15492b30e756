"""Answering the question about a held file, and saying what a file adds up to."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import get_args

from pipeline_assets.decisions.answers import Answer, read_answers, record_answer
from pipeline_assets.decisions.expected import ROWS, expectation
from pipeline_assets.decisions.questions import ACCEPT, BY_BALANCE, FLIP, PROOF, SIGN_OF, Question, read_questions
from pipeline_assets.declarations.columns import Number
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import DateOrder
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.ingest.discovery import FeedFolder
from pipeline_assets.ingest.forget import versions_of
from pipeline_assets.ingest.stored_names import stored_name
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.doubts import OverlapDoubt, VersionDoubt
from pipeline_assets.merge.repeats import REPEATS
from pipeline_assets.readers.encoding import CODE_PAGES
from pipeline_assets.service.deciding.author import moment, storable
from pipeline_assets.staging.format_inference import MARK_ANSWERS, SIDE_ANSWERS
from pipeline_assets.staging.questions.struck import COUNT, LEAVE_OUT, STRUCK
from pipeline_assets.staging.tables import STEP_BACK
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import Version

_UNASKED: dict[str, list[str]] = {
    "date_order": list(get_args(DateOrder)),
    "decimal": list(MARK_ANSWERS),
    "negative": list(SIDE_ANSWERS),
    "encoding": list(CODE_PAGES),
    STRUCK: [COUNT, LEAVE_OUT],
    "version": [Action.REPLACE, Action.MERGE, Action.ADD, Action.OLDER],
    PROOF: [ACCEPT, BY_BALANCE],
}
"""What can be said of a file that raised no question."""


def open_questions(warehouse: Warehouse, context: BusinessContext) -> list[Question]:
    return _unanswered(context, [q for questions in read_questions(warehouse).values() for q in questions])


def question_about(
    warehouse: Warehouse, context: BusinessContext, source_file: str, number: int | None, answer: str | None
) -> Question:
    """The file's oldest open question. With none, the one that this answer would change the owner's mind about."""
    source_file = stored_name(warehouse, context, source_file)
    asked = [q for questions in read_questions(warehouse).values() for q in questions if q.source_file == source_file]
    asked = [question for question in asked if number in (None, question.version)]
    if asked and (answer is None or any(question.accepts(answer) for question in asked)):
        fitting = [question for question in asked if answer is None or question.accepts(answer)]
        return (_unanswered(context, fitting) or fitting[::-1])[0]
    if asked:
        raise UsageError(f"{answer} is no answer to this question. {asked[0].text}")
    version = versions_of(warehouse, context, source_file, number)[1][-1]
    if answer is None:
        raise UsageError(f"No question about {source_file} is open. To change how it is taken, give an answer.")
    return _unasked_question(context, version, answer)


def answer_question(context: BusinessContext, question: Question, answer: str, always: bool, by: str = "") -> None:
    if always and answer in (ACCEPT, FLIP):
        raise UsageError(f"{answer} is about one version of a file, so it takes no --always.")
    others = tuple(question.others.values()), tuple(question.others)
    given = Answer(question.source_file, answer, question.kind, question.sha256, *others, always, by, moment())
    record_answer(context.home, given)


def expect_totals(
    warehouse: Warehouse,
    context: BusinessContext,
    source_file: str,
    number: int | None,
    totals: Mapping[str, object],
    by: str,
) -> None:
    """Of a version, or of the file as it is now, which no run need have read. If it is gone, of its last version."""
    source_file = stored_name(warehouse, context, source_file)
    feed, sha256 = _as_it_is(warehouse, context, source_file, number)
    known = [ROWS, *(column.name for column in feed.read if isinstance(column, Number))]
    if not totals:
        raise UsageError(f"Say what it adds up to, as in {known[-1]}=1234.50, or {ROWS}=40.")
    for name in (name for name in totals if name not in known):
        raise UsageError(f"{feed.folder} has no column of numbers called {name}. {suggest(name, known)}")
    for answer in [expectation(source_file, sha256, name, total) for name, total in totals.items()]:
        record_answer(context.home, replace(answer, by=storable(warehouse, context)(by), at=moment()))


def _as_it_is(warehouse: Warehouse, context: BusinessContext, source_file: str, number: int | None) -> tuple[Feed, str]:
    for feed in (feed for feed in context.business.feeds if not (feed.parent or number)):
        for file in (file for file in FeedFolder(warehouse, context, feed).files if file.source_file == source_file):
            return feed, file.sha256()
    feed, saved = versions_of(warehouse, context, source_file, number)
    return feed, saved[-1].sha256


def _unasked_question(context: BusinessContext, version: Version, answer: str) -> Question:
    """The last that was answered about this file and others, if the answer fits it. Else the kind that takes it."""
    question = Question(version.source_file, version.version, version.sha256, "", "", [], accepted=[answer])
    for earlier in reversed(read_answers(context.home)):
        if earlier.sha256 == version.sha256 and answer in _merge_answers(earlier.question):
            others = dict(zip(earlier.other_sha256, earlier.other_files, strict=False))
            return replace(question, kind=earlier.question, others=others)
    for kind, answers in _UNASKED.items():
        if answer in answers:
            return replace(question, kind=kind)
    raise UsageError(f"{answer} is no answer. {suggest(answer, chain.from_iterable(_UNASKED.values()))}")


def _merge_answers(kind: str) -> list[str]:
    """Those that a question of this kind takes, if it can only be asked of some files."""
    if kind.startswith(SIGN_OF):
        return [ACCEPT, FLIP]
    if kind == REPEATS:
        return [Action.MERGE, Action.ADD]
    if kind in {*OverlapDoubt, STEP_BACK}:
        return [*_UNASKED["version"], Action.REPLACE_DAYS]
    return _UNASKED["version"] if kind in set(VersionDoubt) else []


def _unanswered(context: BusinessContext, questions: list[Question]) -> list[Question]:
    """A question stays in the warehouse until the run after its answer."""
    answered = {(answer.sha256, answer.question, answer.other_sha256) for answer in read_answers(context.home)}
    return [q for q in questions if (q.sha256, q.kind, tuple(q.others)) not in answered]
