"""The question about a file whose amounts mostly have the other sign than its feed's have had."""

from collections.abc import Mapping, Sequence

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.decisions.questions import ACCEPT, FLIP, SIGN_OF, Option, Question
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.storage.ledger import Version
from pipeline_assets.storage.staged_sheets import StagedSheet
from pipeline_assets.wording import counted

_SIDES = {1: "above", -1: "below"}


def sign_questions(
    feed: Feed, answers: Answers, versions: Sequence[Version], sheets: Mapping[int, StagedSheet]
) -> dict[int, Question]:
    """By the id of the version that is held. One that counts already is not asked about."""
    questions: dict[int, Question] = {}
    in_order = sorted(versions, key=lambda v: (v.counting_order, v.arrived_in, v.modified_ns))
    for at, column in enumerate(feed.signed):
        seen, flipped_from = set[int](), set[int]()
        for version in in_order:
            counts = {sign: sum(sheets[s.sheet_id].count_of_sign(at, sign) for s in version.sheets) for sign in _SIDES}
            sign = max(counts, key=counts.__getitem__)
            is_turned = sign in flipped_from or (seen and sign not in seen and counts[sign] > 1)
            answer = next((one.answer for one in answers.given(version, [SIGN_OF + column.name])), None)
            if is_turned and counts[sign] > counts[-sign] and version.counted_in is None and not answer:
                questions.setdefault(version.id, _question(version, column.name, counts, sign in flipped_from))
                continue
            seen.update(sign for sign, count in counts.items() if count)
            flipped_from.update([-sign] if answer == FLIP else [])
    return questions


def _question(version: Version, column: str, counts: Mapping[int, int], was_flipped: bool) -> Question:
    sign = max(counts, key=counts.__getitem__)
    side, amounts = _SIDES[sign], counted(counts[sign], "amount")
    situation = f"{version.label_in_feed} has {'mostly' if counts[-sign] else 'only'} amounts {side} zero in {column}, "
    situation += "like a file that was flipped." if was_flipped else f"which was never {side} zero before."
    options = [
        Option(FLIP, "If it only writes them the other way", f"{amounts} with the usual sign"),
        Option(ACCEPT, "If they do go the other way", f"{amounts} {side} zero"),
    ]
    return Question(version.source_file, version.version, version.sha256, SIGN_OF + column, situation, options)
