"""All that people have decided about a business, and taking any of it back."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from pipeline_assets.decisions.aliases import ALIASES, aliases_of
from pipeline_assets.decisions.answers import Answer, edit_answers, read_answers
from pipeline_assets.decisions.expected import EXPECTED
from pipeline_assets.decisions.fixes import FIXES
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError
from pipeline_assets.fingerprint import fingerprint


class DecisionKind(StrEnum):
    ANSWER = "answer"
    TOTAL = "total from paper"
    FIX = "fix"
    ALIAS = "alias"


@dataclass(frozen=True)
class Decision:
    id: str
    kind: DecisionKind
    about: str
    """A file, a line or a name."""
    what: str
    by: str
    at: str
    """In ISO 8601. Empty for an answer from before release 0.3."""
    why: str = ""


def decisions_of(context: BusinessContext) -> list[Decision]:
    """The newest first."""
    return sorted(_decisions(context), key=lambda decision: decision.at)[::-1]


def _decisions(context: BusinessContext) -> Iterator[Decision]:
    home, own = context.home, f"{context.name}/"
    for one in (answer for answer in read_answers(home) if answer.file.startswith(own)):
        kind, what = DecisionKind.ANSWER, one.answer + ", also for later files like it" * one.always
        if one.question.startswith(EXPECTED):
            kind, what = DecisionKind.TOTAL, f"{one.question.removeprefix(EXPECTED)}={one.answer}"
        yield Decision(_id_of(one), kind, one.file, what, one.by, one.at)
    for fix in (fix for fix in FIXES.read(home) if fix.file.startswith(own)):
        yield Decision(fix.id, DecisionKind.FIX, str(fix.place), fix.change, fix.by, fix.at, fix.why)
    for alias in aliases_of(context):
        what = f"is {'not ' * alias.different}{alias.other}"
        yield Decision(alias.id, DecisionKind.ALIAS, alias.name, what, alias.by, alias.at)


def take_back(context: BusinessContext, decision_id: str) -> Decision:
    if not (found := next((one for one in _decisions(context) if one.id == decision_id), None)):
        raise UsageError("There is no such decision. It may have been taken back already.")
    edit_answers(context.home, lambda answers: [answer for answer in answers if _id_of(answer) != decision_id])
    FIXES.edit(context.home, lambda fixes: [fix for fix in fixes if fix.id != decision_id])
    ALIASES.edit(context.home, lambda aliases: [alias for alias in aliases if alias.id != decision_id])
    return found


def _id_of(answer: Answer) -> str:
    """`Answer.id` is the same for two files with equal bytes, in two businesses too."""
    return fingerprint(answer.file, answer.id)
