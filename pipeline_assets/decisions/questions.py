"""The open questions: files that can be read in two ways, and wait for their owner."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline_assets.declarations.columns import Column, Exact, Number, Whole
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import quoted
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.kept import OPEN_QUESTIONS
from pipeline_assets.wording import counted, shell_argument

if TYPE_CHECKING:
    import polars as pl

PROOF = "proof"
"""The kind of question about a file that doesn't add up."""
SENDER = "sender"
"""The kind about a file from the app that would change another's rows."""
ACCEPT, BY_BALANCE = "accept", "by-balance"
SIGN_OF, FLIP = "sign of ", "flip"
"""With a column's name, the kind of question about a file whose amounts have all turned round; and an answer."""


class Option(NamedTuple):
    answer: str
    meaning: str
    """Such as "If they are different sales"."""
    outcome: str
    """What it would do to the row count and the main totals."""


@dataclass
class Question:
    source_file: str
    version: int
    sha256: str
    kind: str
    """An answer that is given `--always` settles later questions of this kind."""
    situation: str
    options: list[Option]
    others: dict[str, str] = field(default_factory=dict)
    """The files that it is compared with, by the hash of their bytes."""
    accepted: list[str] = field(default_factory=list)
    """Further answers, which are not worth showing."""
    names_version: bool = False
    """Another version of the file has a question too, so the command must say which is meant."""
    fix: str = ""
    """A command that would settle it by mending a line."""

    @property
    def file(self) -> str:
        return self.source_file

    @property
    def answers(self) -> list[str]:
        return [option.answer for option in self.options]

    def accepts(self, answer: str) -> bool:
        return answer in (*self.accepted, *self.answers)

    def command(self, answer: str) -> str:
        path = shell_argument(self.source_file)
        return f"pipeline decide {path} {answer}" + (f" --version {self.version}" if self.names_version else "")

    @property
    def text(self) -> str:
        meanings, outcomes = (max(len(option[at]) for option in self.options) for at in (1, 2))
        lines = (
            f"  {meaning + ':':<{meanings + 1}}  {outcome:<{outcomes}}   {self.command(answer)}"
            for answer, meaning, outcome in self.options
        )
        return "\n".join([self.situation, *lines, *[f"  If a line is wrong: {self.fix}"] * bool(self.fix)])


def outcome_text(columns: Sequence[Number], *by_currency: Sequence[Any]) -> str:
    """Takes, for each currency or for all at once, its name, its count of records, and each column's total."""
    text = counted(sum(count for _, count, *_ in by_currency), "record")
    for at, column in enumerate(columns, start=2):
        is_money = len(by_currency) > 1 and isinstance(column, Exact) and not column.unit
        parts = [(one[at] or 0, one[0] or "") for one in by_currency]
        parts = parts if is_money else [(sum(total for total, _ in parts), "")]
        amounts = (f"{total:,.{0 if isinstance(column, Whole) else 2}f} {name}".strip() for total, name in parts)
        text += f", {column.name} {' and '.join(amounts)}"
    return text


def outcome_sql(feed: Feed, records: str) -> str:
    """The rows that `outcome_text` takes."""
    sums = "".join(f", sum({quoted(column.name)})" for column in feed.totals)
    return f"select {currency_sql(feed)}, count(*){sums} from {records} group by 1 order by 1"


def outcome_rows(feed: Feed, columns: Sequence[Number], records: "pl.DataFrame") -> list[tuple[Any, ...]]:
    """The same of records that are in memory."""
    groups = records.partition_by(feed.currency, as_dict=True) if own_currency(feed) else {("",): records}
    return sorted((name or "", len(own), *(own[c.name].sum() for c in columns)) for (name,), own in groups.items())


def own_currency(feed: Feed) -> list[Column]:
    """The column that gives it, if a record has it by itself. A reference's value is not in a typed record."""
    return [column for column in feed.read if column.name == feed.currency and column not in feed.references]


def currency_sql(feed: Feed) -> str:
    return quoted(feed.currency) if own_currency(feed) else "null::varchar"


def read_questions(warehouse: Warehouse) -> dict[str, list[Question]]:
    """By feed."""
    stored = {
        feed: [json.loads(text) for (text,) in texts] for feed, texts in OPEN_QUESTIONS.read_all(warehouse).items()
    }
    questions = {
        feed: [Question(**fields | {"options": [Option(*o) for o in fields["options"]]}) for fields in of_feed]
        for feed, of_feed in stored.items()
    }
    return {feed: sorted(questions[feed], key=lambda q: (q.source_file, q.version)) for feed in sorted(questions)}


def save_questions(warehouse: Warehouse, feed: str, questions: Iterable[Question]) -> None:
    OPEN_QUESTIONS.write(warehouse, feed, ((json.dumps(asdict(question)),) for question in questions))
