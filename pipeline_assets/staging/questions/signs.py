"""The question about a file whose amounts all have the other sign than its feed's have had."""

from collections.abc import Mapping, Sequence

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.decisions.questions import ACCEPT, FLIP, SIGN_OF, Option, Question
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.storage.ledger import Version
from pipeline_assets.storage.staged_sheets import StagedSheet
from pipeline_assets.wording import counted


def sign_questions(
    feed: Feed, answers: Answers, versions: Sequence[Version], sheets: Mapping[int, StagedSheet]
) -> dict[int, Question]:
    """By the id of the version that is held. One that counts already is not asked about."""
    questions: dict[int, Question] = {}
    in_order = sorted(versions, key=lambda v: (v.counting_order, v.arrived_in, v.modified_ns))
    for at, column in enumerate(feed.signed):
        usual: set[bool] = set()
        for version in in_order:
            above, below = (sum(sheets[s.sheet_id].count_of_sign(at, sign) for s in version.sheets) for sign in (1, -1))
            own = {is_above for is_above, count in ((True, above), (False, below)) if count}
            is_turned = usual and usual.isdisjoint(own) and above + below > 1
            if is_turned and version.counted_in is None and not answers.given(version, [SIGN_OF + column.name]):
                questions.setdefault(version.id, _question(version, column.name, above + below, bool(above)))
            else:
                usual |= own
    return questions


def _question(version: Version, column: str, count: int, is_above: bool) -> Question:
    side, name = "above" if is_above else "below", version.label_in_feed
    situation = f"{name} has only amounts {side} zero in {column}, which was never {side} zero before."
    options = [
        Option(FLIP, "If it only writes them the other way", f"{counted(count, 'amount')} with the usual sign"),
        Option(ACCEPT, "If they do go the other way", f"{counted(count, 'amount')} {side} zero"),
    ]
    return Question(version.source_file, version.version, version.sha256, SIGN_OF + column, situation, options)
