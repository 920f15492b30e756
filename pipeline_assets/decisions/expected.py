"""Totals from paper: what the owner says that one version of a file adds up to. They are kept among the answers."""

from decimal import Decimal, InvalidOperation

from pipeline_assets.decisions.answers import Answer, Answers
from pipeline_assets.errors import UsageError
from pipeline_assets.storage.ledger import Version

ROWS = "rows"
EXPECTED = "expected "


def expectation(source_file: str, sha256: str, name: str, total: object) -> Answer:
    """`name` is a column, or `ROWS`."""
    return Answer(source_file, format(_as_total(name, total), "f"), EXPECTED + name, sha256)


def expected_of(answers: Answers, version: Version) -> dict[str, Decimal]:
    given = (answer for answer in answers.about(version) if answer.question.startswith(EXPECTED))
    return {(name := one.question.removeprefix(EXPECTED)): _as_total(name, one.answer) for one in given}


def _as_total(name: str, total: object) -> Decimal:
    try:
        number = Decimal(str(total))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or abs(number) >= 10**20:
        raise UsageError(f"{name}={total} is no total. Write it with a point and no thousands mark, like 1234.50.")
    if name == ROWS and (number < 0 or number != number.to_integral_value()):
        raise UsageError(f"{ROWS}={total} is no count. Write it like {ROWS}=40.")
    return number
